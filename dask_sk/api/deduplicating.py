"""Writing some of an input's rows whole, by reading it a second time."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress
from typing import Any

from numpy import ndarray

from dask_sk.errors import InputError, PlanError
from dask_sk.inference.text import pack
from dask_sk.jobs.reading import Documents
from dask_sk.jobs.runtime.progress import Progress
from dask_sk.messages import counted, show_bytes
from dask_sk.options.paths import Input, Place
from dask_sk.readers import Reading
from dask_sk.readers.batches import Batch, full_batches
from dask_sk.readers.examples import RecordPass
from dask_sk.readers.frames import is_partitioned, is_shuffled
from dask_sk.readers.keeping import Keeper, WholeKeeper
from dask_sk.readers.locations import spooled_if_stream
from dask_sk.reports.destinations import room_for
from dask_sk.reports.files import as_text
from dask_sk.reports.output_formats import (
    OutputFormat,
    format_of_copy,
    implied_columns,
    named_copy_format,
)
from dask_sk.reports.writers import open_rows
from dask_sk.storage.corpus import Corpus

_BATCH = (8192, 1 << 22)


def rereadable(given: Any) -> Any:
    """An input that gives the same rows twice, as a stream or a shuffled dask frame would not."""
    given = spooled_if_stream(given)
    return given.persist() if is_partitioned(given) and is_shuffled(given) else given


def copy_rows(
    progress: Progress,
    inputs: Sequence[Input],
    read: Documents,
    kept: ndarray,
    output: Place | None,
) -> None:
    """Write the rows of the documents that were ``read``, where the mask ``kept`` is true."""
    how, keeper, batches = _read_whole(Reading(inputs, read.options, "ignored"), output)
    _check_room(output, read.corpus.lengths[kept].sum(dtype=int) / how.shrinkage)
    marked = 0
    with progress.stage("write", len(kept)), open_rows(output, how, keeper, {}) as write:
        for span, batch in _unchanged(batches, read.corpus):
            taken = kept[span].tolist()
            write(list(compress(batch.kept, taken)), [])
            if how.delimiter:
                marked += sum(as_text(text) != text for text in compress(batch.texts, taken))
            progress.advance(len(taken))
    if marked:
        progress.say(
            f"An apostrophe now keeps a spreadsheet from running {counted(marked, 'text')} as a "
            "formula. For the texts exactly as they were, write .jsonl or .parquet."
        )


def _read_whole(
    reading: Reading, output: Place | None
) -> tuple[OutputFormat, Keeper, Iterator[Batch]]:
    """Start to read every column. The files and their first rows settle the output's format."""
    how = named_copy_format(output)
    keeper = WholeKeeper(implied_columns(output, how))

    def read(examples: RecordPass) -> Iterator[Batch]:
        nonlocal how
        how = format_of_copy(output, examples.sources, examples.request)
        keeper.expect(examples.sources, joins_labels=bool(how.delimiter))
        return full_batches(examples.documents(examples.sources), *_BATCH, keeper)

    batches = reading.batches(read, keeper)
    batches = chain([next(batches)], batches)
    # The columns of a table without a header are named by their numbers.
    return how._replace(has_header=not all(map(str.isdecimal, keeper.names))), keeper, batches


def _check_room(output: Place | None, need: float) -> None:
    if (free := room_for(output)) is not None and need > free:
        raise PlanError(
            f"The texts to keep need {show_bytes(need)}, and the disk of {output} has "
            f"{show_bytes(free)} free. Give an --output with more room, or a lower --threshold."
        )


def _unchanged(batches: Iterable[Batch], corpus: Corpus) -> Iterator[tuple[slice, Batch]]:
    """Each batch and its place in the corpus, so long as its texts are those that were searched."""
    start = 0
    for batch in batches:
        stop = start + len(batch.texts)
        texts = pack(map(corpus.preparation, batch.texts))
        if stop > len(corpus) or texts != corpus.read(start, stop):
            raise _changed()
        yield slice(start, stop), batch
        start = stop
    if start < len(corpus):
        raise _changed()


def _changed() -> InputError:
    return InputError(
        "The input changed while it was searched, so the wrong rows would be dropped. Run the "
        "command again once it is at rest, or on a copy."
    )
