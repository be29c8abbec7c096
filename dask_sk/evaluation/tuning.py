"""Choosing a setting for each split, on a part of its own training documents."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from dask_sk.evaluation import criteria
from dask_sk.evaluation.criteria import Criterion
from dask_sk.evaluation.diagnostics import warn
from dask_sk.evaluation.folds import INNER_FOLDS, inner_folds
from dask_sk.evaluation.search import Move, Search, along, nominal_seconds, to, widened
from dask_sk.inference import each_n
from dask_sk.learn.calibration import spread
from dask_sk.learn.class_weights import class_weights
from dask_sk.learn.learner import Setting
from dask_sk.learn.solving import ROUGH_TOLERANCE, Fits, Operators, Tolerance, solve_splits
from dask_sk.learn.splits import Split
from dask_sk.options import presets
from dask_sk.options.groups import DEFAULT, TUNED_NGRAMS, KernelOptions, LearningOptions
from dask_sk.options.registry import LEARNERS, TASKS
from dask_sk.solvers.contract import Solver
from dask_sk.solvers.operator import Operator

ALPHAS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0)
SHARES = (0.0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
_FIRST_SHARE, _SHORT_NGRAMS = 0.2, (1, 4)
_RANGE_MOVES = ((0, 2), (0, -2), (1, 1), (-1, -1), (0, 1), (0, -1), (-1, 0), (1, 0))
_WEIGHTINGS = ("nb-idf", "nb", "idf", "none")
# Ranking settings needs fewer digits than a model does.
TRIAL_TOLERANCE = 4e-2
# A search holds out further folds until it has so many documents, while their columns are few.
_ENOUGH_DOCUMENTS, _FEW_COLUMNS = 4000, 16
_FEW_TRIALS = 5


class _Test(NamedTuple):
    """The mask of some of a split's documents, and what judges a model trained without them."""

    split: Split
    held: np.ndarray
    criterion: Criterion


