"""What a search keeps of the pairs that it finds: all, each text's best, or a spanning forest."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

import numpy as np
from numpy import ndarray

from dask_sk.compute.jit import compiled, inlined
from dask_sk.search.blocks import Pairs

_PAIRS_AT_ONCE = 1 << 20


class Keeper(ABC):
    """It takes pairs by their places in ``numbers``, and gives them by those numbers.

    A pair is wanted if it reaches the floor of either text.
    """

    def __init__(self, numbers: ndarray, floors: ndarray) -> None:
        self.numbers, self.floors = numbers, floors

    @property
    def roots(self) -> ndarray:
        """Of several pairs between texts with the same two roots, one is enough."""
        return np.arange(len(self.numbers))

    @abstractmethod
    def keep(self, runs: Iterable[Pairs]) -> Iterator[Pairs]:
        """What is worth keeping of the wanted pairs. Floors and roots change between runs."""


class AllPairs(Keeper):
    def keep(self, runs: Iterable[Pairs]) -> Iterator[Pairs]:
        held = list[Pairs]()
        for pairs in runs:
            held.append(Pairs(self.numbers[pairs.rows], self.numbers[pairs.others], pairs.values))
            if sum(len(each.rows) for each in held) >= _PAIRS_AT_ONCE:
                yield Pairs.joined(held)
                held.clear()
        if held:
            yield Pairs.joined(held)


class BestPairs(Keeper):
    """A pair that is among the best of both its texts is given from each."""

    def __init__(self, top: int, numbers: ndarray, floors: ndarray) -> None:
        super().__init__(numbers, floors)
        self.top = top

    def keep(self, runs: Iterable[Pairs]) -> Iterator[Pairs]:
        numbers, shape = self.numbers, (len(self.numbers), self.top)
        heaps = Heaps(self.floors, np.zeros(shape, np.uint32), np.zeros(shape))
        for rows, others, values in runs:
            heaps.push(Pairs(rows, numbers[others], values))
            heaps.push(Pairs(others, numbers[rows], values))
        held = heaps.values.nonzero()
        yield Pairs(numbers[held[0]], heaps.others[held], heaps.values[held])


class SpanningPairs(Keeper):
    """It pairs each text with the root of its group, whatever their similarity."""

    def __init__(self, numbers: ndarray, floors: ndarray) -> None:
        super().__init__(numbers, floors)
        self._forest = Forest(len(numbers))

    @property
    def roots(self) -> ndarray:
        return self._forest.roots()

    def keep(self, runs: Iterable[Pairs]) -> Iterator[Pairs]:
        for pairs in runs:
            self._forest.link(pairs)
        roots = self.numbers[self.roots]
        yield Pairs(self.numbers, roots, self.floors).among(roots != self.numbers)


class Heaps:
    """Each text's best neighbours, with the worst first. Of equal ones, a lower number is better.

    An empty place has the value 0. A text's floor rises to the value of its worst.
    """

    def __init__(self, floors: ndarray, others: ndarray, values: ndarray) -> None:
        self.floors, self.others, self.values = floors, others, values

    def push(self, pairs: Pairs) -> None:
        rows, others = (each.astype(np.int64, copy=False) for each in pairs[:2])
        _push(Pairs(rows, others, pairs.values), self.floors, self.others, self.values)


@inlined
def _is_worse(value: float, other: int, than_value: float, than_other: int) -> bool:
    return value < than_value or (value == than_value and other > than_other)


@compiled
def _push(pairs: Pairs, floors: ndarray, others: ndarray, values: ndarray) -> None:
    for i in range(len(pairs.rows)):
        row, other, value = pairs.rows[i], pairs.others[i], pairs.values[i]
        if value < floors[row] or _is_worse(value, other, values[row, 0], others[row, 0]):
            continue
        at, child = 0, 1
        while child < values.shape[1]:
            last = min(child + 1, values.shape[1] - 1)
            if _is_worse(
                values[row, last], others[row, last], values[row, child], others[row, child]
            ):
                child = last
            if _is_worse(value, other, values[row, child], others[row, child]):
                break
            values[row, at], others[row, at] = values[row, child], others[row, child]
            at, child = child, 2 * child + 1
        values[row, at], others[row, at] = value, other
        floors[row] = max(floors[row], values[row, 0])


class Forest:
    """Disjoint sets, each of which has its lowest member as its root."""

    def __init__(self, size: int) -> None:
        self._parents = np.arange(size)

    def link(self, pairs: Pairs) -> None:
        _link(self._parents, *(each.astype(np.int64, copy=False) for each in pairs[:2]))

    def roots(self) -> ndarray:
        while ((above := self._parents[self._parents]) != self._parents).any():
            self._parents = above
        return above


@inlined
def _root(parents: ndarray, member: int) -> int:
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member


@compiled
def _link(parents: ndarray, ours: ndarray, theirs: ndarray) -> None:
    for i in range(len(ours)):
        one, other = _root(parents, ours[i]), _root(parents, theirs[i])
        parents[max(one, other)] = min(one, other)
