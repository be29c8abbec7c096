"""What each command's function returns, and `--json` prints.

The manual's page of keys is made from these classes, their docstrings and their comments.
"""

from typing import Any, NotRequired, Required, TypedDict


class JobResult(TypedDict):
    documents: int  # how many were read
    read: dict[str, Any]  # its `documents`, `labels` and `skipped` (counts by name), and `notes`
    seconds: dict[str, float]  # by stage


class Work(TypedDict, total=False):
    """The form that a job took, and how many of its pieces had to be computed."""

    gram: str  # the kernel's form
    tiles_computed: int  # count tiles, one for each n
    tiles_reused: int  # those that the store already held
    tiles_reduced: int  # summed and normalised tiles that were made
    segments_computed: int  # groups of partitions that were indexed
    segments_reused: int  # those that the store already held
    shards_computed: int  # parts of the merged index
    shards_reused: int  # those that the store already held
    partitions_embedded: int  # by the encoder, in this run


class Chosen(TypedDict):
    """The settings that were used, tuned or not."""

    ngrams: str  # the range of n, such as 5-8
    alpha: float  # the regulariser
    weighting: str  # as `--weighting`
    learner: str  # as `--learner`
    rule: str  # as `--rule`
    embed_share: float  # the encoder's share of the kernel


class Worded(TypedDict, total=False):
    """The settings that only a gapped kernel has."""

    word_length: int  # as `--word-length`
    informative: int  # as `--informative`
    mismatches: int  # as `--mismatches`
    single_strand: bool  # as `--single-strand`


class Fixed(Worded):
    """The settings that are never tuned."""

    min_df: int  # as `--min-df`
    min_weight: float  # as `--min-weight`
    lowercase: bool  # whether texts are put in lower case
    fold: bool  # as `--fold`
    pad: bool  # as `--pad`
    calibrated: bool  # whether the model gives probabilities


class Settings(Chosen, Fixed):
    task: str  # as `--task`
    kernel: str  # its name
    embed: NotRequired[str]  # the encoder's name
    embed_revision: NotRequired[str]  # its revision on the hub


class Solved(Work, Settings):
    preset: str  # that the settings started from
    residual: float  # the solve's worst relative residual
    passes: int  # products with the kernel
    auto_options: NotRequired[str]  # the flags that repeat `--auto`'s choice


class ClassScores(TypedDict):
    precision: float
    recall: float
    f1: float
    support: int  # test documents of the class


class Scores(TypedDict):
    test_documents: int  # how many were scored
    accuracy: float  # from 0 to 1, as all shares are
    macro_f1: float  # the mean of the classes' F1
    classes: dict[str, ClassScores]  # by name
    confusion: list[list[int]]  # true by predicted, in the order of `classes`


class Grid(TypedDict):
    edges: list[float]  # of the bins on both sides; the outer ones take predictions beyond them
    counts: list[list[int]]  # true by predicted


class Shrinking(TypedDict):
    """What `--max-size` costs a model of four fifths of the training documents, on the rest."""

    measure: str  # the task's headline: accuracy, micro_f1 or rmse
    documents: int  # how many were held out
    before: float  # of the whole model
    after: float  # of the shrunk model


class RarelyFound(TypedDict):
    label: str
    recall: float  # on the held-out documents
    documents: int  # those of the class among them


class Expected(TypedDict):
    """How a model should do on new text, from training documents that were held out."""

    measure: str  # the task's headline: accuracy, micro_f1 or rmse
    value: float
    low: float  # of its interval, at 95%
    high: float  # likewise
    documents: int  # how many were held out
    rarely_found: list[RarelyFound]  # the classes that it mostly misses


class TrainResult(JobResult, Solved):
    model: str  # its folder or URL
    model_bytes: int  # the size of the model's files
    replaced: bool  # whether the folder held a model
    classes: list[str]  # their names
    features: int  # the n-grams that the model holds
    features_before_pruning: int  # those that training had
    shrinking: NotRequired[Shrinking]  # with `--max-size`
    estimate: NotRequired[Expected]  # where documents were held out


class Fold(Chosen, total=False):
    """One fold's settings, and its task's headline figure."""

    accuracy: float  # from 0 to 1, as all shares are
    micro_f1: float  # over all pairs of a document and a label
    rmse: float  # the root of the mean squared error


