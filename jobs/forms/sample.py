"""What a few documents tell about the size of a corpus's index and counts."""

import math
from typing import NamedTuple

import numpy as np

from dask_sk.compute.counting import TileCounter
from dask_sk.ngrams.features import Shard
from dask_sk.ngrams.index import build_index
from dask_sk.ngrams.text import decode, pack
from dask_sk.ranges import Ngrams, each_n
from dask_sk.storage.arrays import encode
from dask_sk.storage.corpus import Corpus

_DOCUMENTS = 384
_CHARACTERS = 400_000
_LONGEST = 20_000
# Heaps' exponent falls by about this share each time that a corpus grows e-fold.
_HEAPS_DECAY = 0.035


class Density(NamedTuple):
    """One kernel and n, as the sample has it."""

    characters: int
    sampled_features: int
    heaps_exponent: float
    postings_per_character: float
    bytes_per_count: float  # compressed

    def postings(self, characters: int) -> float:
        return self.postings_per_character * characters

    def features(self, characters: int) -> float:
        growth = math.log(max(characters, 1) / self.characters)
        exponent = self.heaps_exponent / (1 + _HEAPS_DECAY * max(growth, 0))
        return self.sampled_features * math.exp(exponent * growth)


class Sample:
    """Documents spread evenly over a corpus, in two halves."""

    def __init__(self, corpus: Corpus) -> None:
        mean = max(float(np.minimum(corpus.lengths, _LONGEST).mean()), 1)
        count = max(min(_DOCUMENTS, len(corpus), int(_CHARACTERS / mean)), 2)
        chosen = np.linspace(0, len(corpus) - 1, count).astype(int)
        texts = [corpus.text(document)[:_LONGEST] for document in chosen]
        self._halves = [decode(pack(texts[half::2])) for half in (0, 1)]
        self._characters = max(sum(map(len, texts)), 1)
        self._densities: dict[tuple[str, int], Density] = {}

    def density(self, kernel: str, n: int) -> Density:
        if (kernel, n) not in self._densities:
            self._densities[kernel, n] = self._measure(kernel, n)
        return self._densities[kernel, n]

    def densities(self, kernel: str, ngrams: Ngrams) -> list[Density]:
        return [self.density(kernel, n) for n in each_n(ngrams)]

    def _measure(self, kernel: str, n: int) -> Density:
        first, second = (build_index([half], kernel, Shard(n)) for half in self._halves)
        both = len(first.keys) + len(second.keys)
        features = both - int(np.isin(first.keys, second.keys, assume_unique=True).sum())
        counts = TileCounter(second).count(first)
        chunk = encode(counts, compress=True)["c.0.0"]
        return Density(
            self._characters,
            features,
            math.log2(2 * features / both) if both else 1.0,
            (len(first.postings) + len(second.postings)) / self._characters,
            min(len(chunk) / counts.size, counts.itemsize),
        )
