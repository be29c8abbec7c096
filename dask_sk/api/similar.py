"""Searching a corpus: for its pairs, its documents' nearest, its groups, or the rows to keep."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow.compute
from numpy import ndarray

from dask_sk.api.deduplicating import copy_rows, rereadable
from dask_sk.errors import PlanError, without_secrets
from dask_sk.evaluation.diagnostics import warn
from dask_sk.inference import FeatureMap, show_ngrams
from dask_sk.jobs.reading import Documents, job_result, read_documents
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.search.searching import Search
from dask_sk.jobs.search.texts import Side
from dask_sk.messages import counted, show_bytes
from dask_sk.options.commands import DEFAULT_THRESHOLD, SimilarCommand
from dask_sk.options.paths import Inputs, paths_of
from dask_sk.reports.destinations import check_output, room_for
from dask_sk.reports.links import LinkTable, id_cells
from dask_sk.reports.output_formats import OutputFormat, named_copy_format, named_format
from dask_sk.results import SimilarResult
from dask_sk.search.blocks import Pairs
from dask_sk.storage.strings import Strings

_PAIRS = {"id": str, "other_id": str, "similarity": float}
_GROUPS = {"id": str, "group": str, "size": int}


def similar(session: Session, options: SimilarCommand, *inputs: Inputs) -> SimilarResult:
    paths, against, output = paths_of(inputs), paths_of(options.against or []), options.output
    how = named_copy_format(output) if options.deduplicate else named_format(output, None)
    features = options.features
    check_output(output, [*paths, *against], options.store)
    paths = list(map(rereadable, paths)) if options.deduplicate else paths
    read = partial(read_documents, session, options, keeps_ids=not options.deduplicate)
    ours = read(paths, "ignored")
    theirs = read(against, "ignored", whole=True) if against else None
    _warn_of_short(features, np.concatenate([e.corpus.lengths for e in (ours, theirs) if e]))
    search = Search(session, features, Side(ours.corpus), Side(theirs.corpus) if theirs else None)
    threshold = options.threshold or (0.0 if options.top else DEFAULT_THRESHOLD)
    job = _Job(options, how, search, threshold, ours, theirs)
    if options.deduplicate:
        found = job.write_rows(paths)
    else:
        found = job.write_groups() if options.groups else job.write_pairs()
    result: Any = {
        **job_result(session, ours.report),
        "output": None if output is None else without_secrets(output),
        "kernel": features.kernel,
        "ngrams": show_ngrams(features.ngrams),
        "threshold": threshold or None,
        **({"against": len(theirs.corpus)} if theirs else {}),
    }
    return result | found | search.work


@dataclass
class _Job:
    """Each way of writing gives its own keys of the result."""

    options: SimilarCommand
    how: OutputFormat
    search: Search
    threshold: float
    ours: Documents
    theirs: Documents | None

    def write_pairs(self) -> dict[str, Any]:
        left = self._ids(self.ours, "the input")
        right = self._ids(self.theirs, "--against") if self.theirs else left
        table, top = LinkTable(self.how, _PAIRS, [left, right]), self.options.top
        is_matched = np.zeros(len(left), bool)
        if not top:
            found = self.search.pairs(self.threshold, self._most_rows(table))
        else:
            # Only the search can tell how many rows a threshold leaves.
            if not self.threshold:
                self._check_room(table, min(top, len(right)) * len(left), "or a lower --top")
            found = self.search.nearest(top, self.threshold)

        def noted() -> Iterator[Pairs]:
            for pairs in found:
                is_matched[pairs.rows] = True
                if not self.theirs:
                    is_matched[pairs.others] = True
                yield pairs

        written = table.write(self.options.output, noted())
        return {"written": written, "matched": int(is_matched.sum())}

    def write_groups(self) -> dict[str, Any]:
        ids, firsts = self._ids(self.ours, "the input"), self.search.groups(self.threshold)
        table = LinkTable(self.how, _GROUPS, [ids, self._names(ids, np.unique(firsts))])
        self._check_room(table, len(ids), "or a compressed one")
        rows = np.arange(len(firsts)), firsts, np.bincount(firsts)[firsts]
        return {"written": table.write(self.options.output, [rows]), **_of_groups(firsts)}

    def write_rows(self, inputs: list) -> dict[str, Any]:
        if self.theirs:
            kept = ~self.search.matched(self.threshold)
            found = {"matched": int((~kept).sum())}
        else:
            firsts = self.search.groups(self.threshold)
            kept, found = firsts == np.arange(len(firsts)), _of_groups(firsts)
        progress, reading = self.search.session.progress, self.options.reading
        copy_rows(progress, inputs, self.ours, kept, self.options.output)
        if reading.limit or reading.sample or self.ours.report.skipped:
            progress.say("Rows that were skipped or not read are not in the output either.")
        return {"written": int(kept.sum()), "dropped": int((~kept).sum()), **found}

    def _ids(self, documents: Documents, name: str) -> Any:
        cells = id_cells(documents.ids, len(documents.corpus), self.how)
        if repeats := _repeats(cells):
            warn(
                f"In {name}, {counted(repeats, 'row')} of {len(cells):,} "
                f"{'has' if repeats == 1 else 'have'} the id of an earlier one, so an id may not "
                "tell which row is meant. Name a column of unique ids with --id-column."
            )
        return cells

    def _names(self, ids: Any, firsts: ndarray) -> Any:
        """What each document would name its group, were it among these first rows."""
        if not _repeats(ids.take(firsts)):
            return ids
        warn("Groups would share ids, so each is named by its first row's position, from 0.")
        positions = Strings()
        positions.extend(list(map(str, range(len(ids)))))
        return id_cells(positions, len(ids), self.how)

    def _most_rows(self, table: LinkTable) -> int | None:
        free = room_for(self.options.output)
        return None if free is None else int(free * self.how.shrinkage / table.row_bytes)

    def _check_room(self, table: LinkTable, rows: int, remedy: str) -> None:
        if (most := self._most_rows(table)) is not None and rows > most:
            raise PlanError(
                f"The output would have up to {counted(rows, 'row')}, or about "
                f"{show_bytes(rows * table.row_bytes / self.how.shrinkage)}, and its disk has room "
                f"for {most:,}. Give an --output with more room, {remedy}."
            )


def _repeats(cells: Any) -> int:
    return len(cells) - pyarrow.compute.count_distinct(cells).as_py()


def _of_groups(firsts: ndarray) -> dict[str, int]:
    sizes = np.bincount(firsts)
    return {
        "matched": int(sizes[sizes > 1].sum()),
        "groups": int(np.count_nonzero(sizes)),
        "largest_group": int(sizes.max()),
    }


def _warn_of_short(features: FeatureMap, lengths: ndarray) -> None:
    """Warn of the documents that have no n-gram, since only an equal text matches one."""
    least, empty = features.ngrams[0], np.count_nonzero(lengths == 0)
    if empty > 1:
        warn(
            f"{empty:,} of {len(lengths):,} documents are empty, so they all count as copies of "
            "one another. If they should have texts, check --text-column."
        )
    if short := np.count_nonzero(lengths < least) - empty:
        warn(
            f"{short:,} of {counted(len(lengths), 'document')} {'is' if short == 1 else 'are'} "
            f"too short for the n-grams {show_ngrams(features.ngrams)}, so only equal texts match "
            f"{'it' if short == 1 else 'them'}. For short texts, try --ngrams 1-{min(least, 4)}."
        )