class NearDuplicates(TypedDict):
    """Test documents that are like a training one, by the similarity of `dask-sk similar`."""

    threshold: float  # the least similarity
    documents: int  # those with a near-duplicate in training or, with folds, in another fold
    measure: str  # the task's headline: accuracy, micro_f1 or rmse
    among: NotRequired[float]  # the headline on those documents, if there are any
    without: NotRequired[float]  # the headline on the others, if there are any
    interval: NotRequired[list[float]]  # of `without`, at 95%
    kept_together: NotRequired[int]  # with folds and the flag: those that have a near-duplicate
    largest_group: NotRequired[int]  # of those, the most that are connected


class Measured(TypedDict, total=False):
    """The figures of the task, and what goes with them."""

    test_documents: Required[int]  # how many were scored
    test_documents_in_training: int  # absent for a saved model without its training inputs
    without_repeats: float  # the headline on the others, where there are both kinds
    near_duplicates: NearDuplicates  # with `--near-duplicates` or `--report`, and training inputs
    test_documents_unseen: Required[int]  # those with no known n-gram
    interval: Required[list[float]]  # of the headline, at 95%
    suspects: Required[list[str]]  # the ids most likely mislabelled, the likeliest first
    accuracy: float  # of classes; from 0 to 1, as all shares are
    macro_f1: float  # the mean of the classes' F1
    classes: dict[str, ClassScores]  # by name
    confusion: list[list[int]]  # true by predicted, in the order of `classes`
    top_k_accuracy: dict[str, float]  # by k: the share whose class is among the k best
    min_probability: float  # as `--min-probability`
    coverage: float  # the share of documents that are answered at that probability
    selective_accuracy: float | None  # the accuracy of those, or null if there are none
    majority_baseline: float  # the accuracy of always giving the commonest class
    calibration_error: float  # expected, of a calibrated model
    micro_f1: float  # of several labels
    exact_match: float  # the share of documents with every label right
    rmse: float  # of numbers: the root of the mean squared error
    mae: float  # the mean absolute error
    pearson: float  # the correlation of predicted with true
    qwk: float  # the quadratic weighted kappa, where the targets are whole numbers
    mean_baseline: float  # the RMSE of the training mean
    grid: Grid  # predicted against true numbers


class Scored(Settings, Measured, total=False):
    model: str  # where it is a saved one
    features: int  # the n-grams that the model holds
    features_before_pruning: int  # those that training had


class Changed(TypedDict):
    id: str
    true: str  # the row's label
    first: str  # the first model's answer
    second: str  # the second's


class Comparison(TypedDict):
    """How the second model compares with the first."""

    measure: str  # the task's headline: accuracy, micro_f1 or rmse
    difference: float  # the second's figure minus the first's
    interval: list[float]  # at 95%
    test: str  # mcnemar or z, both paired
    p_value: float  # two-sided
    fixed: int  # rows that only the second gets right
    broken: int  # rows that only the first gets right
    changed: list[Changed]  # the rows whose answers differ


class EvaluateResult(JobResult, Work, Scored, total=False):
    """With two saved models, the figures are the second's, and `models` has both."""

    preset: str  # that the settings started from
    residual: float  # the solve's worst relative residual
    passes: int  # products with the kernel
    auto_options: str  # the flags that repeat `--auto`'s choice
    folds: list[Fold]  # each one's settings and headline
    models: list[Scored]  # with two saved models
    comparison: Comparison  # with two saved models
    predictions: str  # the file that was written
    report: str  # the file that was written
    suspects_file: str  # the file that `--suspects` wrote
    accuracy_before_pruning: float  # with `--max-features` or `--max-size`
    micro_f1_before_pruning: float  # the same, for several labels
    rmse_before_pruning: float  # the same, for numbers
    plot: str  # the file that was written
    credit: str  # for the corpus of `demo`
    total_seconds: float  # of each of `demo`'s runs
    paper: dict[str, Any]  # in `demo`, the same keys for `--preset paper`


class Shards(TypedDict):
    written: int  # in this run
    reused: int  # those that were already done. Every other count includes them
    failed: dict[str, str]  # what is wrong with each, by its name


class PredictResult(JobResult):
    output: str | None  # where it was written
    written: int  # rows, which `--only` may make fewer than the documents
    shards: NotRequired[Shards]  # if the output is a folder
    ok: bool  # whether no shard failed
    predicted: dict[str, int]  # documents, by label, written or not; empty for numbers
    without_label: int  # rows that were given no label
    unseen: int  # the documents with no known n-gram


