import distributed
import pytest


@pytest.fixture(scope="package")
def cluster():
    """Two workers in this process, so that a test can see what they hold."""
    where = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    sizes = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "8GB"}
    with distributed.LocalCluster(processes=False, **sizes, **where) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        yield client
