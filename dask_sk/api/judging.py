"""What `evaluate` makes of a model's answers: its figures, its rows, and a comparison."""

import numpy as np

from dask_sk.errors import InputError
from dask_sk.evaluation import diagnostics, intervals
from dask_sk.evaluation.metrics import calibration_error, quadratic_kappa
from dask_sk.evaluation.mistakes import suspects
from dask_sk.jobs.evaluation.similarity import Overlap
from dask_sk.jobs.evaluation.testing import Tested
from dask_sk.options.commands import EvaluateCommand
from dask_sk.options.paths import Place
from dask_sk.options.registry import TASKS
from dask_sk.reports.files import table_file
from dask_sk.reports.predictions import Names, or_blank
from dask_sk.reports.worksheet import Suggestion, write_worksheet
from dask_sk.results import Comparison, Measured, NearDuplicates, Scored

MOST_SUSPECTS = 1000
_USUAL_TOPS = (3, 5)
_ROWS_AT_ONCE = 1 << 14


def names_of(tested: Tested) -> Names:
    separator = tested.documents.options.label_separator or ","
    return Names(tested.settings["task"], tested.classes, separator)


def labels_of(tested: Tested, rows: np.ndarray) -> list:
    """The answers, as `predict` writes them."""
    is_number = tested.settings["task"] == "regress"
    return names_of(tested)((tested.answers.given if is_number else tested.answers.predicted)[rows])


def score(tested: Tested, options: EvaluateCommand) -> Scored:
    truth, answers, name = tested.truth, tested.answers, tested.settings["task"]
    result: Measured = TASKS[name].summarise(truth, answers.predicted, tested.classes)
    result["interval"] = _estimate(tested).interval
    if name == "classify":
        result["majority_baseline"] = float(np.mean(tested.usual == truth))
        result["top_k_accuracy"] = _top_accuracies(tested, options.top)
    if (least := options.min_probability) is not None:
        answered = answers.probability >= least
        result["min_probability"], result["coverage"] = least, float(answered.mean())
        result["selective_accuracy"] = _estimate(tested, answered).value if answered.any() else None
    if name == "regress":
        result["mean_baseline"] = float(np.sqrt(np.mean((tested.usual - truth) ** 2)))
    if tested.grades is not None and (truth == truth.round()).all():
        result["qwk"] = quadratic_kappa(truth, np.rint(answers.predicted.clip(*tested.grades)))
    if not np.isnan(answers.confidence).all():
        right = answers.likeliest == truth
        result["calibration_error"] = calibration_error(answers.confidence, right)
    result["test_documents_unseen"] = unseen = int(answers.unseen.sum())
    # Training has counted the documents that are too short, but a saved model has not.
    lengths = tested.documents.corpus.lengths
    short = None if "model" in tested.more else int(np.sum(lengths < tested.features.ngrams[0]))
    is_fused = tested.settings["embed_share"] > 0
    diagnostics.warn_of_unseen(unseen, len(truth), tested.features, short, is_fused)
    if (repeats := tested.repeats) is not None:
        diagnostics.warn_of_repeats(int(repeats.sum()), len(truth))
        result["test_documents_in_training"] = int(repeats.sum())
        if repeats.any() and not repeats.all():
            result["without_repeats"] = _estimate(tested, ~repeats).value
    if tested.overlap:
        result["near_duplicates"] = _near_duplicates(tested, tested.overlap)
    result["suspects"] = tested.documents.ids.take(suspects(answers.suspicion, MOST_SUSPECTS))
    return {**result, **tested.settings, **tested.more}  # type: ignore[typeddict-item]


def _estimate(tested: Tested, among: np.ndarray | slice = slice(None)) -> intervals.Headline:
    task = TASKS[tested.settings["task"]]
    return task.estimate(tested.truth[among], tested.answers.predicted[among])


def _top_accuracies(tested: Tested, top: int | None) -> dict[str, float]:
    tops = [k for k in _USUAL_TOPS if k < tested.model_classes] + ([top] if top else [])
    return {str(k): float(np.mean(tested.answers.rank <= k)) for k in sorted(tops)}


