"""The search of ``--auto``: change one thing at a time while that helps, within a budget of work.

Work is counted in nominal seconds, never by the clock, so every machine makes the same trials.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from dask_sk.compute.lanes import LANES
from dask_sk.inference import each_n
from dask_sk.learn.learner import Setting
from dask_sk.learn.splits import Split
from dask_sk.options.groups import TUNED_NGRAMS
from dask_sk.options.registry import LEARNERS

# Nominal seconds: for any trial, for a character at one n in one sweep, and for one score.
_PER_TRIAL, _PER_CHARACTER, _PER_SCORE = 0.05, 4e-9, 2e-7
# A gain must be so many of its standard errors, and this share of the criterion's size.
_LEAST_ERRORS, _LEAST_GAIN = 2.0, 1e-3
Move = Callable[[Setting], Setting]


def nominal_seconds(setting: Setting, split: Split, folds: int, characters: int) -> float:
    """What it costs to try a setting on so many folds of a corpus."""
    learner = LEARNERS[setting.learner]()
    columns = folds * learner.components(split)
    sweeps = math.ceil(columns / LANES) * len(each_n(setting.ngrams)) * learner.work
    scores = columns * len(split.labels)
    return _PER_TRIAL + _PER_CHARACTER * characters * sweeps + _PER_SCORE * scores


@dataclass
class Search:
    """A climb from the ``best`` setting so far. A ``trial`` gives the terms of a criterion."""

    best: Setting
    trial: Callable[[Setting], np.ndarray]
    cost: Callable[[Setting], float]
    seconds: float  # that are left
    tried: dict[Setting, np.ndarray] = field(default_factory=dict)
    is_cut_short: bool = False

    def climb(self, kinds: Sequence[Sequence[Move]]) -> Setting:
        """Go through the kinds of move until none helps. A move that helps is made again."""
        visited = set()
        while self.best not in visited:
            visited.add(self.best)
            for moves in kinds:
                while other := next(filter(self._is_better, (m(self.best) for m in moves)), None):
                    self.best = other
        return self.best

    def _is_better(self, other: Setting) -> bool:
        if other == self.best:
            return False
        untried = [each for each in (self.best, other) if each not in self.tried]
        if (cost := sum(map(self.cost, untried))) > self.seconds:
            self.is_cut_short = True
            return False
        self.seconds -= cost
        self.tried |= {each: self.trial(each) for each in untried}
        return is_real_gain(self.tried[self.best], self.tried[other])


def is_real_gain(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether the mean of a criterion's terms has risen by more than luck would raise it."""
    gains = after - before
    error = gains.std() / math.sqrt(max(len(gains) - 1, 1))
    return bool(gains.mean() > max(_LEAST_ERRORS * error, _LEAST_GAIN * abs(before.mean())))


def to(**values: object) -> Move:
    return lambda setting: setting._replace(**values)  # type: ignore[arg-type]


def along(name: str, values: Sequence[float], by: int) -> Move:
    def move(setting: Setting) -> Setting:
        at = min(max(values.index(getattr(setting, name)) + by, 0), len(values) - 1)
        return to(**{name: values[at]})(setting)

    return move


def widened(at_low: int, at_high: int) -> Move:
    def move(setting: Setting) -> Setting:
        low, high = setting.ngrams[0] + at_low, setting.ngrams[1] + at_high
        fits = TUNED_NGRAMS[0] <= low <= high <= TUNED_NGRAMS[1]
        return setting._replace(ngrams=(low, high)) if fits else setting

    return move
