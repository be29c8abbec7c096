"""What every command does first: sort its options, read its corpus and find its workers."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np

from dask_sk.core.splits import link_groups, number_classes
from dask_sk.jobs.cluster import Cluster, ClusterOptions
from dask_sk.jobs.progress import Progress
from dask_sk.jobs.workspace import Workspace
from dask_sk.readers import Reading, ReadOptions, ReadReport
from dask_sk.readers.messages import quoted
from dask_sk.readers.records import LabelMode
from dask_sk.storage.corpus import Corpus

Place = str | os.PathLike[str]
Inputs = Place | Sequence[Place]
Result = dict[str, Any]

# The command line sets this. It alone starts worker processes without being asked.
TERMINAL: ContextVar[Progress | None] = ContextVar("terminal", default=None)
_LABELS_SHOWN = 12


@dataclass(frozen=True)
class Documents:
    """A corpus, and what came with each of its documents."""

    corpus: Corpus
    labels: list[str | None]
    domains: list[str | None]
    groups: list[str | None] | None
    report: ReadReport
    was_cut_short: bool

    def classes(self) -> tuple[np.ndarray, np.ndarray]:
        """The sorted labels, and each document's place among them."""
        remedy = "Check the label column."
        if self.was_cut_short:
            remedy = "If the input is sorted by label, use --sample N in place of --limit."
        # Through the distinct labels, so that one long label does not widen every element.
        places = {label: at for at, label in enumerate(self.report.labels)}
        classes, numbers = number_classes(list(places), remedy)
        return classes, numbers[[places[label] for label in self.labels if label is not None]]

    def linked(self) -> np.ndarray:
        """Equal numbers for documents with equal texts or groups."""
        return link_groups(self.corpus.fingerprints, self.groups)


class Job(ExitStack):
    """One call of a command. ``options`` are the reading and cluster keywords."""

    def __init__(self, options: dict[str, Any], seed: int | None = None) -> None:
        super().__init__()
        options = dict(options) if seed is None else {**options, "seed": seed}
        self.read_options = ReadOptions(**_take(options, ReadOptions))
        cluster = ClusterOptions(**_take(options, ClusterOptions))
        if options:
            raise TypeError(f"Unexpected keyword argument {next(iter(options))!r}.")
        terminal = TERMINAL.get()
        self.progress = terminal or Progress()
        self.cluster = self.enter_context(Cluster(cluster, self.progress, terminal is not None))

    def reading(self, inputs: Inputs | Sequence[Inputs], labels: LabelMode) -> Reading:
        return Reading(paths_of(inputs), self.read_options, labels)

    def read(
        self, inputs: Inputs | Sequence[Inputs], labels: LabelMode, lowercase: bool
    ) -> Documents:
        return self._spool(self.reading(inputs, labels), lowercase, self.read_options.limit)

    def read_other(self, inputs: Inputs, labels: LabelMode, lowercase: bool) -> Documents:
        """A second corpus, which ``limit`` and ``sample`` leave whole."""
        whole = replace(self.read_options, limit=None, sample=None)
        return self._spool(Reading(paths_of(inputs), whole, labels), lowercase, None)

    def _spool(self, reading: Reading, lowercase: bool, limit: int | None) -> Documents:
        labels: list[str | None] = []
        domains: list[str | None] = []
        groups: list[str | None] | None = [] if self.read_options.group_column else None
        shared: dict[str | None, str | None] = {}

        def texts() -> Iterator[str]:
            for text, label, _, domain, group in reading:
                labels.append(label)
                domains.append(shared.setdefault(domain, domain))
                if groups is not None:
                    groups.append(group)
                if not len(labels) % 1000:
                    self.progress.advance(1000)
                yield text

        with self.progress.stage("read"):
            corpus = self.enter_context(Corpus(texts(), lowercase))
        self.say_what_was_read(reading.report)
        return Documents(corpus, labels, domains, groups, reading.report, len(corpus) == limit)

    def say_what_was_read(self, report: ReadReport) -> None:
        labels = sorted(report.labels.items())
        shown = [f"{quoted(label)} {count:,}" for label, count in labels[:_LABELS_SHOWN]]
        if len(labels) > len(shown):
            shown.append(f"and {len(labels) - len(shown):,} more labels")
        by_label = f": {', '.join(shown)}" if shown else ""
        self.progress.say(f"Read {report.documents:,} documents{by_label}.")
        for reason, rows in report.skipped.items():
            self.progress.say(f"Skipped {rows:,} {reason}.")
        for note in report.notes:
            self.progress.say(note)

    def workspace(self, store: Place | None) -> Workspace:
        return self.enter_context(Workspace(store, self.cluster))

    def result(self, report: ReadReport, **more: Any) -> Result:
        """What ``--json`` prints."""
        seconds = {stage: round(spent, 3) for stage, spent in self.progress.seconds.items()}
        return {"documents": report.documents, **more, "read": asdict(report), "seconds": seconds}


def paths_of(inputs: Inputs | Sequence[Inputs]) -> list[Place]:
    """Paths that were given alone or in lists."""
    if isinstance(inputs, list | tuple):
        return [path for each in inputs for path in paths_of(each)]
    return [inputs]  # type: ignore[list-item]


def _take(options: dict[str, Any], kind: type) -> dict[str, Any]:
    return {field.name: options.pop(field.name) for field in fields(kind) if field.name in options}
