"""The options of each command, function and estimator. A command's docstring is its --help."""

from dataclasses import replace
from typing import Any, ClassVar, Self

from numpy import ndarray

from dask_sk.errors import InputError
from dask_sk.inference import FeatureMap, Ngrams
from dask_sk.options import checks, groups, presets
from dask_sk.options.declaring import (
    REQUIRED,
    Options,
    flag_of,
    group,
    one_of,
    option,
    switch,
    whole,
)
from dask_sk.options.groups import ClusterOptions, KernelOptions, LearningOptions, ReadOptions
from dask_sk.options.paths import Inputs, Place, is_place, paths_of
from dask_sk.options.presets import Made
from dask_sk.options.registry import FORMS

DEFAULT_FOLDS, SUBSUMPTION_FOLDS, MAX_FOLDS = 10, 3, 1000
DEFAULT_THRESHOLD, MAX_NEAREST, MAX_SUGGESTED = 0.8, 1000, 10_000
OUTPUT_FORMATS = ("csv", "tsv", "jsonl", "parquet")
_FOLDS = "The cross-validation's folds. The default is {}."
_STUDIED = ("presence", "intersection", "spectrum")
_REPORT = "The folder for the report and the tables."
_AGAINST = "The training corpus, for a test-by-train kernel."
_ENCODER = "Where the model's encoder is now, if it has moved."
_OUTPUT = "{}, or - for standard output."
_share = checks.up_to(1, "0.8")
_TASK = ("task", "label_separator", "weight_column")
_LABELS = ("label_column", "rating_column", "keep_neutral", "literal_labels")
_ID, _DOMAIN, _GROUP = "id_column", "domain_column", "group_column"


def _inputs(help: str, metavar: str) -> Any:
    """An option whose value is kept as a list, since a data frame has no truth value."""
    return option(None, help, metavar, lambda _, given: paths_of(given), list[str])


def _kept(name: str, given: Any) -> tuple[str, ...]:
    """Columns' names, alone, in a list or between commas."""
    named = checks.columns(name, given)
    parts = (named if isinstance(named, str) else ",".join(named)).split(",") if named else []
    names = tuple(dict.fromkeys(checks.column(name, part).strip() for part in parts))
    return ("all",) if "all" in names else names


def _labels(name: str, given: Any) -> tuple[str, ...]:
    if not (labels := tuple(map(str, checks.listed(given)))):
        raise InputError(f"{name} is empty, so no row would be written. Give a label.")
    return labels


class SessionOptions(Options):
    """What a command's session is made from. A subclass declares those that users may set."""

    store: Place | None = None
    cluster: ClusterOptions = ClusterOptions()


class JobOptions(SessionOptions):
    store: Place | None = option(None, "Keep the work in this folder or URL, for reuse.", "DIR")
    reading: ReadOptions = ReadOptions()
    cluster: ClusterOptions = group(ClusterOptions)
    kernel: KernelOptions = KernelOptions()


class StoringOptions(JobOptions):
    """The options of a command whose store holds kernels."""

    needs_labels: ClassVar[bool] = True

    @property
    def leaves_kernel_open(self) -> bool:
        """Whether the inputs' format may choose the kernel."""
        return "kernels" not in self.kernel.given

    def settled(self, store: Made | None) -> Self:
        """With values for the options that were not given. ``store`` is None if it is new."""
        return replace(self, kernel=presets.prepared_as(self.kernel, store)) if store else self


