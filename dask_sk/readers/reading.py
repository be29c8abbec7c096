"""Reading a corpus: from paths to a stream of records and a report."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import partial
from itertools import count, islice
from sys import maxsize
from typing import Any, get_args

from dask_sk.errors import InputError
from dask_sk.options.declaring import takes
from dask_sk.options.groups import ReadOptions
from dask_sk.paths import Input, is_place, paths_of
from dask_sk.readers.doubts import Doubt, warn
from dask_sk.readers.frames import FrameSource, format_of
from dask_sk.readers.label_doubts import check_classes
from dask_sk.readers.label_lists import check_separator
from dask_sk.readers.labels import NEUTRAL, Labeller, SourceLabels
from dask_sk.readers.layout import plan_sources
from dask_sk.readers.locations import Location, SpooledStream, is_stream, locate
from dask_sk.readers.messages import quoted
from dask_sk.readers.numbers import NumberColumn
from dask_sk.readers.records import LabelMode, ReadReport, Record, Request, WeightedRecord
from dask_sk.readers.sampling import sampled, stratum
from dask_sk.readers.sources import Source
from dask_sk.splits import MAX_WEIGHT
from dask_sk.units import counted

_NO_LABEL = "rows without a label"
_NEUTRAL = "rows rated 3 stars (--keep-neutral keeps them)"


class Reading:
    """A corpus that can be iterated over, any number of times, without being held in memory.

    `labels` says what becomes of labels. If "required", rows without one are skipped and
    counted. If "optional", they are given with the label None. If "ignored", every row is given,
    and none has a label. `report` is complete once an iteration has ended.
    """

    def __init__(self, paths: Sequence[Input], options: ReadOptions, labels: LabelMode) -> None:
        if labels not in get_args(LabelMode):
            raise InputError(f"labels is {labels!r}. Choose from {get_args(LabelMode)}.")
        self._inputs, self._options, self._labels = _checked(paths), options, labels
        named = (each for each in self._inputs if isinstance(each, str))
        self._found = {path: locate(path) for path in named if not is_stream(path)}
        self._streams: dict[str, SpooledStream] = {}
        self.report = ReadReport()

    def asking(self, options: ReadOptions, labels: LabelMode) -> "Reading":
        """The same inputs read another way, though they may be streams."""
        other = copy(self)
        other._options, other._labels = options, labels
        return other

    def __iter__(self) -> Iterator[Record]:
        report = self.report = ReadReport()
        request = Request(self._options, self._labels, report)
        labels, empty, options = report.labels, 0, self._options
        _warn_of_unused_columns(options)
        unsampled = Counter[str]()
        for record in self._chosen(plan_sources(self._locations(), request), request, unsampled):
            report.documents += 1
            if type(label := record.label) is str:
                labels[label] = labels.get(label, 0) + 1
            elif type(label) is tuple:
                labels |= {each: labels.get(each, 0) + 1 for each in label}
                empty += not label
            yield record
        for column in request.numbers:
            column.check()
        request.doubts.warn()
        if not report.documents:
            names = (each if isinstance(each, str) else each.name for each in self._inputs[:5])
            raise _no_documents(", ".join(names), report.skipped)
        if empty:
            report.note(f"Documents with none of the labels, which are kept as such: {empty:,}.")
        if (
            options.task == "multilabel"
            and not options.label_separator
            and not options.label_columns[1:]
        ):
            check_separator(labels)
        check_classes(report, unsampled or labels, options, Doubt.GLUED_LABEL not in request.doubts)

    def _locations(self) -> list[Location]:
        found = []
        for each in self._inputs:
            if isinstance(each, str) and each not in self._found:
                self._streams[each] = SpooledStream(each)
                self._found[each] = [self._streams[each].location]
            found += self._found[each] if isinstance(each, str) else [Location(each, False)]
        return found

    def _chosen(self, sources: list[Source], request: Request, labels: Counter) -> Iterator[Record]:
        """For a sample, it counts the whole input's classes in ``labels``."""
        options = self._options
        if options.sample is None:
            return islice(_records(sources, request), min(options.limit or maxsize, maxsize))
        unreported = Request(options, self._labels, ReadReport())
        sizes = Counter(map(stratum, _records(sources, unreported)))
        for (label, _), size in sizes.items():
            if label and options.task == "classify":
                labels[label] += size
        request.report.note(
            f"Sampled {min(options.sample, sizes.total()):,} of "
            f"{counted(sizes.total(), 'document')} with the seed {options.seed}."
        )
        return sampled(_records(sources, request), sizes, options.sample, options.seed)


