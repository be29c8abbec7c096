"""Having the workers read and prepare a corpus's files, which the client joins in order.

Whatever keeps a worker from reading some files, the client then reads them itself. So a fault in
the input is always found by the client, and reported as it would be without a cluster.
"""

import marshal
import tempfile
import uuid
import weakref
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any, NamedTuple

import distributed

from dask_sk.jobs.runtime.cache import Cache
from dask_sk.jobs.runtime.graph import Graph
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.runtime.workers import cluster_errors
from dask_sk.messages import counted
from dask_sk.readers.batches import Batch
from dask_sk.readers.examples import RecordPass
from dask_sk.readers.portable import PortableFile, portable
from dask_sk.readers.records import Request
from dask_sk.readers.sources import Source
from dask_sk.storage.faults import storage_errors

Prepare = Callable[[Batch], Batch]

# A task takes files up to about so many bytes, and opening one costs as much as reading so many.
_TASK_BYTES, _FILE_BYTES = 1 << 20, 1 << 12
_BLOCK_BYTES = 1 << 22


class _Share(NamedTuple):
    """Consecutive sources, and the same for a worker. Without those, they are the client's."""

    sources: list[Source]
    files: list[PortableFile]


class _Part(NamedTuple):
    """What a task read. Past the first block, its batches wait on the worker's disk."""

    examples: RecordPass
    sizes: list[int]  # of the batches, in bytes
    first_block: bytes
    worker: str
    key: str


class _Spool:
    """A temporary file that lasts until it is closed or the worker's cache drops it."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)


def read_anywhere(session: Session, prepare: Prepare, examples: RecordPass) -> Iterator[Batch]:
    """Run a pass, on the workers if there are any and it has several files."""
    is_here = len(examples.sources) < 2 or session.is_on_threads
    shares = [] if is_here else _shares(examples.sources)
    if not any(share.files for share in shares):
        return map(prepare, examples)
    return _joined(session, shares, prepare, examples)


def _shares(sources: list[Source]) -> list[_Share]:
    shares, room = list[_Share](), 0
    for source in sources:
        if not (file := portable(source)):
            shares.append(_Share([source], []))
            room = 0
            continue
        if file.size >= room:
            shares.append(_Share([], []))
            room = _TASK_BYTES
        shares[-1].sources.append(source)
        shares[-1].files.append(file)
        room -= file.size + _FILE_BYTES
    return shares


def _joined(
    session: Session, shares: list[_Share], prepare: Prepare, examples: RecordPass
) -> Iterator[Batch]:
    graph, unread = session.graph(), 0
    task = partial(_read, graph.cache, examples.request.anew(), prepare)
    parts = graph.map("read", task, (share.files for share in shares if share.files), ahead=2)
    for sources, files in shares:
        part = next(parts) if files else None
        with tempfile.TemporaryFile() as copy:
            if part and _fetch(graph, part, copy):
                for size in part.sizes:
                    batch = Batch._make(marshal.loads(copy.read(size)))
                    yield batch._replace(rows_before=examples.rows)
                examples.join(part.examples)
            else:
                yield from map(prepare, examples.read(sources))
                unread += len(files)
    if unread:
        session.progress.say(f"The client read {counted(unread, 'file')} that a worker could not.")


def _read(
    cache: Cache, request: Request, prepare: Prepare, files: list[PortableFile]
) -> _Part | None:
    try:
        examples, spool, key = RecordPass([], request.anew()), _Spool(), uuid.uuid4().hex
        batches: Any = map(prepare, examples.read([file.found() for file in files]))
        sizes = [spool.file.write(marshal.dumps(tuple(batch))) for batch in batches]
        spool.file.seek(0)
    except Exception:
        return None
    if sum(sizes) > _BLOCK_BYTES:
        cache.once(key, lambda: spool)
    worker = distributed.get_worker().address
    return _Part(examples, sizes, spool.file.read(_BLOCK_BYTES), worker, key)


def _fetch(graph: Graph, part: _Part, copy: IO[bytes]) -> bool:
    """Copy a part's batches here, unless their worker has died or dropped them."""
    block = part.first_block
    while isinstance(block, bytes):
        with storage_errors(tempfile.gettempdir()):
            copy.write(block)
            if copy.tell() == sum(part.sizes):
                copy.seek(0)
                return True
        block = _ask_for_block(graph, part, copy.tell())
    return False


@cluster_errors()
def _ask_for_block(graph: Graph, part: _Part, start: int) -> Any:
    # Not a task, which would wait until the worker had read its next file.
    if part.worker not in graph.client.nthreads():
        return None
    call = partial(_block, graph.cache, part.key, start, sum(part.sizes))
    return graph.client.run(call, workers=[part.worker], on_error="return")[part.worker]


def _block(cache: Cache, key: str, start: int, size: int) -> bytes | None:
    spool: Any = cache.once(key, lambda: None)
    if not spool:
        return None
    spool.file.seek(start)
    block = spool.file.read(_BLOCK_BYTES)
    if spool.file.tell() == size:
        spool.file.close()
    return block
