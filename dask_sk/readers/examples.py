"""From the rows of a corpus's files to its documents: which rows count, and with what label."""

import math
from array import array
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from operator import contains
from sys import maxsize

from dask_sk.errors import InputError
from dask_sk.learn.splits import MAX_WEIGHT
from dask_sk.messages import listed
from dask_sk.readers.batches import Batch, batched
from dask_sk.readers.frames import rows_of
from dask_sk.readers.labels import NEUTRAL, SourceLabels, spelling_key
from dask_sk.readers.numbers import NumberColumn
from dask_sk.readers.records import Cell, ReadReport, Request
from dask_sk.readers.sources import Source
from dask_sk.readers.worksheets import UnfilledError

_NO_LABEL = "rows without a label"
_NEUTRAL = "rows rated 3 stars (--keep-neutral keeps them)"
_ANSWERS = ("accept", "reject", "ignore")
_NOTHING: dict = {}


class RecordPass:
    """One pass over the files, with labels as they are spelled. ``edges`` are for `check_classes`.

    Some of the files may be read elsewhere, by a pass that has no ``sources``, and then joined.
    """

    def __init__(self, sources: list[Source], request: Request) -> None:
        self.sources, self.request = sources, request
        self.targets, self.weights = NumberColumn("target"), NumberColumn("weight", 0, MAX_WEIGHT)
        self.rows, self.edges = 0, list[tuple[str, str, int]]()

    def __iter__(self) -> Iterator[Batch]:
        return self.read(self.sources)

    def read(self, sources: list[Source]) -> Iterator[Batch]:
        return batched(self.documents(sources))

    def documents(self, sources: list[Source]) -> Iterator[tuple]:
        """Each one's value for every column of a `Batch`."""
        limit = min(self.request.options.limit or maxsize, maxsize)
        return islice(chain.from_iterable(map(self._of, sources)), limit)

    def join(self, part: "RecordPass") -> None:
        """Go on as if this pass had read the files that ``part`` did."""
        self.request.report.join(part.request.report)
        self.request.follow(self.request.chosen, part.request.chosen)
        self.targets.join(part.targets)
        self.weights.join(part.weights)
        self.rows, self.edges = self.rows + part.rows, self.edges + part.edges

    def _of(self, source: Source) -> Iterator[tuple]:
        options, position = source.options or self.request.options, self.request.position
        request, earlier = replace(self.request, options=options), dict(self.request.chosen)
        needs_label, skip = request.labels == "required", request.report.skip
        keeper = request.keeper or None  # which is quicker to test, for every row
        request.start_file(source)
        labels, kept, targets = SourceLabels(source, self.targets, request), 0, array("d")
        if needs_label and source.format == "documents" and labels[None] is None:
            self.rows += 1
            return skip(_NO_LABEL)
        wanted = [set(map(spelling_key, values)) for values in options.conditions.values()]
        keeps_neutral = options.keep_neutral or NEUTRAL in request.remembered.get("classes", ())
        weigh, number = self.weights.parse if options.weight_column else None, self.rows - 1
        # A skipped row keeps its number, so that an id names the same row here as in `predict`.
        for number, row in enumerate(rows_of(source, request), self.rows):
            text, cell, id_, domain, group = row[:5]
            answer = row[6] if len(row) > 6 else None
            own = keeper.take() if keeper else _NOTHING
            if wanted and not all(map(contains, wanted, map(_value_key, row[7:]))):
                skip("rows that --where leaves out")
                continue
            label = labels[self._answered(cell, answer) if answer and answer in _ANSWERS else cell]
            if label is None and needs_label:
                skip("rows not accepted" if answer in _ANSWERS[1:] else _NO_LABEL)
            elif text is None and needs_label:
                skip("rows without the text's field")
            elif label == NEUTRAL and not keeps_neutral and request.is_rated:
                skip(_NEUTRAL)
            else:
                id_ = (source.id or None) if id_ is None else id_
                domain = source.domain if domain is None else domain.strip() or None
                group = (group and group.strip()) or None
                weight = weigh and (1.0 if row[5] is None else weigh(row[5], source.name, position))
                if type(label) is float:
                    targets.append(label)
                kept, last = kept + 1, position.row
                if kept <= 2 and last and not request.is_worksheet:
                    self.edges.append((label, source.name, last))
                yield (document := (text or "", label, id_, domain, group, weight, number, own))
        self.rows = number + 1
        if not kept:
            self._report_empty(source)
        elif last and not request.is_worksheet:
            self._look_for_total(source, document, last, kept, targets)
        request.follow(earlier, request.chosen)

    def _report_empty(self, source: Source) -> None:
        if self.request.is_worksheet and self.request.labels == "required":
            raise UnfilledError(
                f"{source.name} has no labels yet, and its suggestions are never taken for them. "
                f"Fill in its column {listed(self.request.chosen['label'])}, or leave the file out."
            )
        if len(self.sources) == 1:
            raise no_documents(source.name, self.request.report)
        if source.format != "documents":
            self.request.report.note(f"{source.name} gave no documents.")

    def _look_for_total(
        self, source: Source, last: tuple, row: int, kept: int, targets: array
    ) -> None:
        text, label = last[:2]
        if kept > 2 and _may_be_total(text, str(label), kept):
            self.edges.append((label, source.name, row))
        if len(targets) > 4 and not self.request.options.literal_labels and _ends_in_sum(targets):
            raise InputError(
                f"In {source.name}, the last target is the sum of the others, so it may be a "
                f"total. Give --skip-rows {row} or, to keep it, --literal-labels."
            )

    def _answered(self, cell: Cell | None, answer: str) -> Cell | None:
        """A Prodigy row's label: it is an example of that only if it was accepted."""
        if answer != "ignore" and cell and self._has_one_label:
            return answer
        return cell if answer == "accept" else None

    @cached_property
    def _has_one_label(self) -> bool:
        if not self.sources:
            raise LookupError("Only a pass over all the files can tell how many labels there are.")
        request = self.request.anew()
        cells = (row[1] for each in self.sources for row in rows_of(each, request))
        first = next(filter(None, cells))
        if is_one := isinstance(first, str) and all(cell in (first, None, "") for cell in cells):
            self.request.report.note(f"The classes are the answers to the one label, {first!r}.")
        return is_one


def _value_key(cell: object) -> str:
    return spelling_key(str(cell or ""))


def _may_be_total(text: str, label: str, rows: int) -> bool:
    """Whether a row has a count where the label belongs, or no word where the text does."""
    return (label.isdecimal() and float(label) >= rows / 4) or not any(map(str.isalpha, text))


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
