"""The tile stages: index each partition, count each pair, and reduce."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from dask_sk.core.counting import Columns
from dask_sk.core.features import Shard
from dask_sk.core.index import build_index
from dask_sk.core.settings import each_n
from dask_sk.core.text import decode
from dask_sk.jobs.runner import Runner, Task
from dask_sk.storage.manifest import Manifest, Partition, Request, Tile
from dask_sk.storage.store import Store, counts_key, index_keys, kernel_key

# The tiles of one task share the cost of laying out their columns.
_COUNTED_AT_ONCE = 8
_REDUCED_AT_ONCE = 3


def compute_tiles(
    runner: Runner, store: Store, manifest: Manifest, requests: Sequence[Request]
) -> dict[str, int]:
    """Compute whatever the requests need that is missing or damaged."""
    wanted = {(r.kernel, n): r for r in requests for n in each_n(r.ngrams)}
    indexing = [
        partial(_index, store, kernel, n, partition)
        for (kernel, n), request in wanted.items()
        for partition in (*manifest.partitions[: request.partitions], *manifest.against)
    ]
    runner.stage("index", indexing, len(indexing))
    total = sum(manifest.count_tiles(request) for request in wanted.values())
    counting = (
        partial(_count, store, kernel, n, column, rows[start : start + _COUNTED_AT_ONCE])
        for (kernel, n), request in wanted.items()
        # The longest columns go first, so that the stage ends on short tasks.
        for column, rows in reversed(list(manifest.tile_columns(request)))
        for start in range(0, len(rows), _COUNTED_AT_ONCE)
    )
    computed = _run(runner, "tiles", counting, total)
    reduced = [request for request in requests if request.form == "kernel"]
    reducing = (task for request in reduced for task in _reductions(store, manifest, request))
    to_reduce = sum(map(manifest.count_tiles, reduced))
    return {
        "tiles_computed": computed,
        "tiles_reused": total - computed,
        "tiles_reduced": _run(runner, "reduce", reducing, to_reduce),
    }


def _run(runner: Runner, name: str, tasks: Iterator[Task[tuple[int, int]]], total: int) -> int:
    """Run tasks that each give their tiles and how many they computed; return the latter's sum."""
    if not total:
        return 0
    computed = 0
    with runner.progress.stage(name, total):
        for tiles, new in runner.run(name, tasks):
            computed += new
            runner.progress.advance(tiles)
    return computed


def _reductions(
    store: Store, manifest: Manifest, request: Request
) -> Iterator[Task[tuple[int, int]]]:
    tiles = manifest.tiles(request)
    while some := list(islice(tiles, _REDUCED_AT_ONCE)):
        yield partial(_reduce, store, request, some)


def _index(store: Store, kernel: str, n: int, partition: Partition) -> None:
    keys = index_keys(kernel, n, partition)
    if not store.has(*keys):
        store.write_all(keys, build_index([decode(store.text(partition))], kernel, Shard(n)))


def _count(
    store: Store, kernel: str, n: int, column: Partition, rows: Sequence[Partition]
) -> tuple[int, int]:
    missing = [row for row in rows if not store.has(counts_key(kernel, n, Tile(row, column)))]
    if missing:
        columns = Columns(store.index(kernel, n, column))
        for row in missing:
            counts = columns.count(store.index(kernel, n, row))
            store.write(counts_key(kernel, n, Tile(row, column)), counts, compress=True)
    return len(rows), len(missing)


def _reduce(store: Store, request: Request, tiles: Sequence[Tile]) -> tuple[int, int]:
    kernel, ngrams = request.kernel, request.ngrams
    missing = [tile for tile in tiles if not store.has(kernel_key(kernel, ngrams, tile))]
    for tile in missing:
        store.write(kernel_key(kernel, ngrams, tile), store.reduce(kernel, ngrams, tile))
    return len(tiles), len(missing)
