"""From texts to one shard's trie.

A position's window is its longest n-gram. Only windows are looked up as the text is read: the
shorter n-grams are their prefixes, and are found once for each distinct window.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy import ndarray, uint32, uint64

from dask_sk.compute.jit import compiled, inlined
from dask_sk.compute.lanes import prefetch, trailing_zeros
from dask_sk.compute.numbering import Numbering
from dask_sk.features.ngrams import key_at
from dask_sk.index.trie import Entries, Trie
from dask_sk.inference import Ngrams, each_n
from dask_sk.inference.kernels import mix
from dask_sk.inference.text import CodePoints

_END, _AHEAD = ord("\n"), 16
# A window's hash is the sum of its characters, each times a factor of its place.
_FACTORS, _mix = mix(np.arange(1, 256, dtype=uint64)) | uint64(1), inlined(mix)


class Share(NamedTuple):
    """One of ``2 ** bits`` shares of a range's n-grams, dealt by their first two characters."""

    ngrams: Ngrams
    bits: int
    number: int


def shares_of(ngrams: Ngrams, bits: int) -> list[Share]:
    """Single characters have a few shares of their own, since they have no second to deal by."""
    low, high = ngrams
    bands = [((1, 1), max(bits - 3, 0))] * (low == 1) + [((max(low, 2), high), bits)] * (high > 1)
    return [Share(band, bits, number) for band, bits in bands for number in range(1 << bits)]


class _Windows(NamedTuple):
    """A share's distinct windows, and those of each document, as in a `Trie`."""

    codes: ndarray  # (windows, longest n), filled up with line feeds at a document's end
    tips: ndarray
    starts: ndarray


def build_trie(texts: Iterable[CodePoints], share: Share, least: int) -> tuple[Trie, Entries]:
    """The share's n-grams. Those that occur under ``least`` times are left out."""
    codes, tips, starts = _read_windows(texts, share)
    counts = np.zeros(len(codes), np.int64)
    _count(tips, counts)
    longest, parents, sizes, found = _grow(codes, counts, share.ngrams, least)
    # By size, so that the common columns share lines of the cache. A parent still comes first.
    order = np.argsort(-np.frexp(sizes)[1].astype(np.int8), kind="stable")
    numbers = np.empty(len(order), uint32)
    numbers[order] = np.arange(len(order))
    _replace(tips, numbers[longest])
    trie = Trie.of(numbers[parents[order]], starts, tips)
    return trie, found._replace(columns=numbers[found.columns])


