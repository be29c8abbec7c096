"""Tune, solve and calibrate, looking only at each split's training documents."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dask_sk.core.kda import Discriminant, Gram, solve_splits
from dask_sk.core.rule import Rule
from dask_sk.core.settings import DEFAULT_ALPHA, DEFAULT_NGRAMS, Ngrams, Settings, each_n
from dask_sk.core.splits import INNER_FOLDS, inner_folds, without

ALPHAS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0)
# Ranking settings needs fewer digits than a model does.
_TUNING_TOLERANCE = 1e-2

Candidate = tuple[Ngrams, float]


@dataclass(frozen=True)
class Trainer:
    """Trains splits of one corpus. Documents with equal ``groups`` stay in one inner fold."""

    gram: Gram
    settings: Settings
    classes: int
    groups: np.ndarray

    def fit(self, split: np.ndarray) -> Discriminant:
        return next(self.fit_each([split]))[1]

    def fit_each(
        self,
        splits: Sequence[np.ndarray],
        at_each_alpha: Callable[[int, Discriminant], None] | None = None,
    ) -> Iterator[tuple[int, Discriminant]]:
        """Each split's number and classifier. ``at_each_alpha`` also sees those for `ALPHAS`."""
        chosen = self._tune(splits)
        adjusted = self.settings.balanced or self.settings.calibrate
        for ngrams in sorted({ngrams for ngrams, _ in chosen}):
            numbers = [number for number, (own, _) in enumerate(chosen) if own == ngrams]
            alphas = sorted({chosen[n][1] for n in numbers} | set(ALPHAS if at_each_alpha else ()))
            solve = self._solve_adjusted if adjusted else self._solve
            for at, fitted in solve(ngrams, [splits[n] for n in numbers], alphas):
                if at_each_alpha and fitted.alpha in ALPHAS:
                    at_each_alpha(numbers[at], fitted)
                if fitted.alpha == chosen[numbers[at]][1]:
                    yield numbers[at], fitted

    def _solve(
        self, ngrams: Ngrams, splits: list[np.ndarray], alphas: list[float]
    ) -> Iterator[tuple[int, Discriminant]]:
        return solve_splits(self.gram, ngrams, splits, self.classes, alphas)

    def _solve_adjusted(
        self, ngrams: Ngrams, splits: list[np.ndarray], alphas: list[float]
    ) -> Iterator[tuple[int, Discriminant]]:
        """Solve each split after its inner folds, whose held-out scores then adjust its rule."""
        from dask_sk.core.calibration import adjust, rescaled_scores

        folds = [inner_folds(split, self.groups, self.settings.seed) for split in splits]
        # No document is in fold INNER_FOLDS, so the last of each run is the split itself.
        expanded = [
            without(split, own == fold)
            for split, own in zip(splits, folds, strict=True)
            for fold in range(INNER_FOLDS + 1)
        ]
        pending: dict[tuple[int, float], list[tuple[Rule, np.ndarray]]] = defaultdict(list)
        for at, fitted in self._solve(ngrams, expanded, alphas):
            number, fold = divmod(at, INNER_FOLDS + 1)
            if fold < INNER_FOLDS:
                held_out = fitted.projections[folds[number] == fold]
                pending[number, fitted.alpha].append((fitted.rule, held_out))
                continue
            scores, training = np.empty((len(self.groups), self.classes)), splits[number] >= 0
            for inner, (own, held_out) in enumerate(pending.pop((number, fitted.alpha))):
                scores[folds[number] == inner] = rescaled_scores(own, held_out, fitted.rule)
            rule = adjust(
                fitted.rule,
                scores[training],
                splits[number][training],
                balanced=self.settings.balanced,
                calibrate=self.settings.calibrate,
            )
            yield number, fitted._replace(rule=rule)

    def _tune(self, splits: Sequence[np.ndarray]) -> list[Candidate]:
        """As the paper: on an 80/20 split, the range at the default α, and then α."""
        ngrams, alpha = self.settings.ngrams, self.settings.alpha
        chosen = [(ngrams or DEFAULT_NGRAMS, alpha or DEFAULT_ALPHA)] * len(splits)
        if ngrams is None:
            span = each_n(self.settings.span)
            ranges = [(low, high) for low in span for high in span if low <= high]
            chosen = self._best(splits, ranges, [alpha or DEFAULT_ALPHA], self._accuracy)
        if alpha is None:
            for own in sorted({own for own, _ in chosen}):
                numbers = [number for number, (other, _) in enumerate(chosen) if other == own]
                best = self._best([splits[n] for n in numbers], [own], ALPHAS, _correlation)
                for number, candidate in zip(numbers, best, strict=True):
                    chosen[number] = candidate
        return chosen

    def _best(
        self,
        splits: Sequence[np.ndarray],
        ranges: list[Ngrams],
        alphas: Sequence[float],
        merit: Callable[[np.ndarray, np.ndarray], float],
    ) -> list[Candidate]:
        held = [inner_folds(split, self.groups, self.settings.seed) == 0 for split in splits]
        inner = [without(*pair) for pair in zip(splits, held, strict=True)]
        merits: list[dict[Candidate, float]] = [{} for _ in splits]
        for ngrams in ranges:
            solved = solve_splits(self.gram, ngrams, inner, self.classes, alphas, _TUNING_TOLERANCE)
            for at, fitted in solved:
                scores = fitted.rule.scores(fitted.projections[held[at]])
                merits[at][ngrams, fitted.alpha] = merit(scores, splits[at][held[at]])
        return [max(sorted(own, key=_from_default), key=own.__getitem__) for own in merits]

    def _accuracy(self, scores: np.ndarray, labels: np.ndarray) -> float:
        """Accuracy or, for balanced classes, the mean recall once the offsets are balanced."""
        if not self.settings.balanced:
            return float(np.mean(scores.argmax(axis=1) == labels))
        from dask_sk.core.calibration import balancing_offsets

        right = (scores + balancing_offsets(scores, labels)).argmax(axis=1) == labels
        return float(np.mean([right[labels == label].mean() for label in np.unique(labels)]))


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
