"""From a document's projection to its answer, its score and its probabilities."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy import ndarray

from .sealed import check_known


@dataclass(frozen=True)
class Rule:
    """Class ``k`` scores ``projection · prototypes[k] + offsets[k]``, and the highest wins.

    Once calibrated, the probabilities are ``softmax(slope * scores + biases)``, where a ``bend``
    gives high scores another slope. Calibration says nothing of a document with no known n-gram,
    so that gets the training ``shares``, and the ``blank_scores`` that agree with them.
    """

    task: ClassVar[str] = "classify"

    prototypes: ndarray | None  # (classes, components), or None if each class is a component
    offsets: ndarray
    slope: Any = None
    biases: ndarray | None = None
    shares: ndarray | None = None
    blank_scores: ndarray | None = None
    bend: ndarray | None = None  # a score, and the slope above it

    @property
    def is_binary(self) -> bool:
        return self.task == "classify" and len(self.offsets) == 2

    @property
    def is_calibrated(self) -> bool:
        return self.slope is not None

    @property
    def components(self) -> int:
        """The size of a projection."""
        return len(self.offsets) if self.prototypes is None else self.prototypes.shape[1]

    def prototype(self, k: int) -> ndarray:
        return np.eye(1, self.components, k)[0] if self.prototypes is None else self.prototypes[k]

    def pulls(self, weights: ndarray) -> ndarray:
        """For each row of weights, how far it moves a projection towards each class."""
        moves = self._linear(weights)
        return moves - moves.mean(axis=1, keepdims=True)

    def _linear(self, projections: ndarray) -> ndarray:
        return projections if self.prototypes is None else projections @ self.prototypes.T

    def scores(self, projections: ndarray) -> ndarray:
        scores = self._linear(projections) + self.offsets
        return _where_blank(projections, self.blank_scores, scores)

    def decide(self, projections: ndarray) -> ndarray:
        """Each document's answer, as `Split.truth` has it."""
        return self.scores(projections).argmax(axis=1)

    def reported(self, projections: ndarray) -> ndarray:
        """The score that users see: the highest or, for two classes, the second less the first."""
        scores = self.scores(projections)
        return scores[:, 1] - scores[:, 0] if self.is_binary else scores.max(axis=1)

    def runners_up(self, projections: ndarray) -> tuple[ndarray, ndarray]:
        """Each document's next best answer, or NaN for none, and its margin: how far a score
        must move for the answer to change."""
        scores, rows = self.scores(projections), np.arange(len(projections))
        best = scores.max(axis=1)
        scores[rows, scores.argmax(axis=1)] = -np.inf
        second = scores.max(axis=1)
        return np.where(second > -np.inf, scores.argmax(axis=1), np.nan), best - second

    def reported_line(self, winner: int) -> tuple[ndarray, float]:
        """The direction and offset whose linear score `reported` gives where ``winner`` wins."""
        if self.is_binary:
            return self.prototype(1) - self.prototype(0), self.offsets[1] - self.offsets[0]
        return self.prototype(winner), self.offsets[winner]

    def probabilities(self, projections: ndarray) -> ndarray:
        logits = self._logits(self.scores(projections))
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return _where_blank(projections, self.shares, odds / odds.sum(axis=1, keepdims=True))

    def _logits(self, scores: ndarray) -> ndarray:
        logits = self.slope * scores + (0 if self.biases is None else self.biases)
        if self.bend is not None:
            knee, slope = self.bend
            logits += (slope - self.slope) * np.maximum(scores - knee, 0)
        return logits

    def to_plain(self) -> dict[str, Any]:
        return {"task": self.task, **asdict(self)}

    @staticmethod
    def from_plain(plain: dict[str, Any]) -> "Rule":
        kinds = {each.task: each for each in (Rule, LabelRule, NumberRule)}
        # Format 1 has no task, and up to format 3 the slope has another name.
        plain = {"slope" if name == "sharpness" else name: each for name, each in plain.items()}
        check_known("task", task := plain.pop("task", "classify"), kinds)
        return kinds[task](**plain)


def _where_blank(projections: ndarray, row: ndarray | None, answers: ndarray) -> ndarray:
    # Counting is far quicker than the mask, which few batches need.
    if row is not None and np.count_nonzero(projections) < projections.size:
        answers[~projections.any(axis=1)] = row
    return answers


class LabelRule(Rule):
    """A document has every label whose score is above 0. Each has a slope of its own.

    Its bias is the log odds at that threshold, which are seldom even: a rare label is worth giving
    before it is likelier than not.
    """

    task = "multilabel"

    def pulls(self, weights: ndarray) -> ndarray:
        return self._linear(weights)

    def decide(self, projections: ndarray) -> ndarray:
        return self.scores(projections) > 0

    def runners_up(self, projections: ndarray) -> tuple[ndarray, ndarray]:
        """The best label that is not given, and the least distance of any from its threshold."""
        scores = self.scores(projections)
        left = np.where(scores > 0, -np.inf, scores)
        best = np.where((scores > 0).all(axis=1), np.nan, left.argmax(axis=1))
        return best, np.abs(scores).min(axis=1)

    def probabilities(self, projections: ndarray) -> ndarray:
        odds = np.exp(-np.logaddexp(0, -self._logits(self.scores(projections))))
        return _where_blank(projections, self.shares, odds)


@dataclass(frozen=True)
class NumberRule(Rule):
    """A regression's rule, whose one score is the answer."""

    task = "regress"

    grades: ndarray | None = None  # the least and the greatest target, if all were whole numbers

    def pulls(self, weights: ndarray) -> ndarray:
        return weights * np.sign(self.prototype(0)) * [-1, 1]

    def decide(self, projections: ndarray) -> ndarray:
        return self.reported(projections)

    def runners_up(self, projections: ndarray) -> tuple[ndarray, ndarray]:
        """The second nearest grade, and how much further away it is."""
        numbers = self.reported(projections)
        if self.grades is None or self.grades[0] == self.grades[1]:
            return np.full(len(numbers), np.nan), np.full(len(numbers), np.nan)
        grades = self.graded(numbers)
        is_below = (grades == self.grades[1]) | (numbers < grades) & (grades > self.grades[0])
        others = np.where(is_below, grades - 1.0, grades + 1.0)
        return others, np.abs(numbers - others) - np.abs(numbers - grades)

    def graded(self, answers: ndarray) -> ndarray:
        """The nearest whole numbers in the targets' range, if the targets were whole."""
        return answers if self.grades is None else np.rint(answers.clip(*self.grades)).astype(int)
