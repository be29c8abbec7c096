"""A file of predictions: an id and an answer for each document, after any columns of its own."""

from collections.abc import Collection
from contextlib import ExitStack
from itertools import compress

from dask_sk.errors import InputError
from dask_sk.inference import ModelHeader, Projected
from dask_sk.messages import listed, quoted
from dask_sk.options.commands import PredictCommand
from dask_sk.options.paths import Place
from dask_sk.readers.batches import Batch
from dask_sk.readers.columns import name_key
from dask_sk.readers.keeping import Keeper
from dask_sk.reports.changes import Changes
from dask_sk.reports.output_formats import OutputFormat, implied_columns
from dask_sk.reports.predictions import Predictions
from dask_sk.reports.writers import Write, open_rows

_PREFIX = "predicted_"


class AnswerFile(ExitStack):
    """It appears if its ``with`` block ends well."""

    def __init__(
        self, header: ModelHeader, options: PredictCommand, output: Place | None, how: OutputFormat
    ) -> None:
        super().__init__()
        self._predictions: Predictions | Changes = (
            Changes(header)
            if options.against
            else Predictions(header, options, bool(how.delimiter))
        )
        self._output, self._how, self.tally = output, how, self._predictions.tally
        self._folders = implied_columns(output, how)
        self._id = name_key(options.reading.id_column or "id")
        self.keeper = Keeper(options.keep_columns or (), self._folders)
        self._write: Write | None = None

    def start(self) -> Write:
        """Name the columns, by the input's that have been seen, and write any header."""
        if not self._write:
            theirs = set(map(name_key, [*self.keeper.names, *self._folders]))
            self._has_id = self._id not in map(name_key, self.keeper.names)
            kinds = {"id": str} if self._has_id else {}
            added = {_unlike(k, theirs): v for k, v in (kinds | self._predictions.kinds).items()}
            self._keys = set(map(name_key, added))
            self.tally.renamed = [name for name in added if name.startswith(_PREFIX)]
            self._write = self.enter_context(open_rows(self._output, self._how, self.keeper, added))
        return self._write

    def write(self, batch: Batch, projected: Projected, *more: list[str]) -> None:
        """Add a batch's rows. ``more`` is for pairs: their alternatives' ids."""
        write = self.start()
        if late := [name for name in self.keeper.names if name_key(name) in self._keys]:
            raise InputError(
                f"Only later rows have the column {listed(late)}, and an answer has taken that "
                f"name. Name the columns to keep, as in --keep-columns {quoted(late[0])}."
            )
        taken, columns = self._predictions.rows(projected, *more)
        ids = [list(compress(batch.ids, taken))] if self._has_id else []
        write(list(compress(batch.kept, taken)), ids + columns)


def _unlike(name: str, taken: Collection[str]) -> str:
    """A name that no reader would take for one of the input's."""
    return _unlike(_PREFIX + name, taken) if name_key(name) in taken else name
