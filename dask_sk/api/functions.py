"""The public functions. Their keywords are the options, as a test checks.

Where the keys of a result depend on the task, or on what is inspected, its type is a plain dict.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from dask_sk.inference.kernels import KERNELS
from dask_sk.options import checks, commands
from dask_sk.options.declaring import Options, documented
from dask_sk.options.groups import (
    DEFAULT_NGRAMS,
    Auto,
    ClassWeight,
    KernelOptions,
    NgramRange,
    ReadOptions,
)
from dask_sk.options.paths import Inputs, Place, Texts, paths_of
from dask_sk.readers.frames import checked_texts
from dask_sk.readers.reading import stream_records
from dask_sk.readers.records import Record
from dask_sk.results import (
    ExplainResult,
    KernelResult,
    PackageResult,
    PlanResult,
    PredictResult,
    SimilarResult,
    StudyResult,
    SubsumeResult,
    SuggestResult,
    TrainResult,
)

F = TypeVar("F", bound=Callable)


def _with_options(kind: type[Options]) -> Callable[[F], F]:
    def document(function: F) -> F:
        function.__doc__ = documented(function.__doc__, kind.declared())
        return function

    return document


def _run(name: str, keywords: dict[str, Any], *arguments: Any) -> Any:
    """Run a command in a session of its own."""
    from dask_sk.api.running import run_command
    from dask_sk.jobs.runtime.session import Session

    options = commands.of_command(name).parse(keywords)
    with Session(options.cluster, options.store) as session:
        return run_command(name, session, options, *arguments)


@_with_options(commands.TrainCommand)
def train(
    *inputs: Inputs,
    model: Place,
    store: Place | None = None,
    append: bool = False,
    preset: str | None = None,
    kernel: str | None = None,
    ngrams: NgramRange | None = None,
    weighting: str | None = None,
    min_df: int | None = None,
    min_weight: float | None = None,
    lowercase: bool | None = None,
    pad: bool | None = None,
    fold: bool | None = None,
    fold_version: int | None = None,
    word_length: int | None = None,
    informative: int | None = None,
    mismatches: int | None = None,
    single_strand: bool | None = None,
    gram: str = "auto",
    tile_size: int | None = None,
    learner: str | None = None,
    rule: str | None = None,
    alpha: float | Auto | None = None,
    tolerance: float | None = None,
    class_weight: ClassWeight | None = None,
    calibrate: bool | None = None,
    max_features: int | None = None,
    max_size: int | str | None = None,
    embed: Place | None = None,
    embed_share: float | Auto = "auto",
    embed_pooling: str | None = None,
    auto: bool = False,
    auto_seconds: float = 60.0,
    seed: int = 0,
    text_column: str | Sequence[str] | None = None,
    task: str = "classify",
    label_column: str | Sequence[str] | None = None,
    label_separator: str | None = None,
    weight_column: str | None = None,
    rating_column: str | None = None,
    keep_neutral: bool = False,
    group_column: str | None = None,
    encoding: str | None = None,
    input_format: str | None = None,
    delimiter: str | None = None,
    quoting: str | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    skip_rows: str | int | Iterable[int] | None = None,
    literal_labels: bool = False,
    limit: int | None = None,
    sample: int | None = None,
    workers: int | None = None,
    memory_limit: int | str | None = None,
    scheduler: str | None = None,
    scheduler_file: Place | None = None,
    min_workers: int | None = None,
) -> TrainResult:
    """Train a model and write the folder ``model``, as ``dask-sk train`` does."""
    return _run("train", locals(), *inputs)


@_with_options(commands.PredictCommand)
def predict(
    model: Place,
    *inputs: Inputs,
    output: Place | None = None,
    output_format: str | None = None,
    against: Inputs | None = None,
    keep_columns: str | Sequence[str] | None = None,
    only: str | int | Iterable[str | int] | None = None,
    top: int | None = None,
    class_columns: bool = True,
    details: bool = False,
    min_probability: float | None = None,
    embed: Place | None = None,
    text_column: str | Sequence[str] | None = None,
    label_column: str | Sequence[str] | None = None,
    rating_column: str | None = None,
    keep_neutral: bool = False,
    id_column: str | None = None,
    encoding: str | None = None,
    input_format: str | None = None,
    delimiter: str | None = None,
    quoting: str | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    skip_rows: str | int | Iterable[int] | None = None,
    literal_labels: bool = False,
    limit: int | None = None,
    sample: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    memory_limit: int | str | None = None,
    scheduler: str | None = None,
    scheduler_file: Place | None = None,
    min_workers: int | None = None,
) -> PredictResult:
    """Write a row of id, label and score for each document, as ``dask-sk predict`` does.

    Without ``output`` the rows go to standard output. Where it is a folder, a bad shard raises
    nothing, so that the others finish: it gives a `CorpusWarning`, and ``ok`` is False.
    With ``against``, a row has a pair's two scores and their ``delta``.
    """
    return _run("predict", locals(), model, *inputs)


@_with_options(commands.EvaluateCommand)
def evaluate(
    *inputs: Inputs,
    store: Place | None = None,
    test: Inputs | None = None,
    model: Place | Sequence[Place] | None = None,
    predictions: Place | None = None,
    report: Place | None = None,
    suspects: Place | None = None,
    near_duplicates: float | None = None,
    min_probability: float | None = None,
    top: int | None = None,
    folds: int | None = None,
    plot: Place | None = None,
    preset: str | None = None,
    kernel: str | None = None,
    ngrams: NgramRange | None = None,
    weighting: str | None = None,
    min_df: int | None = None,
    min_weight: float | None = None,
    lowercase: bool | None = None,
    pad: bool | None = None,
    fold: bool | None = None,
    fold_version: int | None = None,
    word_length: int | None = None,
    informative: int | None = None,
    mismatches: int | None = None,
    single_strand: bool | None = None,
    gram: str = "auto",
    tile_size: int | None = None,
    learner: str | None = None,
    rule: str | None = None,
    alpha: float | Auto | None = None,
    tolerance: float | None = None,
    class_weight: ClassWeight | None = None,
    calibrate: bool | None = None,
    max_features: int | None = None,
    max_size: int | str | None = None,
    embed: Place | None = None,
    embed_share: float | Auto = "auto",
    embed_pooling: str | None = None,
    auto: bool = False,
    auto_seconds: float = 60.0,
    seed: int = 0,
    text_column: str | Sequence[str] | None = None,
    task: str = "classify",
    label_column: str | Sequence[str] | None = None,
    label_separator: str | None = None,
    weight_column: str | None = None,
    rating_column: str | None = None,
    keep_neutral: bool = False,
    id_column: str | None = None,
    group_column: str | None = None,
    encoding: str | None = None,
    input_format: str | None = None,
    delimiter: str | None = None,
    quoting: str | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    skip_rows: str | int | Iterable[int] | None = None,
    literal_labels: bool = False,
    limit: int | None = None,
    sample: int | None = None,
    workers: int | None = None,
    memory_limit: int | str | None = None,
    scheduler: str | None = None,
    scheduler_file: Place | None = None,
    min_workers: int | None = None,
) -> dict[str, Any]:
    """Measure a model on ``test``, or else by folds, as ``dask-sk evaluate`` does.

    A saved ``model`` is scored on the inputs or, if those are what it was trained on, on ``test``.
    """
    return _run("evaluate", locals(), *inputs)


@_with_options(commands.ExplainCommand)
def explain(
    model: Place,
    *inputs: Inputs,
    output: Place | None = None,
    embed: Place | None = None,
    text_column: str | Sequence[str] | None = None,
    label_column: str | Sequence[str] | None = None,
    rating_column: str | None = None,
    keep_neutral: bool = False,
    id_column: str | None = None,
    encoding: str | None = None,
    input_format: str | None = None,
    delimiter: str | None = None,
    quoting: str | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    skip_rows: str | int | Iterable[int] | None = None,
    literal_labels: bool = False,
    limit: int | None = None,
    sample: int | None = None,
    seed: int = 0,
) -> ExplainResult:
    """Split each document's score among its characters, as ``dask-sk explain`` does.

    With no inputs, only the model's phrases are given. It runs in this process.
    """
    return _run("explain", locals(), model, *inputs)


@_with_options(commands.SimilarCommand)
def similar(
    *inputs: Inputs,
    output: Place | None = None,
    against: Inputs | None = None,
    threshold: float | None = None,
    top: int | None = None,
    groups: bool = False,
    deduplicate: bool = False,
    store: Place | None = None,
    kernel: str = "presence",
    ngrams: NgramRange = DEFAULT_NGRAMS,
    lowercase: bool | None = None,
    pad: bool | None = None,
    fold: bool | None = None,
    fold_version: int | None = None,
    text_column: str | Sequence[str] | None = None,
    id_column: str | None = None,
    encoding: str | None = None,
    input_format: str | None = None,
    delimiter: str | None = None,
    quoting: str | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    skip_rows: str | int | Iterable[int] | None = None,
    limit: int | None = None,
    sample: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    memory_limit: int | str | None = None,
    scheduler: str | None = None,
    scheduler_file: Place | None = None,
    min_workers: int | None = None,
) -> SimilarResult:
    """Write a row of id, other_id and similarity for each pair, as ``dask-sk similar`` does.

    Without ``output`` the rows go to standard output.
    """
    return _run("similar", locals(), *inputs)


@_with_options(commands.SuggestCommand)
def suggest(
    model: Place,
    *inputs: Inputs,
    count: int = 100,
    output: Place | None = None,
    exclude: Inputs | None = None,
    embed: Place | None = None,
    text_column: str | Sequence[str] | None = None,
    label_column: str | Sequence[str] | None = None,
    rating_column: str | None = None,
    keep_neutral: bool = False,
    id_column: str | None = None,
    encoding: str | None = None,
    input_format: str | None = None,
    delimiter: str | None = None,
    quoting: str | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    skip_rows: str | int | Iterable[int] | None = None,
    literal_labels: bool = False,
    limit: int | None = None,
    sample: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    memory_limit: int | str | None = None,
    scheduler: str | None = None,
    scheduler_file: Place | None = None,
    min_workers: int | None = None,
) -> SuggestResult:
    """Write the rows most worth labelling, as ``dask-sk suggest`` does.

    Without ``output`` the rows go to standard output.
    """
    return _run("suggest", locals(), model, *inputs)


@_with_options(commands.StudyCommand)
def study(
    *inputs: Inputs,
    output: Place,
    store: Place | None = None,
    baseline: bool = True,
    folds: int | None = None,
    kernel: str | Sequence[str] = ("presence", "intersection", "spectrum"),
    ngrams: NgramRange | None = None,
    weighting: str | None = None,
    min_df: int | None = None,
    min_weight: float | None = None,
    lowercase: bool | None = None,
    pad: bool | None = None,
    fold: bool | None = None,
    fold_version: int | None = None,
    word_length: int | None = None,
    informative: int | None = None,
    mismatches: int | None = None,
    single_strand: bool | None = None,
    gram: str = "auto",
    tile_size: int | None = None,
    alpha: float | Auto | None = None,
    tolerance: float | None = None,
    class_weight: ClassWeight | None = None,
    seed: int = 0,
    text_column: str | Sequence[str] | None = None,
    label_column: str | Sequence[str] | None = None,
    rating_column: str | None = None,
    keep_neutral: bool = False,
    domain_column: str | None = None,
    group_column: str | None = None,
    encoding: str | None = None,
    input_format: str | None = None,
    delimiter: str | None = None,
    quoting: str | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    skip_rows: str | int | Iterable[int] | None = None,
    literal_labels: bool = False,
    limit: int | None = None,
    sample: int | None = None,
    workers: int | None = None,
    memory_limit: int | str | None = None,
    scheduler: str | None = None,
    scheduler_file: Place | None = None,
    min_workers: int | None = None,
) -> StudyResult:
    """Run the study and write its report in the folder ``output``, as ``dask-sk study`` does.

    It returns what ``results.json`` holds.
    """
    return _run("study", locals(), *inputs)


@_with_options(commands.SubsumeCommand)
def subsume(
    *inputs: Inputs,
    output: Place,
    store: Place | None = None,
    study: bool = False,
    folds: int | None = None,
    ngrams: NgramRange = (1, 2),
    patterns: bool | None = None,
    spacy_model: Place | None = None,
    delta: float = 0.002,
    min_df: int = 5,
    top_n: int | None = None,
    stop_words: str = "default",
    text_column: str | Sequence[str] | None = None,
    label_column: str | Sequence[str] | None = None,
    rating_column: str | None = None,
    keep_neutral: bool = False,
    group_column: str | None = None,
    encoding: str | None = None,
    input_format: str | None = None,
    delimiter: str | None = None,
    quoting: str | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    skip_rows: str | int | Iterable[int] | None = None,
    literal_labels: bool = False,
    limit: int | None = None,
    sample: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    memory_limit: int | str | None = None,
    scheduler: str | None = None,
    scheduler_file: Place | None = None,
    min_workers: int | None = None,
) -> SubsumeResult:
    """Rank the phrases that beat their general features, as ``dask-sk subsume`` does.

    The report goes in the folder ``output``. It returns what ``results.json`` holds.
    """
    return _run("subsume", locals(), *inputs)


@_with_options(commands.KernelCommand)
def kernel(
    *inputs: Inputs,
    store: Place,
    against: Inputs | None = None,
    append: bool = False,
    kernel: str | Sequence[str] | None = None,
    ngrams: NgramRange | None = None,
    gram: str = "tiles",
    lowercase: bool | None = None,
    pad: bool | None = None,
    fold: bool | None = None,
    fold_version: int | None = None,
    word_length: int | None = None,
    informative: int | None = None,
    mismatches: int | None = None,
    single_strand: bool | None = None,
    tile_size: int | None = None,
    text_column: str | Sequence[str] | None = None,
    task: str = "classify",
    label_column: str | Sequence[str] | None = None,
    label_separator: str | None = None,
    rating_column: str | None = None,
    keep_neutral: bool = False,
    encoding: str | None = None,
    input_format: str | None = None,
    delimiter: str | None = None,
    quoting: str | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    skip_rows: str | int | Iterable[int] | None = None,
    literal_labels: bool = False,
    limit: int | None = None,
    sample: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    memory_limit: int | str | None = None,
    scheduler: str | None = None,
    scheduler_file: Place | None = None,
    min_workers: int | None = None,
) -> KernelResult:
    """Store a corpus's count tiles and its normalised kernel, as ``dask-sk kernel`` does.

    With ``append``, ``kernel`` and ``ngrams`` default to what the store holds.
    """
    return _run("kernel", locals(), *inputs)


@_with_options(commands.ExportCommand)
def export(
    store: Place,
    *,
    format: str,
    output: Place | None = None,
    kernel: str | None = None,
    ngrams: NgramRange | None = None,
    normalize: bool = True,
    label: str | None = None,
    workers: int | None = None,
    memory_limit: int | str | None = None,
    scheduler: str | None = None,
    scheduler_file: Place | None = None,
    min_workers: int | None = None,
) -> dict[str, Any]:
    """Write a stored kernel or a model's k-mer weights, as ``dask-sk export`` does.

    Without ``output`` it goes to standard output.
    """
    return _run("export", locals(), store)


@_with_options(commands.PlanCommand)
def plan(
    *inputs: Inputs,
    store: Place | None = None,
    against: Inputs | None = None,
    folds: int | None = None,
    preset: str | None = None,
    kernel: str | Sequence[str] | None = None,
    ngrams: NgramRange | None = None,
    weighting: str | None = None,
    min_df: int | None = None,
    min_weight: float | None = None,
    lowercase: bool | None = None,
    pad: bool | None = None,
    fold: bool | None = None,
    fold_version: int | None = None,
    word_length: int | None = None,
    informative: int | None = None,
    mismatches: int | None = None,
    single_strand: bool | None = None,
    gram: str = "auto",
    tile_size: int | None = None,
    learner: str | None = None,
    rule: str | None = None,
    alpha: float | Auto | None = None,
    tolerance: float | None = None,
    class_weight: ClassWeight | None = None,
    calibrate: bool | None = None,
    max_features: int | None = None,
    max_size: int | str | None = None,
    embed: Place | None = None,
    embed_share: float | Auto = "auto",
    embed_pooling: str | None = None,
    auto: bool = False,
    auto_seconds: float = 60.0,
    seed: int = 0,
    text_column: str | Sequence[str] | None = None,
    task: str = "classify",
    label_column: str | Sequence[str] | None = None,
    label_separator: str | None = None,
    weight_column: str | None = None,
    rating_column: str | None = None,
    keep_neutral: bool = False,
    encoding: str | None = None,
    input_format: str | None = None,
    delimiter: str | None = None,
    quoting: str | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    skip_rows: str | int | Iterable[int] | None = None,
    literal_labels: bool = False,
    limit: int | None = None,
    sample: int | None = None,
    workers: int | None = None,
    memory_limit: int | str | None = None,
    scheduler: str | None = None,
    scheduler_file: Place | None = None,
    min_workers: int | None = None,
) -> PlanResult:
    """Estimate a job's tiles, disk, files, memory and time, as ``dask-sk plan`` does.

    Nothing is written. It gives the form that training would use, and every form under ``forms``.
    """
    return _run("plan", locals(), *inputs)


@_with_options(commands.PackageCommand)
def package(model: Place, *, name: str, output: Place = ".") -> PackageResult:
    """Write a model as a wheel that needs only NumPy, as ``dask-sk package`` does."""
    return _run("package", locals(), model)


def status(store: Place) -> dict[str, Any]:
    """What a model is, or a store's progress, without reading it, as ``dask-sk status`` does."""
    return _run("status", locals(), store)


