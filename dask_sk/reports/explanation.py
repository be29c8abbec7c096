"""Documents coloured by their characters' contributions."""

from collections.abc import Callable, Collection, Iterator
from itertools import pairwise, zip_longest
from typing import Any

import numpy as np

from dask_sk.messages import show_number
from dask_sk.reports.tables import Table
from dask_sk.results import Explained, ExplainResult

LEVELS, _PEAK_BASES = 4, 40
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


def parts(one: Explained) -> str:
    """A score, and what adds up to it."""
    encoder = f", encoder {one['encoder']:+.4g}" if "encoder" in one else ""
    characters = one["score"] - one["offset"] - one.get("encoder", 0)
    terms = f"contributions {characters:+.4g}{encoder}, offset {one['offset']:+.4g}"
    return f"score {one['score']:+.4g} = {terms}"


def verdict(one: Explained, features: str = "n-grams") -> str:
    """A line with the true label, the probability and the runner-up, where there are such."""
    said = [] if one["true"] is None else [f"true: {one['true'] or 'no label'}"]
    if one["probability"] is not None:
        said.append(f"probability {one['probability']:.1%}")
    if one["runner_up"] is not None:
        said.append(f"runner-up: {one['runner_up']}")
    if one["margin"] is not None:
        said.append(f"margin {show_number(one['margin'])}")
    return ", ".join([*said, f"{one['known']:.0%} of {features} known"])


def peak(one: Explained) -> str:
    """The stretch around a sequence's strongest base in which each has at least half its part."""
    if not (parts := np.array(one["contributions"])).any():
        return "no word has a weight"
    top = np.abs(parts).argmax()
    weak = np.flatnonzero(parts / parts[top] < 0.5)
    start, stop = weak[weak < top].max(initial=-1) + 1, weak[weak > top].min(initial=len(parts))
    bases = one["text"][start:stop]
    bases = bases if len(bases) <= _PEAK_BASES else f"{bases[:_PEAK_BASES]}..."
    return f"strongest at {start + 1:,}-{stop:,}: {bases} ({parts[start:stop].sum():+.4g})"


def runs(text: str, contributions: Any) -> Iterator[tuple[int, str]]:
    """Stretches of the text with one level each, relative to the document's strongest character."""
    if not len(contributions := np.array(contributions)):
        return
    levels = np.rint(LEVELS * contributions / (np.abs(contributions).max() or 1)).astype(int)
    for start, stop in pairwise([0, *(np.flatnonzero(np.diff(levels)) + 1), len(levels)]):
        yield int(levels[start]), text[start:stop]


def phrase_table(
    result: ExplainResult, among: Collection[str], most: int | None = None, show: Callable = str
) -> Table:
    """The strongest phrases of the classes that are ``among`` these."""
    rows = []
    for label in (each for each in result["classes"] if each in among):
        counts = [f"\xa0({count:,})" for count in result["phrase_documents"].get(label, ())]
        pairs = zip_longest(map(show, result["phrases"][label]), counts, fillvalue="")
        rows.append([label, " · ".join(list(map("".join, pairs))[:most])])
    phrase = "word" if result["nucleotides"] else "phrase"
    note = f"In brackets, how many of the class's training rows contain the {phrase}."
    header = ["class", f"{phrase}s, strongest first"]
    return Table(f"Strongest {phrase}s", header, rows, note * bool(result["phrase_documents"]), 2)
