"""Training a model from files."""

from typing import Any

from dask_sk.api.checks import check_lengths
from dask_sk.api.fitting import Fitting
from dask_sk.api.job import Inputs, Job, Place, Result
from dask_sk.core.settings import DEFAULT_ALPHA, DEFAULT_NGRAMS, Ngrams, Settings
from dask_sk.errors import InputError
from dask_sk.jobs.plan import Order
from dask_sk.storage.folder import Folder
from dask_sk.storage.models import check_destination


def train(
    *inputs: Inputs,
    model: Place,
    store: Place | None = None,
    kernel: str = "presence",
    ngrams: Ngrams | str = DEFAULT_NGRAMS,
    alpha: float | str = DEFAULT_ALPHA,
    weighting: str = "none",
    class_weight: str | None = None,
    calibrate: bool = False,
    max_features: int | None = None,
    gram: str = "auto",
    tile_size: int | None = None,
    lowercase: bool = True,
    seed: int = 0,
    **options: Any,
) -> Result:
    """Train a classifier and write the folder ``model``, as ``dask-sk train`` does.

    ``options`` are the reading and cluster keywords. Returns what ``--json`` prints.
    """
    settings = Settings.parse(
        kernel=kernel,
        ngrams=ngrams,
        alpha=alpha,
        weighting=weighting,
        class_weight=class_weight,
        calibrate=calibrate,
        max_features=max_features,
        seed=seed,
    )
    order, folder = Order.for_training(settings, gram, tile_size), Folder.at(model)
    if store is not None and (Folder.at(store).holds(folder) or folder.holds(Folder.at(store))):
        raise InputError("--model and --store need separate folders, neither inside the other.")
    check_destination(folder)
    with Job(options, settings.seed) as job:
        data = job.read(inputs, "required", lowercase)
        classes, split = data.classes()
        check_lengths(settings.span, data.corpus.lengths)
        workspace = job.workspace(store)
        fitting = Fitting(workspace, data.corpus, classes, split, data.linked(), settings, order)
        workspace.keep_labels(fitting.plan, "rows", data.corpus, data.labels)
        saved = fitting.deliver(lambda trained: trained.save(folder, settings.max_features))
        return job.result(
            data.report,
            model=str(folder),
            classes=classes.tolist(),
            features=saved.features,
            features_before_pruning=saved.header.training["features"],
            **fitting.summary,
        )
