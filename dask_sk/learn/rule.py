"""From a document's projection to its class, its score and its probabilities."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Rule:
    """Class ``k`` scores ``projection · prototypes[k] + offsets[k]``, and the highest wins.

    Once calibrated, the probabilities are ``softmax(sharpness * scores + biases)``.
    """

    prototypes: np.ndarray  # (classes, components)
    offsets: np.ndarray
    sharpness: float | None = None
    biases: np.ndarray | None = None

    def scores(self, projections: np.ndarray) -> np.ndarray:
        return projections @ self.prototypes.T + self.offsets

    def classify(self, projections: np.ndarray) -> np.ndarray:
        return self.scores(projections).argmax(axis=1)

    def reported(self, projections: np.ndarray) -> np.ndarray:
        """For two classes the second's score less the first's; otherwise the winner's."""
        scores = self.scores(projections)
        return scores[:, 1] - scores[:, 0] if len(self.offsets) == 2 else scores.max(axis=1)

    def reported_line(self, winner: int) -> tuple[np.ndarray, float]:
        """The direction and offset whose linear score `reported` gives where ``winner`` wins."""
        if len(self.offsets) == 2:
            return self.prototypes[1] - self.prototypes[0], self.offsets[1] - self.offsets[0]
        return self.prototypes[winner], self.offsets[winner]

    def probabilities(self, projections: np.ndarray) -> np.ndarray:
        assert self.sharpness is not None
        logits = self.sharpness * self.scores(projections) + self.biases
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)
