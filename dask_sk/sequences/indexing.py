"""Storing a corpus's words, what that costs, and a model's weights from them."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import cast

import numpy as np
from numpy import ndarray

from dask_sk.compute.sums import units_for
from dask_sk.inference import FeatureMap
from dask_sk.inference.gapped import GappedMap
from dask_sk.inference.text import decode
from dask_sk.jobs.forms.costs import Costs, Density, characters
from dask_sk.jobs.forms.indexing import CorpusIndex, Weighable
from dask_sk.jobs.forms.solving import Pass
from dask_sk.learn.sparse import SparseVector, each_dense
from dask_sk.learn.weights import Scaled, Weighed
from dask_sk.results import Work
from dask_sk.sequences import tiles
from dask_sk.sequences.lists import WordLists
from dask_sk.sequences.products import columns_at_once, fill_tables, lists_of
from dask_sk.sequences.squares import squares_of
from dask_sk.sequences.transform import cells_of, spread
from dask_sk.sequences.words import Words
from dask_sk.storage.store import Store
from dask_sk.storage.words import StoredWords, WordSegment

# A segment has up to so many bits of characters: enough to repay sweeping a table, if it fits.
_SEGMENT_BITS, _SEGMENTS_WANTED = (20, 22, 24), 8
_BYTES_A_CHARACTER = 16  # of a segment, as it is indexed
# Seconds on one core: for a character to be indexed, a pair of its words, and it in a pass.
_PER_INDEXED, _PER_PAIR, _PER_PASS = 20e-9, 0.35e-9, 2.5e-9


class WordIndex(CorpusIndex):
    """The segments of a job's gapped kernels."""

    @cached_property
    def stored(self) -> list[StoredWords]:
        maps = self.options.feature_maps
        return [StoredWords(each, self.rows, segment_bits=self._segment_bits) for each in maps]

    def segments(self, features: FeatureMap) -> list[WordSegment]:
        return self.stored[self.options.kernels.index(features.kernel)].segments()

    def build(self) -> Work:
        wanted = [(each.features, one) for each in self.stored for one in each.segments()]
        spare = self.session.resources.spare(self.costs.task_bytes)
        built = sum(
            self.session.stage("segments", partial(_build, self.session.store), wanted, spare)
        )
        return {"segments_computed": built, "segments_reused": len(wanted) - built}

    def weighable(self, features: FeatureMap) -> list[Weighable]:
        weigh = partial(
            _weigh, self.session.store, cast(GappedMap, features), self.segments(features)
        )
        return [Weighable(features.name, features.ns, int(self.features(features)), weigh)]

    def features(self, features: FeatureMap) -> float:
        return self._cells / (2 - self._features.single_strand)

    @cached_property
    def costs(self) -> Costs:
        size, documents = characters(self.rows), self.rows[-1].span.stop
        segments, kernels = self.stored[0].segments(), len(self.stored)
        indexing = _BYTES_A_CHARACTER * max(characters(each.partitions) for each in segments)
        weighing = (
            self.features(self._features) * (40 + 8 * self.components) * bool(self.components)
        )
        norms = min(_PER_PAIR * size**2 / documents, tiles.PER_CELL * self._cells * documents)
        return Costs(
            task_bytes=int(max(indexing, weighing, 16 * self._cells)),
            pass_bytes=4 * size,
            files=(7 * len(segments) + 1) * kernels + 1,
            disk=(4 * size + 8 * documents) * kernels,
            shards=len(segments),
            build_seconds=(_PER_INDEXED * size + norms) * kernels,
        )

    @property
    def one_pass(self) -> Pass:
        seconds = _PER_PASS * characters(self.rows) + tiles.PER_CELL * self._cells
        tables = 3 * 8 * self._cells * columns_at_once(self._features)
        return Pass(self.costs.pass_bytes, tables, seconds, lanes=1)

    def density(self, features: FeatureMap, n: int) -> Density:
        return Density(1, 0, 0.0, postings_per_character=4, bytes_per_count=6)

    @property
    def count_seconds(self) -> float:
        length, side = characters(self.rows) / self.rows[-1].span.stop, self.rows[0].documents
        return tiles.seconds_a_pair(self._features, length, side)

    @property
    def _features(self) -> GappedMap:
        return cast(GappedMap, self.options.feature_maps[0])

    @property
    def _cells(self) -> int:
        return 4**self._features.length

    @cached_property
    def _segment_bits(self) -> int:
        """As in the store, or by the corpus's size, or less if a worker has no room."""
        least, usual, most = _SEGMENT_BITS
        earlier = [e.segment_bits for e in self.manifest.kernels if isinstance(e, StoredWords)]
        wanted = min(max((characters(self.rows) // _SEGMENTS_WANTED).bit_length(), usual), most)
        spare = self.session.resources.spare
        tried = [*earlier[-1:], *range(wanted, least, -1)]
        return next((bits for bits in tried if spare(_BYTES_A_CHARACTER << bits) >= 0), least)


def _build(store: Store, wanted: tuple[GappedMap, WordSegment]) -> bool:
    features, segment = wanted
    if is_missing := not store.has(*segment.arrays):
        found = Words.of(decode(b"".join(map(store.text, segment.partitions))), features.length)
        lists = WordLists.of(found, features.length)
        store.write_all(segment.arrays, [*lists, squares_of(found, features)])
    return is_missing


def _weigh(
    store: Store,
    features: GappedMap,
    segments: list[WordSegment],
    fit: Scaled,
    keys: ndarray | None,
) -> tuple[Weighed, ndarray]:
    """Every word's weights, or those of the words that have some sorted keys."""
    if keys is None:
        words = features.every_word()
    else:
        words = features.words_in(keys[features.keys_of(features.words_in(keys)) == keys])
    cells = cells_of(words, features.length)
    bases = sum(characters(each.partitions) for each in segments)

    def sums() -> Iterator[ndarray | SparseVector]:
        for coefficients in each_dense(fit.coefficients):
            # No cell is larger than if every word of the corpus were that one.
            units = units_for(coefficients[None]) * bases / len(coefficients)
            pieces = ((each.span, lists_of(store, each)) for each in segments)
            counts, _ = fill_tables(features, pieces, coefficients[None], units)
            found = spread(features, counts)[0].take(cells) * units
            yield SparseVector.of(found) if fit.is_sparse else found

    weighed = fit.weighed(sums(), np.ones(len(words)), None)
    weighed.records["key"], weighed.records["total"] = features.keys_of(words), 1
    return weighed, np.full(len(words), features.length, np.uint8)