class ClassifierOptions(Options):
    has_one_kernel: ClassVar[bool] = True

    kernel: KernelOptions = group(KernelOptions)
    learning: LearningOptions = group(LearningOptions)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.has_one_kernel and (count := len(self.kernel.kernels)) > 1:
            raise InputError(
                f"A classifier has one kernel, and {count} were given. To compare them, "
                "use `dask-sk study`."
            )

    def with_preset(self, task: str, store: Made | None = None) -> Self:
        """With a preset's values, and any store's, for the options that were not given."""
        preset, learning = presets.chosen(self.kernel, self.learning, store), self.learning
        kernel = replace(self.kernel, preset=preset)
        if preset == groups.DEFAULT:
            kernel = presets.default_kernel(kernel)
            learning = presets.default_learning(learning, task, kernel)
        if store and self.kernel.preset:
            kernel = kernel.unless_given(fold_version=store.preparation.fold_version)
        elif store:
            kernel = presets.as_stored(kernel, store)
        return replace(self, kernel=kernel, learning=learning)

    def for_corpus(self, lengths: ndarray, weights: ndarray | None) -> Self:
        """With the defaults that depend on the documents' number and lengths, by weight."""
        documents = len(lengths) if weights is None else weights.sum()
        characters = lengths.sum(dtype=int) if weights is None else lengths @ weights
        return replace(self, kernel=presets.for_corpus(self.kernel, documents, characters))

    @property
    def planned(self) -> KernelOptions:
        """The kernel to prepare. ``auto`` needs every n, and a form that can be weighted."""
        kernel = self.kernel
        if self.learning.auto and "ngrams" not in kernel.given:
            kernel = replace(kernel, ngrams="auto")
        # The paper's preset would take tiles.
        if self.learning.auto and kernel.gram == "auto" and kernel.preset != groups.DEFAULT:
            kernel = replace(kernel, gram="implicit")
        return kernel


class _LearningCommand(ClassifierOptions, StoringOptions):
    def __post_init__(self) -> None:
        super().__post_init__()
        self.learning.check(self.reading.task, has_vectors=False)

    def settled(self, store: Made | None) -> Self:
        return self.with_preset(self.reading.task, store)


class DemoCommand(JobOptions):
    """Train on 10,000 IMDb reviews and test on others, with the defaults and as in the paper."""

    save: Place | None = option(None, "Keep the reviews here, as train.csv and test.csv.", "DIR")


class TrainCommand(_LearningCommand):
    """Train a model on labelled documents, and save it."""

    model: Place = option(REQUIRED, "The folder or URL for the model.", "DIR")
    append: bool = switch(False, "Reuse the store's work on the first inputs, and add the rest.")
    reading: ReadOptions = group(ReadOptions, without=[_ID, _DOMAIN])

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.append and self.store is None:
            raise InputError(
                "--append reuses the work in a store, which a model does not hold. Give the "
                "--store of the earlier run, or leave out --append to train afresh."
            )


class EvaluateCommand(_LearningCommand):
    """Measure a model by stratified cross-validation or on a test corpus, or score saved ones."""

    test: Inputs | None = _inputs("Test on this, not by folds.", "INPUT")
    model: Any = _inputs("Score this saved model on INPUT. Give two to compare them.", "DIR")
    predictions: Place | None = option(
        None, "Write each row's true label, answer, runner-up and margin, as .csv or .tsv.", "FILE"
    )
    report: Place | None = option(None, "Write an HTML page on the errors.", "FILE")
    suspects: Place | None = option(
        None, "Write the rows most likely to be mislabelled, in a file to correct.", "FILE"
    )
    near_duplicates: float | None = option(
        None,
        "Also score without test rows this similar to a training one, or keep such rows in a fold.",
        "NUMBER",
        checks.similarity,
    )
    min_probability: float | None = option(
        None,
        "Give the share of rows answered at this probability, and their accuracy.",
        "NUMBER",
        _share,
    )
    top: int | None = whole(None, "Give the top-N accuracy, beside that of the top 3 and 5.")
    folds: int | None = whole(None, _FOLDS.format(DEFAULT_FOLDS), 2, MAX_FOLDS)
    plot: Place | None = option(
        None, "Draw predicted against true numbers, as .svg, .png or .pdf.", "FILE"
    )
    reading: ReadOptions = group(ReadOptions, without=[_DOMAIN])

    def __post_init__(self) -> None:
        super().__post_init__()
        learning = self.learning
        if self.model:
            self._check_models()
        elif (learning.max_features or learning.max_size) and not self.test:
            flag = "--max-features" if learning.max_features else "--max-size"
            raise InputError(f"{flag} prunes one model, so measuring it needs --test.")

    @property
    def leaves_kernel_open(self) -> bool:
        return not self.model and super().leaves_kernel_open

    def settled(self, store: Made | None) -> Self:
        return self if self.model else super().settled(store)

    def _check_models(self) -> None:
        if len(self.model) > 2 or not all(map(is_place, self.model)):
            raise InputError("--model takes a saved model's folder, or two to compare them.")
        ours = {"folds": self.folds, **self.kernel.as_keywords(), **self.learning.as_keywords()}
        usual = {"folds": None, **KernelOptions().as_keywords(), **LearningOptions().as_keywords()}
        for name in (name for name in usual if name not in ("seed", "embed")):
            if ours[name] != usual[name] or name in self.kernel.given | self.learning.given:
                raise InputError(
                    f"--model scores a model as it was trained, so {flag_of(name)} has no use. "
                    "Leave out one of them."
                )