def _checked(inputs: Any) -> list[str | FrameSource]:
    if not (inputs := paths_of(inputs)):
        raise InputError("No input was given. Give a file, a folder or a pattern.")
    if any(is_place(each) and not os.fspath(each) for each in inputs):
        raise InputError("An input must be a path, not ''.")
    return [os.fspath(each) if is_place(each) else FrameSource.of(each) for each in inputs]


def _records(sources: list[Source], request: Request) -> Iterator[Record]:
    labeller, numbers = Labeller(request.options), count()
    weights = NumberColumn("weight", 0, MAX_WEIGHT)
    request.numbers.extend([labeller.targets, weights])
    for source in sources:
        records = _source_records(source, request, labeller, weights, numbers)
        if (first := next(records, None)) is not None:
            yield first
            yield from records
            continue
        # Among others, a file may be unlabelled or an empty shard; it should still be seen.
        if len(sources) == 1:
            raise _no_documents(source.name, request.report.skipped)
        if source.format != "documents":
            request.report.note(f"{source.name} gave no documents.")


def _source_records(
    source: Source,
    request: Request,
    labeller: Labeller,
    weights: NumberColumn,
    numbers: Iterator[int],
) -> Iterator[Record]:
    needs_label, skip = request.labels == "required", request.report.skip
    labels, position = SourceLabels(source, labeller, request), request.position
    position.unit, position.number = "row", 0
    if needs_label and source.format == "documents" and labels[None] is None:
        skip(_NO_LABEL)
        next(numbers)
        return
    drops_neutral = labels.are_ratings and not request.options.keep_neutral
    is_weighted = bool(request.options.weight_column)
    # Faster than the constructor, and there is a record for every row.
    make: Callable = partial(tuple.__new__, WeightedRecord if is_weighted else Record)
    for row in format_of(source).read(source, request):
        text, cell, id_, domain, group = row[:5]
        label = labels[cell]
        # A skipped row keeps its number, so that an id names the same row here as in `predict`.
        number = next(numbers) if needs_label else None
        if label is None and needs_label:
            skip(_NO_LABEL)
        elif drops_neutral and label == NEUTRAL:
            skip(_NEUTRAL)
        else:
            number = next(numbers) if number is None else number
            id_ = (source.id or str(number)) if id_ is None else id_
            domain = source.domain if domain is None else domain.strip() or None
            record = make((text, label, id_, domain, group.strip() or None if group else None))
            if is_weighted:
                record.weight = weights.parse(row[5], source.name, position)
            yield record


def _warn_of_unused_columns(options: ReadOptions) -> None:
    if not isinstance(named := options.label_column or "", str) and len(named) > len(
        options.label_columns
    ):
        warn(
            f"--label-column was given {len(named)} times, and only the last, {quoted(named[-1])}, "
            "is read. For a 0/1 column for each label, add --task multilabel."
        )


def _no_documents(name: str, skipped: dict[str, int]) -> InputError:
    if _NO_LABEL in skipped:
        return InputError(
            f"{name} has no labelled documents ({_NO_LABEL}: {skipped[_NO_LABEL]:,}). Give a "
            "table with --label-column or --rating-column, or a file or a folder for each label. "
            "If this is a table already, give --input-format csv."
        )
    reasons = "; ".join(f"{reason}: {rows:,}" for reason, rows in skipped.items())
    return InputError(
        f"{name} holds no documents{f' (skipped {reasons})' if reasons else ': it is empty'}. "
        "Check that it is the right input."
    )


@takes(ReadOptions)
def read_corpus(options: ReadOptions, *paths: Input) -> Iterator[Record]:
    """Stream the documents of files, folders, patterns, URLs or data frames.

    Each record has `text`, `label` (None where there is none), `id`, `domain` and `group`.
    By the ``task``, the label is a text, a number or a tuple. ``weight_column`` adds `weight`.
    """
    return iter(Reading(paths, options, "optional"))
