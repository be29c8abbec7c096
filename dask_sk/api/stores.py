"""Looking into a store."""

from typing import Any

from dask_sk.api.job import TERMINAL, Place, Result
from dask_sk.jobs.cluster import Cluster, ClusterOptions
from dask_sk.jobs.inspection import check, describe
from dask_sk.jobs.progress import Progress
from dask_sk.storage.manifest import MANIFEST
from dask_sk.storage.store import Store


def status(store: Place) -> Result:
    """A store's progress and sizes, from its listing alone, as ``dask-sk status`` gives them."""
    return describe(Store.at(store))


def verify(store: Place, **cluster: Any) -> Result:
    """Read all of a store, as ``dask-sk verify`` does. ``ok`` is false if any is lost or damaged.

    ``cluster`` takes the cluster keywords.
    """
    opened = Store.at(store)
    opened.manifest()
    with Cluster(ClusterOptions(**cluster), TERMINAL.get() or Progress()) as workers:
        workers.runner().check_workers_see(opened.folder, MANIFEST)
        return check(workers.runner(), opened)
