"""Tune, solve and calibrate any learner, looking only at each split's training documents."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Literal

import numpy as np

from dask_sk.evaluation.folds import INNER_FOLDS, inner_folds
from dask_sk.learn.learner import Fit, Operators, solve_splits
from dask_sk.learn.rule import Rule
from dask_sk.options.groups import DEFAULT_ALPHA, DEFAULT_NGRAMS, TUNED_NGRAMS, LearningOptions
from dask_sk.registry import LEARNERS
from dask_sk.splits import Split
from dask_sk.units import Ngrams, each_n

ALPHAS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0)
# Ranking settings needs fewer digits than a model does.
_TUNING_TOLERANCE = 4e-2

Candidate = tuple[Ngrams, float]
Merit = Callable[[np.ndarray, np.ndarray], float]  # of held-out scores and labels
Fits = Iterator[tuple[int, Fit]]


@dataclass(frozen=True)
class Trainer:
    """Trains splits of one corpus. Documents with equal ``groups`` stay in one inner fold."""

    operators: Operators
    groups: Callable[[], np.ndarray]  # asked for only where there are such folds
    options: LearningOptions
    ngrams: Ngrams | Literal["auto"] = DEFAULT_NGRAMS

    def fit(self, split: Split) -> Fit:
        return next(self.fit_each([split]))[1]

    def fit_each(
        self, splits: Sequence[Split], at_each_alpha: Callable[[int, Fit], None] | None = None
    ) -> Fits:
        """Each split's number and classifier. ``at_each_alpha`` also sees those for `ALPHAS`."""
        chosen = self._tune(splits)
        adjusted = self.options.class_weight or self.options.calibrate
        for ngrams, numbers in _by_range(chosen):
            alphas = sorted({chosen[n][1] for n in numbers} | set(ALPHAS if at_each_alpha else ()))
            solve = self._solve_adjusted if adjusted else self._solve
            for at, fit in solve(ngrams, [splits[n] for n in numbers], alphas):
                if at_each_alpha and fit.alpha in ALPHAS:
                    at_each_alpha(numbers[at], fit)
                if fit.alpha == chosen[numbers[at]][1]:
                    yield numbers[at], fit

    def _solve(
        self, ngrams: Ngrams, splits: list[Split], alphas: Sequence[float], rough: bool = False
    ) -> Fits:
        learner = LEARNERS[self.options.learner]()
        tolerance = _TUNING_TOLERANCE if rough else self.options.tolerance
        return solve_splits(learner, self.operators, ngrams, splits, alphas, tolerance)

    def _solve_adjusted(self, ngrams: Ngrams, splits: list[Split], alphas: list[float]) -> Fits:
        """Solve each split after its inner folds, whose held-out scores then adjust its rule."""
        from dask_sk.learn.calibration import adjust, rescaled_scores

        folds = [inner_folds(split, self.groups(), self.options.seed) for split in splits]
        # No document is in fold INNER_FOLDS, so the last of each run is the split itself.
        expanded = [
            split.without(numbers == fold)
            for split, numbers in zip(splits, folds, strict=True)
            for fold in range(INNER_FOLDS + 1)
        ]
        pending: dict[tuple[int, float], list[tuple[Rule, np.ndarray]]] = defaultdict(list)
        for at, fit in self._solve(ngrams, expanded, alphas):
            number, fold = divmod(at, INNER_FOLDS + 1)
            if fold < INNER_FOLDS:
                held_out = fit.projections[folds[number] == fold]
                pending[number, fit.alpha].append((fit.rule, held_out))
                continue
            split = splits[number]
            scores = np.empty((len(split.labels), split.classes))
            for inner, (rule, held_out) in enumerate(pending.pop((number, fit.alpha))):
                scores[folds[number] == inner] = rescaled_scores(rule, held_out, fit.rule)
            rule = adjust(fit.rule, scores[split.training], split.known, self.options)
            yield number, fit._replace(rule=rule)

    def _tune(self, splits: Sequence[Split]) -> list[Candidate]:
        """As the paper: on an 80/20 split, the range at the default α, and then α."""
        alpha = DEFAULT_ALPHA if self.options.alpha == "auto" else self.options.alpha
        if self.ngrams == "auto":
            ranges = list(combinations_with_replacement(each_n(TUNED_NGRAMS), 2))
            chosen = self._best(splits, ranges, [alpha], self._accuracy)
        else:
            chosen = [(self.ngrams, alpha)] * len(splits)
        for ngrams, numbers in _by_range(chosen) if self.options.alpha == "auto" else ():
            best = self._best([splits[n] for n in numbers], [ngrams], ALPHAS, _correlation)
            for number, candidate in zip(numbers, best, strict=True):
                chosen[number] = candidate
        return chosen

    def _best(
        self, splits: Sequence[Split], ranges: list[Ngrams], alphas: Sequence[float], merit: Merit
    ) -> list[Candidate]:
        held = [inner_folds(split, self.groups(), self.options.seed) == 0 for split in splits]
        inner = list(map(Split.without, splits, held))
        merits: list[dict[Candidate, float]] = [{} for _ in splits]
        for ngrams in ranges:
            for at, fit in self._solve(ngrams, inner, alphas, rough=True):
                scores = fit.rule.scores(fit.projections[held[at]])
                merits[at][ngrams, fit.alpha] = merit(scores, splits[at].labels[held[at]])
        return [max(sorted(tried, key=_from_default), key=tried.__getitem__) for tried in merits]

    def _accuracy(self, scores: np.ndarray, labels: np.ndarray) -> float:
        """Accuracy or, for balanced classes, the mean recall once the offsets are balanced."""
        if not self.options.class_weight:
            return float(np.mean(scores.argmax(axis=1) == labels))
        from dask_sk.learn.calibration import balancing_offsets

        right = (scores + balancing_offsets(scores, labels)).argmax(axis=1) == labels
        return float(np.mean([right[labels == label].mean() for label in np.unique(labels)]))


def _by_range(chosen: list[Candidate]) -> list[tuple[Ngrams, list[int]]]:
    """Each range, with the splits that chose it."""
    ranges = [ngrams for ngrams, _ in chosen]
    return [(one, [n for n, r in enumerate(ranges) if r == one]) for one in sorted(set(ranges))]


def _correlation(scores: np.ndarray, labels: np.ndarray) -> float:
    """Of scores with class indicators. Accuracy changes too little with α to rank its values."""
    known = np.flatnonzero(np.isfinite(scores[0]))
    centred = []
    for values in (scores[:, known], labels[:, None] == known):
        values = values - values.mean(axis=0)
        centred.append((values - values.mean(axis=1, keepdims=True)).ravel())
    size = np.linalg.norm(centred[0]) * np.linalg.norm(centred[1])
    return round(float(centred[0] @ centred[1] / size), 6) if size > 1e-12 else 0.0


def _from_default(candidate: Candidate) -> float:
    """Ties go to the candidate nearest to the defaults."""
    (low, high), alpha = candidate
    distance = abs(low - DEFAULT_NGRAMS[0]) + abs(high - DEFAULT_NGRAMS[1])
    return distance + abs(math.log(alpha / DEFAULT_ALPHA))