def _near_duplicates(tested: Tested, overlap: Overlap) -> NearDuplicates:
    threshold, matched, groups = overlap
    measure = TASKS[tested.settings["task"]].headline
    result = NearDuplicates(threshold=threshold, documents=int(matched.sum()), measure=measure)
    if matched.any():
        result["among"] = _estimate(tested, matched).value
    if not matched.all():
        others = _estimate(tested, ~matched)
        result["without"], result["interval"] = others.value, others.interval
    if groups is not None:
        sizes = np.bincount(groups)
        result["kept_together"] = int(sizes[sizes > 1].sum())
        result["largest_group"] = int(sizes.max())
    return result


def changed_rows(first: Tested, second: Tested) -> np.ndarray:
    """The rows on which two models disagree. They need not number their classes alike."""
    rows = np.arange(len(first.truth))
    pairs = zip(labels_of(first, rows), labels_of(second, rows), strict=True)
    if first.settings["task"] == "multilabel":
        separator = names_of(first).separator
        return np.flatnonzero([{*a.split(separator)} != {*b.split(separator)} for a, b in pairs])
    return np.flatnonzero([ours != theirs for ours, theirs in pairs])


def _ids(tested: Tested) -> list[str]:
    return tested.documents.ids.take(np.arange(len(tested.truth)))


def compare(first: Tested, second: Tested) -> Comparison:
    if first.documents is not second.documents and _ids(first) != _ids(second):
        raise InputError(
            "The two models' label columns are filled in different rows, so they cannot be "
            "compared. Name one column for both with --label-column."
        )
    found = intervals.difference(_estimate(first), _estimate(second))
    rows = changed_rows(first, second)
    was_wrong, is_wrong = first.answers.is_wrong, second.answers.is_wrong
    columns = names_of(second)(second.truth[rows]), labels_of(first, rows), labels_of(second, rows)
    return {
        "measure": TASKS[first.settings["task"]].headline,
        "difference": found.value,
        "interval": found.interval,
        "test": found.test,
        "p_value": found.p_value,
        "fixed": int(np.sum(was_wrong & ~is_wrong)),
        "broken": int(np.sum(is_wrong & ~was_wrong)),
        "changed": [
            {"id": id_, "true": str(true), "first": str(old), "second": str(new)}
            for id_, true, old, new in zip(second.documents.ids.take(rows), *columns, strict=True)
        ],
    }


def write_predictions(output: Place, tested: Tested, first: Tested | None) -> None:
    """Write each row's true label and answer, and the answer of any ``first`` model."""
    answers, names, count = tested.answers, names_of(tested), len(tested.truth)
    with table_file(output) as write_rows:
        for start in range(0, count, _ROWS_AT_ONCE):
            rows = np.arange(start, min(start + _ROWS_AT_ONCE, count))
            columns = {
                "id": tested.documents.ids.take(rows),
                "true": names(tested.truth[rows]),
                "label": labels_of(tested, rows),
                "runner_up": names(answers.runner_up[rows]),
                "margin": or_blank(answers.margin[rows]),
            }
            if names.task == "regress":
                columns["score"] = answers.predicted[rows].tolist()
            if first:
                columns["first_label"] = labels_of(first, rows)
            write_rows([*[columns] * (not start), *zip(*columns.values(), strict=True)])


def write_suspects(output: Place, tested: Tested) -> None:
    """Write the rows most likely to be mislabelled, for a person to label again."""
    documents, rows = tested.documents, suspects(tested.answers.suspicion, MOST_SUSPECTS)
    has_odds = not np.isnan(tested.answers.probability).all()
    odds = tested.answers.probability[rows].tolist() if has_odds else None
    suggested, given = [Suggestion(labels_of(tested, rows), odds)], tested.truth[rows]
    ids, texts = documents.ids.take(rows), list(map(documents.as_typed.text, rows.tolist()))
    write_worksheet(output, documents.columns, ids, texts, suggested, names_of(tested)(given))