class PredictCommand(JobOptions):
    """Write an id, a label and a score for each document, in input order, or filter by label.

    An INPUT of - reads standard input, and answers each line as it arrives. A folder as --output
    gets a file for each input file, and a rerun skips those that are done.
    """

    store: None = None
    output: Place | None = option(
        None, _OUTPUT.format("A .csv, .tsv, .jsonl or .parquet, a folder"), "PATH", flag_default="-"
    )
    output_format: str | None = one_of(
        None, "The format, in place of the suffix's, each shard's, or CSV", OUTPUT_FORMATS
    )
    against: Inputs | None = _inputs(
        "Write the change in score from each document to its alternative, in the same order.",
        "ALTERNATIVES",
    )
    keep_columns: Any = option(
        None, "Write these columns of the input too: a,b or all.", "NAMES", _kept, list[str]
    )
    only: Any = option(
        None,
        "Write only rows with this label. It may be repeated.",
        "LABEL",
        _labels,
        list[str],
    )
    top: int | None = whole(None, "Add the N best labels, with their scores and probabilities.")
    class_columns: bool = switch(True, "Write each class's probability or score in a column.")
    details: bool = switch(False, "Add the runner-up, its margin, and the share of known n-grams.")
    min_probability: float | None = option(None, "Give no label below this.", "NUMBER", _share)
    embed: str | None = option(None, _ENCODER, "MODEL", checks.place)
    reading: ReadOptions = group(ReadOptions, without=[*_TASK, _DOMAIN, _GROUP])

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.against:
            self._check_pairs()

    def _check_pairs(self) -> None:
        for name in ("only", "top", "class_columns", "details", "min_probability"):
            if getattr(self, name) != (usual := self.declared()[name].default):
                flag = flag_of(f"no_{name}" if usual else name)
                raise InputError(f"--against writes scores, so {flag} has no use. Leave it out.")
        for name in (n for n in ("where", "skip_rows", "sample") if getattr(self.reading, n)):
            raise InputError(
                f"--against pairs documents by order, and {flag_of(name)} could leave out others "
                "on each side. Choose the rows beforehand, or give --limit."
            )


class ExplainCommand(JobOptions):
    """Colour each document by what its characters add to the score, and list the top phrases."""

    store: None = None
    cluster: ClusterOptions = ClusterOptions()
    output: Place | None = option(
        None, "Write a page too; or a .csv or .tsv table; or a logo, as .svg, .png or .pdf.", "FILE"
    )
    embed: str | None = option(None, _ENCODER, "MODEL", checks.place)
    reading: ReadOptions = group(ReadOptions, without=[*_TASK, _DOMAIN, _GROUP])


