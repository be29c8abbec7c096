"""The errors that a report shows, each explained by the very model that made it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy import ndarray

from dask_sk.evaluation.answers import Answers
from dask_sk.evaluation.mistakes import confusions, spread_over, suspects
from dask_sk.inference import Model, Rule
from dask_sk.jobs.reading import Documents
from dask_sk.learn.explanation import Attribution, Explainer

SUSPECTS, PAIRS = 30, 12
SHOWN_CHARACTERS = 3000
_EXAMPLES, _LEAST_OF_A_PAIR = 16, 3
# A fold cannot know which pairs will be the commonest of all, so it explains more of its own.
_PAIRS_OF_A_FOLD = 100


@dataclass
class Examples:
    """Explanations of some of the ``tested`` documents, gathered a model at a time."""

    tested: Documents
    explained: dict[int, Attribution] = field(default_factory=dict)

    def add(
        self, rows: ndarray, answers: Answers, model_for: Callable[[Sequence[str]], Model]
    ) -> None:
        """Explain some wrong answers to ``rows``. ``model_for`` gives a model of prepared texts."""
        pairs = confusions(answers.missed, answers.given)
        pairs = pairs[: PAIRS if len(rows) == len(self.tested.corpus) else _PAIRS_OF_A_FOLD]
        chosen = [spread_over(each, answers.suspicion, _each(pairs)) for each in pairs]
        places = np.unique(np.hstack([suspects(answers.suspicion, SUSPECTS), *chosen])).tolist()
        if not places:
            return
        texts = [self.tested.as_typed.text(rows[at])[:SHOWN_CHARACTERS] for at in places]
        model = model_for(list(map(self.tested.corpus.preparation, texts)))
        for at, text in zip(places, texts, strict=True):
            direction = _towards_error(model.header.rule, answers.missed[at], answers.given[at])
            self.explained[int(rows[at])] = Explainer(model, text).along(direction)

    def of_pairs(self, answers: Answers) -> list[tuple[ndarray, list[int]]]:
        """All the documents of each of the commonest pairs, and those to show."""
        pairs, known = confusions(answers.missed, answers.given)[:PAIRS], list(self.explained)
        among = (rows[np.isin(rows, known)] for rows in pairs)
        shown = (spread_over(rows, answers.suspicion, _each(pairs)).tolist() for rows in among)
        return list(zip(pairs, shown, strict=True))


def _each(pairs: Sequence[ndarray]) -> int:
    return max(_EXAMPLES // len(pairs), _LEAST_OF_A_PAIR)


def _towards_error(rule: Rule, missed: float, given: float) -> ndarray:
    """The direction in which a projection moves from the true answer to the wrong one."""
    if rule.task == "regress":
        return rule.prototype(0) * np.sign(given - missed)
    # No label, or a class that the model lacks, has no score of its own.
    classes = range(len(rule.offsets))
    none = np.zeros(rule.components)
    if rule.task == "classify":
        none += sum(map(rule.prototype, classes)) / len(classes)
    ends = [rule.prototype(int(k)) if k in classes else none for k in (given, missed)]
    return ends[0] - ends[1]
