"""Tune, solve and calibrate any learner, looking only at each split's training documents."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from dask_sk.evaluation.folds import INNER_FOLDS, inner_folds
from dask_sk.evaluation.tuning import ALPHAS, Tuner, alike
from dask_sk.learn.learner import Fit, Operators, Setting, solve_splits
from dask_sk.learn.rule import Rule
from dask_sk.options.groups import KernelOptions, LearningOptions
from dask_sk.registry import LEARNERS, TASKS
from dask_sk.splits import Split

Fits = Iterator[tuple[int, Fit]]


@dataclass(frozen=True)
class Trainer:
    """Trains splits of one corpus. Documents with equal ``groups`` stay in one inner fold."""

    operators: Operators
    groups: Callable[[], np.ndarray]  # asked for only where there are such folds
    options: LearningOptions
    kernel: KernelOptions = field(default_factory=KernelOptions)
    has_vectors: bool = False

    def fit(self, split: Split, setting: Setting | None = None) -> Fit:
        """With a ``setting``, nothing is tuned."""
        fits = self._solve(setting, [split], [setting.alpha]) if setting else self.fit_each([split])
        return next(fits)[1]

    def fit_each(
        self, splits: Sequence[Split], at_each_alpha: Callable[[int, Fit], None] | None = None
    ) -> Fits:
        """Each split's number and fit. ``at_each_alpha`` also sees those for `ALPHAS`."""
        chosen = Tuner(**vars(self)).choose(splits)
        for setting, numbers in alike([each._replace(alpha=0.0) for each in chosen]):
            alphas = sorted(
                {chosen[n].alpha for n in numbers} | set(ALPHAS if at_each_alpha else ())
            )
            for at, fit in self._solve(setting, [splits[n] for n in numbers], alphas):
                if at_each_alpha and fit.setting.alpha in ALPHAS:
                    at_each_alpha(numbers[at], fit)
                if fit.setting == chosen[numbers[at]]:
                    yield numbers[at], fit

    def _solve(self, setting: Setting, splits: list[Split], alphas: list[float]) -> Fits:
        if adjuster := TASKS[splits[0].task].adjuster(self.options):
            return self._solve_adjusted(setting, splits, alphas, adjuster)
        return solve_splits(self.operators, setting, splits, alphas, self.options.tolerance)

    def _solve_adjusted(
        self, setting: Setting, splits: list[Split], alphas: list[float], adjuster: str
    ) -> Fits:
        """Solve each split after its inner folds, whose held-out scores then adjust its rule."""
        from dask_sk.learn import calibration

        options, follows = self.options, LEARNERS[setting.learner].follows_probabilities
        folds = [inner_folds(split, self.groups(), options.seed) for split in splits]
        # No document is in fold INNER_FOLDS, so the last of each run is the split itself.
        expanded = [
            split.without(numbers == fold)
            for split, numbers in zip(splits, folds, strict=True)
            for fold in range(INNER_FOLDS + 1)
        ]
        pending: dict[tuple[int, Setting], list[tuple[Rule, np.ndarray]]] = defaultdict(list)
        for at, fit in solve_splits(self.operators, setting, expanded, alphas, options.tolerance):
            number, fold = divmod(at, INNER_FOLDS + 1)
            if fold < INNER_FOLDS:
                held_out = fit.projections[folds[number] == fold]
                pending[number, fit.setting].append((fit.rule, held_out))
                continue
            split = splits[number]
            scores = np.empty((len(split.labels), split.classes))
            for inner, (rule, held_out) in enumerate(pending.pop((number, fit.setting))):
                scores[folds[number] == inner] = calibration.rescaled_scores(
                    rule, held_out, fit.rule
                )
            adjust = getattr(calibration, adjuster)
            yield (
                number,
                fit._replace(
                    rule=adjust(fit.rule, scores[split.training], split, options, follows)
                ),
            )
