import distributed
import pytest
from clusters import local_cluster


@pytest.fixture(scope="package")
def cluster():
    """Two workers in this process, so that a test can see what they hold."""
    with local_cluster(n_workers=2, threads_per_worker=1) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        yield client
