"""Documents coloured by their characters' contributions."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from dask_sk.paths import Place
from dask_sk.reports.page import write_page
from dask_sk.reports.tables import Table
from dask_sk.results import ExplainResult

LEVELS = 4
# Orange and blue stay apart for colour-blind readers.
_AGAINST, _FOR = (245, 145, 50), (90, 165, 240)


def colours() -> dict[int, str]:
    """The background of each level, from -LEVELS to LEVELS."""
    shades = {}
    for level in range(-LEVELS, LEVELS + 1):
        parts = (255 - (255 - c) * abs(level) // LEVELS for c in (_FOR if level > 0 else _AGAINST))
        shades[level] = f"#{bytes(parts).hex()}"
    return shades


def legend(result: ExplainResult) -> tuple[str, str]:
    """What a negative and a positive contribution mean."""
    if len(classes := result["classes"]) == 2 and result["task"] != "multilabel":
        return f"towards {classes[0]}", f"towards {classes[1]}"
    return "against the predicted label", "towards the predicted label"


def parts(one: dict[str, Any]) -> str:
    """A score, and what adds up to it."""
    encoder = f", encoder {one['encoder']:+.4g}" if "encoder" in one else ""
    characters = one["score"] - one["offset"] - one.get("encoder", 0)
    terms = f"contributions {characters:+.4g}{encoder}, offset {one['offset']:+.4g}"
    return f"score {one['score']:+.4g} = {terms}"


def runs(explanation: dict[str, Any]) -> Iterator[tuple[int, str]]:
    """Stretches of the text with one level each, relative to the document's strongest character."""
    contributions = np.array(explanation["contributions"])
    if not len(contributions):
        return
    levels = np.rint(LEVELS * contributions / (np.abs(contributions).max() or 1)).astype(int)
    for start, stop in pairwise([0, *(np.flatnonzero(np.diff(levels)) + 1), len(levels)]):
        yield int(levels[start]), explanation["text"][start:stop]


def phrase_table(result: ExplainResult) -> Table:
    rows = [[label, " · ".join(phrases)] for label, phrases in result["phrases"].items()]
    return Table("Strongest phrases", ["class", "phrases, strongest first"], rows, labels=2)


def write_explanation_page(output: Place, result: ExplainResult) -> None:
    key = {"legend": legend(result), "colours": colours(), "top": LEVELS}
    documents = {"explanations": result["explanations"], "runs": runs, "parts": parts}
    write_page(output, "explanation.html", phrases=phrase_table(result), **key, **documents)
