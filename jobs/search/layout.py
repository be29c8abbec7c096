"""How a search's texts are cut into blocks, and which of those have to meet."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy import ndarray

from dask_sk.inference.text import bounds
from dask_sk.jobs.search.texts import Texts
from dask_sk.search.methods import Method
from dask_sk.search.postings import MOST_DOCUMENTS

# A small corpus has this many blocks, so that its tasks run side by side, unless they get tiny.
_FEW_BLOCKS, _FEW_CHARACTERS = 4, 1_000_000
_MOST_NEIGHBOURS = 1 << 21  # of a block's texts together


@dataclass(frozen=True)
class Layout:
    texts: Texts
    squares: ndarray
    ordered: list[ndarray]  # each side's texts that have a feature, by their squares
    method: Method
    top: int
    share: float  # of the usual size of a block, for which a worker has room

    @property
    def is_ordered(self) -> bool:
        """Whether a text meets only smaller ones. Otherwise theirs probe, and ours are indexed."""
        return self.texts.is_square or self.method.needs_order

    @cached_property
    def blocks(self) -> list[ndarray]:
        """Each one's texts."""
        lengths, method = self.texts.lengths, self.method
        most = int(self.share * method.most_features) // len(method.features.ns)
        characters = min(max(int(lengths.sum(dtype=int)) // _FEW_BLOCKS, _FEW_CHARACTERS), most)
        documents = min(MOST_DOCUMENTS, _MOST_NEIGHBOURS // max(self.top, 1))
        return [
            numbers[start:stop]
            for numbers in self.ordered
            for start, stop in bounds(lengths[numbers], documents, characters=characters)
        ]

    @cached_property
    def meetings(self) -> ndarray:
        """The probing and the indexed block of each task.

        Blocks of like squares meet first, since their pairs raise the floors most.
        """
        ends = np.array([each[[0, -1]] for each in self.blocks], int).reshape(-1, 2)
        (least, most), is_theirs = self.squares[ends].T, ends[:, 0] >= self.texts.shift
        ratio, positions, found = self.method.ratio, np.arange(len(ends)), [np.zeros((0, 3), int)]
        for indexed in positions:
            may = (most[indexed] >= ratio * least) & (most >= ratio * least[indexed])
            if self.texts.is_square:
                may &= positions >= indexed
            elif self.is_ordered:
                may &= (is_theirs != is_theirs[indexed]) & (most >= least[indexed])
            else:
                may &= is_theirs > is_theirs[indexed]
            probing = positions[may][abs(least[may] - least[indexed]).argsort(kind="stable")]
            found.append(
                np.column_stack(np.broadcast_arrays(np.arange(len(probing)), probing, indexed))
            )
        turns = np.vstack(found)
        return turns[turns[:, 0].argsort(kind="stable"), 1:]
