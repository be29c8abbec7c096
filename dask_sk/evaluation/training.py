"""Tune, solve and calibrate any learner, looking only at each split's training documents."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from dask_sk.evaluation.folds import INNER_FOLDS
from dask_sk.evaluation.tuning import ALPHAS, Fits, Tuner, alike
from dask_sk.inference import Rule
from dask_sk.learn.learner import Fit, Setting
from dask_sk.learn.splits import Split
from dask_sk.options.registry import LEARNERS, TASKS

# An inner fold's rule, and its documents' projections: by its whole model, and by any pruned one.
_HeldOut = tuple[Rule, list[np.ndarray]]


@dataclass(frozen=True)
class Trainer(Tuner):
    """Trains splits of one corpus, at the settings that it has chosen."""

    # For a split's fit, the projections of a mask of documents once its model is pruned.
    pruned: Callable[[Split, Fit, np.ndarray], np.ndarray] | None = None

    def fit(self, split: Split, setting: Setting | None = None) -> Fit:
        """Train on one split. If a ``setting`` is given, nothing is tuned."""
        fits = self._fits(setting, [split], [setting.alpha]) if setting else self.fit_each([split])
        return next(fits)[1]

    def fit_each(
        self, splits: Sequence[Split], at_each_alpha: Callable[[int, Fit], None] | None = None
    ) -> Fits:
        """Each split's number and fit. ``at_each_alpha`` also sees those for `ALPHAS`."""
        chosen, shown = self.choose(splits), set(ALPHAS if at_each_alpha else ())
        for setting, numbers in alike([each._replace(alpha=0.0) for each in chosen]):
            alphas = sorted({chosen[n].alpha for n in numbers} | shown)
            for at, fit in self._fits(setting, [splits[n] for n in numbers], alphas):
                if at_each_alpha and fit.setting.alpha in ALPHAS:
                    at_each_alpha(numbers[at], fit)
                if fit.setting == chosen[numbers[at]]:
                    yield numbers[at], fit

    def _fits(self, setting: Setting, splits: list[Split], alphas: list[float]) -> Fits:
        if adjuster := TASKS[splits[0].task].adjuster(self.options):
            return self._adjusted_fits(setting, splits, alphas, adjuster)
        return self.solve(setting, splits, alphas, self.options.tolerance)

    def _adjusted_fits(
        self, setting: Setting, splits: list[Split], alphas: list[float], adjuster: str
    ) -> Fits:
        """Solve each split after its inner folds, whose held-out scores then adjust its rule."""
        from dask_sk.learn import calibration

        options, follows = self.options, LEARNERS[setting.learner].follows_probabilities
        folds = list(map(self._folds, splits))
        # No document is in fold INNER_FOLDS, so the last of each run is the split itself.
        expanded = [
            split.without(numbers == fold)
            for split, numbers in zip(splits, folds, strict=True)
            for fold in range(INNER_FOLDS + 1)
        ]
        pending: dict[tuple[int, Setting], list[_HeldOut]] = defaultdict(list)
        for at, fit in self.solve(setting, expanded, alphas, options.tolerance):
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
