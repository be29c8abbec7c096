"""Reading a corpus: from paths to a stream of records and a report."""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy, deepcopy
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from dask_sk.errors import InputError
from dask_sk.messages import counted, listed
from dask_sk.options.groups import ReadOptions
from dask_sk.options.paths import Inputs, is_place, paths_of
from dask_sk.readers.batches import Batch
from dask_sk.readers.columns import name_key
from dask_sk.readers.examples import RecordPass, no_documents
from dask_sk.readers.frames import column_names
from dask_sk.readers.keeping import Keeper
from dask_sk.readers.label_checks import check_classes, check_separator
from dask_sk.readers.labels import Spellings, count_labels
from dask_sk.readers.layout import plan_sources
from dask_sk.readers.locations import blocks_of, is_stream, locate, spooled
from dask_sk.readers.records import LabelMode, ReadReport, Record, Request
from dask_sk.readers.sampling import sampled, strata
from dask_sk.readers.sources import Source

_SPELLING_ROWS = 10_000


class Reading:
    """A corpus that can be iterated over, any number of times, without being held in memory.

    `labels` says what becomes of labels. If "required", rows without one are skipped and
    counted. If "optional", they are given with the label None. If "ignored", every row is given,
    and none has a label. ``model`` is as `Request.remembered`. Once an iteration has ended,
    `report` is complete, and `commonest` has each given label's commonest spelling.
    """

    def __init__(self, paths: Inputs, options: ReadOptions, labels: LabelMode, model: Any = None):
        if not (inputs := list(map(_checked, paths_of(paths)))):
            raise InputError("No input was given. Give a file, a folder or a pattern.")
        self._inputs, self._request = inputs, Request(options, labels, model or {})
        named = (each for each in self._inputs if isinstance(each, str))
        self._found = {path: locate(path) for path in named if not is_stream(path)}
        self.report, self.spellings = ReadReport(), Spellings(options.literal_labels)

    def asking(self, options: ReadOptions, labels: LabelMode) -> "Reading":
        """The same inputs read another way, though they may be streams."""
        other = copy(self)
        other._request = replace(self._request, options=options, labels=labels)
        other.spellings = Spellings(options.literal_labels)
        return other

    @property
    def columns(self) -> dict[str, Any]:
        """What a model must remember of this reading, beyond what any reading would find."""
        chosen = {} if self._chosen.get("width") == 0 else self._chosen
        found: dict[str, Any] = chosen | {"literal_labels": self._request.options.literal_labels}
        found.pop("worksheet", None)
        for role in ("text", "label"):
            if list(map(name_key, found.get(role, ()))) == [role]:
                del found[role]
        return {key: value for key, value in found.items() if value}

    def __iter__(self) -> Iterator[Record]:
        for batch in self.batches():
            yield from batch.records()

    def batches(
        self,
        read: Callable[[RecordPass], Iterable[Batch]] = iter,
        keeper: Keeper | None = None,
        is_checked: bool = True,
    ) -> Iterator[Batch]:
        """One iteration. ``read`` runs the pass, and may have the files read elsewhere.

        Unless it ``is_checked``, labels that could not be learnt from are let through.
        """
        request, labels, empty = self._request.anew(keeper), Counter[str](), 0
        report = self.report = request.report
        self._chosen = request.chosen
        examples = RecordPass(plan_sources(self._given(), request), request)
        batches = _named(read(examples), self.spellings)
        if request.options.sample:
            batches = self._sampled(batches, examples.sources)
        for batch in batches:
            count_labels(sizes := Counter(batch.labels), labels)
            report.documents, empty = report.documents + len(batch.labels), empty + sizes[()]
            yield batch
        if not report.documents:
            names = (each if isinstance(each, str) else each.name for each in self._inputs[:5])
            raise no_documents(", ".join(names), report)
        if empty:
            report.note(f"Documents with none of the labels, kept as such: {empty:,}.")
        # A sample may leave each label one document, so it is judged by the whole input.
        whole, self.commonest = self.spellings.end_pass(report)
        report.labels = {self.commonest[name]: size for name, size in labels.items()}
        if is_checked:
            self._check(examples, whole)

    def _sampled(self, batches: Iterator[Batch], sources: list[Source]) -> Iterator[Batch]:
        counting = _named(RecordPass(sources, self._request.anew()), deepcopy(self.spellings))
        sizes = Counter(chain.from_iterable(map(strata, counting)))
        seed, wanted = self._request.options.seed, self._request.options.sample or 0
        self.report.note(
            f"Sampled {min(wanted, sizes.total()):,} of {counted(sizes.total(), 'document')} "
            f"with the seed {seed}."
        )
        return sampled(batches, sizes, wanted, seed)

    def _check(self, examples: RecordPass, labels: Mapping[str, int]) -> None:
        options = self._request.options
        examples.targets.check()
        examples.weights.check()
        is_settled = options.label_separator or options.label_columns[1:] or options.literal_labels
        if options.task == "multilabel" and not is_settled:
            check_separator(labels)
        if options.task == "classify" and not options.literal_labels:
            edges = [(self.spellings.name(label), file, row) for label, file, row in examples.edges]
            check_classes(labels, [] if options.limit else edges)
        lone = [label for label, documents in labels.items() if documents == 1]
        if lone and len(lone) < len(labels) and not options.limit:
            self.report.note(f"Labels with one document each, perhaps misspelt: {listed(lone, 5)}.")

    def _given(self) -> list[Source]:
        for path in (each for each in self._inputs if isinstance(each, str)):
            self._found[path] = self._found.get(path) or [spooled(path, blocks_of(path))]
        found = (self._found[each] if isinstance(each, str) else [each] for each in self._inputs)
        return [source for some in found for source in some]


def _named(batches: Iterable[Batch], spellings: Spellings) -> Iterator[Batch]:
    return (batch._replace(labels=spellings.named(batch.labels)) for batch in batches)


def _checked(given: Any) -> str | Source:
    if isinstance(given, Source):
        return given
    if is_place(given) and os.fspath(given):
        return os.fspath(given)
    if column_names(given) is None:
        raise InputError(f"An input must be a path or a data frame, not {given!r:.60}.")
    return Source(None, "", "The data frame", frame=given)


def stream_records(options: ReadOptions, paths: Inputs) -> Iterator[Record]:
    reading = Reading(paths, options, "optional")
    return _with_usual_spellings(reading) if all(map(is_place, paths_of(paths))) else iter(reading)


def _with_usual_spellings(reading: Reading) -> Iterator[Record]:
    """Records with each label's commonest spelling, found by reading the first rows twice."""
    deque(islice(reading, _SPELLING_ROWS), 0)
    reading.spellings.end_pass(ReadReport())
    yield from reading