class SimilarCommand(JobOptions):
    """Find every similar pair, or each document's nearest, exactly; or drop near-duplicates.

    The similarity is the normalised string kernel, and equal texts always have 1.
    """

    output: Place | None = option(
        None, _OUTPUT.format("A .csv, .tsv, .jsonl or .parquet"), "FILE", flag_default="-"
    )
    against: Inputs | None = _inputs("Search among these documents, not INPUT's own.", "OTHER")
    threshold: float | None = option(
        None,
        f"The least similarity. The default is {DEFAULT_THRESHOLD}, or none with --top.",
        "NUMBER",
        checks.similarity,
    )
    top: int | None = whole(None, "Write only each document's N nearest.", most=MAX_NEAREST)
    deduplicate: bool = switch(
        False, "Write the input with the first row of each group, or without OTHER's matches."
    )
    kernels: tuple[str, ...] = groups.kernel_names("presence", "The default is presence.")
    ngrams: Ngrams = option(groups.DEFAULT_NGRAMS, "The n-grams' lengths.", "RANGE", checks.ngrams)
    kernel: KernelOptions = group(
        KernelOptions,
        without=["preset", "kernel", "ngrams", "gram", "tile_size", *groups.LEARNT, *groups.WORDS],
    )
    reading: ReadOptions = group(ReadOptions, without=[*_TASK, *_LABELS, _DOMAIN, _GROUP])
    groups: bool = switch(False, "Write each document's connected group, not the pairs.")

    def __post_init__(self) -> None:
        super().__post_init__()
        asked = [name for name in ("top", "groups", "deduplicate") if getattr(self, name)]
        if len(asked) > 1:
            raise InputError(f"--{asked[0]} and --{asked[1]} write different files. Give one.")
        if self.groups and self.against:
            raise InputError("--groups are of one corpus. Give OTHER as a second INPUT.")
        if len(self.kernels) > 1:
            raise InputError(f"A search has one kernel, and {len(self.kernels)} were given.")
        if self.features.family != FeatureMap.family:
            raise InputError(
                f"A search needs a kernel of n-grams, not {self.kernels[0]}. Leave it out."
            )

    @property
    def features(self) -> FeatureMap:
        return replace(self.kernel, kernels=self.kernels, ngrams=self.ngrams).feature_maps[0]


class SuggestCommand(JobOptions):
    """Choose the rows most worth labelling: unsure, and unlike each other.

    Fill in the file's empty column, and give it to train beside the earlier inputs.
    """

    store: None = None
    count: int = whole(100, "How many rows to choose.", most=MAX_SUGGESTED)
    output: Place | None = option(
        None, _OUTPUT.format("A .csv, .tsv, .jsonl or .parquet"), "FILE", flag_default="-"
    )
    exclude: Inputs | None = _inputs("Leave out these texts, such as the labelled ones.", "INPUT")
    embed: str | None = option(None, _ENCODER, "MODEL", checks.place)
    reading: ReadOptions = group(ReadOptions, without=[*_TASK, _DOMAIN, _GROUP])


class StudyCommand(StoringOptions):
    """Run the single-domain, multi-source and single-source study, beside a word baseline."""

    leaves_kernel_open = False

    output: Place = option(REQUIRED, _REPORT, "DIR")
    baseline: bool = switch(True, "Run the word n-gram SVM, and the tests against it.")
    folds: int | None = whole(None, _FOLDS.format(DEFAULT_FOLDS), 2, MAX_FOLDS)
    kernels: tuple[str, ...] = groups.kernel_names(_STUDIED, "The default is the first three.")
    reading: ReadOptions = group(ReadOptions, without=[*_TASK, _ID])
    kernel: KernelOptions = group(KernelOptions, without=["preset", "kernel"])
    learning: LearningOptions = group(
        LearningOptions, without=["learner", "rule", "calibrate", *groups.MODEL_OPTIONS]
    )


class _RankedFeatures(groups.FeatureOptions):
    patterns: bool | None = switch(None, "Add patterns; by default, if spaCy can.")

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.gain("delta", self.delta)
        named = checks.choice("stop_words", self.stop_words, groups.STOP_LISTS)
        object.__setattr__(self, "stop_words", named)


class SubsumeCommand(JobOptions):
    """Find the phrases that say more about the label than their words do."""

    output: Place = option(REQUIRED, _REPORT, "DIR")
    study: bool = switch(False, "Run the paper's experiments too, beside string kernels.")
    folds: int | None = whole(None, _FOLDS.format(SUBSUMPTION_FOLDS), 2, MAX_FOLDS)
    reading: ReadOptions = group(ReadOptions, without=[*_TASK, _ID, _DOMAIN])
    features: groups.FeatureOptions = group(_RankedFeatures)
    kernel: KernelOptions = KernelOptions(lowercase=False)  # the parser reads letter case

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.folds and not self.study:
            raise InputError("--folds is for the experiments. Add --study, or leave --folds out.")


