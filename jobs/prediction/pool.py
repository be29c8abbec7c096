"""A pool of documents to label, without those that are empty or need no label."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from dask_sk.errors import InputError
from dask_sk.inference import ModelHeader
from dask_sk.jobs.runtime.progress import Progress
from dask_sk.messages import listed
from dask_sk.options.paths import Input
from dask_sk.readers import Reading, ReadOptions
from dask_sk.readers.batches import Batch
from dask_sk.readers.labels import NEUTRAL, count_labels, spelling_key


class Offered(NamedTuple):
    id: str
    text: str  # as it was typed
    document: str


class Pool:
    """It holds 8 bytes for each text that is left out, and nothing for the others."""

    def __init__(self, header: ModelHeader, inputs: Sequence[Input], options: ReadOptions) -> None:
        self._header, self._options, self._left_out = header, options, array("q")
        remembered = header.remembered
        if "rating" in remembered or options.rating_column:
            # Three stars are an answer too, though the model may have no class for them.
            remembered["classes"].append(NEUTRAL)
        self.reading = Reading(inputs, options, "ignored", remembered)
        self.excluded = self.empty = 0

    def leave_out(self, given: Input) -> None:
        """Leave out an input's texts. It is read as training's were, or else as the pool is."""
        like_pool = replace(self._options, limit=None, sample=None, where=None, id_column=None)
        reading = Reading([given], ReadOptions(), "ignored", self._header.remembered)
        try:
            self._left_out += self._prints_of(reading)
        except InputError:
            self._left_out += self._prints_of(reading.asking(like_pool, "ignored"))

    def leave_out_labelled(self, progress: Progress) -> None:
        """Leave out each text that has a label in any row, unless all are of another kind."""
        options, prints, labels = replace(self._options, sample=None), array("q"), Counter[str]()
        if self._header.rule.task == "multilabel" and not options.rating_column:
            options = replace(options, task="multilabel", label_separator=self._header.separator)
        for batch in self.reading.asking(options, "optional").batches(is_checked=False):
            labelled = batch.where(list(map(bool, batch.labels)))
            prints.extend(self._prints(labelled))
            count_labels(Counter(labelled.labels), labels)
        if options.label_column or options.rating_column or self._could_give_any(labels):
            self._left_out += prints
        elif labels:
            progress.say(
                f"The model gives none of the pool's labels, such as {listed(labels, 3)}, so their "
                "rows may be chosen too. To leave them out, give --label-column."
            )

    def _could_give_any(self, labels: Iterable[str]) -> bool:
        if self._header.rule.task == "regress":
            return any(label[-1].isdigit() for label in labels)
        ours = set(map(spelling_key, self._header.remembered["classes"]))
        return not ours.isdisjoint(map(spelling_key, labels))

    def _prints_of(self, reading: Reading) -> array:
        return array("q", (each for batch in reading.batches() for each in self._prints(batch)))

    def _prints(self, batch: Batch) -> Iterator[int]:
        return map(hash, map(self._header.feature_map.preparation, batch.texts))

    def __iter__(self) -> Iterator[Offered]:
        left_out, prepare = np.unique(self._left_out), self._header.feature_map.preparation
        self.excluded = self.empty = 0
        for batch in self.reading.batches():
            documents = list(map(prepare, batch.texts))
            prints = np.fromiter(map(hash, documents), np.int64)
            is_open = left_out.searchsorted(prints) == left_out.searchsorted(prints, "right")
            is_empty = prints == hash("")
            self.empty += int(is_empty.sum())
            self.excluded += int((~is_open & ~is_empty).sum())
            yield from compress(
                map(Offered, batch.ids, batch.texts, documents), is_open & ~is_empty
            )
