"""What defines a kernel and a classifier, checked once."""

import math
import re
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from dask_sk.errors import InputError

KERNELS = ("presence", "intersection", "spectrum")
WEIGHTINGS = ("none", "idf", "nb")
GRAMS = ("auto", "tiles", "implicit")
EXPORT_FORMATS = ("npy", "libsvm", "text")
MAX_N = 64
MAX_TILE_SIZE = 8192
MAX_CLASSES = 1000
MAX_FOLDS = 1000
DEFAULT_FOLDS = 10
DEFAULT_NGRAMS = (5, 8)
DEFAULT_ALPHA = 0.2
TUNED_NGRAMS = (1, 10)

Ngrams = tuple[int, int]


def choice(name: str, value: Any, allowed: tuple[str, ...]) -> str:
    """One of ``allowed``, typed in any letter case."""
    if str(value).lower() not in allowed:
        raise InputError(f"{name} is {value!r}, but must be one of: {', '.join(allowed)}.")
    return str(value).lower()


def whole_number(name: str, value: Any, least: int, most: int | None = None) -> int:
    """An integer within its limits."""
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_whole or value < least or (most is not None and value > most):
        limits = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise InputError(f"{name} is {value!r}, but must be a whole number {limits}.")
    return int(value)


def parse_kernels(value: Any) -> tuple[str, ...]:
    """One kernel's name, or several in a list or between commas."""
    given = value if isinstance(value, list | tuple) and value else [value]
    names = (name.strip() for each in given for name in str(each).split(","))
    return tuple(dict.fromkeys(choice("kernel", name, KERNELS) for name in names))


def parse_folds(value: Any, default: int = DEFAULT_FOLDS) -> int:
    return default if value is None else whole_number("folds", value, 2, MAX_FOLDS)


def parse_ngrams(value: Any) -> Ngrams:
    """A range of n from ``(5, 8)``, ``"5-8"`` or ``5``."""
    ends = value if isinstance(value, tuple | list) else [value, value]
    if isinstance(value, str) and (typed := re.fullmatch(r" *(\d+) *(?:[-–,:] *(\d+) *)?", value)):
        ends = [int(typed[1]), int(typed[2] or typed[1])]
    whole = len(ends) == 2 and all(isinstance(end, Integral) for end in ends)
    if not whole or not 1 <= ends[0] <= ends[1] <= MAX_N:
        raise InputError(
            f"The n-gram range is {value!r}, but must be one n or a rising pair such as 5-8, "
            f"within 1-{MAX_N}."
        )
    return int(ends[0]), int(ends[1])


def parse_alpha(value: Any) -> float:
    """A positive, finite regulariser from a number or its text."""
    try:
        alpha = float(value) if isinstance(value, Real | str) else math.nan
    except ValueError:
        alpha = math.nan
    if not 0 < alpha < math.inf:
        raise InputError(f"alpha is {value!r}, but must be a number above 0, such as 0.2, or auto.")
    return alpha


def each_n(ngrams: Ngrams) -> range:
    return range(ngrams[0], ngrams[1] + 1)


def show_ngrams(ngrams: Ngrams) -> str:
    return f"{ngrams[0]}-{ngrams[1]}"


@dataclass(frozen=True)
class Settings:
    """How a classifier is trained. ``ngrams`` and ``alpha`` are None where they are to be tuned."""

    kernel: str = "presence"
    ngrams: Ngrams | None = DEFAULT_NGRAMS
    alpha: float | None = DEFAULT_ALPHA
    weighting: str = "none"
    balanced: bool = False
    calibrate: bool = False
    max_features: int | None = None
    seed: int = 0

    @classmethod
    def parse(
        cls,
        *,
        kernel: Any = "presence",
        ngrams: Any = DEFAULT_NGRAMS,
        alpha: Any = DEFAULT_ALPHA,
        weighting: Any = "none",
        class_weight: Any = None,
        calibrate: Any = False,
        max_features: Any = None,
        seed: Any = 0,
    ) -> "Settings":
        """Check settings as a user gives them."""
        if max_features is not None:
            max_features = whole_number("max_features", max_features, 1)
        kernels = parse_kernels(kernel)
        if len(kernels) > 1:
            raise InputError(
                f"A classifier has one kernel, and {len(kernels)} were given. To compare them, "
                "use `dask-sk study`."
            )
        return cls(
            kernel=kernels[0],
            ngrams=None if str(ngrams).lower() == "auto" else parse_ngrams(ngrams),
            alpha=None if str(alpha).lower() == "auto" else parse_alpha(alpha),
            weighting=choice("weighting", weighting, WEIGHTINGS),
            balanced=choice("class_weight", class_weight, ("none", "balanced")) == "balanced",
            calibrate=bool(calibrate),
            max_features=max_features,
            seed=whole_number("seed", seed, 0, 2**32 - 1),
        )

    @property
    def span(self) -> Ngrams:
        """Every n that training may use."""
        return self.ngrams or TUNED_NGRAMS
