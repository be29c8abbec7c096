"""The options that several commands and estimators share.

A field's default is the paper's setting. `presets` has those that classifiers start from.
"""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any, Literal

from dask_sk.errors import InputError
from dask_sk.inference import FeatureMap, GappedMap, Ngrams
from dask_sk.inference.feature_map import WEIGHTINGS
from dask_sk.inference.folding import FOLD_VERSION
from dask_sk.inference.kernels import KERNELS
from dask_sk.inference.text import Preparation
from dask_sk.options import checks
from dask_sk.options.checks import optional, or_auto
from dask_sk.options.declaring import Options, flag_of, one_of, option, switch, whole
from dask_sk.options.paths import Place
from dask_sk.options.registry import FORMS, LEARNERS, READERS, TASKS

DEFAULT_NGRAMS, TUNED_NGRAMS = (5, 8), (1, 10)
DEFAULT_ALPHA = 0.2
DEFAULT, PAPER = PRESETS = ("default", "paper")
LEARNT = ("weighting", "min_df", "min_weight")  # what a split decides, and no store holds
WORDS = ("word_length", "informative", "mismatches", "single_strand")  # of the gapped kernels
RULES = ("nearest", "cosine")
MAX_SEED = 2**32 - 1
MAX_WORDS = 4
STOP_LISTS = ("default", "sklearn", "spacy", "none")
_DELTA = "The bits by which a phrase must beat its general features."
_SEED = "The seed for samples and folds."
_words = partial(checks.ngrams, most=MAX_WORDS, usual="1-2")

_model_size = partial(checks.size, least="10kB", usual="5MB")
_seconds, _share = checks.up_to(1_000_000, "60"), or_auto(checks.up_to(1, "0.3, or auto"))
_memory = partial(checks.size, least="500MB", usual="2GB")

Auto = Literal["auto"]
ClassWeight = str | dict[Any, float]  # "balanced", or a weight for some labels
NgramRange = Sequence[int] | int | str  # as users give it: (5, 8), 5, "5-8" or "auto"


def _column(help: str) -> Any:
    return option(None, help, "NAME", checks.column)


def _repeated(help: str, metavar: str, check: checks.Check) -> Any:
    return option(None, help, metavar, check, list[str])


def _preset_switch(help: str) -> Any:
    return switch(False, f"{help} On by default in training, but not for the paper.", is_open=True)


def _each(named: str | Sequence[str] | None) -> tuple[str, ...]:
    return (named,) if isinstance(named, str) else tuple(named or ())


def word_settings(features: FeatureMap) -> Any:
    """A gapped kernel's own options, by name. Any other kernel has none."""
    plain = features.to_plain()
    return {name: plain[name] for name in WORDS if name in plain}


def kernel_names(default: Any, help: str, **more: Any) -> Any:
    text = f"{help} The kernels are {', '.join(KERNELS)}."
    return option(default, text, "NAME", checks.kernels, list[str], keyword="kernel", **more)