@_with_options(commands.VerifyCommand)
def verify(
    store: Place,
    *,
    workers: int | None = None,
    memory_limit: int | str | None = None,
    scheduler: str | None = None,
    scheduler_file: Place | None = None,
    min_workers: int | None = None,
) -> dict[str, Any]:
    """Read all of a store or a model, as ``dask-sk verify`` does. ``ok`` says if it is whole."""
    return _run("verify", locals(), store)


@_with_options(ReadOptions)
def read_corpus(
    *paths: Inputs,
    text_column: str | Sequence[str] | None = None,
    task: str = "classify",
    label_column: str | Sequence[str] | None = None,
    label_separator: str | None = None,
    weight_column: str | None = None,
    rating_column: str | None = None,
    keep_neutral: bool = False,
    id_column: str | None = None,
    domain_column: str | None = None,
    group_column: str | None = None,
    encoding: str | None = None,
    input_format: str | None = None,
    delimiter: str | None = None,
    quoting: str | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    skip_rows: str | int | Iterable[int] | None = None,
    literal_labels: bool = False,
    limit: int | None = None,
    sample: int | None = None,
    seed: int = 0,
) -> Iterator[Record]:
    """Stream the documents of files, folders, patterns, URLs or data frames.

    Each record has `text`, `label` (None where there is none), `id`, `domain` and `group`.
    By the ``task``, the label is a text, a number or a tuple. ``weight_column`` adds `weight`.
    """
    return stream_records(ReadOptions.parse(locals()), paths_of(paths))


