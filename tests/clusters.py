"""Clusters inside the test's own process, on loopback."""

from contextlib import contextmanager
from functools import partial

import distributed

_WHERE = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
local_cluster = partial(distributed.LocalCluster, processes=False, memory_limit="8GB", **_WHERE)


@contextmanager
def small_cluster():
    """The client of one worker. It is not made the current one."""
    with (
        local_cluster(n_workers=1, threads_per_worker=1) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client