class Explained(TypedDict):
    id: str
    text: str
    label: str  # the answer
    score: float  # the sum of the contributions, the offset and any encoder's part
    offset: float
    contributions: list[float]  # one for each character of the text
    encoder: NotRequired[float]
    true: str | None  # the row's label
    runner_up: str | None
    margin: float | None  # by which the answer leads the runner-up
    probability: float | None  # of the answer, if the model is calibrated
    known: float  # the share of its n-grams that the model has


class ExplainResult(TypedDict):
    documents: int  # how many were read
    read: NotRequired[dict[str, Any]]  # as the other commands have it
    seconds: NotRequired[dict[str, float]]  # by stage
    task: str  # as `--task`
    nucleotides: bool  # whether the model is of sequences, and not of text
    classes: list[str]  # their names
    phrases: dict[str, list[str]]  # by class, the strongest first
    phrase_documents: dict[str, list[int]]  # the class's rows that hold each, if recorded
    explanations: list[Explained]  # one for each document
    output: str | None  # where it was written


class Searched(TypedDict):
    method: str  # how documents were compared: `prefixes`, `postings` or `tiles`
    tasks_computed: int  # pairs of blocks of documents that were joined
    tasks_reused: int  # those that the store already held


class SimilarResult(JobResult, Searched):
    output: str | None  # where it was written
    written: int  # rows
    kernel: str  # its name
    ngrams: str  # the range of n, such as 5-8
    threshold: float | None  # the least similarity
    against: NotRequired[int]  # the documents of `--against`
    matched: int  # documents that are similar to some other
    groups: NotRequired[int]  # with `--groups` or `--deduplicate`, those of one document too
    largest_group: NotRequired[int]  # its documents
    dropped: NotRequired[int]  # with `--deduplicate`, the rows that were not written


class SuggestResult(JobResult):
    output: str | None  # where it was written
    written: int  # rows, fewer than `--count` only if there were no more
    excluded: int  # documents that already had a label, or whose text was in `--exclude`
    ids: list[str]  # of the rows, the most worth labelling first


class KernelResult(JobResult, Work):
    shape: list[int]  # rows and columns
    store: str  # its folder or URL
    kernels: list[str]  # those that the store holds
    ngrams: str  # the range of n, such as 5-8


class ExportResult(TypedDict):
    documents: int  # the kernel's rows
    shape: list[int]  # rows and columns
    kernel: str  # its name
    ngrams: str  # the range of n, such as 5-8
    normalize: bool  # false for raw counts
    output: str | None  # where it was written
    labels: NotRequired[dict[str, int]]  # the number that LIBSVM has for each


class WeightsResult(TypedDict):
    """That of `export --format kmers`."""

    words: int  # the lines written
    word_length: int  # as `--word-length`
    kernel: str  # its name
    label: str | None  # the class that positive weights point to, or none in regression
    offset: float  # the score, less the sum of a sequence's weights over its norm
    output: str | None  # where it was written


class PackageResult(TypedDict):
    name: str  # to import
    wheel: str  # where it was written
    wheel_bytes: int  # its size
    installed_bytes: int  # its size once installed


class Estimate(TypedDict):
    tiles: int  # count tiles
    shards: int  # parts of the index
    files: int  # in the store
    disk_bytes: int  # at the peak, with checkpoints and the model
    store_bytes: int  # what stays in the store
    model_bytes: int  # before any pruning
    build_memory_bytes: int  # for a worker to make the kernel
    memory_bytes: int  # a worker's peak
    build_seconds: float  # to make the kernel
    total_seconds: float  # with the solve
    refusal: str | None  # why the job cannot fit


class Planned(Fixed):
    """A setting that is yet to be tuned is `auto`."""

    preset: str  # that the settings start from
    task: str  # as `--task`
    kernel: str  # its name, or several
    ngrams: str  # the range of n, such as 5-8
    weighting: str  # as `--weighting`
    learner: str  # as `--learner`
    rule: str  # as `--rule`
    alpha: float | str  # the regulariser


class PlanResult(JobResult, Planned, Estimate):
    characters: int  # in the prepared texts
    partitions: int  # how many
    tile_size: int  # documents along a tile
    workers: int  # how many the job would have
    memory_limit: int  # of each worker, in bytes
    gram: str  # the form that it would take
    reason: str  # why it would take that form
    forms: dict[str, Estimate]  # by name


class KernelStatus(Worded):
    kernel: str  # its name
    ngrams: str  # the range of n, such as 5-8
    form: str  # as `--gram`
    documents: int  # how many it covers
    arrays: int  # how many there should be
    arrays_written: int  # how many there are


