"""Gathering the rows that `evaluate --report` shows."""

from typing import Any

import numpy as np

from dask_sk.api.judging import changed_rows, labels_of, names_of
from dask_sk.evaluation.mistakes import suspects
from dask_sk.jobs.evaluation.examples import SHOWN_CHARACTERS, SUSPECTS
from dask_sk.jobs.evaluation.similarity import find_nearest
from dask_sk.jobs.evaluation.testing import Tested
from dask_sk.jobs.runtime.session import Session
from dask_sk.messages import show_number
from dask_sk.options.paths import Place
from dask_sk.reports import evaluation
from dask_sk.reports.evaluation import Errors, Example, Neighbour, Pair
from dask_sk.reports.page import isolated
from dask_sk.reports.plot import scatter
from dask_sk.results import EvaluateResult

_MOST_CHANGED = 200


def write_error_report(
    session: Session, output: Place, result: EvaluateResult, tested: Tested, first: Tested | None
) -> None:
    answers, task = tested.answers, tested.settings["task"]
    suspected = suspects(answers.suspicion, SUSPECTS).tolist()
    # Numbers that are not whole have no pairs in common.
    pairs = tested.examples.of_pairs(answers) * (task != "regress" or tested.grades is not None)
    rows = sorted({*suspected, *(row for _, shown in pairs for row in shown)})
    near = dict(zip(rows, _neighbours(session, tested, rows), strict=True))
    examples = {row: _example(tested, row, near[row]) for row in rows}
    errors = Errors(
        int(answers.is_wrong.sum()),
        [Pair(_title(tested, a[0]), len(a), [examples[row] for row in b]) for a, b in pairs],
        [examples[row] for row in suspected],
        _changed(result, first, tested) if first else [],
        tested.training is not None,
    )
    measure = "accuracy" if task == "classify" else "every label right"
    figure, table = (
        (scatter(tested.truth, answers.predicted), None)
        if task == "regress"
        else evaluation.by_margin(answers.margin, ~answers.is_wrong, measure)
    )
    evaluation.write_evaluation_page(output, result, errors, figure, table)


def _shown(value: Any) -> str:
    return show_number(value) if isinstance(value, float) else str(value)


def _sides(tested: Tested, row: int) -> list[str]:
    """What was missed, and what was given in its place."""
    names, answers = names_of(tested), tested.answers
    return [_shown(names.one(side[row].item())) for side in (answers.missed, answers.given)]


def _title(tested: Tested, row: int) -> str:
    missed, given = map(isolated, _sides(tested, row))
    if missed and given:
        return f"{missed}, answered as {given}"
    return f"{missed}, missed" if missed else f"{given}, given wrongly"


def _example(tested: Tested, row: int, neighbours: list[Neighbour]) -> Example:
    documents, rows, (missed, given) = tested.documents, np.array([row]), _sides(tested, row)
    meanings = given or f"not {missed}", missed or f"not {given}"
    return Example(
        documents.ids[row],
        _shown(names_of(tested)(tested.truth[rows])[0]),
        _shown(labels_of(tested, rows)[0]),
        tested.examples.explained[row],
        documents.as_typed.lengths[row] > SHOWN_CHARACTERS,
        *meanings,
        neighbours,
    )


def _neighbours(session: Session, tested: Tested, rows: list[int]) -> list[list[Neighbour]]:
    """Each row's nearest documents, among those from which its model learnt."""
    if not rows or not (trial := tested.trial):
        return [[] for _ in rows]
    training, names = trial.training, names_of(tested)

    def describe(row: int, other: int, value: float) -> Neighbour:
        label, text = names.read(training.labels[other]), training.as_typed.text(other)
        agrees = label == names.read(tested.documents.labels[row])
        return Neighbour(training.ids[other], label, value, text[:SHOWN_CHARACTERS], agrees)

    found = find_nearest(session, trial, tested.features, rows)
    return [[describe(row, *each) for each in found[row]] for row in rows]


def _changed(result: EvaluateResult, first: Tested, second: Tested) -> list[dict[str, Any]]:
    """The changed rows to show: those that went wrong, those that came right, and the others."""
    rows, changed = changed_rows(first, second), result["comparison"]["changed"]
    was_wrong, is_wrong = first.answers.is_wrong[rows], second.answers.is_wrong[rows]
    kinds = (~was_wrong, ~is_wrong, was_wrong & is_wrong)
    places = np.hstack([np.flatnonzero(kind)[: _MOST_CHANGED // 2] for kind in kinds])
    text = second.documents.as_typed.text
    return [{**changed[at], "text": text(rows[at])} for at in places[:_MOST_CHANGED].tolist()]
