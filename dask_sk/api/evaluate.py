"""Measuring a classifier, by cross-validation or on a test corpus."""

from typing import NamedTuple

import numpy as np

from dask_sk.api import command
from dask_sk.errors import InputError
from dask_sk.evaluation import cautions
from dask_sk.evaluation.answers import Answers, answer, cross_validate
from dask_sk.evaluation.metrics import calibration_error, summarise
from dask_sk.jobs.planning.plan import plan_job
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.stages.fitting import describe, fit_model, trainer_on
from dask_sk.jobs.stages.prediction import project
from dask_sk.jobs.stages.reading import Documents, job_result, read_documents
from dask_sk.jobs.stages.weights import StoredWeights
from dask_sk.learn.model import BATCH_CHARACTERS, BATCH_DOCUMENTS
from dask_sk.ngrams.text import bounds
from dask_sk.options import checks
from dask_sk.options.faces import DEFAULT_FOLDS, EvaluateCommand
from dask_sk.paths import Inputs
from dask_sk.readers.labels import spelling_key
from dask_sk.readers.messages import listed
from dask_sk.results import EvaluateResult, JobResult, Solved
from dask_sk.storage.corpus import Corpus
from dask_sk.storage.models import SavedModel
from dask_sk.units import show_ngrams


class _Tested(NamedTuple):
    corpus: Corpus
    classes: list[str]
    truth: np.ndarray
    answers: Answers
    majority: np.ndarray  # for each document, the largest class of its classifier's training
    repeats: int  # the documents that occur in that training too


@command(EvaluateCommand)
def evaluate(session: Session, options: EvaluateCommand, *inputs: Inputs) -> EvaluateResult:
    """Measure a classifier on ``test``, or else by folds, as ``dask-sk evaluate`` does."""
    if options.learning.max_features and not options.test:
        raise InputError("--max-features prunes one model, so measuring it needs --test.")
    read = read_documents(session, options, inputs, "required")
    if not options.test:
        return _by_folds(session, options, read)
    if options.folds:
        session.progress.say("--folds has no effect with --test.")
    test = read_documents(session, options, options.test, "required", whole=True)
    return _on_test(session, options, read, test)


def _by_folds(session: Session, options: EvaluateCommand, read: Documents) -> EvaluateResult:
    data = read.training_set()
    cautions.check_lengths(options.kernel.span, data.corpus.lengths)
    folds = data.folds(options.folds or DEFAULT_FOLDS, options.learning.seed)
    plan = plan_job(session, options.kernel, data.corpus)
    work = plan.prepare(data.labels)
    with session.progress.stage("solve"):
        trainer = trainer_on(plan.form, data, options.learning)
        answers, chosen = cross_validate(trainer, data.split, folds)
    largest = np.array([data.split.without(folds == k).sizes.argmax() for k in range(len(chosen))])
    repeats = cautions.count_fold_repeats(data.corpus.fingerprints, folds)
    classes, truth = data.classes.tolist(), data.split.labels
    tested = _Tested(data.corpus, classes, truth, answers, largest[folds], repeats)
    job, solved = job_result(session, read.report), describe(plan.form, work, chosen)
    result = _measure(job, solved, tested, cautions.GROUPING_REMEDY)
    accuracies = np.bincount(folds, answers.predicted == truth) / np.bincount(folds)
    result["folds"] = [
        {"accuracy": accuracy, "ngrams": show_ngrams(each.ngrams), "alpha": each.alpha}
        for accuracy, each in zip(accuracies.tolist(), chosen, strict=True)
    ]
    return result


def _on_test(
    session: Session, options: EvaluateCommand, read: Documents, test: Documents
) -> EvaluateResult:
    data, most = read.training_set(), options.learning.max_features
    classes, truth = _test_classes(data.classes.tolist(), test)
    cautions.check_lengths(options.kernel.span, data.corpus.lengths, test.corpus.lengths)

    def answer_with_each_model(weights: StoredWeights) -> list[tuple[int, Answers]]:
        models = map(weights.save, dict.fromkeys([None, most]))
        return [(model.features, _answer(session, model, test.corpus)) for model in models]

    each, solved = fit_model(session, data, options, answer_with_each_model)
    (all_features, unpruned), (features, answers) = each[0], each[-1]
    majority = np.full(len(truth), data.split.sizes.argmax())
    repeats = cautions.count_repeats(test.corpus.fingerprints, data.corpus.fingerprints)
    answers = answers._replace(unseen=unpruned.unseen)
    tested = _Tested(test.corpus, classes, truth, answers, majority, repeats)
    result = _measure(job_result(session, read.report), solved, tested)
    result["features"], result["features_before_pruning"] = features, all_features
    if most:
        result["accuracy_before_pruning"] = float(np.mean(unpruned.predicted == truth))
    return result


def _answer(session: Session, model: SavedModel, corpus: Corpus) -> Answers:
    spans = bounds(corpus.lengths, BATCH_DOCUMENTS, characters=BATCH_CHARACTERS)
    batches, parts = (corpus.read(*span) for span in spans), []
    with session.progress.stage("predict", len(corpus)):
        for part in project(session, model, batches):
            parts.append(part)
            session.progress.advance(len(part))
    return answer(model.header.rule, np.concatenate(parts))


def _test_classes(classes: list[str], test: Documents) -> tuple[list[str], np.ndarray]:
    """The training classes followed by any others, and each test document's place among them."""
    places = {spelling_key(name): at for at, name in enumerate(classes)}
    unknown = sorted(label for label in test.report.labels if spelling_key(label) not in places)
    if len(unknown) == len(test.report.labels):
        raise InputError(
            f"The test labels ({listed(unknown, 5)}) are none of the training labels "
            f"({listed(classes, 5)}). Give both corpora the same labels."
        )
    if unknown:
        cautions.warn(f"Test labels that training lacks count as errors: {listed(unknown, 5)}.")
    places |= {spelling_key(name): at for at, name in enumerate(unknown, len(classes))}
    by_label: dict[str | None, int] = {k: places[spelling_key(k)] for k in test.report.labels}
    return classes + unknown, np.array([by_label[label] for label in test.labels])


def _measure(job: JobResult, solved: Solved, tested: _Tested, remedy: str = "") -> EvaluateResult:
    corpus, classes, truth, answers, majority, repeats = tested
    ngrams, unseen = checks.ngrams("ngrams", solved["ngrams"]), int(answers.unseen.sum())
    short = int(np.sum(corpus.lengths < ngrams[0]))
    cautions.warn_of_unseen(unseen, len(truth), ngrams, short)
    cautions.warn_of_repeats(repeats, len(truth), remedy=remedy)
    result: EvaluateResult = {
        **job,
        **summarise(truth, answers.predicted, classes),
        "majority_baseline": float(np.mean(majority == truth)),
        "test_documents_in_training": repeats,
        "test_documents_unseen": unseen,
        **solved,
    }
    if not np.isnan(answers.confidence).all():
        right = answers.likeliest == truth
        result["calibration_error"] = calibration_error(answers.confidence, right)
    return result
