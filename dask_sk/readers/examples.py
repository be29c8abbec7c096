"""From the rows of a corpus's files to its records: which rows count, and with what label."""

import math
from array import array
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, count
from operator import contains

from dask_sk.errors import InputError
from dask_sk.learn.splits import MAX_WEIGHT
from dask_sk.readers.frames import rows_of
from dask_sk.readers.labels import NEUTRAL, SourceLabels, Spellings, spelling_key
from dask_sk.readers.numbers import NumberColumn
from dask_sk.readers.records import Cell, Position, ReadReport, Record, Request, WeightedRecord
from dask_sk.readers.sources import Source

_NO_LABEL = "rows without a label"
_NEUTRAL = "rows rated 3 stars (--keep-neutral keeps them)"
_ANSWERS = ("accept", "reject", "ignore")


class RecordPass:
    """One pass over the files. ``edges`` are as `check_classes` takes them."""

    def __init__(self, sources: list[Source], request: Request, spellings: Spellings) -> None:
        self._sources, self._request, self._spellings = sources, request, spellings
        self.targets, self.weights = NumberColumn("target"), NumberColumn("weight", 0, MAX_WEIGHT)
        self._numbers, self.edges = count(), list[tuple[str, str, int]]()

    def __iter__(self) -> Iterator[Record]:
        return chain.from_iterable(map(self._of, self._sources))

    def _of(self, source: Source) -> Iterator[Record]:
        request, options, numbers = self._request, self._request.options, self._numbers
        needs_label, skip = request.labels == "required", request.report.skip
        labels, position, kept = SourceLabels(source, self.targets, request), request.position, 0
        position.unit, position.number, position.row = "row", 0, 0
        request.chosen.clear()
        if needs_label and source.format == "documents" and labels[None] is None:
            next(numbers)
            return skip(_NO_LABEL)
        wanted = [set(map(spelling_key, values)) for values in options.conditions.values()]
        keeps_neutral = options.keep_neutral or NEUTRAL in request.remembered.get("classes", ())
        name, is_weighted = self._spellings.name, bool(options.weight_column)
        targets = array("d")
        # Faster than the constructor, and there is a record for every row.
        make: Callable = partial(tuple.__new__, WeightedRecord if is_weighted else Record)
        for row in rows_of(source, request):
            # A skipped row keeps its number, so that an id names the same row here as in `predict`.
            text, cell, id_, domain, group = row[:5]
            number, answer = next(numbers), row[6] if len(row) > 6 else None
            if wanted and not all(map(contains, wanted, map(_value_key, row[7:]))):
                skip("rows that --where leaves out")
                continue
            label = labels[self._answered(cell, answer) if answer and answer in _ANSWERS else cell]
            if label is None and needs_label:
                skip("rows not accepted" if answer in _ANSWERS[1:] else _NO_LABEL)
            elif text is None and needs_label:
                skip("rows without the text's field")
            elif label == NEUTRAL and not keeps_neutral and "rating" in request.chosen:
                skip(_NEUTRAL)
            else:
                id_ = (source.id or str(number)) if id_ is None else id_
                domain = source.domain if domain is None else domain.strip() or None
                label, group = name(label), group and group.strip()
                record = make((text or "", label, id_, domain, group or None))
                if is_weighted:
                    record.weight = self.weights.parse(row[5], source.name, position)
                if type(label) is float:
                    targets.append(label)
                kept, last = kept + 1, position.row
                if kept <= 2 and last:
                    self.edges.append((label, source.name, last))
                yield record
        if kept > 2 and last and _may_be_total(record, kept):
            self.edges.append((record.label, source.name, last))
        if len(targets) > 4 and last and not options.literal_labels and _ends_in_sum(targets):
            raise InputError(
                f"In {source.name}, the last target is the sum of the others, so it may be a "
                f"total. Give --skip-rows {last} or, to keep it, --literal-labels."
            )
        if not kept and len(self._sources) == 1:
            raise no_documents(source.name, request.report)
        if not kept and source.format != "documents":
            request.report.note(f"{source.name} gave no documents.")

    def _answered(self, cell: Cell | None, answer: str) -> Cell | None:
        """A Prodigy row's label: it is an example of that only if it was accepted."""
        if answer != "ignore" and cell and self._has_one_label:
            return answer
        return cell if answer == "accept" else None

    @cached_property
    def _has_one_label(self) -> bool:
        request = replace(self._request, report=ReadReport(), position=Position(), chosen={})
        cells = (row[1] for each in self._sources for row in rows_of(each, request))
        first = next(filter(None, cells))
        if is_one := isinstance(first, str) and all(cell in (first, None, "") for cell in cells):
            self._request.report.note(f"The classes are the answers to the one label, {first!r}.")
        return is_one


def _value_key(cell: object) -> str:
    return spelling_key(str(cell or ""))


def _may_be_total(record: Record, rows: int) -> bool:
    """Whether a record has a count where the label belongs, or no word where the text does."""
    is_count = str(record.label).isdecimal() and float(record.label) >= rows / 4
    return is_count or not any(map(str.isalpha, record.text))


def _ends_in_sum(targets: array) -> bool:
    others, total = targets[:-1], targets[-1]
    return abs(total) > max(map(abs, others)) and math.isclose(total, sum(others), rel_tol=1e-4)


def no_documents(name: str, report: ReadReport) -> InputError:
    if _NO_LABEL in report.skipped:
        return InputError(
            f"{name} has no labelled documents ({_NO_LABEL}: {report.skipped[_NO_LABEL]:,}). Give "
            "a table with --label-column or --rating-column, or a file or a folder for each "
            "label. If this is a table already, give --input-format csv."
        )
    reasons = "; ".join(f"{reason}: {rows:,}" for reason, rows in report.skipped.items())
    return InputError(
        f"{name} holds no documents{f' (skipped {reasons})' if reasons else ': it is empty'}. "
        "Check that it is the right input."
    )
