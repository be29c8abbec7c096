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
# An inner fold's rule, and its documents' projections: by its whole model, and by any pruned one.
_HeldOut = tuple[Rule, list[np.ndarray]]


@dataclass(frozen=True)
class Trainer:
    """Trains splits of one corpus. Documents with equal ``groups`` stay in one inner fold."""

    operators: Operators
    groups: Callable[[], np.ndarray]  # asked for only where there are such folds
    options: LearningOptions
    kernel: KernelOptions = field(default_factory=KernelOptions)
    has_vectors: bool = False
    # For a split's fit, the projections of a mask of documents once its model is pruned.
    pruned: Callable[[Split, Fit, np.ndarray], np.ndarray] | None = None

    def fit(self, split: Split, setting: Setting | None = None) -> Fit:
        """With a ``setting``, nothing is tuned."""
        fits = self._solve(setting, [split], [setting.alpha]) if setting else self.fit_each([split])
        return next(fits)[1]

    def fit_each(
        self, splits: Sequence[Split], at_each_alpha: Callable[[int, Fit], None] | None = None
    ) -> Fits:
        """Each split's number and fit. ``at_each_alpha`` also sees those for `ALPHAS`."""
        tuner = Tuner(self.operators, self.groups, self.options, self.kernel, self.has_vectors)
        chosen = tuner.choose(splits)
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
        pending: dict[tuple[int, Setting], list[_HeldOut]] = defaultdict(list)
        for at, fit in solve_splits(self.operators, setting, expanded, alphas, options.tolerance):
            number, fold = divmod(at, INNER_FOLDS + 1)
            if fold < INNER_FOLDS:
                held = folds[number] == fold
                pruned = [self.pruned(expanded[at], fit, held)] if self.pruned else []
                pending[number, fit.setting].append((fit.rule, [fit.projections[held], *pruned]))
                continue
            split, held_out = splits[number], pending.pop((number, fit.setting))
            scores = np.empty((1 + bool(self.pruned), len(split.labels), split.classes))
            for inner, (rule, projections) in enumerate(held_out):
                rescaled = [calibration.rescaled_scores(rule, p, fit.rule) for p in projections]
                scores[:, folds[number] == inner] = rescaled
            adjust = getattr(calibration, adjuster)
            rules = [adjust(fit.rule, s[split.training], split, options, follows) for s in scores]
            yield number, fit._replace(rule=rules[-1], unpruned_rule=rules[0])
