"""Whatever befalls the cluster, each document is written once, and no site sees a gap shorter than its delay."""

import signal
import threading

import pytest

from norconex_py.engine.upkeep.status import Phase, status
from tests.support.cluster import Dask, StoredJob, delay, hits_of, ring, shortest_gap, until, urls_of
from tests.support.crawling import PATIENCE
from tests.support.site import Page

pytestmark = pytest.mark.xdist_group("dask")

DELAY = 0.15


class Scene:
    """A crawl that cannot end before `finish`, as one page of each site leads on to another until then."""

    def __init__(self, folder, store, serve, dask, spawn):
        self.web = ring(serve, pages=4)
        self._ending = threading.Event()
        for site in self.web:
            site.pages["/"] += '<a href="/more/0">more</a>'
            site.fallback = self._endless
        self.job = StoredJob(folder, store, self.web, delay(DELAY))
        self._dask, self._spawn = dask, spawn

    def _endless(self, hit):
        if not hit.path.startswith("/more/"):
            return Page(status=404)
        page = "end" if self._ending.is_set() else f'<a href="{int(hit.path[6:]) + 1}">on</a>'
        return hit.handler.server.pages.setdefault(hit.path, page)

    def start(self):
        self.client = self._spawn(self.job, "--cluster", self._dask.address, "--lease", "3", "--processes", "0")
        self.goes_on()

    def goes_on(self):
        """Waits until every site has had two more requests."""
        counts = [len(site.page_hits) + 2 for site in self.web]
        pairs = list(zip(self.web, counts, strict=True))
        until(lambda: self.client.poll() is not None or all(len(site.page_hits) >= count for site, count in pairs))
        assert self.client.poll() is None, self.job.log

    def says(self, words):
        until(lambda: words in self.job.log or self.client.poll() is not None)
        assert words in self.job.log

    def finish(self):
        self._ending.set()
        assert self.client.wait(PATIENCE) == 0, self.job.log
        assert self.job.committed == urls_of(self.web)
        assert not list(self.job.folder.glob("out/*.part"))
        assert min(map(shortest_gap, self.web)) >= DELAY
        assert "Traceback" not in self.job.log


@pytest.fixture
def scene(tmp_path, postgres_url, serve, dask, spawn):
    return Scene(tmp_path, postgres_url, serve, dask.have(2), spawn)


def test_workers_leave_and_join(scene, dask):
    scene.start()
    dask.have(0)
    scene.says("The cluster has no worker")
    dask.have(1)
    scene.says("Partitions: 1. Workers: 1.")
    scene.goes_on()
    dask.have(2)
    until(lambda: scene.job.log.count("Partitions: 2. Workers: 2.") == 2)
    scene.goes_on()
    scene.finish()


def test_a_worker_is_killed(scene, dask):
    scene.start()
    dask.workers[0].kill()
    scene.says("Its lease ran out")
    scene.goes_on()
    scene.finish()


def test_a_worker_freezes_and_wakes_after_its_lease(scene, dask):
    scene.start()
    dask.workers[0].send_signal(signal.SIGSTOP)
    try:
        scene.says("Its lease ran out")
        scene.goes_on()
    finally:
        dask.workers[0].send_signal(signal.SIGCONT)
    scene.goes_on()
    scene.finish()


def test_postgresql_restarts(scene, postgres_server):
    scene.start()
    postgres_server.kill()
    scene.says("The crawl resumes when it is back")
    postgres_server.start()
    scene.goes_on()
    scene.finish()


def test_the_client_is_killed_and_started_again(scene):
    scene.start()
    scene.client.kill()
    scene.client.wait()
    until(lambda: status(scene.job.workspace).phase is Phase.RESUMABLE)
    scene.start()
    scene.finish()


def test_one_machine_takes_over_from_a_killed_client(scene, spawn):
    scene.start()
    scene.client.kill()
    scene.client.wait()
    scene.client = spawn(scene.job, "--processes", "0")
    scene.goes_on()
    scene.finish()


def test_stop_ends_the_workers_slices_and_the_next_start_resumes(scene):
    scene.start()
    assert status(scene.job.workspace).phase is Phase.RUNNING
    assert scene.job.workspace.ask_to_stop()
    assert scene.client.wait(PATIENCE) == 0, scene.job.log
    hits = hits_of(scene.web)
    assert status(scene.job.workspace).phase is Phase.RESUMABLE
    assert hits_of(scene.web) == hits
    scene.start()
    scene.finish()


def test_a_lost_scheduler_fails_the_run_and_loses_nothing(tmp_path, postgres_url, serve, spawn):
    (tmp_path / "dask").mkdir()
    own = Dask(tmp_path / "dask")
    try:
        scene = Scene(tmp_path, postgres_url, serve, own.have(1), spawn)
        scene.start()
        own.scheduler.terminate()
        assert scene.client.wait(PATIENCE) == 1
        assert "is gone" in scene.job.log
    finally:
        own.close()
    scene.client = spawn(scene.job, "--processes", "0")
    scene.finish()
