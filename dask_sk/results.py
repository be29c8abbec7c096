"""What each command's function returns, and `--json` prints."""

from typing import Any, NotRequired, TypedDict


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


class Solved(Work):
    kernel: str
    ngrams: str
    alpha: float
    weighting: str
    residual: float
    passes: int


class Scores(TypedDict):
    test_documents: int
    accuracy: float
    macro_f1: float
    classes: dict[str, dict[str, float]]  # precision, recall, f1 and support
    confusion: list[list[int]]  # true by predicted


class TrainResult(JobResult, Solved):
    model: str
    classes: list[str]
    features: int
    features_before_pruning: int


class Fold(TypedDict):
    accuracy: float
    ngrams: str
    alpha: float


class EvaluateResult(JobResult, Solved, Scores):
    majority_baseline: float
    test_documents_in_training: int
    test_documents_unseen: int
    calibration_error: NotRequired[float]
    folds: NotRequired[list[Fold]]
    features: NotRequired[int]
    features_before_pruning: NotRequired[int]
    accuracy_before_pruning: NotRequired[float]
    credit: NotRequired[str]


class PredictResult(JobResult):
    output: str | None
    predicted: dict[str, int]


class ExplainResult(TypedDict):
    documents: int
    read: NotRequired[dict[str, Any]]
    seconds: NotRequired[dict[str, float]]
    classes: list[str]
    phrases: dict[str, list[str]]
    explanations: list[dict[str, Any]]  # each an `Explanation`, with its id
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
    disk_bytes: int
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
    documents: int
    against: int
    partitions: int
    tile_size: int
    lowercase: bool
    kernels: list[KernelStatus]
    complete: bool
    unfinished_passes: int
    files: int
    bytes: int
    sections: dict[str, int]


class VerifyResult(TypedDict):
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
