import pytest

from tests.support.cluster import Dask


@pytest.fixture(scope="session")
def dask(tmp_path_factory):
    cluster = Dask(tmp_path_factory.mktemp("dask"))
    yield cluster
    cluster.close()


@pytest.fixture
def spawn():
    """`spawn(job, *options)` runs `start` as a process, which does not outlive the test."""
    clients = []

    def start(job, *options, **popen):
        clients.append(job.spawn("start", *options, **popen))
        return clients[-1]

    yield start
    for client in clients:
        client.kill()
        client.wait()
