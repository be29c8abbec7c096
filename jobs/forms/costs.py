"""What a kernel costs in disk, files, memory and time, as a few of its documents foretell."""

import math
from typing import NamedTuple

import numpy as np

from dask_sk.features.indexing import build_index
from dask_sk.features.prefixes import prefix_trees
from dask_sk.features.windows import build_trie, shares_of
from dask_sk.index.counting import TileCounter
from dask_sk.index.forest import BLOCK_DOCUMENTS, sizes_of
from dask_sk.inference import FeatureMap
from dask_sk.inference.text import CodePoints, decode, pack
from dask_sk.jobs.runtime.resources import Resources
from dask_sk.storage.arrays import encode
from dask_sk.storage.corpus import Corpus
from dask_sk.storage.embeddings import BLOCK_DIMENSIONS
from dask_sk.storage.store import Partitions

_PER_ENCODED, _ENCODED_CHARACTERS = 0.3e-9, 1000  # seconds a character and squared dimension
_DOCUMENTS = 384
_CHARACTERS = 400_000
_LONGEST = 20_000
# Heaps' exponent falls by about this share each time that a corpus grows e-fold.
_HEAPS_DECAY = 0.035


class Costs(NamedTuple):
    """Estimates for a job that starts from nothing. Memory is for each worker."""

    task_bytes: int  # of the largest task that prepares the kernel
    pass_bytes: int  # what a pass of the solver reads
    files: int = 0
    disk: int = 0
    tiles: int = 0
    shards: int = 0
    build_seconds: float = 0.0
    cache_bytes: int = 0  # how much of what a pass reads a worker may keep
    solve_memory: int = 0
    solve_seconds: float = 0.0
    # Beside ``disk``, which stays in the store: the bytes of the largest checkpoints, of finished
    # solves, of a model's weights as they are sorted, and of the model.
    checkpoint_bytes: int = 0
    result_bytes: int = 0
    weight_bytes: int = 0
    model_bytes: int = 0

    @property
    def peak_disk(self) -> int:
        later = self.weight_bytes + self.model_bytes
        return self.disk + self.result_bytes + max(self.checkpoint_bytes, later)

    @property
    def seconds(self) -> float:
        return self.build_seconds + self.solve_seconds

    def beside(self, index: "Costs") -> "Costs":
        """These costs, with those of building an index added."""
        added = ("files", "disk", "shards", "build_seconds")
        sums = {name: getattr(self, name) + getattr(index, name) for name in added}
        return self._replace(task_bytes=max(self.task_bytes, index.task_bytes), **sums)

    def with_model(self, features: float, weights: int, feature_map: FeatureMap) -> "Costs":
        """These costs, with those of a model that has so many weights for each feature."""
        if not weights:
            return self
        each = 4 * (weights + feature_map.is_weighted)
        # They are stored by shard and then in order, before they are copied to the model.
        sorting, model = int(features * (24 + 2 * each)), int(features * (8 + each))
        return self._replace(weight_bytes=sorting, model_bytes=model)


