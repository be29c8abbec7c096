"""What every solver does: from a kernel, targets and penalties to coefficients, or an error."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from numpy import ndarray

from dask_sk.errors import InputError
from dask_sk.solvers.iteration import Column
from dask_sk.solvers.operator import Operator


class Solutions(NamedTuple):
    values: ndarray  # the coefficients Z: (penalties, columns, documents)
    intercepts: ndarray  # (penalties, columns), where the loss has them
    residuals: ndarray  # (columns,), as multiples of their goals
    width: int  # how many columns there is room to multiply at once
    products: ndarray | None = None  # K Z, if the solver has found it on its way


class Solver(ABC):
    """A way to minimise some losses, named in `registry.SOLVERS`. It knows no texts or labels.

    For the centred kernel ``Kc``, a target ``y`` and a penalty ``p``, the losses are:

    - ``squared``: ``Z = (Kc + p I)⁻¹ y``, where ``y`` is centred.
    - ``shifted``: the real part of that, for a complex ``p``.
    - ``squared_hinge``: the least ``p (Zᵀ K Z + b²) + Σ max(0, 1 - y (K Z + b))²``.
    """

    losses: ClassVar[tuple[str, ...]]
    # The largest error in a score, as a share of their range, stays below this many residuals.
    error_per_residual: ClassVar[float]
    shares_passes: ClassVar[bool] = False  # whether one column serves every penalty
    needs_rows: ClassVar[bool] = False  # and not only products

    @abstractmethod
    def minimise(
        self, operator: Operator, columns: list[Column], penalties: Sequence[Any], widest: int
    ) -> Solutions:
        """Solve ``widest`` columns at a time, or fewer. Their goals are relative residuals."""

    @abstractmethod
    def state_vectors(self, penalties: int, kept: int) -> int:
        """How many vectors a column's checkpoint has, where it may keep so many of a basis."""

    def solve(
        self, operator: Operator, columns: list[Column], penalties: Sequence[Any], widest: int
    ) -> Solutions:
        """`minimise`, and refuse solutions that have missed their goals."""
        solutions = self.minimise(operator, columns, penalties, widest)
        for column, excess in zip(columns, solutions.residuals, strict=True):
            if not excess <= 1 + 1e-9:
                raise InputError(
                    f"The solve did not converge: its relative residual is "
                    f"{excess * column.goal:.1e} after its last pass, and the goal is "
                    f"{column.goal:.1e}. Raise --alpha or --tolerance, or scale down any large "
                    "weights, which are counts."
                )
        return solutions