@dataclass(frozen=True)
class Tuner:
    """Chooses settings for splits of one corpus. Equal ``groups`` stay in one inner fold."""

    operators: Operators
    solvers: Mapping[str, Solver]  # by loss
    groups: Callable[[], np.ndarray]  # asked for only where there are such folds
    options: LearningOptions
    kernel: KernelOptions = field(default_factory=KernelOptions)
    has_vectors: bool = False
    classes: Sequence[Any] = ()  # the labels, by which the options name classes
    characters: int = 0  # of the corpus, by which a search counts its work

    def solve(
        self, setting: Setting, splits: list[Split], alphas: Sequence, tolerance: Tolerance
    ) -> Fits:
        return solve_splits(self.operators, self.solvers, setting, splits, alphas, tolerance)

    def class_weights(self, split: Split) -> np.ndarray:
        return class_weights(self.options.class_weight, split, self.classes)

    def choose(self, splits: Sequence[Split]) -> list[Setting]:
        """Each split's setting. As in the paper, the range is tuned before α, on a fifth."""
        options, task = self.options, splits[0].task
        if options.auto:
            return [self._search(split, options.auto_seconds / len(splits)) for split in splits]
        chosen = [self._given(task)] * len(splits)
        is_kda, usual = chosen[0].learner == "kda", partial(self._as_trained, TASKS[task].criterion)
        if self.kernel.ngrams == "auto":
            ranges = list(combinations_with_replacement(each_n(TUNED_NGRAMS), 2))
            by_range = partial(self._as_trained, criteria.accuracy) if is_kda else usual
            chosen = self._best(splits, chosen, "ngrams", ranges, by_range)
        if self._tunes_share:
            chosen = self._best(splits, chosen, "share", SHARES, usual)
        if options.alpha == "auto":
            by_alpha = (lambda _: criteria.correlation) if is_kda else usual
            chosen = self._best(splits, chosen, "alpha", ALPHAS, by_alpha)
        return chosen

    @property
    def _tunes_share(self) -> bool:
        return self.has_vectors and self.options.embed_share == "auto"

    @property
    def _searches_alpha(self) -> bool:
        return self.options.alpha == "auto" or "alpha" not in self.options.given

    def _given(self, task: str) -> Setting:
        """The setting that the options give, with the preset's for whatever is to be tuned."""
        options, kernel, share = self.options, self.kernel, self.options.embed_share
        learners, usual = options.learners(task), Setting()
        if kernel.preset == DEFAULT:
            preset: Any = presets.default_learning(LearningOptions(), task, kernel)
            usual = Setting(presets.NGRAMS, learner=preset.learner, alpha=preset.alpha)
        return Setting(
            usual.ngrams if kernel.ngrams == "auto" else kernel.ngrams,
            kernel.weighting,
            _FIRST_SHARE * self.has_vectors if share == "auto" else share,
            usual.learner if usual.learner in learners else learners[0],
            options.rule,
            usual.alpha if options.alpha == "auto" else options.alpha,
        )

    def _as_trained(self, criterion: Criterion, split: Split) -> Criterion:
        """The criterion, once classes' boundaries are moved as training will move them."""
        if split.task == "classify" and TASKS[split.task].needs_adjusting(self.options):
            return criteria.once_adjusted(criterion, self.class_weights(split))
        return criterion

    def _folds(self, split: Split) -> np.ndarray:
        return inner_folds(split, self.groups(), self.options.seed)

    def _best(
        self,
        splits: Sequence[Split],
        so_far: list[Setting],
        name: str,
        values: Sequence,
        criterion_of: Callable[[Split], Criterion],
    ) -> list[Setting]:
        """Try every value of one field. Splits that agree on the others share their passes."""
        tried: list[dict[Setting, float]] = [{} for _ in splits]
        for setting, numbers in alike(so_far):
            ours = [splits[n] for n in numbers]
            tests = [_Test(each, self._folds(each) == 0, criterion_of(each)) for each in ours]
            alphas = values if name == "alpha" else [setting.alpha]
            others = [setting._replace(**{name: value}) for value in values]
            for each in [setting] if name == "alpha" else others:
                for at, used, terms in self._trial(each, alphas, tests, TRIAL_TOLERANCE):
                    tried[numbers[at]][used] = terms.mean()
        nearness = partial(_distance, self._given(splits[0].task))
        return [max(sorted(each, key=nearness), key=each.__getitem__) for each in tried]

    def _trial(
        self, setting: Setting, alphas: Sequence[float], tests: list[_Test], tolerance: float
    ) -> Iterator[tuple[int, Setting, np.ndarray]]:
        """Each test's number, and its criterion's terms at each α."""
        inner = [test.split.without(test.held) for test in tests]
        for at, fit in self.solve(setting, inner, alphas, tolerance):
            split, held, criterion = tests[at]
            scores = fit.rule.scores(fit.projections_of(held)) / spread(fit.rule)
            terms = criterion(scores, split.truth[held], split.shares[held] * 1.0)
            yield at, fit.setting, np.atleast_1d(terms)

    def _search(self, split: Split, seconds: float) -> Setting:
        """The setting in force, or a better one that is found in so many nominal seconds."""
        tests, searching = self._search_tests(split), replace(self, operators=self._for_search)

        def trial(setting: Setting) -> np.ndarray:
            results = searching._trial(setting, [setting.alpha], tests, ROUGH_TOLERANCE)
            return np.concatenate([terms for *_, terms in results])

        cost = partial(nominal_seconds, split=split, folds=len(tests), characters=self.characters)
        search = Search(self._given(split.task), trial, cost, seconds)
        best = search.climb(list(self._moves(split.task)))
        if search.is_cut_short and len(search.tried) < _FEW_TRIALS:
            warn(
                f"--auto had the work to try under {_FEW_TRIALS} settings, so it may have missed a "
                "better one. Raise --auto-seconds, or choose on a --sample."
            )
        return best

    def _search_tests(self, split: Split) -> list[_Test]:
        folds, criterion = self._folds(split), self._as_trained(TASKS[split.task].criterion, split)
        count = -(-_ENOUGH_DOCUMENTS // int(np.count_nonzero(folds == 0)))
        count = min(count, INNER_FOLDS, max(_FEW_COLUMNS // split.classes, 1))
        return [_Test(split, folds == fold, criterion) for fold in range(count)]

    def _for_search(self, setting: Setting, splits: Sequence[Split]) -> Operator:
        operator = self.operators(setting, splits)
        operator.is_search = True
        return operator

    def _moves(self, task: str) -> Iterator[list[Move]]:
        """The changes to try, in kinds, the most telling first. What the user set is kept."""
        options, kernel = self.options, self.kernel
        # A floor on the weights suits only the weighting that it was set for.
        if "weighting" not in kernel.given and kernel.may_be_weighted and not kernel.min_weight:
            yield [to(weighting=each) for each in _WEIGHTINGS]
        if self._tunes_share:
            yield [along("share", SHARES, by) for by in (1, -1)]
        if kernel.ngrams == "auto":
            yield [to(ngrams=_SHORT_NGRAMS), *(widened(*by) for by in _RANGE_MOVES)]
        if self._searches_alpha:
            yield [along("alpha", ALPHAS, by) for by in (-1, 1)]
        yield [
            to(learner=name, rule=rule)
            for name in options.learners(task)
            for rule in LEARNERS[name].rules
            if "rule" not in options.given or rule == options.rule
        ]


def alike(settings: Sequence[Setting]) -> list[tuple[Setting, list[int]]]:
    """Each setting, with the numbers of the splits that have it."""
    numbers = defaultdict(list)
    for number, setting in enumerate(settings):
        numbers[setting].append(number)
    return sorted(numbers.items())


def _distance(start: Setting, setting: Setting) -> float:
    """A setting's distance from the one in force, which breaks ties."""
    distance = np.abs(np.subtract(setting.ngrams, start.ngrams)).sum() + setting.share
    return distance + abs(math.log(setting.alpha / start.alpha))
