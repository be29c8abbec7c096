"""The paper's study: three experiments for each kernel, beside a word n-gram baseline."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from dask_sk.errors import InputError
from dask_sk.evaluation import diagnostics
from dask_sk.evaluation.answers import find_unseen
from dask_sk.evaluation.experiments import BASELINE, SINGLE_DOMAIN, Cell, design, tested_by_split
from dask_sk.evaluation.metrics import chi_squared_p, mcnemar_p, summarise
from dask_sk.evaluation.training import Trainer
from dask_sk.inference import FeatureMap, Ngrams, show_ngrams
from dask_sk.jobs.evaluation.baseline import baseline_spare, run_baseline
from dask_sk.jobs.planning.plan import plan_job
from dask_sk.jobs.planning.workload import workload_of
from dask_sk.jobs.reading import Documents, TrainingSet, job_result, read_documents
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.training.fitting import trainer_on
from dask_sk.learn.class_weights import class_weights
from dask_sk.learn.learner import Fit
from dask_sk.learn.splits import Split
from dask_sk.options.commands import DEFAULT_FOLDS, StudyCommand
from dask_sk.options.groups import LearningOptions
from dask_sk.options.paths import Inputs
from dask_sk.readers.labels import spelling_key
from dask_sk.reports.report import record, report_folder
from dask_sk.reports.study import write_study
from dask_sk.results import StudyResult, StudyRow

MAX_DOMAINS = 100


@dataclass
class _Method:
    """What one classifier gave the tested documents of each split."""

    predicted: dict[int, np.ndarray] = field(default_factory=dict)
    by_alpha: dict[float, dict[int, np.ndarray]] = field(default_factory=lambda: defaultdict(dict))
    used: dict[int, tuple[Ngrams, float]] = field(default_factory=dict)
    unseen: dict[int, np.ndarray] = field(default_factory=dict)


def study(session: Session, options: StudyCommand, *inputs: Inputs) -> StudyResult:
    folds, learning = options.folds or DEFAULT_FOLDS, options.learning
    options = _settled(session, options)
    kernel, first = options.kernel, options.kernel.feature_maps[0]
    folder = report_folder(options.output, inputs, options.store)
    read = read_documents(session, options, inputs, "required")
    data, domains = read.training_set(), _domains(read)
    diagnostics.check_lengths(first, data.corpus.lengths)
    by_number = _with_numbered_classes(learning, data)
    splits, cells = design(data.split, domains, partial(data.published_folds, folds, learning.seed))
    tested = tested_by_split(cells, len(splits))
    repeats = _count_repeats(cells, splits, data.corpus.fingerprints)
    workload = workload_of(data.split, learning, kernel, len(splits), each_alpha=True)
    plan = plan_job(session, kernel, data.corpus, workload=workload)
    if options.baseline:
        baseline_spare(plan.form)
    work, methods = plan.prepare(data.labels), {}
    for features in kernel.feature_maps:
        with session.progress.stage(f"solve {features.kernel}"):
            trainer = trainer_on(plan.form, data, learning, features=features)
            methods[features.kernel] = _solve(trainer, splits, tested)
    _warn_of_unseen(first, methods[first.kernel], cells, data.corpus.lengths)
    if options.baseline:
        predicted = run_baseline(plan.form, list(zip(splits, tested, strict=True)), by_number)
        methods[BASELINE] = _Method(dict(enumerate(predicted)))
    scorer = _CellScorer(data.split.labels, data.classes.tolist(), tested, methods)
    result: StudyResult = {
        **job_result(session, read.report),
        "classes": data.classes.tolist(),
        "domains": {name: len(members) for name, members in domains.items()},
        "methods": list(methods),
        "results": [scorer.score(name, cell) for cell in cells for name in methods],
        "test_documents_in_training": repeats,
        **record(inputs, replace(options, folds=folds), data.corpus, folder),
        **work,
    }
    for name in kernel.unused:
        del result["settings"][name]
    write_study(folder, result)
    return result


def _settled(session: Session, options: StudyCommand) -> StudyCommand:
    """The options with their kernels, which decide how documents are read."""
    options = replace(options, kernel=replace(options.kernel, kernels=options.kernels))
    if options.baseline and options.kernel.nucleotides:
        session.progress.say(
            f"Sequences have no spaces, so the baseline of {BASELINE} is left out."
        )
        return replace(options, baseline=False)
    return options


def _with_numbered_classes(learning: LearningOptions, data: TrainingSet) -> LearningOptions:
    """The options for the baseline, which knows classes by their numbers."""
    if not isinstance(learning.class_weight, dict):
        return learning
    weights = class_weights(learning.class_weight, data.split, data.classes.tolist())
    return replace(learning, class_weight=dict(enumerate(weights.tolist())))


def _domains(data: Documents) -> dict[str, np.ndarray]:
    """Each domain's documents. Spellings that differ only in case or spacing are one domain."""
    if not any(data.domains):
        return {"all": np.arange(len(data.domains))}
    if missing := data.domains.count(None):
        have = "1 document has" if missing == 1 else f"{missing:,} documents have"
        raise InputError(f"{have} no domain. Give every document one, or none.")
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


