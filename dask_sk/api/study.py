"""The paper's study: three experiments for each kernel, beside a word n-gram baseline."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from dask_sk.api import checks
from dask_sk.api.evaluate import GROUPING_REMEDY
from dask_sk.api.job import Documents, Inputs, Job, Place, Result, paths_of
from dask_sk.core.experiments import SINGLE_DOMAIN, Cell, design, tested_by_split
from dask_sk.core.kda import Discriminant
from dask_sk.core.metrics import chi_squared_p, mcnemar_p, summarise
from dask_sk.core.settings import (
    DEFAULT_ALPHA,
    DEFAULT_NGRAMS,
    KERNELS,
    Ngrams,
    Settings,
    parse_folds,
    parse_kernels,
    show_ngrams,
)
from dask_sk.core.training import Trainer
from dask_sk.errors import InputError
from dask_sk.jobs.baseline import check_baseline_fits, run_baseline
from dask_sk.jobs.plan import Order
from dask_sk.readers.labels import spelling_key
from dask_sk.reports.files import output_folder
from dask_sk.reports.page import versions
from dask_sk.reports.study import BASELINE, write_study
from dask_sk.storage.folder import without_secrets

MAX_DOMAINS = 100


@dataclass
class _Method:
    """What one classifier gave the tested documents of each split."""

    predicted: dict[int, np.ndarray] = field(default_factory=dict)
    by_alpha: dict[float, dict[int, np.ndarray]] = field(default_factory=lambda: defaultdict(dict))
    used: dict[int, tuple[Ngrams, float]] = field(default_factory=dict)
    unseen: dict[int, np.ndarray] = field(default_factory=dict)


def study(
    *inputs: Inputs,
    output: Place,
    store: Place | None = None,
    kernel: str | Sequence[str] = KERNELS,
    ngrams: Ngrams | str = DEFAULT_NGRAMS,
    alpha: float | str = DEFAULT_ALPHA,
    weighting: str = "none",
    class_weight: str | None = None,
    baseline: bool = True,
    folds: int | None = None,
    gram: str = "auto",
    tile_size: int | None = None,
    lowercase: bool = True,
    seed: int = 0,
    **options: Any,
) -> Result:
    """Run the study and write its report in the folder ``output``, as ``dask-sk study`` does.

    ``options`` are the reading and cluster keywords. Returns what ``results.json`` holds.
    """
    settings = Settings.parse(
        ngrams=ngrams, alpha=alpha, weighting=weighting, class_weight=class_weight, seed=seed
    )
    order = Order.for_training(settings, gram, tile_size, parse_kernels(kernel))
    folds, folder = parse_folds(folds), output_folder(output, store)
    with Job(options, settings.seed) as job:
        data = job.read(inputs, "required", lowercase)
        (classes, truth), groups, domains = data.classes(), data.linked(), _domains(data)
        checks.check_lengths(settings.span, data.corpus.lengths)
        splits, cells = design(truth, domains, groups if data.groups else None, folds, seed)
        tested = tested_by_split(cells, len(splits))
        repeats = _count_repeats(cells, splits, data.corpus.fingerprints)
        workspace = job.workspace(store)
        plan = workspace.plan(data.corpus, order)
        if baseline:
            check_baseline_fits(int(data.corpus.lengths.sum()), plan.resources)
        work, methods = workspace.build(plan), {}
        workspace.keep_labels(plan, "rows", data.corpus, data.labels)
        for name in order.kernels:
            own = replace(settings, kernel=name)
            trainer = Trainer(workspace.gram(plan, name), own, len(classes), groups)
            with job.progress.stage(f"solve {name}"):
                methods[name] = _solve(trainer, splits, tested)
        _warn_of_unseen(methods[order.kernels[0]], cells, data.corpus.lengths)
        if baseline:
            source = (job.cluster.runner(), workspace.store, plan.layout.own)
            predicted = run_baseline(*source, splits, tested, settings)
            methods[BASELINE] = _Method(dict(enumerate(predicted)))
        scorer = _Scorer(truth, classes.tolist(), tested, methods)
        used = {
            "inputs": [without_secrets(os.fspath(path)) for path in paths_of(inputs)],
            "kernel": list(order.kernels),
            "ngrams": show_ngrams(settings.ngrams) if settings.ngrams else "auto",
            "alpha": settings.alpha or "auto",
            "weighting": settings.weighting,
            "class_weight": "balanced" if settings.balanced else None,
            "baseline": bool(baseline),
            "folds": folds,
            "lowercase": bool(lowercase),
            **asdict(job.read_options),
        }
        result = job.result(
            data.report,
            classes=classes.tolist(),
            domains={name: len(own) for name, own in domains.items()},
            methods=list(methods),
            results=[scorer.score(name, cell) for cell in cells for name in methods],
            test_documents_in_training=repeats,
            settings=used,
            corpus_sha256=data.corpus.digest(0, len(data.corpus)),
            versions=versions(),
            output=str(folder),
            **work,
        )
        write_study(folder, result)
        return result


def _domains(data: Documents) -> dict[str, np.ndarray]:
    """Each domain's documents. Spellings that differ only in case or spacing are one domain."""
    if not any(data.domains):
        return {"all": np.arange(len(data.domains))}
    if missing := data.domains.count(None):
        raise InputError(f"{missing:,} documents have no domain. Give every document one, or none.")
    spellings: dict[str, str] = {}
    given = dict.fromkeys(filter(None, data.domains))
    names = {each: spellings.setdefault(spelling_key(each), each) for each in given}
    if len(spellings) > MAX_DOMAINS:
        raise InputError(
            f"There are {len(spellings):,} domains, and the limit is {MAX_DOMAINS}. "
            "Check --domain-column, or merge small domains."
        )
    places = {name: at for at, name in enumerate(sorted(spellings.values()))}
    numbers = np.array([places[names[domain]] for domain in data.domains if domain])
    return {name: np.flatnonzero(numbers == at) for name, at in places.items()}


