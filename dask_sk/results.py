"""What each command's function returns, and `--json` prints."""

from typing import Any, NotRequired, Required, TypedDict


class JobResult(TypedDict):
    documents: int
    read: dict[str, Any]  # a `ReadReport`
    seconds: dict[str, float]  # by stage


class Work(TypedDict, total=False):
    """The form that a job took, and how many of its pieces had to be computed."""

    gram: str
    tiles_computed: int
    tiles_reused: int
    tiles_reduced: int
    segments_computed: int
    segments_reused: int
    shards_computed: int
    shards_reused: int
    partitions_embedded: int


class Chosen(TypedDict):
    """The settings that were used, tuned or not."""

    ngrams: str
    alpha: float
    weighting: str
    learner: str
    rule: str
    embed_share: float


class Settings(Chosen):
    task: str
    kernel: str
    embed: NotRequired[str]
    embed_revision: NotRequired[str]


class Solved(Work, Settings):
    residual: float
    passes: int
    auto_options: NotRequired[str]  # the flags that repeat the choice


class ClassScores(TypedDict):
    precision: float
    recall: float
    f1: float
    support: int


class Scores(TypedDict):
    test_documents: int
    accuracy: float
    macro_f1: float
    classes: dict[str, ClassScores]
    confusion: list[list[int]]  # true by predicted


class LabelScores(TypedDict):
    test_documents: int
    micro_f1: float
    macro_f1: float
    exact_match: float  # the share of documents with every label right
    classes: dict[str, ClassScores]


class Grid(TypedDict):
    edges: list[float]  # of the bins on both sides; the outer ones take predictions beyond them
    counts: list[list[int]]  # true by predicted


class NumberScores(TypedDict):
    test_documents: int
    rmse: float
    mae: float
    pearson: float
    grid: Grid


class Shrinking(TypedDict):
    """What ``max_size`` costs a model of four fifths of the training documents, on the rest."""

    measure: str
    documents: int
    before: float
    after: float


class TrainResult(JobResult, Solved):
    model: str
    model_bytes: int
    replaced: bool  # whether the folder held a model
    classes: list[str]
    features: int
    features_before_pruning: int
    shrinking: NotRequired[Shrinking]


class Fold(Chosen, total=False):
    """It has its task's headline."""

    accuracy: float
    micro_f1: float
    rmse: float


class Measured(TypedDict, total=False):
    """`Scores`, `LabelScores` or `NumberScores`, as the task has it, and what goes with those."""

    test_documents: Required[int]
    test_documents_in_training: int  # unknown for a saved model, without its training inputs
    test_documents_unseen: Required[int]
    interval: Required[list[float]]  # of the headline, at 95%
    suspects: Required[list[str]]  # the ids most likely mislabelled, the likeliest first
    accuracy: float
    macro_f1: float
    classes: dict[str, ClassScores]
    confusion: list[list[int]]
    majority_baseline: float
    calibration_error: float
    micro_f1: float
    exact_match: float
    rmse: float
    mae: float
    pearson: float
    qwk: float  # where the targets are whole numbers
    mean_baseline: float  # the RMSE of the training mean
    grid: Grid


class Scored(Settings, Measured, total=False):
    model: str  # where it is a saved one
    features: int
    features_before_pruning: int


class Changed(TypedDict):
    id: str
    true: str
    first: str
    second: str


class Comparison(TypedDict):
    """Of the second model with the first."""

    measure: str
    difference: float
    interval: list[float]  # at 95%
    test: str  # mcnemar or z, both paired
    p_value: float
    fixed: int  # rows that only the second gets right
    broken: int  # rows that only the first gets right
    changed: list[Changed]


class EvaluateResult(JobResult, Work, Scored, total=False):
    """Of two saved models, it has the second's figures, and both under ``models``."""

    residual: float
    passes: int
    auto_options: str
    folds: list[Fold]
    models: list[Scored]
    comparison: Comparison
    predictions: str
    report: str
    accuracy_before_pruning: float
    micro_f1_before_pruning: float
    rmse_before_pruning: float
    plot: str
    credit: str


class PredictResult(JobResult):
    output: str | None
    predicted: dict[str, int]  # empty for numbers
    without_label: int
    unseen: int  # the documents with no known n-gram


