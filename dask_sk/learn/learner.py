"""What a learner says, and the fit that it gives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.inference import FeatureMap, Ngrams, Rule
from dask_sk.learn.sparse import SparseVector, Vectors, each_dense
from dask_sk.learn.splits import Split
from dask_sk.options.groups import DEFAULT_ALPHA, DEFAULT_NGRAMS

_PROJECTED_DOCUMENTS = 2000


class Setting(NamedTuple):
    """Everything that tuning may choose."""

    ngrams: Ngrams = DEFAULT_NGRAMS
    weighting: str = "none"
    share: float = 0.0  # of the embedding, in the kernel
    learner: str = "kda"
    rule: str = "nearest"
    alpha: float = DEFAULT_ALPHA

    def applied_to(self, features: FeatureMap) -> FeatureMap:
        return replace(features, ngrams=self.ngrams, weighting=self.weighting)


class Found(NamedTuple):
    """One split's solutions at one α, on its training rows."""

    targets: ndarray  # (targets, documents)
    values: ndarray  # Z: (documents, targets)
    products: ndarray  # K Z, likewise
    intercepts: ndarray


class Learner(ABC):
    """A learner turns a split into targets, and a solver's coefficients into a rule."""

    tasks: ClassVar[tuple[str, ...]] = ("classify",)
    rules: ClassVar[tuple[str, ...]] = ("nearest",)
    loss: ClassVar[str] = "squared"  # as `Solver` defines them
    work: ClassVar[float] = 1.0  # of a solve, against the SVM's, as `--auto` counts it

    def penalty(self, alpha: float) -> complex:
        return alpha

    def is_sparse(self, split: Split) -> bool:
        """Whether it is solved in `parts`, and most of its coefficients and weights are zero."""
        return False

    def parts(self, split: Split) -> Sequence["Learner"]:
        """Learners of some components each, whose fits lie side by side in its own."""
        return [self]

    @abstractmethod
    def components(self, split: Split) -> int:
        """The size of a document's projection, and the most targets of a split."""

    @abstractmethod
    def targets(self, split: Split) -> ndarray:
        """The (targets, training documents) right-hand sides."""

    @abstractmethod
    def rule(self, split: Split, solved: Found, name: str) -> tuple[ndarray | None, Rule]:
        """The (targets, components) matrix ``M`` such that a document with the kernel row ``k``
        projects to ``k Z M``, or None for ``k Z``; and the rule that reads that projection.
        ``name`` is in `rules`."""


class Rehearsal(NamedTuple):
    """Training documents, as answered by models that were trained without them."""

    truth: ndarray
    answers: ndarray


class Fit(NamedTuple):
    """A learner's answer for one split and one setting."""

    setting: Setting
    residual: float
    coefficients: Vectors  # U, for each component; zero outside training
    projections: ndarray  # K U: (documents, components)
    rule: Rule
    projected: ndarray | None = None  # the mask of those documents, unless they are all there
    unpruned_rule: Rule | None = None  # `rule` may be adjusted to the model as it will be pruned
    rehearsal: Rehearsal | None = None

    def projections_of(self, documents: ndarray) -> ndarray:
        """The projections of documents outside training, by their places or their mask."""
        if self.projected is None:
            return self.projections[documents]
        return self.projections[(self.projected.cumsum() - 1)[documents]]

    def thinned(self, split: Split) -> "Fit":
        """With sparse coefficients, and the projections of only a few training documents."""
        projected = ~split.training
        projected[:: -(-len(projected) // _PROJECTED_DOCUMENTS)] = True
        return self._replace(
            coefficients=list(map(SparseVector.of, each_dense(self.coefficients))),
            projections=self.projections[projected],
            projected=projected,
        )

    @staticmethod
    def joined(parts: Sequence["Fit"]) -> "Fit":
        """One fit from the `thinned` fits of a learner's parts."""
        offsets = np.concatenate([part.rule.offsets for part in parts])
        return parts[0]._replace(
            residual=max(part.residual for part in parts),
            coefficients=[each for part in parts for each in part.coefficients],
            projections=np.hstack([part.projections for part in parts]),
            rule=replace(parts[0].rule, offsets=offsets),
        )
