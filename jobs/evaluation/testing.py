"""Three ways to get answers to labelled documents: by folds, on a test corpus, or from a model."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.errors import InputError
from dask_sk.evaluation import diagnostics
from dask_sk.evaluation.answers import Answers, answer, cross_validate
from dask_sk.evaluation.folds import join_near_duplicates
from dask_sk.inference import FeatureMap
from dask_sk.jobs.evaluation.examples import Examples
from dask_sk.jobs.evaluation.similarity import Overlap, Trial, find_groups
from dask_sk.jobs.prediction.projecting import project_corpus
from dask_sk.jobs.reading import Documents
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.training.fitting import Training, as_chosen, settings_of
from dask_sk.jobs.training.weights import StoredWeights
from dask_sk.learn.learner import Fit
from dask_sk.learn.splits import Split, class_order
from dask_sk.messages import listed
from dask_sk.options import checks
from dask_sk.options.commands import EvaluateCommand
from dask_sk.options.registry import TASKS
from dask_sk.readers.cells import cell_text
from dask_sk.readers.labels import spelling_key
from dask_sk.results import Settings
from dask_sk.storage.models import SavedModel


class Tested(NamedTuple):
    documents: Documents
    training: Documents | None  # a saved model does not hold them
    classes: list[str]  # the model's, and then any that only the test has
    model_classes: int  # how many are the model's
    truth: ndarray
    answers: Answers
    usual: ndarray  # for each document, the largest class or the mean of its model's training
    grades: ndarray | None  # the least and the greatest training target, if all are whole
    features: FeatureMap
    settings: Settings
    more: dict[str, Any]  # what only this way of testing can give
    examples: Examples
    folds: ndarray | None = None
    overlap: Overlap | None = None  # where it has been searched for

    @property
    def trial(self) -> Trial | None:
        return Trial(self.documents, self.training, self.folds) if self.training else None

    @property
    def repeats(self) -> ndarray | None:
        """Whether each document occurs in its model's training too, as in folds none does."""
        prints = self.documents.corpus.fingerprints
        if self.folds is not None:
            return np.zeros(len(prints), bool)
        if not self.training:
            return None
        theirs, rows = self.training.corpus.fingerprints, self.training.weighted_rows
        return np.isin(prints, theirs if rows is None else theirs[rows])


def by_folds(session: Session, options: EvaluateCommand, read: Documents) -> Tested:
    data, examples = read.training_set(), Examples(read)
    diagnostics.check_lengths(options.planned.feature_maps[0], data.corpus.lengths)
    overlap = None
    if threshold := options.near_duplicates:
        alike = find_groups(session, read, threshold)
        overlap = Overlap(threshold, np.zeros(len(alike), bool), alike)
        joined = join_near_duplicates(alike, data.given_groups, options.folds, threshold)
        data = replace(data, given_groups=joined)
    folds = data.folds(options.folds, options.learning.seed)
    splits = [data.split_without(folds == k) for k in range(folds.max() + 1)]
    if not all(split.training.any() for split in splits):
        raise InputError("One fold holds every document with a weight above 0. Lower --folds.")
    training = Training.prepare(session, data, options, len(splits), explains=bool(options.report))

    def explain(held: ndarray, fit: Fit, answers: Answers) -> None:
        if options.report:
            ours = training.on(splits[folds[held.argmax()]])
            examples.add(held.nonzero()[0], answers, ours.weigher(fit).for_texts)

    with session.progress.stage("solve"):
        answers, fits = cross_validate(training.trainer, splits, folds, explain)
    classes, truth, task = data.classes.tolist(), data.split.truth, TASKS[data.split.task]
    rows, solved = [], training.describe(fits)
    for fold, fit in enumerate(fits):
        headline = task.estimate(truth[folds == fold], answers.predicted[folds == fold])
        rows.append({task.headline: headline.value, **as_chosen(fit.setting)})
    usual = np.array(list(map(_usual, splits)))[folds]
    known = usual, _grades(data.split), _features(options, solved), solved, {"folds": rows}
    return Tested(
        read, read, classes, len(classes), truth, answers, *known, examples, folds, overlap
    )