def _count_repeats(cells: list[Cell], splits: list[Split], prints: np.ndarray) -> dict[str, int]:
    repeats, totals = Counter[str](), Counter[str]()
    for cell in cells:
        for split, documents in cell.tests:
            training = prints[splits[split].training]
            repeats[cell.experiment] += diagnostics.count_repeats(prints[documents], training)
            totals[cell.experiment] += len(documents)
    for experiment, count in repeats.items():
        remedy = diagnostics.GROUPING_REMEDY if experiment == SINGLE_DOMAIN else ""
        where = f" of the {experiment.replace('_', '-')} experiment"
        diagnostics.warn_of_repeats(count, totals[experiment], where, remedy)
    return dict(repeats)


def _solve(trainer: Trainer, splits: list[Split], tested: list[np.ndarray]) -> _Method:
    method = _Method()

    def classify(split: int, fit: Fit) -> np.ndarray:
        return fit.rule.decide(fit.projections_of(tested[split])).astype(np.int16)

    def at_each_alpha(split: int, fit: Fit) -> None:
        method.by_alpha[fit.setting.alpha][split] = classify(split, fit)

    for split, fit in trainer.fit_each(splits, at_each_alpha):
        method.predicted[split] = classify(split, fit)
        method.used[split] = fit.setting.ngrams, fit.setting.alpha
        method.unseen[split] = find_unseen(fit.projections_of(tested[split]))
    return method


def _warn_of_unseen(
    features: FeatureMap, method: _Method, cells: list[Cell], lengths: np.ndarray
) -> None:
    folds = (split for cell in cells if cell.experiment == SINGLE_DOMAIN for split, _ in cell.tests)
    unseen, ngrams = sum(int(method.unseen[split].sum()) for split in folds), method.used[0][0]
    short = int(np.sum(lengths < ngrams[0]))
    diagnostics.warn_of_unseen(unseen, len(lengths), features.over(ngrams), short)


@dataclass(frozen=True)
class _CellScorer:
    truth: np.ndarray
    classes: list[str]
    tested: list[np.ndarray]
    methods: dict[str, _Method]

    def _gather(self, by_split: dict[int, np.ndarray], cell: Cell) -> np.ndarray:
        places = ((at, np.searchsorted(self.tested[at], tests)) for at, tests in cell.tests)
        return np.concatenate([by_split[at][where] for at, where in places])

    def score(self, name: str, cell: Cell) -> StudyRow:
        method = self.methods[name]
        truth = self.truth[np.concatenate([documents for _, documents in cell.tests])]
        predicted = self._gather(method.predicted, cell)
        result: StudyRow = {
            "experiment": cell.experiment,
            "source": cell.source,
            "target": cell.target,
            "method": name,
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
