"""The tile form's graph: index each partition, count each pair for each n, and reduce."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, product
from time import perf_counter
from typing import Any, NamedTuple

from dask.delayed import Delayed

from dask_sk.features.indexing import build_index, tile_counter
from dask_sk.inference import FeatureMap
from dask_sk.inference.text import decode
from dask_sk.jobs.runtime.graph import Graph
from dask_sk.jobs.runtime.session import Session
from dask_sk.results import Work
from dask_sk.storage import tiles
from dask_sk.storage.store import Partition, Store
from dask_sk.storage.tiles import StoredCounts, Tile, TileSet

# The tiles of one task lie in one column, and share the cost of laying it out.
_TILES_AT_ONCE = 8


class Receipt(NamedTuple):
    """What a task gives those that depend on it. The data is in the store."""

    step: str
    seconds: float
    computed: int
    reused: int = 0


def compute_tiles(session: Session, stored: Sequence[StoredCounts], total: int, spare: int) -> Work:
    """Compute whichever of these kernels' ``total`` count tiles and reductions are not whole."""
    graph, indexes = session.graph(spare), dict[Any, Any]()
    busy, computed = defaultdict[str, float](float), defaultdict[str, int](int)
    kernels = {each.features.name: TileSet(session.store, each.features) for each in stored}
    tasks = (task for kernel in kernels.values() for task in _tasks(graph, kernel, stored, indexes))
    with session.progress.stage("tiles", total):
        for *counts, reduction in graph.compute(tasks, ahead=4):
            session.progress.advance(sum(each.computed + each.reused for each in counts))
            for receipt in (*counts, reduction):
                busy[receipt.step] += receipt.seconds
                computed[receipt.step] += receipt.computed
        busy["index"] = sum(receipt.seconds for receipt in graph.finish(list(indexes.values())))
    session.progress.divide("tiles", busy)
    counted, reduced = computed["tiles"], computed["reduce"]
    return {"tiles_computed": counted, "tiles_reused": total - counted, "tiles_reduced": reduced}


def _tasks(
    graph: Graph, where: TileSet, stored: Sequence[StoredCounts], indexes: dict[Any, Any]
) -> Iterator[Delayed]:
    """One kernel's reductions. Many windows need each index, so ``indexes`` holds them by key."""
    kernel, ns = where.features.name, sorted(tiles.counted_ns(stored, where.features.name))
    reduced = (each.features for each in stored if each.is_reduced)
    ranges = [features for features in reduced if features.name == kernel]
    waiting = iter({each.name: each for each in (*stored[0].against, *stored[0].rows)}.values())

    def index(n: int, partition: Partition) -> Any:
        while (key := ("index", kernel, n, partition.name)) not in indexes:
            pairs = product(islice(waiting, graph.slots), ns)
            new = {("index", kernel, m, p.name): (_index, where, m, p) for p, m in pairs}
            started = graph.start([graph.task(key, *call) for key, call in new.items()])
            indexes.update(zip(new, started, strict=True))
        return indexes[key]

    for column, rows in stored[0].columns():
        for start in range(0, len(rows), _TILES_AT_ONCE):
            some = [Tile(row, column) for row in rows[start : start + _TILES_AT_ONCE]]
            at, counts = (start, column.position), []
            for n in ns:
                after = [index(n, each) for each in {column, *(tile.rows for tile in some)}]
                key: tuple = ("counts", kernel, n, *at)
                counts.append(graph.task(key, _count, where, n, some, after=after))
            key = ("reduce", kernel, *at)
            yield graph.task(key, _reduce, where.store, ranges, some, after=counts)


def _index(where: TileSet, n: int, partition: Partition) -> Receipt:
    start, (store, features) = perf_counter(), where
    if is_missing := not store.has(*(keys := tiles.index_keys(features, n, partition))):
        store.write_all(keys, build_index(decode(store.text(partition)), features, n))
    return Receipt("index", perf_counter() - start, is_missing)


def _count(where: TileSet, n: int, some: list[Tile], *_indexes: Receipt) -> Receipt:
    start, (store, features) = perf_counter(), where
    if missing := [tile for tile in some if not store.has(tiles.counts_key(features, n, tile))]:
        counter = tile_counter(where.index_of(n, some[0].columns), features)
        for tile in missing:
            counts = counter.count(where.index_of(n, tile.rows))
            store.write(tiles.counts_key(features, n, tile), counts, compress=True)
    return Receipt("tiles", perf_counter() - start, len(missing), len(some) - len(missing))


def _reduce(store: Store, ranges: list[FeatureMap], some: list[Tile], *counts: Receipt) -> list:
    start = perf_counter()
    keys = {one: tiles.kernel_key(*one) for one in product(ranges, some)}
    missing = [one for one, key in keys.items() if not store.has(key)]
    for features, tile in missing:
        store.write(keys[features, tile], TileSet(store, features).reduce(tile))
    return [*counts, Receipt("reduce", perf_counter() - start, len(missing))]
