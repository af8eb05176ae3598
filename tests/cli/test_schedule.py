"""The `schedule` command, as a process of its own."""

import sys
import threading
import time
from contextlib import contextmanager

import pytest

from tests.support.crawling import PATIENCE, Job, orphans, sitemap
from tests.support.outbox import eventually
from tests.support.site import Page

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send SIGTERM.")


@contextmanager
def service(job, *options):
    with job.spawn("schedule", "--processes", "0", *options) as process:
        try:
            yield
            process.terminate()
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()
    assert "Traceback" not in job.log


def until(condition):
    eventually(condition, PATIENCE)


def test_runs_never_overlap_and_failures_do_not_end_the_service(serve, tmp_path):
    go_on = threading.Event()
    site = serve({"/": lambda hit: (go_on.wait(PATIENCE), "first")[-1]})
    job = Job(tmp_path, site, "<schedule>every 1 second</schedule>")
    with service(job):
        until(lambda: site.page_hits)
        time.sleep(2.2)
        assert len(site.page_hits) == 1
        assert "already running" not in job.log
        site.pages["/"] = Page(status=500)
        go_on.set()
        until(lambda: "Could not start from" in job.log)
        job.config.write_text("<httpcollector")
        until(lambda: "could not run" in job.log)
        site.pages["/"] = "second"
        assert job.config
        until(lambda: job.index.get("/") == "second")


def test_missed_runs_are_made_up_once(serve, tmp_path):
    site = serve({"/": "Home"})
    job = Job(tmp_path, site, '<schedule timeZone="Asia/Tokyo">every 1 second</schedule>')
    job.run()
    job.age(3 * 366 * 86_400)
    with service(job, "--when", "@yearly"):
        until(lambda: "completed" in job.log)
    with service(job, "--when", "@yearly"):
        until(lambda: "runs next at" in job.log)
    assert len(site.page_hits) == 2


def test_sigterm_stops_a_run_and_the_next_service_resumes_it(serve, tmp_path):
    site = serve({"/": "<a href=/a></a>", "/a": "A"})
    job = Job(tmp_path, site, '<delay default="1 hour"/><sitemapResolver/><schedule>every 1 day</schedule>')
    with service(job):
        until(lambda: site.page_hits and job.explain("/a").seen)
    job.crawler = "<schedule>every 1 day</schedule>"
    with service(job):
        until(lambda: "/a" in job.index)
    assert site.requested == ["/", "/a"]


def test_a_run_by_hand_does_not_keep_the_service_from_starting(serve, tmp_path):
    job = Job(tmp_path, serve({"/": "Home"}))
    job.run()
    with job.workspace.lock(), service(job, "--when", "every 1 day"):
        until(lambda: job.log)
        assert "runs next at" in job.log


def test_a_continuous_crawler_rereads_sitemaps_and_sweeps_orphans(serve, tmp_path):
    site = serve({"/a": "A", "/b": "B", "/c": "C"})
    site.pages["/sitemap.xml"] = sitemap(site, "/a", "/b")
    policy = '<recrawlableResolver><minFrequency value="1 second">.*/b</minFrequency>'
    policy += '<minFrequency value="1 day">.*</minFrequency></recrawlableResolver>'
    crawler = f'<schedule pause="100">continuous</schedule>{policy}{orphans("DELETE")}'
    job = Job(tmp_path, site, crawler, start=f"<sitemap>{site.url('/sitemap.xml')}</sitemap>")
    with service(job):
        until(lambda: job.index == {"/a": "A", "/b": "B"})
        site.pages |= {"/b": "changed", "/sitemap.xml": sitemap(site, "/b", "/c")}
        until(lambda: job.index == {"/b": "changed", "/c": "C"})
    assert [site.requested.count(path) for path in ("/a", "/c")] == [1, 1]


@pytest.mark.parametrize(
    ("options", "said"), [((), "No crawler has a <schedule>"), (("--when", "0 25 * * *"), "0 to 23")]
)
def test_a_schedule_is_needed(serve, tmp_path, options, said):
    run = Job(tmp_path, serve()).main("schedule", *options)
    assert run.code == 2
    assert said in run.err
