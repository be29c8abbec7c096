"""Measuring a classifier, by cross-validation or on a test corpus."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dask_sk.api import checks
from dask_sk.api.fitting import Fitting, describe
from dask_sk.api.job import Documents, Inputs, Job, Place, Result
from dask_sk.core.metrics import calibration_error, summarise
from dask_sk.core.model import BATCH_CHARACTERS, BATCH_DOCUMENTS
from dask_sk.core.settings import (
    DEFAULT_ALPHA,
    DEFAULT_NGRAMS,
    Ngrams,
    Settings,
    parse_folds,
    parse_ngrams,
    show_ngrams,
)
from dask_sk.core.splits import outer_folds, without
from dask_sk.core.training import Trainer
from dask_sk.errors import InputError
from dask_sk.jobs.layout import bounds
from dask_sk.jobs.plan import Order
from dask_sk.jobs.prediction import project
from dask_sk.jobs.weights import Trained
from dask_sk.jobs.workspace import Workspace
from dask_sk.readers.labels import spelling_key
from dask_sk.readers.messages import listed
from dask_sk.storage.corpus import Corpus
from dask_sk.storage.models import SavedModel

GROUPING_REMEDY = " Remove the repeats, or keep them together with --group-column."


class _Fold(NamedTuple):
    ngrams: Ngrams
    alpha: float
    residual: float
    accuracy: float


def evaluate(
    *inputs: Inputs,
    test: Inputs | None = None,
    folds: int | None = None,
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
    """Measure a classifier on ``test``, or by folds (10 by default), as ``dask-sk evaluate`` does.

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
    order, count = Order.for_training(settings, gram, tile_size), parse_folds(folds)
    if max_features is not None and not test:
        raise InputError("--max-features prunes one model, so measuring it needs --test.")
    with Job(options, settings.seed) as job:
        data = job.read(inputs, "required", lowercase)
        if not test:
            result = _cross_validate(job.workspace(store), data, count, settings, order)
        else:
            if folds is not None:
                job.progress.say("--folds has no effect with --test.")
            tested = job.read_other(test, "required", lowercase)
            result = _test(job.workspace(store), data, tested, settings, order)
        return job.result(data.report, **result)


def _cross_validate(
    workspace: Workspace, data: Documents, count: int, settings: Settings, order: Order
) -> Result:
    (classes, truth), groups, corpus = data.classes(), data.linked(), data.corpus
    checks.check_lengths(settings.span, corpus.lengths)
    numbers = outer_folds(truth, groups if data.groups else None, count, settings.seed)
    plan = workspace.plan(corpus, order)
    work = workspace.build(plan)
    workspace.keep_labels(plan, "rows", corpus, data.labels)
    gram = workspace.gram(plan, settings.kernel)
    splits = [without(truth, numbers == fold) for fold in range(count)]
    predicted, majority, likeliest = np.empty((3, len(truth)), int)
    confidence, folds, unseen, repeats = np.empty(len(truth)), {}, 0, 0
    with workspace.progress.stage("solve"):
        for fold, fitted in Trainer(gram, settings, len(classes), groups).fit_each(splits):
            held = numbers == fold
            projections = fitted.projections[held]
            predicted[held] = fitted.rule.classify(projections)
            majority[held] = np.bincount(truth[~held]).argmax()
            if settings.calibrate:
                odds = fitted.rule.probabilities(projections)
                likeliest[held], confidence[held] = odds.argmax(axis=1), odds.max(axis=1)
            accuracy = float(np.mean(predicted[held] == truth[held]))
            folds[fold] = _Fold(fitted.ngrams, fitted.alpha, fitted.residual, accuracy)
            unseen += checks.count_unseen(projections)
            repeats += checks.count_repeats(corpus.fingerprints[held], corpus.fingerprints[~held])
    used = describe(settings, list(folds.values()))
    _warn(corpus, parse_ngrams(used["ngrams"]), unseen, repeats, GROUPING_REMEDY)
    result = _measures(truth, predicted, majority, classes.tolist(), repeats, unseen)
    if settings.calibrate:
        result["calibration_error"] = calibration_error(confidence, likeliest == truth)
    result["folds"] = [
        {"accuracy": each.accuracy, "ngrams": show_ngrams(each.ngrams), "alpha": each.alpha}
        for _, each in sorted(folds.items())
    ]
    return {**result, **work, **used, "passes": gram.passes}


