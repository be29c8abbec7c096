"""The phrases that a model leans on for a class, as that class's own documents word them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy import ndarray, uint64

from dask_sk.compute.jit import compiled
from dask_sk.compute.lookup import directory, join
from dask_sk.features.ngrams import position_keys
from dask_sk.inference import FeatureMap
from dask_sk.inference.text import decode, pack

PHRASES = 30  # each has a bit of one word in `_count`
_TRIED = 20  # n-grams for each phrase, since many are parts of one word
_LONGEST_WORD, _MOST_WIDENED = 20, 500
_FILTERED_BYTES, _LINE_FEED = 4, ord("\n")

# An n-gram's length and key.
Ngram = tuple[int, int]


@dataclass(frozen=True)
class Phrases:
    """How the features of n-grams are shown. Another family of kernels has a subclass."""

    features: FeatureMap

    def name(self, ngrams: Sequence[Ngram], texts: Iterable[str]) -> list[str]:
        """A class's phrases, from its strongest n-grams and a sample of its texts."""
        return name_phrases(self.features, ngrams, list(texts))

    def count(
        self, lines: bytes, members: Sequence[ndarray], phrases: Sequence[Sequence[str]]
    ) -> ndarray:
        return count_holders(lines, members, phrases)


def rank_ngrams(candidates: dict[int, ndarray], classes: int) -> list[list[Ngram]]:
    """Each class's n-grams, the strongest first, from the `strongest` features of each n."""
    found = np.vstack(list(candidates.values()))
    lengths = np.repeat(list(candidates), [len(rows) for rows in candidates.values()])
    ranked = np.lexsort((found[:, 2], -found[:, 1].copy().view(np.float64), found[:, 0]))
    edges = found[ranked, 0].searchsorted(np.arange(1, classes, dtype=uint64))
    tried = (each[: _TRIED * PHRASES] for each in np.split(ranked, edges))
    return [list(zip(lengths[at].tolist(), found[at, 2].tolist(), strict=True)) for at in tried]


def name_phrases(features: FeatureMap, ngrams: Sequence[Ngram], texts: Sequence[str]) -> list[str]:
    """Widen each n-gram to the words that it cuts in the most texts. One that no text has, or that
    an earlier phrase covers, is left out."""
    kept: list[str] = []
    for n, documents, starts in _occurrences(features, ngrams, texts):
        ngram = texts[documents[0]][starts[0] : starts[0] + n].strip()
        if any(ngram in other for other in kept):
            continue
        pairs = zip(documents.tolist(), starts.tolist(), strict=True)
        forms = Counter(f for _, f in {(d, _whole_words(texts[d], s, s + n)) for d, s in pairs})
        phrase = min(forms, key=lambda form: (-forms[form], len(form), form))
        if phrase and not any(f" {other} " in f" {phrase} " for other in kept):
            kept.append(phrase)
        if len(kept) == PHRASES:
            break
    return kept


def _occurrences(
    features: FeatureMap, ngrams: Sequence[Ngram], texts: Sequence[str]
) -> Iterator[tuple[int, ndarray, ndarray]]:
    """For each n-gram that occurs, its n, and the texts and places of an even sample."""
    (codes, firsts), found = decode(pack(texts)), dict[Ngram, ndarray]()
    for n in {n for n, _ in ngrams}:
        keys = np.array(sorted(key for length, key in ngrams if length == n), uint64)
        everywhere = position_keys(codes, features, n)
        places, which = join(everywhere.ravel(), keys, directory(keys))
        places %= everywhere.shape[-1]
        edges = np.cumsum(np.bincount(which, minlength=len(keys)))[:-1]
        runs = np.split(places[which.argsort(kind="stable")], edges)
        found |= {(n, key): run for key, run in zip(keys.tolist(), runs, strict=True)}
    for ngram in (each for each in ngrams if len(found[each])):
        places = found[ngram][:: -(-len(found[ngram]) // _MOST_WIDENED)]
        documents = np.searchsorted(firsts, places, "right") - 1
        yield ngram[0], documents, places - firsts[documents]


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
    has_words = text.find(" ", 1, -1) >= 0  # the ends may be padding
    return (text[left:right] if has_words else text[start:stop]).strip()


def count_holders(
    lines: bytes, members: Sequence[ndarray], phrases: Sequence[Sequence[str]]
) -> ndarray:
    """For each class, how many of its ``members`` among packed texts contain each phrase."""
    texts, counts = _lines(lines), np.zeros((len(phrases), PHRASES), np.int64)
    for documents, some, out in zip(members, phrases, counts, strict=True):
        if len(documents):
            _count(texts, documents, _lines(pack(some)), out)
    return counts


def _lines(lines: bytes) -> tuple[ndarray, ndarray]:
    """Packed texts' bytes, with room to look ahead, and where each line starts."""
    data = np.frombuffer(lines + bytes(_FILTERED_BYTES), np.uint8)
    return data, np.append(0, np.flatnonzero(data == _LINE_FEED) + 1)


@compiled
def _count(texts: tuple, documents: ndarray, phrases: tuple, counts: ndarray) -> None:
    (data, starts), (wanted, firsts) = texts, phrases
    # For each of a phrase's first bytes, the phrases that allow each value there.
    allowed = np.zeros((_FILTERED_BYTES, 256), np.int64)
    for phrase in range(len(firsts) - 1):
        for at in range(_FILTERED_BYTES):
            is_past = firsts[phrase] + at + 1 >= firsts[phrase + 1]
            for value in range(256):
                if is_past or wanted[firsts[phrase] + at] == value:
                    allowed[at, value] |= 1 << phrase
    for document in documents:
        left = -1
        for i in range(uint64(starts[document]), uint64(starts[document + 1] - 1)):
            may = left
            for at in range(_FILTERED_BYTES):
                may &= allowed[at, data[i + uint64(at)]]
            phrase = 0
            while may:
                if may & 1:
                    ours, theirs = firsts[phrase], np.int64(i)
                    while wanted[ours] != _LINE_FEED and wanted[ours] == data[theirs]:
                        ours, theirs = ours + 1, theirs + 1
                    if wanted[ours] == _LINE_FEED:
                        counts[phrase] += 1
                        left &= ~(1 << phrase)
                may, phrase = may >> 1, phrase + 1
