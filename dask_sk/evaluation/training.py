"""Tune, solve and calibrate any learner, looking only at each split's training documents."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from dask_sk.evaluation.folds import held_out_count, held_out_folds
from dask_sk.evaluation.tuning import ALPHAS, Tuner, alike
from dask_sk.inference import Rule
from dask_sk.learn.calibration import Adjusted, rescaled_scores
from dask_sk.learn.learner import Fit, Rehearsal, Setting
from dask_sk.learn.softmax import HeldOut
from dask_sk.learn.solving import Fits, default_tolerance, held_out_tolerance
from dask_sk.learn.splits import Split
from dask_sk.options.groups import LearningOptions
from dask_sk.options.registry import TASKS

_NO_DOCUMENTS = np.empty(0, int)


class _Part(NamedTuple):
    """One solve for the split of this number: without the documents ``held``, if there are any."""

    number: int
    split: Split
    held: np.ndarray


class _Fold(NamedTuple):
    """Held-out documents, the rule learnt without them, and their projections."""

    held: np.ndarray
    rule: Rule
    whole: np.ndarray
    pruned: np.ndarray


def inner_solves(split: Split, options: LearningOptions, rehearses: bool = False) -> int:
    """How many models are trained without some of a split's documents, besides its own."""
    is_wanted = TASKS[split.task].needs_adjusting(options) or (
        rehearses and split.task == "regress"
    )
    return held_out_count(split) if is_wanted else 0


@dataclass(frozen=True)
class Trainer(Tuner):
    """Trains splits of one corpus, at the settings that it has chosen."""

    # For a split's fit, the projections of a mask of documents once its model is pruned.
    pruned: Callable[[Split, Fit, np.ndarray], np.ndarray] | None = None
    # Whether a regression holds documents out too, though its rule needs no adjusting.
    rehearses: bool = False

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
        tolerance = self.options.tolerance or default_tolerance(splits[0])
        if inner_solves(splits[0], self.options, self.rehearses):
            return self._adjusted_fits(setting, splits, alphas, tolerance)
        return self.solve(setting, splits, alphas, tolerance)

    def _adjusted_fits(
        self, setting: Setting, splits: list[Split], alphas: list[float], tolerance: float
    ) -> Fits:
        """Solve each split after its inner folds, whose held-out scores then adjust its rule."""
        class_weights = list(map(self.class_weights, splits))
        parts = [part for pair in enumerate(splits) for part in self._parts(*pair)]
        rough = held_out_tolerance(splits[0], tolerance)
        tolerances = [rough if len(part.held) else tolerance for part in parts]
        pending: dict[tuple[int, Setting], list[_Fold]] = defaultdict(list)
        for at, fit in self.solve(setting, [part.split for part in parts], alphas, tolerances):
            number, split, held = parts[at]
            if len(held):
                pending[number, fit.setting].append(self._fold(parts[at], fit))
            else:
                folds = pending.pop((number, fit.setting), [])
                yield number, self._adjusted(fit, split, folds, class_weights[number])

    def _parts(self, number: int, split: Split) -> Iterator[_Part]:
        """A split's inner folds, and then the split itself."""
        folds = held_out_folds(split, self.groups(), self.options.seed)
        for fold in range(folds.max() + 1):
            yield _Part(number, split.without(folds == fold), np.flatnonzero(folds == fold))
        yield _Part(number, split, _NO_DOCUMENTS)

    def _fold(self, part: _Part, fit: Fit) -> _Fold:
        whole = fit.projections_of(part.held)
        if not self.pruned:
            return _Fold(part.held, fit.rule, whole, whole)
        mask = np.isin(np.arange(len(part.split.labels)), part.held)
        return _Fold(part.held, fit.rule, whole, self.pruned(part.split, fit, mask))

    def _adjusted(self, fit: Fit, split: Split, folds: list[_Fold], weights: np.ndarray) -> Fit:
        """A split's fit, with its rule adjusted to the model as it will be saved."""
        held = np.concatenate([_NO_DOCUMENTS, *(fold.held for fold in folds)])
        truth, counts = split.truth[held], split.shares[held] * 1.0

        def adjust(projections: Callable[[_Fold], np.ndarray]) -> Adjusted:
            parts = [rescaled_scores(fold.rule, projections(fold), fit.rule) for fold in folds]
            scores = np.vstack([np.empty((0, len(fit.rule.offsets))), *parts])
            held_out = HeldOut(scores, truth, counts)
            return TASKS[split.task].adjust(fit.rule, held_out, split, self.options, weights)

        rule, answers = adjust(attrgetter("pruned"))
        return fit._replace(
            rule=rule,
            unpruned_rule=adjust(attrgetter("whole")).rule if self.pruned else None,
            rehearsal=Rehearsal(truth, answers) if folds else None,
        )
