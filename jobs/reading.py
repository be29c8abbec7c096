"""Reading a corpus in, once, before anything is planned."""

import re
from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from dask_sk.errors import InputError
from dask_sk.evaluation.folds import link_groups
from dask_sk.inference.text import AS_TYPED, Preparation
from dask_sk.jobs.runtime.progress import Progress
from dask_sk.jobs.runtime.session import Session
from dask_sk.learn.splits import (
    SIDES,
    Split,
    are_shares,
    check_class_count,
    class_order,
    number_classes,
)
from dask_sk.messages import counted, quoted
from dask_sk.options.commands import DEFAULT_FOLDS, JobOptions
from dask_sk.options.registry import TASKS
from dask_sk.readers import Reading, ReadOptions, ReadReport
from dask_sk.readers.batches import Batch, naming_refused
from dask_sk.readers.records import LabelMode
from dask_sk.results import JobResult
from dask_sk.storage.corpus import Corpus, packed
from dask_sk.storage.strings import Strings

_LABELS_SHOWN = 6


class Repeating(Sequence[Any]):
    """A list of few different values, in a byte or so for each entry."""

    def __init__(self) -> None:
        self.values, self.codes, self._places = list[Any](), array("B"), dict[Any, int]()

    def extend(self, values: Sequence[Any]) -> None:
        for value in dict.fromkeys(values):
            if self._places.setdefault(value, len(self.values)) == len(self.values):
                self.values.append(value)
        if len(self.values) > 256 and self.codes.typecode == "B":
            self.codes = array("I", self.codes)
        self.codes.fromlist(list(map(self._places.__getitem__, values)))

    def respell(self, names: Mapping[str, str]) -> None:
        """Give labels, and the labels in tuples, these names."""
        self.values = [
            tuple(sorted(map(names.__getitem__, v))) if type(v) is tuple else names.get(v, v)
            for v in self.values
        ]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return [self.values[code] for code in self.codes[at]]
        return self.values[self.codes[at]]

    def __iter__(self) -> Iterator[Any]:
        return map(self.values.__getitem__, self.codes)


@dataclass(frozen=True)
class TrainingSet:
    corpus: Corpus
    classes: np.ndarray  # the labels, sorted
    split: Split  # that trains on every document
    given_groups: Sequence[Any] | None = None
    labels: Sequence[str | None] = ()  # as they were read, for export
    vectors: np.ndarray | None = None  # the user's own, as unit rows
    separator: str = ","  # between several labels
    columns: Mapping[str, Any] = field(default_factory=dict)  # as `Reading.columns`

    @cached_property
    def groups(self) -> np.ndarray:
        """Equal numbers for documents with equal texts or given groups."""
        return link_groups(_first_copies(self.corpus.fingerprints), self.given_groups)

    def folds(self, count: int | None, seed: int) -> np.ndarray:
        """Each document's fold, of ten by default. Equal texts and groups stay together."""
        groups, sizes = self.groups, np.bincount(self.groups)
        are_few = len(sizes) < (count or DEFAULT_FOLDS) or sizes.max() > len(groups) / 2
        if self.given_groups and are_few:
            # A text that many groups share may have joined them. `split_without` keeps it out.
            groups = link_groups(np.arange(len(groups)), self.given_groups)
        distinct = int(groups.max()) + 1
        if not self.given_groups and distinct == len(groups):
            return self.published_folds(count or DEFAULT_FOLDS, seed)
        count = count or max(min(DEFAULT_FOLDS, distinct), 2)
        return TASKS[self.split.task].folds(self.split.labels, groups, count, seed)

    def split_without(self, held_out: np.ndarray) -> Split:
        """The split without these documents, or any other that has the text of one."""
        prints = self.corpus.fingerprints
        return self.split.without(np.isin(prints, prints[held_out]))

    def published_folds(self, count: int, seed: int, among: Any = slice(None)) -> np.ndarray:
        """Folds as the papers make them: unless groups are given, equal texts may be apart."""
        groups = self.groups[among] if self.given_groups else None
        return TASKS[self.split.task].folds(self.split.labels[among], groups, count, seed)


def _first_copies(fingerprints: np.ndarray) -> np.ndarray:
    """For each document, the first with its text, which unlike a fingerprint no run changes."""
    distinct, places = np.unique(fingerprints, return_inverse=True)
    firsts = np.full(len(distinct), len(places))
    np.minimum.at(firsts, places, np.arange(len(places)))
    return firsts[places]