class ExplainResult(TypedDict):
    documents: int
    read: NotRequired[dict[str, Any]]
    seconds: NotRequired[dict[str, float]]
    task: str
    classes: list[str]
    phrases: dict[str, list[str]]
    phrase_documents: dict[str, list[int]]  # of the class that hold each; empty for a 0.1.0 model
    # Each an `Explanation`, with its id, true, runner_up, margin, probability and known.
    explanations: list[dict[str, Any]]
    output: str | None


class KernelResult(JobResult, Work):
    shape: list[int]
    store: str
    kernels: list[str]
    ngrams: str


class ExportResult(TypedDict):
    documents: int
    shape: list[int]
    kernel: str
    ngrams: str
    normalize: bool
    output: str | None
    labels: NotRequired[dict[str, int]]


class Estimate(TypedDict):
    tiles: int
    shards: int
    files: int
    disk_bytes: int  # at its peak, with checkpoints and the model
    store_bytes: int  # what stays in the store
    model_bytes: int
    build_memory_bytes: int
    memory_bytes: int
    build_seconds: float
    total_seconds: float
    refusal: str | None


class PlanResult(JobResult, Estimate):
    characters: int
    partitions: int
    tile_size: int
    workers: int
    memory_limit: int
    gram: str
    reason: str
    forms: dict[str, Estimate]


class KernelStatus(TypedDict):
    kernel: str
    ngrams: str
    form: str
    documents: int
    arrays: int
    arrays_written: int


class StatusResult(TypedDict):
    kind: str  # store
    documents: int
    against: int
    partitions: int
    tile_size: int
    lowercase: bool
    fold: bool
    kernels: list[KernelStatus]
    parses: dict[str, int]  # each parser's partitions
    complete: bool
    unfinished_passes: int
    files: int
    bytes: int
    sections: dict[str, int]


class ModelStatus(Settings):
    """What 0.1.0 did not record is None."""

    kind: str  # model
    model: str
    lowercase: bool
    fold: bool
    calibrated: bool
    quantised: bool
    options: dict[str, Any]  # the others that it was trained with
    classes: list[str]
    class_documents: dict[str, float]  # by weight
    documents: int
    training_sha256: str | None  # of the prepared texts, with their labels and weights
    features: int
    features_before_pruning: int
    date: str | None  # on which it was written, in UTC
    version: str | None  # of dask-sk
    format_version: int
    complete: bool
    files: int
    bytes: int


class ModelVerification(ModelStatus):
    arrays: int
    damaged: list[str]
    missing: list[str]
    ok: bool


class VerifyResult(TypedDict):
    kind: str  # store
    documents: int
    arrays: int
    damaged: list[str]
    missing: list[str]
    ok: bool


class Repeatable(TypedDict):
    """What a report says of its own making."""

    settings: dict[str, Any]  # the inputs, and the options by keyword
    corpus_sha256: str
    versions: dict[str, str]
    output: str


class StudyRow(Scores):
    """One method in one cell. The baseline has none of the optional keys."""

    experiment: str
    source: str | None
    target: str
    method: str
    ngrams: NotRequired[list[str]]
    alpha: NotRequired[list[float]]
    accuracy_by_alpha: NotRequired[list[list[float]]]
    chi_squared_p: NotRequired[float]
    mcnemar_p: NotRequired[float]


class StudyResult(JobResult, Work, Repeatable):
    classes: list[str]
    domains: dict[str, int]
    methods: list[str]
    results: list[StudyRow]
    test_documents_in_training: dict[str, int]


class Phrase(TypedDict):
    """A surviving feature beside the best of the surviving features that could subsume it."""

    specific: str
    type: str
    gain: float
    general: str
    general_gain: float
    label: str  # the class with the largest share of documents that have it
    documents: int
    label_documents: int
    example: dict[str, str]  # before, match and after


class TypeCount(TypedDict):
    type: str
    features: int  # that passed the cut-offs
    kept: int


class SubsumptionStudy(TypedDict):
    f_measure_class: str
    feature_sets: list[dict[str, Any]]  # these three hold a `VariantScorer`'s rows
    selection: list[dict[str, Any]]
    string_kernel: dict[str, Any]
    test_documents_in_training: int


class SubsumeResult(JobResult, Repeatable):
    classes: list[str]
    documents_parsed: int
    features: int
    features_kept: int
    types: list[TypeCount]
    phrases: list[Phrase]
    study: SubsumptionStudy | None