class StatusResult(TypedDict):
    kind: str  # always `store`
    documents: int  # how many it holds
    against: int  # the documents of `--against`
    partitions: int  # how many
    tile_size: int  # documents along a tile
    lowercase: bool  # whether texts are put in lower case
    fold: bool  # as `--fold`
    pad: bool  # as `--pad`
    preset: str  # of the job that made it
    kernels: list[KernelStatus]  # those that the store holds
    parses: dict[str, int]  # each parser's partitions
    complete: bool  # whether every array is there
    unfinished_passes: int  # those in a stopped solve's checkpoints
    files: int  # how many
    bytes: int  # the size of its files
    sections: dict[str, int]  # bytes, by top folder


class ModelStatus(Settings):
    """A value is null where a model is too old to have recorded it."""

    kind: str  # always `model`
    model: str  # its folder or URL
    quantised: bool  # whether a weight is one byte
    options: dict[str, Any]  # the others that it was trained with
    classes: list[str]  # their names
    class_documents: dict[str, float]  # each class's rows, or their weight
    documents: int  # training rows
    training_sha256: str | None  # of the prepared texts, with their labels and weights
    features: int  # the n-grams that the model holds
    features_before_pruning: int  # those that training had
    date: str | None  # on which it was written, in UTC
    version: str | None  # of the dask-sk that wrote it
    format_version: int  # of its files
    complete: bool  # whether every array is there
    files: int  # how many
    bytes: int  # the size of its files


class Checked(TypedDict):
    arrays: int  # how many were read
    damaged: list[str]  # the keys of arrays that fail their checks
    missing: list[str]  # the keys of arrays that are not there
    ok: bool  # whether none is damaged or missing


class ModelVerification(ModelStatus, Checked):
    pass


class VerifyResult(Checked):
    kind: str  # always `store`
    documents: int  # how many it holds


class Repeatable(TypedDict):
    """What it takes to repeat the run that made a report."""

    settings: dict[str, Any]  # the inputs, and the options by keyword
    corpus_sha256: str  # of the prepared texts
    versions: dict[str, str]  # of dask-sk, Python and the libraries
    output: str  # the report's folder


class StudyRow(Scores):
    """One method in one cell. The baseline has none of the optional keys."""

    experiment: str  # single_domain, multi_source or single_source
    source: str | None  # the training domain, unless there are several
    target: str  # the test domain
    method: str  # a kernel, or the baseline
    ngrams: NotRequired[list[str]]  # for each fold
    alpha: NotRequired[list[float]]  # for each fold
    accuracy_by_alpha: NotRequired[list[list[float]]]  # pairs of an alpha and its accuracy
    chi_squared_p: NotRequired[float]  # against the baseline
    mcnemar_p: NotRequired[float]  # against the baseline


class StudyResult(JobResult, Work, Repeatable):
    classes: list[str]  # their names
    domains: dict[str, int]  # documents, by domain
    methods: list[str]  # the kernels and the baseline
    results: list[StudyRow]
    test_documents_in_training: dict[str, int]  # by experiment


class Phrase(TypedDict):
    """A surviving feature beside the best of the surviving features that could subsume it."""

    specific: str  # the phrase
    type: str  # its node in the hierarchy
    gain: float  # its information gain, in bits
    general: str  # the feature that it beats
    general_gain: float  # that feature's gain
    label: str  # the class with the largest share of documents that have it
    documents: int  # those that have the phrase
    label_documents: int  # those of that class
    example: dict[str, str]  # before, match and after


class TypeCount(TypedDict):
    type: str  # its node in the hierarchy
    features: int  # that passed the cut-offs
    kept: int  # after subsumption


class SubsumptionStudy(TypedDict):
    f_measure_class: str  # the rarest class
    feature_sets: list[dict[str, Any]]  # each set's `accuracy`, `f_measure` and `p_value`
    selection: list[dict[str, Any]]  # the same, for each number of selected features
    string_kernel: dict[str, Any]  # the same scores, for KDA with the paper's preset
    test_documents_in_training: int  # texts that are also in another fold


class SubsumeResult(JobResult, Repeatable):
    classes: list[str]  # their names
    documents_parsed: int  # in this run
    features: int  # that passed the cut-offs
    features_kept: int  # after subsumption
    types: list[TypeCount]
    phrases: list[Phrase]  # by their lead in gain
    study: SubsumptionStudy | None  # with `--study`