class ReadOptions(Options):
    panel, named_as_flags = "Reading", True

    text_column: str | Sequence[str] | None = _repeated(
        "The text. Repeat it to join columns.", "NAME", checks.columns
    )
    task: str = one_of("classify", "A class, a number or several labels for each document", TASKS)
    label_column: str | Sequence[str] | None = _repeated(
        "The labels or numbers. Repeat it for a 0/1 column each.", "NAME", checks.label_columns
    )
    label_separator: str | None = option(
        None, "The separator of a cell's labels. The default is a comma.", "TEXT", checks.separator
    )
    weight_column: str | None = _column("Each row's weight in training: 2 counts it twice.")
    rating_column: str | None = _column("Stars: above 3 is positive, and below 3 negative.")
    keep_neutral: bool = switch(False, "Keep 3 stars as the class neutral.")
    id_column: str | None = _column("The output's ids. The default is id, or the row from 0.")
    domain_column: str | None = _column("Each document's domain.")
    group_column: str | None = _column("Documents with the same value stay in one fold.")
    encoding: str | None = option(
        None, "The text encoding, such as cp1252. The default is UTF-8.", "NAME", checks.encoding
    )
    input_format: str | None = one_of(
        None, "The format, where a file's name does not show it", READERS
    )
    delimiter: str | None = option(None, "What separates the columns.", "CHAR", checks.delimiter)
    quoting: str | None = one_of(
        None, "Whether quotes enclose a CSV file's cells", ("standard", "none")
    )
    where: Any = _repeated(
        "Keep only the rows with this value. It may be repeated.", "COLUMN=VALUE", checks.conditions
    )
    skip_rows: Any = _repeated(
        "Leave out these rows of each file, from 1, such as 2,3 or 2-5.", "ROWS", checks.rows
    )
    literal_labels: bool = switch(False, "Take each label as one class, just as it is written.")
    limit: int | None = whole(None, "Read only the first N documents of the input.")
    sample: int | None = whole(None, "Read a seeded, stratified sample of N documents.")
    seed: int = whole(0, _SEED, least=0, most=MAX_SEED)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.label_column and self.rating_column:
            raise InputError("--label-column and --rating-column both give the labels. Give one.")
        if self.keep_neutral and not self.rating_column:
            raise InputError("--keep-neutral keeps 3-star ratings, so it needs --rating-column.")
        if self.limit and self.sample:
            raise InputError("--limit and --sample both choose the documents. Give one of them.")
        if self.label_separator and self.task != "multilabel":
            raise InputError("--label-separator is for several labels: add --task multilabel.")
        if self.task == "regress" and self.label_columns[1:]:
            raise InputError("--task regress predicts one number. Give --label-column once.")
        if self.rating_column and self.task != "classify":
            raise InputError(
                f"--rating-column turns stars into classes. With --task {self.task}, name the "
                "column with --label-column."
            )

    @property
    def text_columns(self) -> tuple[str, ...]:
        """The text columns that were named, in the order in which they are joined."""
        return _each(self.text_column)

    @property
    def label_columns(self) -> tuple[str, ...]:
        return _each(self.label_column)

    @property
    def conditions(self) -> dict[str, list[str]]:
        """Each column of ``where``, and the values of which it must have one."""
        found: dict[str, list[str]] = {}
        for name, _, value in (each.partition("=") for each in self.where or ()):
            found.setdefault(name.strip(), []).append(value)
        return found

    @property
    def named_columns(self) -> tuple[str, ...]:
        """Every column that an option names."""
        labels = (*self.label_columns, self.rating_column, self.weight_column)
        others = (*labels, self.id_column, self.domain_column, self.group_column, *self.conditions)
        return (*self.text_columns, *filter(None, others))

    @property
    def separator(self) -> str | None:
        """The delimiter as one character."""
        return "\t" if self.delimiter and len(self.delimiter) > 1 else self.delimiter