def on_test(session: Session, options: EvaluateCommand, read: Documents, test: Documents) -> Tested:
    data, learning, examples = read.training_set(), options.learning, Examples(test)
    classes, truth = _test_classes(data.classes.tolist(), test)
    lengths = data.corpus.lengths, test.corpus.lengths
    diagnostics.check_lengths(options.planned.feature_maps[0], *lengths)
    is_pruned, task = bool(learning.max_features or learning.max_size), TASKS[data.split.task]

    def answer_with_each_model(weights: StoredWeights) -> list[tuple[int, Answers]]:
        models = [each.save() for each in [weights, *[weights.shrunk(learning)] * is_pruned]]
        rules = [fit.unpruned_rule or fit.rule, fit.rule]
        projected = (project_corpus(session, model, test.corpus) for model in models)
        each = [answer(rule, one, truth) for rule, one in zip(rules, projected, strict=False)]
        if options.report:
            examples.add(np.arange(len(truth)), each[-1], lambda _: models[-1].load())
        return [(model.features, answers) for model, answers in zip(models, each, strict=True)]

    training = Training.prepare(session, data, options)
    fit = training.fit()
    each = training.with_weights(fit, answer_with_each_model)
    (all_features, unpruned), (features, answers) = each[0], each[-1]
    more = {"features": features, "features_before_pruning": all_features}
    if is_pruned:
        more[f"{task.headline}_before_pruning"] = task.estimate(truth, unpruned.predicted).value
    answers = answers._replace(unseen=unpruned.unseen)
    usual = np.full(len(truth), _usual(data.split))
    solved = training.describe([fit])
    known = usual, _grades(data.split), _features(options, solved), solved, more, examples
    return Tested(test, read, classes, len(data.classes), truth, answers, *known)


def of_saved(
    session: Session,
    options: EvaluateCommand,
    model: SavedModel,
    read: Documents | None,
    test: Documents,
) -> Tested:
    """Test a saved model. ``read`` has its training documents, if the user gave them."""
    header, examples = model.header, Examples(test)
    names = [cell_text(each, "A class") for each in header.classes.tolist()]
    classes, truth = _test_classes(names, test)
    answers = answer(header.rule, project_corpus(session, model, test.as_typed), truth)
    if options.report:
        examples.add(np.arange(len(truth)), answers, lambda _: model.load())
    largest = np.argmax(header.training["documents"])
    usual = np.full(len(truth), header.training.get("mean", largest))
    more = {"model": str(model.folder), "features": model.features}
    more["features_before_pruning"] = header.training["features"]
    grades = getattr(header.rule, "grades", None)
    known = usual, grades, header.feature_map, settings_of(header), more, examples
    return Tested(test, read, classes, len(names), truth, answers, *known)


def reading_for(options: EvaluateCommand, models: Sequence[SavedModel]) -> EvaluateCommand:
    """The options, with the saved models' task, and the last one's preparation of texts."""
    header, task, reading = models[-1].header, models[-1].header.rule.task, options.reading
    tasks = {each.header.rule.task for each in models} | {reading.task} - {"classify"}
    if len(tasks) > 1:
        given = ", ".join(f"{each.folder} is for {each.header.rule.task}" for each in models)
        raise InputError(
            f"The tasks differ: {given}. Leave out --task, and give models of one task."
        )
    separator = reading.label_separator or (header.separator != "," and header.separator) or None
    is_literal = reading.literal_labels or "literal_labels" in header.remembered
    reading = replace(reading, task=task, label_separator=separator, literal_labels=is_literal)
    kernel = replace(options.kernel, **asdict(header.feature_map.preparation))
    return replace(options, reading=reading, kernel=kernel, model=None)


def _features(options: EvaluateCommand, used: Settings) -> FeatureMap:
    return options.kernel.feature_maps[0].over(checks.ngrams("ngrams", used["ngrams"]))


def _usual(split: Split) -> Any:
    if split.task == "regress":
        return np.average(split.known, weights=split.known_weights)
    return split.sizes.argmax()


def _grades(split: Split) -> ndarray | None:
    is_whole = split.task == "regress" and (split.truth == split.truth.round()).all()
    return np.array([split.truth.min(), split.truth.max()]) if is_whole else None


def _test_classes(classes: list[str], test: Documents) -> tuple[list[str], ndarray]:
    """The training classes followed by any others, and the test's truth in terms of those."""
    key: Any = str if test.options.literal_labels else spelling_key
    places = {key(name): at for at, name in enumerate(classes)}
    tested = sorted(test.report.labels, key=class_order)
    unknown = [name for name in tested if key(name) not in places]
    if unknown and len(unknown) == len(test.report.labels):
        raise InputError(
            f"The test labels ({listed(unknown, 5)}) are none of the training labels "
            f"({listed(classes, 5)}). Give both corpora the same labels or, to read a Parquet "
            "file's classes as their numbers, give --literal-labels."
        )
    if unknown:
        diagnostics.warn(f"Test labels that training lacks count as errors: {listed(unknown, 5)}.")
    places |= {key(name): at for at, name in enumerate(unknown, len(classes))}
    by_label = {name: places[key(name)] for name in test.report.labels}
    return classes + unknown, test.truth(by_label | {name: at for at, name in enumerate(classes)})