def _count_repeats(
    cells: list[Cell], splits: list[np.ndarray], fingerprints: np.ndarray
) -> dict[str, int]:
    repeats: dict[str, int] = defaultdict(int)
    totals: dict[str, int] = defaultdict(int)
    for cell in cells:
        for split, documents in cell.tests:
            training = fingerprints[splits[split] >= 0]
            repeats[cell.experiment] += checks.count_repeats(fingerprints[documents], training)
            totals[cell.experiment] += len(documents)
    for experiment, count in repeats.items():
        remedy = GROUPING_REMEDY if experiment == SINGLE_DOMAIN else ""
        where = f" of the {experiment.replace('_', '-')} experiment"
        checks.warn_of_repeats(count, totals[experiment], where, remedy)
    return dict(repeats)


def _solve(trainer: Trainer, splits: list[np.ndarray], tested: list[np.ndarray]) -> _Method:
    method = _Method()

    def classify(split: int, fitted: Discriminant) -> np.ndarray:
        return fitted.rule.classify(fitted.projections[tested[split]]).astype(np.int16)

    def at_each_alpha(split: int, fitted: Discriminant) -> None:
        method.by_alpha[fitted.alpha][split] = classify(split, fitted)

    for split, fitted in trainer.fit_each(splits, at_each_alpha):
        method.predicted[split] = classify(split, fitted)
        method.used[split] = fitted.ngrams, fitted.alpha
        method.unseen[split] = ~fitted.projections[tested[split]].any(axis=1)
    return method


def _warn_of_unseen(method: _Method, cells: list[Cell], lengths: np.ndarray) -> None:
    folds = (split for cell in cells if cell.experiment == SINGLE_DOMAIN for split, _ in cell.tests)
    unseen, ngrams = sum(int(method.unseen[split].sum()) for split in folds), method.used[0][0]
    checks.warn_of_unseen(unseen, len(lengths), ngrams, int(np.sum(lengths < ngrams[0])))


@dataclass(frozen=True)
class _Scorer:
    truth: np.ndarray
    classes: list[str]
    tested: list[np.ndarray]
    methods: dict[str, _Method]

    def _gather(self, by_split: dict[int, np.ndarray], cell: Cell) -> np.ndarray:
        return np.concatenate(
            [by_split[at][np.searchsorted(self.tested[at], own)] for at, own in cell.tests]
        )

    def score(self, name: str, cell: Cell) -> Result:
        method = self.methods[name]
        truth = self.truth[np.concatenate([documents for _, documents in cell.tests])]
        predicted = self._gather(method.predicted, cell)
        result = {
            "experiment": cell.experiment,
            "source": cell.source,
            "target": cell.target,
            "method": name,
            "test_documents": len(truth),
            **summarise(truth, predicted, self.classes),
        }
        if name == BASELINE:
            return result
        result["ngrams"] = [show_ngrams(method.used[split][0]) for split, _ in cell.tests]
        result["alpha"] = [method.used[split][1] for split, _ in cell.tests]
        result["accuracy_by_alpha"] = [
            [alpha, float(np.mean(self._gather(by_split, cell) == truth))]
            for alpha, by_split in sorted(method.by_alpha.items())
        ]
        if BASELINE in self.methods:
            theirs = self._gather(self.methods[BASELINE].predicted, cell) == truth
            result["chi_squared_p"] = chi_squared_p(predicted == truth, theirs)
            result["mcnemar_p"] = mcnemar_p(predicted == truth, theirs)
        return result