@dataclass(frozen=True)
class Documents:
    """A corpus, and what came with each of its documents."""

    corpus: Corpus
    labels: Repeating
    domains: Repeating
    groups: list[str | None] | None
    report: ReadReport
    options: ReadOptions
    weights: np.ndarray | None
    ids: Strings  # where they were asked for
    as_typed: Corpus  # in their own letter case, where that was asked for
    columns: Mapping[str, Any]

    @property
    def exported(self) -> Sequence[str | None]:
        """The labels that a store keeps."""
        return self.labels if self.options.task == "classify" else ()

    @property
    def weighted_rows(self) -> np.ndarray | None:
        """The documents from which a model learns, unless that is all of them."""
        return None if self.weights is None or self.weights.all() else np.flatnonzero(self.weights)

    def truth(self, places: Mapping[Any, int]) -> np.ndarray:
        """What a rule should decide for each document, given each label's number."""
        # Through the distinct labels, so that one long label does not widen every element.
        distinct, task = self.labels.values, self.options.task
        if task == "multilabel":
            table = np.zeros((len(distinct), max(places.values()) + 1), bool)
            for row, labels in zip(table, distinct, strict=True):
                row[[places[each] for each in labels]] = True
        else:
            table = np.array(distinct if task == "regress" else [places[each] for each in distinct])
        return table[np.asarray(self.labels.codes)]

    def training_set(self) -> TrainingSet:
        classes, split = self._classes()
        known = self.groups, self.exported, None, self.options.label_separator or ","
        return TrainingSet(self.corpus, classes, split.weighted(self.weights), *known, self.columns)

    def _classes(self) -> tuple[np.ndarray, Split]:
        if self.options.task == "regress":
            return np.array(SIDES), Split.of_numbers(self.truth({}))
        if self.options.task == "multilabel":
            check_class_count(len(names := sorted(self.report.labels, key=class_order)))
            if len(names) < 2:
                raise InputError(
                    f"--task multilabel needs two labels or more, and there are {len(names)}. "
                    "Check --label-column and --label-separator."
                )
            places = {name: at for at, name in enumerate(names)}
            return np.array(names), Split.of_indicators(self.truth(places))
        remedy = "Check the label column."
        if len(self.corpus) == self.options.limit:
            remedy = "If the input is sorted by label, use --sample N in place of --limit."
        names = sorted(number_classes(self.labels.values, remedy)[0].tolist(), key=class_order)
        places = {name: at for at, name in enumerate(names)}
        return np.array(names), Split.whole(self.truth(places).astype(np.int16))


def read_documents(
    session: Session,
    options: JobOptions,
    inputs: Any,
    mode: LabelMode,
    whole: bool = False,
    keeps_ids: bool = False,
    keeps_case: bool = False,
    remembered: Mapping[str, Any] | None = None,
) -> Documents:
    """Read a corpus. ``whole`` is for a second one, which takes no limit, sample or weights."""
    how, weights = options.reading, array("d")
    how = replace(how, limit=None, sample=None, weight_column=None) if whole else how
    reading = Reading(inputs, how, mode, remembered)
    labels, domains, ids = Repeating(), Repeating(), Strings()
    groups: list[str | None] | None = [] if how.group_column else None
    prepared = options.kernel.preparation
    steps = tuple(dict.fromkeys([AS_TYPED if keeps_case else prepared, prepared]))
    corpora = [session.enter_context(Corpus((), step)) for step in steps]
    with session.progress.stage("read"):
        for batch in _prepared_batches(session, reading, how, partial(_prepared, steps)):
            for corpus, documents in zip(corpora, batch.texts, strict=True):
                corpus.extend(*documents)
            labels.extend(batch.labels)
            domains.extend(batch.domains)
            ids.extend(batch.ids if keeps_ids else ())
            weights.extend(batch.weights if how.weight_column else ())
            if groups is not None:
                groups.extend(batch.groups)
            session.progress.advance(len(batch.labels))
    say_what_was_read(session.progress, reading.report)
    labels.respell(reading.commonest)
    counts = np.array(weights) if weights else None
    if counts is not None and counts.any() and are_shares(counts):
        session.progress.say("Weights are counts, so these small ones are scaled to a mean of 1.")
    more = counts, ids, corpora[0], reading.columns
    return Documents(corpora[-1], labels, domains, groups, reading.report, how, *more)


def _prepared_batches(
    session: Session, reading: Reading, how: ReadOptions, prepare: Callable[[Batch], Batch]
) -> Iterator[Batch]:
    # It loads dask, which a command that only says what it has read can do without.
    from dask_sk.jobs.worker_reading import read_anywhere

    if how.limit or how.sample:
        # Which rows these take from a file depends on the files before it.
        return map(prepare, reading.batches())
    return reading.batches(partial(read_anywhere, session, prepare))


def _prepared(steps: Sequence[Preparation], batch: Batch) -> Batch:
    """A batch whose texts are `Packed` as each of these steps in turn leaves them."""
    texts, results = batch.texts, []
    for step in steps:
        with naming_refused([batch._replace(texts=texts)], step):
            results.append(packed(texts := list(map(step, texts))))
    return batch._replace(texts=results)


def say_what_was_read(progress: Progress, report: ReadReport) -> None:
    names = sorted(report.labels, key=class_order)
    labels = [f"{quoted(name)} {report.labels[name]:,}" for name in names]
    by_label = f": {', '.join(labels)}" if labels else ""
    if len(labels) > _LABELS_SHOWN:
        least, most = min(report.labels.values()), max(report.labels.values())
        sizes = f"{least:,} to " * (least < most) + counted(most, "document")
        by_label = f", with {len(labels):,} labels of {sizes} each"
    progress.say(f"Read {counted(report.documents, 'document')}{by_label}.")
    for reason, rows in report.skipped.items():
        progress.say(f"Skipped {rows:,} {reason if rows > 1 else _singular(reason)}.")
    for note in report.notes:
        progress.say(note)


def _singular(reason: str) -> str:
    return re.sub(r"(?<!-)\b(row|header)s\b", r"\1", reason)


def job_result(session: Session, report: ReadReport) -> JobResult:
    seconds = {stage: round(spent, 3) for stage, spent in session.progress.seconds.items()}
    return {"documents": report.documents, "read": asdict(report), "seconds": seconds}
