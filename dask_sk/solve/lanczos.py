"""Find ``Re[(Kc + σI)⁻¹ y]`` for many shifts σ and many ``y``, seeing only an `Operator`.

A shift leaves the Krylov space as it is, so one Lanczos run on ``(Kc, y)`` serves them all.
``Kc`` is the kernel on a column's rows, centred on those.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.solve.basis import Basis
from dask_sk.solve.operator import Block, Column, Journal, Operator

TOLERANCE = 1e-6
MAX_PASSES = 2000


class Solution(NamedTuple):
    values: ndarray  # (shifts, rows)
    residual: float  # relative, at the smallest shift


class _Tridiagonal:
    """One column's kernel in its Lanczos basis."""

    def __init__(self, shift: complex, length: float) -> None:
        self.diagonal: list[float] = []
        self.beside = [0.0]
        self.residual = 1.0 if length else 0.0
        self._shift, self._length, self._pivot = shift, length, complex(1)

    def extend(self, diagonal: float, beside: float) -> None:
        # The residual is β times the solution's last entry, which the LU pivots give.
        self._pivot = diagonal + self._shift - self.beside[-1] ** 2 / self._pivot
        self.residual *= beside / abs(self._pivot)
        self.diagonal.append(diagonal)
        self.beside.append(beside)

    def solve(self, shift: complex) -> ndarray:
        """The solution's weights on the basis."""
        from scipy.linalg import solve_banded

        bands = np.array([self.beside[:-1], np.add(self.diagonal, shift), self.beside[1:]], complex)
        target = np.eye(1, len(self.diagonal), dtype=complex)[0] * self._length
        return solve_banded((1, 1), bands, target).real


def solve(
    operator: Operator,
    columns: Sequence[Column],
    shifts: Sequence[complex],
    tolerance: float = TOLERANCE,
    journal: Journal | None = None,
) -> list[Solution]:
    """Solve every centred column for every shift, all columns sharing each pass over the kernel.

    A column stops at a relative residual of ``tolerance``, or after `MAX_PASSES`: the caller
    must look at `Solution.residual`.
    """
    current, lengths = _normalised(operator, operator.place(columns))
    matrices = [_Tridiagonal(min(shifts, key=abs), float(length)) for length in lengths]
    previous, active = current, np.arange(len(columns))
    recorded = journal.replay() if journal is not None else iter(())
    with operator.basis(columns) as basis:
        for _ in range(MAX_PASSES):
            going = np.flatnonzero([matrices[at].residual > tolerance for at in active])
            if not len(going):
                break
            previous, current = operator.select(previous, going), operator.select(current, going)
            active = active[going]
            basis.append(current, active)
            if (step := next(recorded, None)) is not None:
                entries, following = _replayed(operator, step, [columns[int(at)] for at in active])
            else:
                beside = np.array([matrices[at].beside[-1] for at in active])
                entries, following = _step(operator, basis, active, [previous, current], beside)
                if journal is not None:
                    journal.record(np.concatenate([entries.ravel(), *operator.fetch(following)]))
            for at, pair in zip(active, entries.tolist(), strict=True):
                matrices[at].extend(*pair)
            previous, current = current, following
        weights = (np.array([each.solve(shift) for shift in shifts]) for each in matrices)
        return [Solution(basis.combine(k, w), matrices[k].residual) for k, w in enumerate(weights)]


def _step(
    operator: Operator, basis: Basis, active: ndarray, last: list[Block], beside: ndarray
) -> tuple[ndarray, Block]:
    """Each column's next two entries of the tridiagonal matrix, and its next vector."""
    previous, current = last
    product = operator.centre(operator.multiply(current))
    diagonal = operator.inner(product, current)
    weights = np.array([np.ones(len(active)), -diagonal, -beside])
    rest = operator.combine([product, current, previous], weights)
    basis.orthogonalise(rest, active)
    following, lengths = _normalised(operator, operator.centre(rest))
    return np.column_stack([diagonal, lengths]), following


def _normalised(operator: Operator, block: Block) -> tuple[Block, ndarray]:
    lengths = np.sqrt(operator.inner(block, block))
    return operator.combine([block], 1 / np.where(lengths, lengths, 1.0)[None]), lengths


def _replayed(operator: Operator, step: ndarray, columns: list[Column]) -> tuple[ndarray, Block]:
    ends = np.cumsum([2 * len(columns), *(len(column.rows) for column in columns)])
    entries, *vectors = np.split(step, ends[:-1])
    following = [each._replace(values=v) for each, v in zip(columns, vectors, strict=True)]
    return entries.reshape(-1, 2), operator.place(following)