class Embedding(NamedTuple):
    """The vectors that a job adds to its kernel."""

    dimensions: int = 0
    is_encoded: bool = False  # by the workers

    def added_to(self, kernel: Costs, rows: Partitions, resources: Resources) -> Costs:
        read = sum(min(each.characters, _ENCODED_CHARACTERS * each.documents) for each in rows)
        seconds = self.is_encoded * _PER_ENCODED * self.dimensions**2 * read / resources.slots
        return kernel._replace(
            disk=kernel.disk + 4 * self.dimensions * rows[-1].span.stop,
            files=kernel.files + 2 * len(rows) * -(-self.dimensions // BLOCK_DIMENSIONS),
            build_seconds=kernel.build_seconds + seconds,
        )


NO_EMBEDDING = Embedding()


def characters(partitions: Partitions) -> int:
    return sum(partition.characters for partition in partitions)


class Density(NamedTuple):
    """One kernel and n, as the sample has it."""

    characters: int
    sampled_features: int
    heaps_exponent: float
    postings_per_character: float
    bytes_per_count: float  # compressed

    def postings(self, characters: int) -> float:
        return self.postings_per_character * characters

    def features(self, characters: float) -> float:
        growth = math.log(max(characters, 1) / self.characters)
        exponent = self.heaps_exponent / (1 + _HEAPS_DECAY * max(growth, 0))
        return self.sampled_features * math.exp(exponent * growth)


class Band(NamedTuple):
    """One kernel's prefix trees over a few n, as the sample has them. Sizes follow characters."""

    feature_map: FeatureMap
    densities: list[Density]
    postings: float  # for each character
    repeats: float  # likewise
    shares: np.ndarray  # of the trees, up to each slice's edge

    def features(self, characters: float) -> float:
        return sum(each.features(characters) for each in self.densities)

    def tree_bytes(self, characters: float) -> float:
        """The size of one segment's trees."""
        nodes = self.features(characters)
        headers = 18 * min(nodes, len(self.shares) * len(self.densities))
        return 12 * nodes + headers + (6 * self.postings + 12 * self.repeats) * characters

    def growing_bytes(self, characters: int) -> float:
        """The memory that makes a segment's trees, which are copied if they outgrow their room."""
        trees, scratch = self.tree_bytes(characters), 60 * np.diff(self.shares).max()
        return (18 + scratch) * characters + trees * (1 + (trees > 32 * characters))

    def forest_bytes(self, characters: int, documents: int) -> float:
        """The size of the shards. Under half of the features are shared, and have lists."""
        blocks = -(-documents // BLOCK_DOCUMENTS)
        nodes = 2.2 * self.features(characters) + 2 * blocks * self.features(characters / blocks)
        return nodes + (2 * self.postings + 12 * self.repeats) * characters

    def vocabulary_bytes(self, characters: int) -> float:
        return 18 * self.features(characters)

    def largest_share(self, shards: list[range]) -> float:
        return max(self.shares[each.stop] - self.shares[each.start] for each in shards)


class Sample:
    """Documents spread evenly over a corpus, in two halves."""

    def __init__(self, corpus: Corpus) -> None:
        mean = max(float(np.minimum(corpus.lengths, _LONGEST).mean()), 1)
        count = max(min(_DOCUMENTS, len(corpus), int(_CHARACTERS / mean)), 2)
        chosen = np.linspace(0, len(corpus) - 1, count).astype(int)
        texts = [corpus.text(document)[:_LONGEST] for document in chosen]
        self._halves = [decode(pack(texts[half::2])) for half in (0, 1)]
        self._whole = decode(pack(texts))
        self._characters = max(sum(map(len, texts)), 1)
        self._densities: dict[str, Density] = {}

    def density(self, features: FeatureMap, n: int) -> Density:
        if (key := features.key(n)) not in self._densities:
            self._densities[key] = self._measure(features, n)
        return self._densities[key]

    def densities(self, features: FeatureMap) -> list[Density]:
        return [self.density(features, n) for n in features.ns]

    def band(self, features: FeatureMap) -> Band:
        words, edges = prefix_trees(self._whole, features)
        _, postings, repeats = sizes_of(words, edges[None]).sum(axis=0) / self._characters
        shares = edges / max(edges[-1], 1)
        return Band(features, self.densities(features), postings, repeats / 3, shares)

    def ngrams(self, feature_map: FeatureMap, characters: int) -> float:
        """How many distinct n-grams a corpus of this size has, over the whole range of n."""

        def count(text: CodePoints) -> int:
            shares = shares_of(feature_map.ngrams, 0)
            return sum(len(build_trie([text], share, 1)[1].keys) for share in shares)

        whole, halves = count(self._whole), sum(map(count, self._halves))
        exponent = math.log2(2 * whole / halves) if halves else 1.0
        return Density(self._characters, whole, exponent, 0, 0).features(characters)

    def _measure(self, feature_map: FeatureMap, n: int) -> Density:
        first, second = (build_index(half, feature_map, n) for half in self._halves)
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