class KernelCommand(StoringOptions):
    """Compute a corpus's kernel in a store, as tiles or an index. Finished pieces are reused."""

    needs_labels = False

    store: Place = option(REQUIRED, "The folder or URL for the tiles.", "DIR")
    against: Inputs | None = _inputs(_AGAINST, "OTHER")
    append: bool = switch(False, "Add these documents to the store's kernels.")
    kernels: tuple[str, ...] | None = groups.kernel_names(None, "Repeat it for several.")
    ngrams: Ngrams | None = option(None, "The default is 5-8.", "RANGE", checks.ngrams)
    kernel: KernelOptions = group(
        KernelOptions, without=["preset", "kernel", "ngrams", "gram", *groups.LEARNT]
    )
    gram: str = one_of("tiles", "What to store", FORMS)
    reading: ReadOptions = group(ReadOptions, without=["weight_column", _ID, _DOMAIN, _GROUP])

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.against and not FORMS[self.gram].may_be_rectangular:
            raise InputError("A test-by-train kernel is stored as tiles. Leave out --gram.")

    @property
    def leaves_kernel_open(self) -> bool:
        return not self.kernels


class PlanCommand(_LearningCommand):
    """Estimate what train, or evaluate with --folds, would cost. Nothing is written."""

    has_one_kernel = False
    needs_labels = False

    against: Inputs | None = _inputs(_AGAINST, "OTHER")
    folds: int | None = whole(None, "Plan for so many folds, and no model.", 2, MAX_FOLDS)
    reading: ReadOptions = group(ReadOptions, without=[_ID, _DOMAIN, _GROUP])

    def settled(self, store: Made | None) -> Self:
        if not self.against:
            return super().settled(store)
        # Only `kernel` makes a test-by-train kernel, and it has the paper's settings.
        return StoringOptions.settled(self, store)


class ExportCommand(SessionOptions):
    """Write a stored kernel or a model's k-mer weights for another tool. Only zarr uses workers."""

    format: str = one_of(REQUIRED, "The format", ("npy", "libsvm", "text", "zarr", "kmers"))
    output: Place | None = option(None, _OUTPUT.format("The file"), "FILE", flag_default="-")
    kernel: str | None = option(None, "By default the first that was stored.", "NAME")
    ngrams: Ngrams | None = option(None, "By default every stored n.", "RANGE", checks.ngrams)
    normalize: bool = switch(True, "Normalise the counts, which text always leaves raw.")
    label: str | None = option(None, "With kmers, the class that the weights point to.", "NAME")
    cluster: ClusterOptions = group(ClusterOptions)


class PackageCommand(SessionOptions):
    """Write a model as a wheel that needs only NumPy."""

    name: str = option(REQUIRED, "The name to import it by.", "NAME")
    output: Place = option(".", "The folder for the wheel.", "FOLDER")


class StatusCommand(SessionOptions):
    """Show what a model is, or how far a store has come, and their sizes."""


class VerifyCommand(SessionOptions):
    """Read all of a store or a model, and exit with 1 if any of it is damaged or missing."""

    cluster: ClusterOptions = group(ClusterOptions)


class KDAOptions(ClassifierOptions):
    learning: LearningOptions = group(LearningOptions, without=["learner"])
    store: Place | None = option(
        None, "A folder or URL with a store for each corpus, so that a later fit reuses the work."
    )


class LinearOptions(KDAOptions):
    learning: LearningOptions = group(LearningOptions, without=["learner", "rule"])


class RegressorOptions(KDAOptions):
    learning: LearningOptions = group(
        LearningOptions, without=["learner", "rule", "class_weight", "calibrate"]
    )


class PrecomputedOptions(Options):
    learning: LearningOptions = group(LearningOptions, without=["learner", *groups.MODEL_OPTIONS])


class VectorizerOptions(Options):
    features: groups.FeatureOptions = group(groups.FeatureOptions)
    store: Place | None = option(
        None, "A folder or URL that keeps the parses, so that searches parse each text once."
    )


def of_command(name: str) -> type[SessionOptions]:
    return globals()[f"{name.title()}Command"]
