"""Why a model gave a score, and which phrases it leans on."""

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import NamedTuple

import numpy as np

from dask_sk.learn.model import Model
from dask_sk.learn.rule import NumberRule
from dask_sk.ngrams.features import position_keys, position_shares
from dask_sk.ngrams.text import decode, pack, prepare
from dask_sk.registry import KERNELS
from dask_sk.units import each_n

PHRASES = 30
_TRIED = 20  # n-grams for each phrase, since many are parts of one word
_LONGEST_WORD = 20


class Explanation(NamedTuple):
    """``contributions``, one for each character of ``text``, and ``offset`` add up to ``score``."""

    text: str
    label: object
    score: float
    offset: float
    contributions: np.ndarray


class FusedExplanation(NamedTuple):
    """Of a model with an embedding, whose part ``encoder`` adds to the score too."""

    text: str
    label: object
    score: float
    offset: float
    contributions: np.ndarray
    encoder: float


def explain_text(
    model: Model, text: str, vector: np.ndarray | None = None
) -> Explanation | FusedExplanation:
    """Spread each feature's part of the score evenly over the characters that make it.

    Of several labels, it explains the one with the highest score.
    """
    header = model.header
    prepared = header.prepare(text)
    documents = decode(pack([prepared]))
    sums, norms = model.measure(documents)
    embedded = model.embedded(pack([prepared]), None if vector is None else vector[None])
    projection = sums / norms[:, None] + embedded
    winner = int(header.rule.scores(projection).argmax())
    direction, offset = header.rule.reported_line(winner)
    contributions = np.zeros(len(prepared))
    kernel, codes = KERNELS[header.kernel], documents.codes[:-1]
    for n in each_n(header.ngrams):
        keys = position_keys(codes, n, kernel.by_minimum)
        parts = model.weights_of(n, keys) @ direction / (n * norms[0])
        parts *= position_shares(codes, n, kernel)
        if len(parts):
            contributions += np.convolve(parts, np.ones(n))
    # Folding, or lower-casing a few letters, moves characters. Then only prepared text lines up.
    cased = prepare(text, lowercase=False)
    shown = cased if len(cased) == len(prepared) and cased.lower() == prepared.lower() else prepared
    score = float(header.rule.reported(projection)[0])
    label = header.classes.tolist()[winner]
    if isinstance(header.rule, NumberRule):
        label = header.rule.graded(np.array(score)).item()
    plain = Explanation(shown, label, score, float(offset), contributions)
    return (
        FusedExplanation(*plain, float(np.sum(embedded * direction)))
        if header.dimensions
        else plain
    )


def name_phrases(
    candidates: dict[int, np.ndarray], kernel: str, classes: int, text_of: Callable[[int], str]
) -> list[list[str]]:
    """Each class's phrases, from `strongest` features by n and the documents that hold them."""
    found = np.vstack(list(candidates.values()))
    lengths = np.repeat(list(candidates), [len(rows) for rows in candidates.values()])
    ranked = np.lexsort((found[:, 2], -found[:, 1].copy().view(np.float64)))
    tried = [ranked[found[ranked, 0] == label][: _TRIED * PHRASES] for label in range(classes)]
    # By document, so that a novel is hashed once however many of them it holds.
    sources = sorted((int(found[at, 3]), int(lengths[at]), at) for some in tried for at in some)
    named = {}
    for (document, n), some in groupby(sources, lambda source: source[:2]):
        text = text_of(document)
        keys = position_keys(decode(pack([text])).codes[:-1], n, KERNELS[kernel].by_minimum)
        for _, _, at in some:
            start = int(np.argmax(keys == found[at, 2]))
            named[at] = text[start : start + n].strip(), _whole_words(text, start, start + n)
    return [_distinct(named[at] for at in some) for some in tried]


def _distinct(named: Iterable[tuple[str, str]]) -> list[str]:
    """The first phrases whose n-grams add something to the earlier ones."""
    kept: list[str] = []
    for ngram, phrase in named:
        if phrase and not any(ngram in other or f" {other} " in f" {phrase} " for other in kept):
            kept.append(phrase)
        if len(kept) == PHRASES:
            break
    return kept


def _whole_words(text: str, start: int, stop: int) -> str:
    """An n-gram widened to the words it cuts. A script written without spaces is left as it is."""
    left, right = start, stop
    while left and text[left].isalnum() and text[left - 1].isalnum():
        left -= 1
        if start - left > _LONGEST_WORD:
            return text[start:stop].strip()
    while right < len(text) and text[right - 1].isalnum() and text[right].isalnum():
        right += 1
        if right - stop > _LONGEST_WORD:
            return text[start:stop].strip()
    return text[left:right].strip() if " " in text else text[start:stop]