def open_kernel(
    store: Place,
    *,
    kernel: str | None = None,
    ngram_range: NgramRange | None = None,
    normalize: bool = True,
) -> Any:
    """A stored kernel as a lazy dask array: float32 if normalised, and otherwise raw counts.

    ``kernel`` is by default presence if the store has it, and otherwise the first that was stored.
    ``ngram_range`` may be any range of the stored n, and defaults to all of them. Computing a
    chunk whose tile is missing or damaged raises `DamagedError`.
    """
    from dask_sk.jobs.inspection import as_dask_array

    kernel = None if kernel is None else checks.choice("kernel", kernel, KERNELS)
    ngrams = checks.optional(checks.ngrams)("ngram_range", ngram_range)
    return as_dask_array(store, kernel, ngrams, checks.true_or_false("normalize", normalize))


def string_kernel(
    X: Texts,
    Y: Texts | None = None,
    *,
    kernel: str = "presence",
    ngram_range: NgramRange | None = None,
    normalize: bool = True,
    lowercase: bool = True,
    pad: bool = False,
    fold: bool = False,
    word_length: int | None = None,
    informative: int | None = None,
    mismatches: int | None = None,
    single_strand: bool | None = None,
) -> np.ndarray:
    """The (len(X), len(Y)) kernel in memory: float64 if normalised, and otherwise raw counts.

    ``ngram_range`` is (5, 8) by default. It needs no store and no cluster, and serves as
    ``SVC(kernel=string_kernel)``.
    """
    from dask_sk.jobs.forms.dense import dense_kernel

    kernel = checks.choice("kernel", kernel, KERNELS)
    ngrams = None if ngram_range is None else checks.ngrams("", ngram_range)
    features = KernelOptions.parse(locals()).feature_maps[0]
    given = {"X": X} if Y is None or Y is X else {"X": X, "Y": Y}
    sides = [list(map(features.preparation, checked_texts(given[name], name))) for name in given]
    return dense_kernel(features, sides, checks.true_or_false("normalize", normalize))
