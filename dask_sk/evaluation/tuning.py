"""Choosing a setting for each split, on a part of its own training documents."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from dask_sk.evaluation import criteria
from dask_sk.evaluation.criteria import Criterion
from dask_sk.evaluation.diagnostics import warn
from dask_sk.evaluation.folds import INNER_FOLDS, inner_folds
from dask_sk.inference import each_n
from dask_sk.learn.learner import Fit, Operators, Setting, solve_splits
from dask_sk.learn.splits import Split
from dask_sk.options.groups import (
    DEFAULT_ALPHA,
    DEFAULT_NGRAMS,
    TUNED_NGRAMS,
    KernelOptions,
    LearningOptions,
)
from dask_sk.options.registry import LEARNERS, TASKS
from dask_sk.solvers.contract import Solver
from dask_sk.solvers.operator import Operator, OutOfTime

ALPHAS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0)
SHARES = (0.0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
_FIRST_SHARE, _FIRST_ALPHA, _FIRST_NGRAMS = 0.2, 0.5, (2, 5)
_RANGE_MOVES = ((0, 2), (1, 1), (-1, -1), (0, 1), (0, -1), (-1, 0), (1, 0))
# Ranking settings needs fewer digits than a model does.
TRIAL_TOLERANCE = 4e-2
# A search holds out further folds until it has so many documents, while their columns are few.
_ENOUGH_DOCUMENTS, _FEW_COLUMNS = 4000, 16
# A setting must be better by this share of the criterion's size, since less is only noise.
_LEAST_GAIN = 1e-3
_FEW_TRIALS = 5
Fits = Iterator[tuple[int, Fit]]
Move = Callable[[Setting], Setting]


@dataclass(frozen=True)
class Tuner:
    """Chooses settings for splits of one corpus. Equal ``groups`` stay in one inner fold."""

    operators: Operators
    solvers: Mapping[str, Solver]  # by loss
    groups: Callable[[], np.ndarray]  # asked for only where there are such folds
    options: LearningOptions
    kernel: KernelOptions = field(default_factory=KernelOptions)
    has_vectors: bool = False

    def solve(
        self, setting: Setting, splits: list[Split], alphas: Sequence, tolerance: Any
    ) -> Fits:
        return solve_splits(self.operators, self.solvers, setting, splits, alphas, tolerance)

    def choose(self, splits: Sequence[Split]) -> list[Setting]:
        """Each split's setting. As in the paper, the range is tuned before α, on a fifth."""
        options, first = self.options, self._given(splits[0].task)
        if options.auto:
            end = time.monotonic() + options.auto_seconds
            lefts = range(len(splits), 0, -1)
            return [self._search(*pair, end) for pair in zip(splits, lefts, strict=True)]
        chosen, criterion = [first] * len(splits), self._criterion(splits[0])
        is_kda = first.learner == "kda"
        if self.kernel.ngrams == "auto":
            ranges = list(combinations_with_replacement(each_n(TUNED_NGRAMS), 2))
            by_range = self._balanced(criteria.accuracy) if is_kda else criterion
            chosen = self._best(splits, chosen, "ngrams", ranges, by_range)
        if self._tunes_share:
            chosen = self._best(splits, chosen, "share", SHARES, criterion)
        if options.alpha == "auto":
            by_alpha = criteria.correlation if is_kda else criterion
            chosen = self._best(splits, chosen, "alpha", ALPHAS, by_alpha)
        return chosen

    @property
    def _tunes_share(self) -> bool:
        return self.has_vectors and self.options.embed_share == "auto"

    @property
    def _searches_alpha(self) -> bool:
        return self.options.alpha == "auto" or "alpha" not in self.options.given

    def _given(self, task: str) -> Setting:
        """The setting that the options give, with a first guess for whatever is to be tuned."""
        options, kernel, share = self.options, self.kernel, self.options.embed_share
        return Setting(
            DEFAULT_NGRAMS if kernel.ngrams == "auto" else kernel.ngrams,
            kernel.weighting,
            _FIRST_SHARE * self.has_vectors if share == "auto" else share,
            options.learners(task)[0],
            options.rule,
            DEFAULT_ALPHA if options.alpha == "auto" else options.alpha,
        )

    def _balanced(self, criterion: Criterion) -> Criterion:
        return criteria.once_balanced(criterion) if self.options.class_weight else criterion

    def _criterion(self, split: Split) -> Criterion:
        criterion = TASKS[split.task].criterion
        return self._balanced(criterion) if split.task == "classify" else criterion

    def _folds(self, split: Split) -> np.ndarray:
        return inner_folds(split, self.groups(), self.options.seed)

    def _best(
        self,
        splits: Sequence[Split],
        so_far: list[Setting],
        name: str,
        values: Sequence,
        criterion: Criterion,
    ) -> list[Setting]:
        """Try every value of one field. Splits that agree on the others share their passes."""
        tried: list[dict[Setting, float]] = [{} for _ in splits]
        for setting, numbers in alike(so_far):
            tests = [(splits[n], self._folds(splits[n]) == 0) for n in numbers]
            alphas = values if name == "alpha" else [setting.alpha]
            others = [setting._replace(**{name: value}) for value in values]
            for each in [setting] if name == "alpha" else others:
                for at, used, found in self._trial(each, alphas, tests, criterion):
                    tried[numbers[at]][used] = found
        return [max(sorted(each, key=_from_default), key=each.__getitem__) for each in tried]

    def _trial(
        self,
        setting: Setting,
        alphas: Sequence[float],
        tests: list[tuple[Split, np.ndarray]],
        criterion: Criterion,
    ) -> Iterator[tuple[int, Setting, float]]:
        """Score each split at each α on the documents in its mask, having learnt without them."""
        inner = [split.without(held) for split, held in tests]
        for at, fit in self.solve(setting, inner, alphas, TRIAL_TOLERANCE):
            split, held = tests[at]
            scores, weights = fit.rule.scores(fit.projections[held]), split.shares[held] * 1.0
            yield at, fit.setting, criterion(scores, split.truth[held], weights)

    def _search(self, split: Split, left: int, end: float) -> Setting:
        """Change one thing at a time while that helps, in this split's share of the time left."""
        deadline, folds = end - (end - time.monotonic()) * (1 - 1 / left), self._folds(split)
        count = -(-_ENOUGH_DOCUMENTS // int(np.count_nonzero(folds == 0)))
        count = min(count, INNER_FOLDS, max(_FEW_COLUMNS // split.classes, 1))
        tests, criterion = [(split, folds == fold) for fold in range(count)], self._criterion(split)

        def hurried(setting: Setting, splits: Sequence[Split]) -> Operator:
            if time.monotonic() > deadline:
                raise OutOfTime
            operator = self.operators(setting, splits)
            operator.deadline = deadline
            return operator

        timed, tried = replace(self, operators=hurried), dict[Setting, float]()

        def criterion_of(setting: Setting) -> float:
            if setting not in tried:
                trial = timed._trial(setting, [setting.alpha], tests, criterion)
                tried[setting] = float(np.mean([found for *_, found in trial]))
            return tried[setting]

        best, before = self._start(split), None
        with suppress(OutOfTime):
            while best != before:
                before = best
                for moves in self._moves(split.task):
                    # A move that helps is made again.
                    while moves and (other := _first_better(best, moves, criterion_of)):
                        best = other
            return best
        if len(tried) < _FEW_TRIALS:
            warn(
                f"--auto had time to try under {_FEW_TRIALS} settings, so its choice is little "
                "more than a guess. Raise --auto-seconds, or choose on a --sample."
            )
        return best

    def _start(self, split: Split) -> Setting:
        given = self._given(split.task)
        return given._replace(
            ngrams=_FIRST_NGRAMS if self.kernel.ngrams == "auto" else given.ngrams,
            learner=self.options.learners(split.task)[-1],
            alpha=_FIRST_ALPHA if self._searches_alpha else given.alpha,
        )

    def _moves(self, task: str) -> Iterator[list[Move]]:
        """The changes to try, in kinds, the most telling first. What the user set is kept."""
        options, kernel = self.options, self.kernel
        if "weighting" not in kernel.given and kernel.may_be_weighted:
            yield [_to(weighting=each) for each in ("nb", "idf", "none")]
        if self._tunes_share:
            yield [_along("share", SHARES, by) for by in (1, -1)]
        if kernel.ngrams == "auto":
            yield [_widened(*by) for by in _RANGE_MOVES]
        if self._searches_alpha:
            yield [_along("alpha", ALPHAS, by) for by in (-1, 1)]
        yield [
            _to(learner=name, rule=rule)
            for name in options.learners(task)
            for rule in LEARNERS[name].rules
            if "rule" not in options.given or rule == options.rule
        ]


def _first_better(best: Setting, moves: list[Move], score: Callable) -> Setting | None:
    for other in (move(best) for move in moves):
        if other != best and score(best) + _LEAST_GAIN * abs(score(best)) < score(other):
            return other
    return None


def _to(**values: str) -> Move:
    return lambda setting: setting._replace(**values)  # type: ignore[arg-type]


def _along(name: str, values: Sequence[float], by: int) -> Move:
    def move(setting: Setting) -> Setting:
        at = min(max(values.index(getattr(setting, name)) + by, 0), len(values) - 1)
        return setting._replace(**{name: values[at]})  # type: ignore[arg-type]

    return move


def _widened(at_low: int, at_high: int) -> Move:
    def move(setting: Setting) -> Setting:
        low, high = setting.ngrams[0] + at_low, setting.ngrams[1] + at_high
        fits = TUNED_NGRAMS[0] <= low <= high <= TUNED_NGRAMS[1]
        return setting._replace(ngrams=(low, high)) if fits else setting

    return move


def alike(settings: Sequence[Setting]) -> list[tuple[Setting, list[int]]]:
    """Each setting, with the numbers of the splits that have it."""
    numbers = defaultdict(list)
    for number, setting in enumerate(settings):
        numbers[setting].append(number)
    return sorted(numbers.items())


def _from_default(setting: Setting) -> float:
    """A setting's distance from the defaults, which breaks ties."""
    distance = np.abs(np.subtract(setting.ngrams, DEFAULT_NGRAMS)).sum() + setting.share
    return distance + abs(math.log(setting.alpha / DEFAULT_ALPHA))
