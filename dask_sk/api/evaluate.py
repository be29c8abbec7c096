"""Measuring a model, by cross-validation or on a test corpus."""

from typing import Any, NamedTuple

import numpy as np

from dask_sk.api import command
from dask_sk.errors import InputError
from dask_sk.evaluation import cautions
from dask_sk.evaluation.answers import Answers, answer, cross_validate
from dask_sk.evaluation.metrics import calibration_error, quadratic_kappa
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.stages.fitting import Training, as_chosen
from dask_sk.jobs.stages.prediction import project_corpus
from dask_sk.jobs.stages.reading import Documents, job_result, read_documents
from dask_sk.jobs.stages.weights import StoredWeights
from dask_sk.options import checks
from dask_sk.options.faces import DEFAULT_FOLDS, EvaluateCommand
from dask_sk.paths import Inputs, paths_of
from dask_sk.readers.labels import spelling_key
from dask_sk.readers.messages import listed
from dask_sk.registry import TASKS
from dask_sk.reports.destinations import check_output
from dask_sk.reports.plot import check_plot, write_plot
from dask_sk.results import EvaluateResult, Measured, Solved
from dask_sk.showing import without_secrets
from dask_sk.splits import Split
from dask_sk.storage.corpus import Corpus


class _Tested(NamedTuple):
    corpus: Corpus
    classes: list[str]
    truth: np.ndarray
    answers: Answers
    usual: np.ndarray  # for each document, the largest class or the mean of its model's training
    repeats: int  # the documents that occur in that training too
    solved: Solved
    more: dict[str, Any]  # what only folds, or only a test corpus, can give


@command(EvaluateCommand)
def evaluate(session: Session, options: EvaluateCommand, *inputs: Inputs) -> EvaluateResult:
    """Measure a model on ``test``, or else by folds, as ``dask-sk evaluate`` does."""
    if (options.learning.max_features or options.learning.max_size) and not options.test:
        flag = "--max-features" if options.learning.max_features else "--max-size"
        raise InputError(f"{flag} prunes one model, so measuring it needs --test.")
    if options.plot:
        check_plot(options.plot, options.reading.task)
        paths = paths_of([*inputs, options.test or []])
        check_output(options.plot, paths, options.store, options.learning.embed)
    read = read_documents(session, options, inputs, "required")
    tested = (_on_test if options.test else _by_folds)(session, options, read)
    measured = _measure(tested, read, "" if options.test else cautions.GROUPING_REMEDY)
    result: EvaluateResult = {**job_result(session, read.report), **measured, **tested.solved}
    result.update(tested.more)  # type: ignore[typeddict-item]
    if options.plot:
        write_plot(options.plot, tested.truth, tested.answers.predicted)
        result["plot"] = without_secrets(options.plot)
    return result


def _by_folds(session: Session, options: EvaluateCommand, read: Documents) -> _Tested:
    data = read.training_set()
    cautions.check_lengths(options.planned.span, data.corpus.lengths)
    folds = data.folds(options.folds or DEFAULT_FOLDS, options.learning.seed)
    splits = [data.split.without(folds == k) for k in range(folds.max() + 1)]
    if not all(split.training.any() for split in splits):
        raise InputError("One fold holds every document with a weight above 0. Lower --folds.")
    training = Training.prepare(session, data, options, len(splits))
    with session.progress.stage("solve"):
        answers, fits = cross_validate(training.trainer, data.split, folds)
    classes, truth, task = data.classes.tolist(), data.split.truth, TASKS[data.split.task]
    each = (
        task.summarise(truth[folds == k], answers.predicted[folds == k], classes)
        for k in range(len(fits))
    )
    rows = [
        {task.headline: scores[task.headline], **as_chosen(fit.setting)}
        for scores, fit in zip(each, fits, strict=True)
    ]
    usual = np.array(list(map(_usual, splits)))[folds]
    repeats = cautions.count_fold_repeats(data.corpus.fingerprints, folds)
    return _Tested(
        data.corpus,
        classes,
        truth,
        answers,
        usual,
        repeats,
        training.describe(fits),
        {"folds": rows},
    )


