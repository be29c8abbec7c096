"""How a text becomes features. Every kernel is the inner product of two texts' features."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy import ndarray, uint64

from .kernels import COMMON_BITS, KERNELS, Kernel, mix
from .sealed import check_known
from .text import Preparation

Ngrams = tuple[int, int]
WEIGHTINGS = ("none", "idf", "nb", "nb-idf")
# It puts an edge at each end of a run of keys. A key is 0 no more often than two collide.
_NO_KEY = np.zeros(1, uint64)


def each_n(ngrams: Ngrams) -> range:
    return range(ngrams[0], ngrams[1] + 1)


def show_ngrams(ngrams: Ngrams) -> str:
    return f"{ngrams[0]}-{ngrams[1]}"


class Features(NamedTuple):
    """Some or all of one document's features."""

    keys: ndarray
    values: ndarray
    ns: ndarray
    firsts: ndarray | slice  # those that stand for a substring's first occurrence


@dataclass(frozen=True)
class FeatureMap:
    """How a text is prepared, which substrings count, and how training scales them.

    The features of every n in the range form one vector, which is normalised to unit length.
    A field's default is what files that lack the field meant.
    """

    family: ClassVar[str] = "ngrams"  # of its kernels. Each other one has a subclass
    count_type: ClassVar[type] = np.int64  # of the kernel before it is normalised

    kernel: str = "presence"
    ngrams: Ngrams = (5, 8)
    weighting: str = "none"
    preparation: Preparation = field(default_factory=Preparation)
    min_df: int = 1  # a feature of fewer training documents counts for nothing, in the norm too
    min_weight: float = 0.0  # likewise one whose squared scale is at most this; 0 is no floor

    def to_plain(self) -> dict[str, Any]:
        """Its fields and its preparation's in one mapping, under the names of their options."""
        plain = asdict(self)
        preparation = plain.pop("preparation")
        return plain | preparation

    @staticmethod
    def from_plain(plain: Mapping[str, Any]) -> "FeatureMap":
        """Pick the fields of its kernel's kind out of a mapping that may hold others too."""
        check_known("kernel", kernel := plain.get("kernel", FeatureMap.kernel), KERNELS)
        kinds: list[type[FeatureMap]] = [FeatureMap, *FeatureMap.__subclasses__()]
        kind = next(each for each in kinds if each.family == KERNELS[kernel].family)
        own = {each.name: plain[each.name] for each in fields(kind) if each.name in plain}
        own |= {"ngrams": tuple(own["ngrams"]), "preparation": Preparation.from_plain(plain)}
        features = kind(**own)
        check_known("weighting", features.weighting, WEIGHTINGS)
        return features

    @property
    def ns(self) -> range:
        return each_n(self.ngrams)

    @property
    def name(self) -> str:
        """Its kernel's name, with any parameters but the range of n."""
        return self.kernel

    @property
    def definition(self) -> Kernel:
        return KERNELS[self.kernel]

    @property
    def is_weighted(self) -> bool:
        return self.weighting != "none" or self.min_df > 1 or self.min_weight > 0

    @property
    def unweighted(self) -> "FeatureMap":
        """What a store holds: scales are learnt from labels, so they are applied as it is read."""
        return replace(self, weighting="none", min_df=1, min_weight=0.0)

    def over(self, ngrams: Ngrams) -> "FeatureMap":
        return replace(self, ngrams=ngrams)

    def key(self, n: int | None = None) -> str:
        """Its part of a store's keys, for one n or for the whole range.

        The other part names the prepared texts, and so stands for the preparation.
        """
        return f"{self.name}/{n or show_ngrams(self.ngrams)}"

    def extract(self, codes: ndarray, n: int) -> Features:
        """A document's features of length ``n``."""
        return self._counted([self.definition.substrings(codes, n).ravel()], range(n, n + 1))

    def pieces(self, codes: ndarray, size: int) -> Iterator[Features]:
        """All of a document's features, about ``size`` at a time.

        Only the keys of one n are ever held whole, since a count needs them all.
        """
        if len(codes) * len(self.ns) <= size:
            yield self._counted(self.definition.keys(codes, self.ns), self.ns)
            return
        for n in self.ns:
            runs = (codes[at : at + size + n - 1] for at in range(0, len(codes), size))
            keys = np.concatenate([self.definition.substrings(run, n).ravel() for run in runs])
            keys.sort()
            for piece in np.split(keys, keys.searchsorted(keys[size::size])):
                yield self._counted([piece], range(n, n + 1))

    def square(self, codes: ndarray, of_features: float) -> float:
        """A document's kernel with itself, given the sum of its features' squares."""
        return of_features

    def _counted(self, of_each_n: list[ndarray], ns: range) -> Features:
        """The features of the substrings that have these keys, for each n. It sorts them."""
        for each in of_each_n:
            each.sort()
        keys = np.concatenate([_NO_KEY, *of_each_n, _NO_KEY])
        (edges,) = (keys[1:] != keys[:-1]).nonzero()
        keys, values = keys[edges[1:]], self.definition.value(edges[1:] - edges[:-1])
        lengths = np.arange(ns.start, ns.stop).repeat(list(map(len, of_each_n)))[edges[:-1]]
        if not self.definition.by_minimum:
            return Features(keys, values, lengths, slice(None))
        earlier = np.arange(values.sum()) - np.repeat(values.cumsum() - values, values)
        keys = _numbered(keys.repeat(values), earlier)
        return Features(keys, np.ones_like(earlier), lengths.repeat(values), earlier == 0)

    def occurrences(self, codes: ndarray, n: int) -> tuple[ndarray, ndarray]:
        """For each substring in turn, its feature's key and what it adds to that feature."""
        keys = self.definition.substrings(codes, n).ravel()
        _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
        values = self.definition.value(counts)
        if not self.definition.by_minimum:
            return keys, (values / counts)[which]
        earlier = which.argsort(kind="stable").argsort() - (counts.cumsum() - counts)[which]
        return _numbered(keys, earlier), earlier < values[which]


def _numbered(keys: ndarray, earlier: ndarray) -> ndarray:
    """The keys of substrings' occurrences after so many earlier ones."""
    return keys ^ (mix(earlier.astype(uint64)) >> uint64(COMMON_BITS))