def _test(
    workspace: Workspace, data: Documents, test: Documents, settings: Settings, order: Order
) -> Result:
    classes, split = data.classes()
    names, truth = _test_classes(classes.tolist(), test)
    checks.check_lengths(settings.span, data.corpus.lengths, test.corpus.lengths)
    fitting = Fitting(workspace, data.corpus, classes, split, data.linked(), settings, order)
    workspace.keep_labels(fitting.plan, "rows", data.corpus, data.labels)

    def project_with_each_model(trained: Trained) -> list[tuple[int, np.ndarray]]:
        models = map(trained.stage, dict.fromkeys([None, settings.max_features]))
        return [(model.features, _project(workspace, model, test.corpus)) for model in models]

    projected, rule = fitting.deliver(project_with_each_model), fitting.fitted.rule
    (all_features, unpruned), (features, projections) = projected[0], projected[-1]
    unseen = checks.count_unseen(unpruned)
    repeats = checks.count_repeats(test.corpus.fingerprints, data.corpus.fingerprints)
    _warn(test.corpus, fitting.fitted.ngrams, unseen, repeats)
    majority = np.full(len(truth), np.bincount(split).argmax())
    result = _measures(truth, rule.classify(projections), majority, names, repeats, unseen)
    if settings.calibrate:
        odds = rule.probabilities(projections)
        right = odds.argmax(axis=1) == truth
        result["calibration_error"] = calibration_error(odds.max(axis=1), right)
    if settings.max_features is not None:
        result["accuracy_before_pruning"] = float(np.mean(rule.classify(unpruned) == truth))
    sizes = {"features": features, "features_before_pruning": all_features}
    return {**result, **sizes, **fitting.summary}


def _project(workspace: Workspace, model: SavedModel, corpus: Corpus) -> np.ndarray:
    spans = bounds(corpus.lengths, BATCH_DOCUMENTS, characters=BATCH_CHARACTERS)
    batches, parts = (corpus.read(*span) for span in spans), []
    with workspace.progress.stage("predict", len(corpus)):
        for part in project(workspace.cluster.runner(), model, batches):
            parts.append(part)
            workspace.progress.advance(len(part))
    return np.concatenate(parts)


def _test_classes(classes: list[str], test: Documents) -> tuple[list[str], np.ndarray]:
    """The training classes followed by any others, and each test document's place among them."""
    places = {spelling_key(name): at for at, name in enumerate(classes)}
    unknown = sorted(label for label in test.report.labels if spelling_key(label) not in places)
    if len(unknown) == len(test.report.labels):
        raise InputError(
            f"The test labels ({listed(unknown, 5)}) are none of the training labels "
            f"({listed(classes, 5)}). Give both corpora the same labels."
        )
    if unknown:
        checks.warn(f"Test labels that training lacks count as errors: {listed(unknown, 5)}.")
    places |= {spelling_key(name): at for at, name in enumerate(unknown, len(classes))}
    by_label: dict[str | None, int] = {k: places[spelling_key(k)] for k in test.report.labels}
    return classes + unknown, np.array([by_label[label] for label in test.labels])


def _warn(tested: Corpus, ngrams: Ngrams, unseen: int, repeats: int, remedy: str = "") -> None:
    checks.warn_of_unseen(unseen, len(tested), ngrams, int(np.sum(tested.lengths < ngrams[0])))
    checks.warn_of_repeats(repeats, len(tested), remedy=remedy)


def _measures(
    truth: np.ndarray,
    predicted: np.ndarray,
    majority: np.ndarray,
    classes: Sequence[str],
    repeats: int,
    unseen: int,
) -> Result:
    return {
        "test_documents": len(truth),
        **summarise(truth, predicted, classes),
        "majority_baseline": float(np.mean(majority == truth)),
        "test_documents_in_training": repeats,
        "test_documents_unseen": unseen,
    }
