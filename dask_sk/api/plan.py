"""What a job would cost, before it runs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dask_sk.api.checks import check_lengths
from dask_sk.api.job import Inputs, Job, Place, Result
from dask_sk.core.settings import DEFAULT_NGRAMS, Ngrams, Settings, parse_kernels
from dask_sk.jobs.plan import Order, Plan
from dask_sk.storage.store import Store


def plan(
    *inputs: Inputs,
    store: Place | None = None,
    kernel: str | Sequence[str] = "presence",
    ngrams: Ngrams | str = DEFAULT_NGRAMS,
    weighting: str = "none",
    gram: str = "auto",
    tile_size: int | None = None,
    lowercase: bool = True,
    against: Inputs | None = None,
    **options: Any,
) -> Result:
    """Estimate a job's tiles, disk, files, memory and time, as ``dask-sk plan`` does.

    Nothing is written. ``options`` are the reading and cluster keywords. Returns what ``--json``
    prints: the form that training would use, with every form under ``forms``.
    """
    settings = Settings.parse(ngrams=ngrams, weighting=weighting)
    order = Order.for_training(settings, gram, tile_size, parse_kernels(kernel))
    if against:
        order = replace(
            Order.for_training(settings, "tiles", tile_size, order.kernels), solves=False
        )
    with Job(options) as job:
        data = job.read(inputs, "optional", lowercase)
        other = job.read_other(against, "optional", lowercase).corpus if against else None
        check_lengths(order.ngrams, data.corpus.lengths)
        workspace = job.workspace(store)
        planner = workspace.planner(data.corpus, order, other)
        chosen = planner.choose(workspace.store)
        plans = [chosen]
        if order.gram == "auto" and order.weighting == "none":
            plans = [planner.tiles(), planner.implicit()]
        forms = {each.gram: _figures(each, workspace.store) for each in plans}
        manifest = planner.layout.manifest
        return job.result(
            data.report,
            characters=int(data.corpus.lengths.sum()),
            partitions=planner.layout.partitions,
            tile_size=manifest.tile_size,
            workers=planner.resources.workers,
            memory_limit=planner.resources.memory,
            gram=chosen.gram,
            reason=chosen.reason,
            **forms[chosen.gram],
            forms=forms,
        )


def _figures(plan: Plan, store: Store) -> Result:
    costs = plan.costs
    return {
        "tiles": costs.tiles,
        "shards": costs.shards,
        "files": costs.files,
        "disk_bytes": costs.disk,
        "build_memory_bytes": costs.build_memory,
        "memory_bytes": plan.memory,
        "build_seconds": round(costs.build_seconds, 1),
        "total_seconds": round(plan.seconds, 1),
        "refusal": plan.refusal(store),
    }