class KernelOptions(Options):
    panel = "Kernel"

    preset: str | None = option(
        None,
        "What the other options start from: default, or paper (KDA on plain 5- to 8-grams). "
        "KDA starts from paper, and a store keeps its own.",
        "NAME",
        partial(checks.choice, allowed=PRESETS),
    )
    kernels: tuple[str, ...] = kernel_names("presence", "The default is presence.", is_open=True)
    ngrams: Ngrams | Auto = option(
        DEFAULT_NGRAMS,
        "The n-grams' lengths, or auto to tune. By default 1-8, and for the paper 5-8.",
        "RANGE",
        or_auto(checks.ngrams),
        is_open=True,
    )
    weighting: str = one_of(
        "none",
        "How training scales each n-gram. By default nb-idf, and for the paper none. One of",
        WEIGHTINGS,
        is_open=True,
    )
    min_df: int = whole(
        1,
        "Ignore n-grams that fewer training documents have. By default 2, and for a small corpus "
        "or the paper 1.",
        is_open=True,
    )
    min_weight: float = option(
        0.0,
        "Ignore n-grams whose squared weight is at most this. By default 1 for a large corpus "
        "with nb-idf, and otherwise 0.",
        "NUMBER",
        checks.up_to(100, "1"),
        is_open=True,
    )
    lowercase: bool = switch(True, "Put the text in lower case. On by default.", is_open=True)
    pad: bool = _preset_switch("Add a space at each end of a document.")
    fold: bool = _preset_switch(
        "Ignore letter case, width, style, invisible characters and optional vowel marks."
    )
    fold_version: int = whole(
        FOLD_VERSION, "With 1, fold as dask-sk 0.2.0 did.", most=FOLD_VERSION, is_open=True
    )
    word_length: int = option(
        11,
        "A gapped kernel's word length, l. By default 11.",
        "N",
        checks.word_length,
        int,
        is_open=True,
    )
    informative: int = whole(7, "Its places that are not gaps, k. By default 7.", is_open=True)
    mismatches: int = whole(
        3, "The most in which two words differ, d. By default 3.", 0, is_open=True
    )
    single_strand: bool = switch(False, "Leave out the reverse complement.", is_open=True)
    nucleotides: bool = False  # which the kernel or a store decides
    gram: str = one_of("auto", "How to hold the kernel", ("auto", *FORMS))
    tile_size: int | None = whole(
        None, "Documents on each side of a tile. The default depends on the memory.", most=8192
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len({KERNELS[name].family for name in self.kernels}) > 1:
            raise InputError(
                f"{' and '.join(self.kernels)} need a job each. Give one kind of kernel."
            )
        if self.family == GappedMap.family:
            self._settle_words()
        if self.gram != "auto" and (incompatibility := FORMS[self.gram].incompatibility(self)):
            raise InputError(incompatibility)

    def _settle_words(self) -> None:
        """Give the options of texts the only values that suit words, whatever a preset has."""
        length, plain = self.word_length, FeatureMap().to_plain()
        for name in ("informative", "mismatches"):
            if (places := getattr(self, name)) > length:
                raise InputError(
                    f"--{name} is {places}, and cannot be more than the --word-length of "
                    f"{length}. Lower it."
                )
        fixed = {
            name: plain[name] for name in (*LEARNT, "lowercase", "pad", "fold", "fold_version")
        }
        for name, value in (fixed | {"ngrams": (length, length), "nucleotides": True}).items():
            if name in self.given and getattr(self, name) != value:
                remedy = "Give --word-length." if name == "ngrams" else "Leave it out."
                raise InputError(f"{flag_of(name)} has no use with {self.kernels[0]}. {remedy}")
            object.__setattr__(self, name, value)

    @property
    def family(self) -> str:
        return KERNELS[self.kernels[0]].family

    @property
    def unused(self) -> tuple[str, ...]:
        """The options of another family of kernels, which have no value in this one."""
        return () if self.family == GappedMap.family else WORDS

    @property
    def learnt_flags(self) -> list[str]:
        """The flags that ask for scales which training learns."""
        plain = FeatureMap().to_plain()
        names = (name for name in LEARNT if getattr(self, name) != plain[name])
        return [f"{flag_of(name)} {getattr(self, name)}" for name in names]

    @property
    def may_be_weighted(self) -> bool:
        weighted = KernelOptions(weighting="nb")
        has_form = self.gram == "auto" or not FORMS[self.gram].incompatibility(weighted)
        return has_form and self.family == weighted.family

    @property
    def span(self) -> Ngrams:
        """Every n that the job may use."""
        return TUNED_NGRAMS if self.ngrams == "auto" else self.ngrams

    @property
    def preparation(self) -> Preparation:
        return Preparation.from_plain(vars(self))

    @property
    def feature_maps(self) -> list[FeatureMap]:
        """A feature map for each kernel, over every n that the job may use."""
        if unused := [name for name in self.unused if name in self.given]:
            raise InputError(f"{flag_of(unused[0])} is for sequences. Add --kernel gapped.")
        plain = vars(self) | {"ngrams": self.span}
        return [FeatureMap.from_plain(plain | {"kernel": name}) for name in self.kernels]


class LearningOptions(Options):
    panel = "Classifier"

    learner: str | None = one_of(None, "By default svm, or ridge for numbers. One of", LEARNERS)
    rule: str = one_of(
        "nearest", "How KDA compares a document with the class means", RULES, is_open=True
    )
    alpha: float | Auto = option(
        DEFAULT_ALPHA,
        "The regulariser, or auto to tune it. By default 0.5, and for the paper 0.2.",
        "NUMBER",
        or_auto(checks.alpha),
        is_open=True,
    )
    tolerance: float | None = option(
        None,
        "The error in a score, as a share of the scores' range. The default is 1e-4, or 1e-2 for "
        "over 1,000 classes.",
        "NUMBER",
        checks.tolerance,
    )
    class_weight: ClassWeight | None = option(
        None,
        "With balanced, errors in each class count equally. Or weigh labels, as in a=2,b=1.",
        "WEIGHTS",
        checks.class_weight,
    )
    calibrate: bool = _preset_switch("Give probabilities of labels, fitted to held-out scores.")
    max_features: int | None = whole(None, "Keep only this many of the most useful n-grams.")
    max_size: int | None = option(
        None, "Prune and quantise the model to this size, such as 5MB.", "SIZE", _model_size
    )
    embed: str | None = option(
        None,
        "Add a sentence encoder's kernel: its name on Hugging Face, or a folder.",
        "MODEL",
        checks.place,
    )
    embed_share: float | Auto = option(
        "auto", "The encoder's share of the kernel, or auto to tune it.", "NUMBER", _share
    )
    embed_pooling: str | None = one_of(
        None, "How to pool an encoder that does not say", ("mean", "cls", "lasttoken", "max")
    )
    auto: bool = switch(False, "Choose the n-grams, weighting, learner, rule, alpha and share.")
    auto_seconds: float = option(60.0, "The time limit for --auto.", "NUMBER", _seconds)
    seed: int = whole(0, _SEED, least=0, most=MAX_SEED)

    def learners(self, task: str) -> list[str]:
        """The learners that suit this task and these options, the default first."""
        able = [name for name in LEARNERS if task in LEARNERS[name].tasks]
        if self.learner and self.learner not in able:
            raise InputError(
                f"{self.learner} cannot learn the task {task}. Use {' or '.join(able)}."
            )
        ruled = [name for name in able if self.rule in LEARNERS[name].rules]
        if not (chosen := [name for name in ruled if self.learner in (None, name)]):
            raise InputError(f"The rule {self.rule} is for KDA's classes. Leave it out.")
        return chosen

    def check(self, task: str, has_vectors: bool) -> None:
        """Refuse what does not go with the task, or with vectors of the user's own."""
        if task != "classify" or self.rule != RULES[0]:
            self.learners(task)
        if task == "regress" and (self.calibrate or self.class_weight):
            raise InputError("--calibrate and --class-weight are for labels, not for numbers.")
        if self.embed_pooling and not self.embed:
            raise InputError("--embed-pooling is for an encoder's tokens: add --embed.")
        if self.embed and has_vectors:
            raise InputError("Give embed or vectors of your own, not both.")
        if self.embed_share != "auto" and not self.embed and not has_vectors:
            raise InputError("--embed-share is an encoder's share of the kernel: add --embed.")


# What only a command that makes or tests one model takes.
_ENCODER_OPTIONS = ("embed", "embed_share", "embed_pooling")
MODEL_OPTIONS = ("max_features", "max_size", *_ENCODER_OPTIONS, "auto", "auto_seconds")


class ClusterOptions(Options):
    """Where a job runs. By default that is the current client, or else this process's threads."""

    panel, named_as_flags = "Cluster", True

    workers: int | None = whole(None, "How many local workers to start.", most=1024)
    memory_limit: int | None = option(
        None, "The memory of each local worker, such as 2GB.", "SIZE", _memory
    )
    scheduler: str | None = option(None, "Use the scheduler at tcp://... or tls://...", "ADDRESS")
    scheduler_file: Place | None = option(None, "Use the scheduler that wrote this file.", "FILE")
    min_workers: int | None = whole(None, "Wait until the scheduler has this many.", most=100_000)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scheduler and self.scheduler_file:
            raise InputError("Give --scheduler or --scheduler-file, not both.")
        if self.is_remote and self.is_local:
            raise InputError(
                "--workers and --memory-limit size a local cluster, so they do not go with "
                "--scheduler or --scheduler-file."
            )

    @property
    def is_remote(self) -> bool:
        return bool(self.scheduler or self.scheduler_file)

    @property
    def is_local(self) -> bool:
        return bool(self.workers or self.memory_limit)

    @property
    def is_given(self) -> bool:
        return self.is_local or self.is_remote


class FeatureOptions(Options):
    """How subsumption chooses features."""

    panel = "Features"

    ngrams: Ngrams = option((1, 2), "The n-grams' lengths in words, within 1-4.", "RANGE", _words)
    patterns: bool | None = switch(False, "Add extraction patterns, by spaCy.")
    spacy_model: Place | None = option(
        None, "A name or folder. The default is $DASK_SK_SPACY_MODEL, or en_core_web_sm.", "NAME"
    )
    delta: float | None = option(0.002, _DELTA, "NUMBER", optional(checks.gain), float)
    min_df: int = whole(5, "Drop features that occur in fewer documents than this.")
    top_n: int | None = whole(None, "Then keep only this many of the highest gain, and their ties.")
    stop_words: str | Collection[str] | None = option(
        "default", "The stop list: default (keeps negations), sklearn, spacy or none.", "NAME"
    )
