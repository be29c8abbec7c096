"""Options that several commands share. Each is the Python keyword of the same name."""

import inspect
from typing import Annotated, Any

import typer

from dask_sk.core.settings import DEFAULT_ALPHA, DEFAULT_FOLDS, DEFAULT_NGRAMS, show_ngrams

Inputs = Annotated[
    list[str],
    typer.Argument(metavar="INPUT", help="Files, folders, patterns or URLs.", show_default=False),
]
Model = Annotated[
    str, typer.Argument(metavar="MODEL", help="A folder that train wrote.", show_default=False)
]
Store = Annotated[
    str, typer.Argument(metavar="STORE", help="A store's folder or URL.", show_default=False)
]


def option(
    name: str, kind: Any, default: Any, metavar: str | None, text: str, panel: str | None = None
) -> inspect.Parameter:
    """A ``default`` of ``...`` makes it required, and one of True makes it ``--no-NAME``."""
    flag = f"--{name.replace('_', '-')}"
    declaration = f" /--no-{flag[2:]}" if default is True else flag
    shown = default is not ... and default is not None and not isinstance(default, bool)
    info = typer.Option(
        declaration, metavar=metavar or " ", help=text, rich_help_panel=panel, show_default=shown
    )
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if default is ... else default,
        annotation=Annotated[kind | None if default is None else kind, info],
    )


def _panel(panel: str, *options: tuple[Any, ...]) -> dict[str, inspect.Parameter]:
    return {each[0]: option(*each, panel=panel) for each in options}  # type: ignore[misc]


READING = _panel(
    "Reading",
    ("text_column", list[str], None, "NAME", "The text. Repeat it to join columns with a space."),
    ("label_column", str, None, "NAME", "The labels."),
    ("rating_column", str, None, "NAME", "Stars: above 3 is positive, and below 3 negative."),
    ("keep_neutral", bool, False, None, "Keep 3 stars as the class neutral."),
    ("id_column", str, None, "NAME", "The ids for the output. The default counts rows from 0."),
    ("domain_column", str, None, "NAME", "Each document's domain."),
    ("group_column", str, None, "NAME", "Documents with the same value stay in one fold."),
    ("encoding", str, None, "NAME", "The text encoding, such as cp1252. The default is UTF-8."),
    ("input_format", str, None, "NAME", "Such as csv, jsonl, fasttext or lines, if not as named."),
    ("delimiter", str, None, "CHAR", "What separates a table's columns, if it is ambiguous."),
    ("limit", int, None, "N", "Read only the first N documents of INPUT."),
    ("sample", int, None, "N", "Read a seeded, stratified sample of N documents of INPUT."),
    ("seed", int, 0, "N", "The seed for samples and folds."),
)
KERNEL = _panel(
    "Kernel",
    ("kernel", list[str], None, "NAME", "presence (the default), intersection or spectrum."),
    ("ngrams", str, show_ngrams(DEFAULT_NGRAMS), "RANGE", "The n-grams' lengths, or auto."),
    ("lowercase", bool, True, None, "Keep the letter case of the text."),
    ("tile_size", int, None, "N", "Documents along a tile. The default follows from the memory."),
    ("gram", str, "auto", "FORM", "How to hold the kernel: tiles, implicit or auto."),
    ("store", str, None, "DIR", "Keep the work in this folder or URL, to reuse or continue it."),
)
TRAINING = _panel(
    "Classifier",
    ("alpha", str, str(DEFAULT_ALPHA), "NUMBER", "The regulariser, or auto."),
    ("weighting", str, "none", "NAME", "How to scale n-grams: none, idf or nb."),
    ("class_weight", str, None, "balanced", "Count the errors in each class equally."),
    ("calibrate", bool, False, None, "Give probabilities, fitted to out-of-fold scores."),
    ("max_features", int, None, "N", "Keep only the N most useful n-grams in the model."),
    ("folds", int, None, "N", f"The cross-validation's folds. The default is {DEFAULT_FOLDS}."),
)
CLUSTER = _panel(
    "Cluster",
    ("workers", int, None, "N", "Local worker processes. The default is one for each core."),
    ("memory_limit", str, None, "SIZE", "The memory of each local worker, such as 2GB."),
    ("scheduler", str, None, "ADDRESS", "Use the running scheduler at tcp://... or tls://..."),
    ("scheduler_file", str, None, "FILE", "Use the running scheduler that wrote this file."),
)
JSON = option("json", bool, False, None, "Print the result as one JSON object.")


def but(group: dict[str, inspect.Parameter], *names: str) -> list[inspect.Parameter]:
    """A group's options, less those that a command has no use for."""
    return [parameter for name, parameter in group.items() if name not in names]