def _on_test(session: Session, options: EvaluateCommand, read: Documents) -> _Tested:
    if options.folds:
        session.progress.say("--folds has no effect with --test.")
    test = read_documents(session, options, options.test, "required", whole=True)
    data, learning = read.training_set(), options.learning
    classes, truth = _test_classes(data.classes.tolist(), test)
    cautions.check_lengths(options.planned.span, data.corpus.lengths, test.corpus.lengths)
    is_pruned, task = bool(learning.max_features or learning.max_size), TASKS[data.split.task]

    def answer_with_each_model(weights: StoredWeights) -> list[tuple[int, Answers]]:
        models = (each.save() for each in [weights, *[weights.shrunk(learning)] * is_pruned])
        return [
            (m.features, answer(fit.rule, project_corpus(session, m, test.corpus))) for m in models
        ]

    training = Training.prepare(session, data, options)
    fit = training.fit()
    each = training.with_weights(fit, answer_with_each_model)
    (all_features, unpruned), (features, answers) = each[0], each[-1]
    more = {"features": features, "features_before_pruning": all_features}
    if is_pruned:
        before = task.summarise(truth, unpruned.predicted, classes)[task.headline]
        more[f"{task.headline}_before_pruning"] = before
    repeats = cautions.count_repeats(test.corpus.fingerprints, data.corpus.fingerprints)
    answers, usual = (
        answers._replace(unseen=unpruned.unseen),
        np.full(len(truth), _usual(data.split)),
    )
    return _Tested(
        test.corpus, classes, truth, answers, usual, repeats, training.describe([fit]), more
    )


def _usual(split: Split) -> Any:
    is_number = split.task == "regress"
    return (
        np.average(split.known, weights=split.known_weights) if is_number else split.sizes.argmax()
    )


def _test_classes(classes: list[str], test: Documents) -> tuple[list[str], np.ndarray]:
    """The training classes followed by any others, and the test's truth in terms of those."""
    places = {spelling_key(name): at for at, name in enumerate(classes)}
    unknown = sorted(label for label in test.report.labels if spelling_key(label) not in places)
    if unknown and len(unknown) == len(test.report.labels):
        raise InputError(
            f"The test labels ({listed(unknown, 5)}) are none of the training labels "
            f"({listed(classes, 5)}). Give both corpora the same labels."
        )
    if unknown:
        cautions.warn(f"Test labels that training lacks count as errors: {listed(unknown, 5)}.")
    places |= {spelling_key(name): at for at, name in enumerate(unknown, len(classes))}
    by_label = {name: at for at, name in enumerate(classes)}
    by_label |= {name: places[spelling_key(name)] for name in test.report.labels}
    return classes + unknown, test.truth(by_label)


def _measure(tested: _Tested, read: Documents, remedy: str) -> Measured:
    corpus, classes, truth, answers, usual, repeats, solved, _ = tested
    ngrams, unseen = checks.ngrams("ngrams", solved["ngrams"]), int(answers.unseen.sum())
    short = int(np.sum(corpus.lengths < ngrams[0]))
    cautions.warn_of_unseen(unseen, len(truth), ngrams, short)
    cautions.warn_of_repeats(repeats, len(truth), remedy=remedy)
    result: Measured = TASKS[solved["task"]].summarise(truth, answers.predicted, classes)
    if solved["task"] == "classify":
        result["majority_baseline"] = float(np.mean(usual == truth))
    if solved["task"] == "regress":
        result["mean_baseline"] = float(np.sqrt(np.mean((usual - truth) ** 2)))
        known = np.array(read.labels.values)
        if all((each == each.round()).all() for each in (known, truth)):
            grades = np.rint(answers.predicted.clip(known.min(), known.max()))
            result["qwk"] = quadratic_kappa(truth, grades)
    if not np.isnan(answers.confidence).all():
        right = answers.likeliest == truth
        result["calibration_error"] = calibration_error(answers.confidence, right)
    result["test_documents_in_training"], result["test_documents_unseen"] = repeats, unseen
    return result