def _read_windows(texts: Iterable[CodePoints], share: Share) -> _Windows:
    numbering, (low, high), parts = Numbering(), share.ngrams, []
    for text in texts:
        is_ours, before = np.zeros(-(-len(text.codes) // 64) * 64, bool), numbering.count
        (_deal_pairs if low > 1 else _deal_characters)(text, share.bits, share.number, is_ours)
        places = np.empty(np.count_nonzero(is_ours), uint64)
        _find_set_bits(np.packbits(is_ours, bitorder="little").view("<u8"), places)
        keys, lengths = np.empty_like(places), np.zeros(len(text.starts) - 1, uint32)
        tips = numbering(keys[: _hash_windows(text, low, _FACTORS[:high], places, keys, lengths)])
        codes = np.full((numbering.count - before, high), _END, uint32)
        _copy_new(text.codes, places, tips, before, codes)
        parts.append((codes, tips, lengths))
    codes, tips, lengths = map(np.concatenate, zip(*parts, strict=True))
    return _Windows(codes, tips, np.append(uint32(0), lengths.cumsum(dtype=uint32)))


def _grow(
    codes: ndarray, counts: ndarray, ngrams: Ngrams, least: int
) -> tuple[ndarray, ndarray, ndarray, Entries]:
    """Each window's column, each column's parent and size, and the n-grams, a level at a time."""
    windows, longest = np.arange(len(codes), dtype=uint32), np.zeros(len(codes), uint32)
    parents, sizes, levels = np.zeros(1, uint32), np.array([1 << 62]), []
    lengths = np.einsum("ij->i", (codes != _END).view(np.uint8))
    for n in each_n(ngrams):
        windows, numbering = windows.compress(lengths.take(windows) >= n), Numbering()
        nodes = numbering(keys := _prefix_keys(codes, n, windows))
        totals, firsts = np.zeros((2, numbering.count), np.int64)
        _add_up(nodes, counts.take(windows), totals, firsts)
        kept = np.flatnonzero(totals >= least)
        totals, firsts = totals[kept], firsts[kept]
        found = longest[windows[firsts]]
        new = np.flatnonzero(totals < sizes[found])
        parents, found[new] = np.append(parents, found[new]), len(sizes) + np.arange(len(new))
        sizes, columns = np.append(sizes, totals[new]), np.zeros(numbering.count, uint32)
        columns[kept] = found
        levels.append((keys[firsts], np.full(len(kept), n, np.uint8), found))
        windows = windows.compress((columns := columns.take(nodes)) > 0)
        longest[windows] = columns.compress(columns > 0)
    return longest, parents, sizes, Entries(*map(np.concatenate, zip(*levels, strict=True)))


@compiled
def _deal_pairs(text: CodePoints, bits: int, number: int, is_ours: ndarray) -> None:
    firsts, seconds, mask = text.codes, text.codes[1:], uint32((1 << bits) - 1)
    for i in range(len(seconds)):
        mixed = uint32(uint32(firsts[i] * uint32(0x9E3779B1)) ^ seconds[i])
        is_ours[i] = uint32(uint32(mixed * uint32(0x85EBCA6B)) >> 18) & mask == uint32(number)


@compiled
def _deal_characters(text: CodePoints, bits: int, number: int, is_ours: ndarray) -> None:
    """Only a character's first place in its document counts."""
    (codes, starts), mask = text, (1 << bits) - 1
    seen_in = np.zeros(codes.max() + 1, uint32)
    for document in range(1, len(starts)):
        for i in range(starts[document - 1], starts[document]):
            code = codes[uint64(i)]
            is_ours[uint64(i)] = (seen_in[code] != document) & (code & mask == number)
            seen_in[code] = document


@compiled
def _find_set_bits(words: ndarray, places: ndarray) -> None:
    count = uint64(0)
    for at, word in enumerate(words):
        while word:
            places[count] = uint64(64 * at) + trailing_zeros(word)
            word, count = word & (word - uint64(1)), count + uint64(1)


@compiled
def _hash_windows(
    text: CodePoints, low: int, factors: ndarray, places: ndarray, keys: ndarray, lengths: ndarray
) -> int:
    """Keep the places that have room for an n-gram, and count those of each document."""
    (codes, starts), count, i = text, 0, 0
    for document in range(len(lengths)):
        before, end = count, uint64(starts[document + 1] - 1)
        while i < len(places) and places[i] <= end:
            prefetch(codes, places[min(i + _AHEAD, len(places) - 1)])
            place, total, i = places[i], uint64(0), i + 1
            for step in range(min(end - place, uint64(len(factors)))):
                total += (codes[place + step] + uint64(1)) * factors[step]
            if end - place >= uint64(low):
                keys[count], places[count] = _mix(total), place
                count += 1
        lengths[document] = count - before
    return count


@compiled
def _copy_new(codes: ndarray, places: ndarray, tips: ndarray, first: int, new: ndarray) -> None:
    count = 0
    for i in range(len(tips)):
        if tips[i] == first + count:
            for step in range(new.shape[1]):
                if codes[places[i] + uint64(step)] == _END:
                    break
                new[count, step] = codes[places[i] + uint64(step)]
            count += 1


@compiled
def _count(tips: ndarray, counts: ndarray) -> None:
    for tip in tips:
        counts[tip] += 1


@compiled
def _replace(tips: ndarray, columns: ndarray) -> None:
    for i in range(len(tips)):
        tips[i] = columns[tips[i]]


@compiled
def _prefix_keys(codes: ndarray, n: int, windows: ndarray) -> ndarray:
    keys, flat, width = np.empty(len(windows), uint64), codes.ravel(), uint64(codes.shape[1])
    for i in range(len(windows)):
        keys[i] = key_at(flat, windows[i] * width, n)
    return keys


@compiled
def _add_up(nodes: ndarray, counts: ndarray, totals: ndarray, members: ndarray) -> None:
    for i in range(len(nodes)):
        totals[nodes[i]] += counts[i]
        members[nodes[i]] = i
