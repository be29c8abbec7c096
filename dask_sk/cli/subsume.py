"""The subsume command: its options, and its result as people read it."""

from typing import Annotated, Any

import typer

import dask_sk
from dask_sk.cli.options import CLUSTER, READING, Inputs, but, option
from dask_sk.cli.running import Result
from dask_sk.cli.terminal import print_table, say

_MOST_LISTED = 20

_FEATURES: tuple[tuple[str, type, Any, str, str], ...] = (
    ("spacy_model", str, None, "NAME", "A name or folder. The default is en_core_web_sm."),
    ("ngrams", str, "1-2", "RANGE", "The n-grams' lengths in words, within 1-4."),
    ("delta", float, 0.002, "NUMBER", "The bits by which a phrase must beat its general ones."),
    ("min_df", int, 5, "N", "Drop features that fewer than N documents have."),
    ("top_n", int, None, "N", "Then keep only the N features of highest gain, and their ties."),
    ("stop_words", str, "default", "NAME", "default (keeps negations), sklearn, spacy or none."),
)
OPTIONS = (
    option("output", str, ..., "DIR", "The folder for the report and the tables."),
    option("study", bool, False, None, "Run the paper's experiments too, beside string kernels."),
    option("folds", int, None, "N", "The folds for --study. The default is 3."),
    option("store", str, None, "DIR", "Keep the parses in this folder or URL, to reuse them."),
    *(option(*each, "Features") for each in _FEATURES),
    *but(READING, "domain_column", "id_column"),
    *CLUSTER.values(),
)
Patterns = Annotated[
    bool | None,
    typer.Option(
        "--patterns/--no-patterns",
        metavar=" ",
        help="Add extraction patterns. The default is to do so if spaCy's model is installed.",
        rich_help_panel="Features",
        show_default=False,
    ),
]


def subsume(inputs: Inputs, patterns: Patterns = None, **options: Any) -> Result:
    """Find the phrases that say more about the label than their words do."""
    return dask_sk.subsume(inputs, patterns=patterns, **options)


def show(result: Result) -> None:
    from dask_sk.reports.subsumption import phrase_table, study_tables, summary

    say(summary(result))
    if result["phrases"]:
        print_table(phrase_table(result, _MOST_LISTED))
    for table in study_tables(result).values():
        print_table(table)
    say(f"\nReport: {result['output']}/report.html")
