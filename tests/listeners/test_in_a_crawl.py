import csv
import subprocess
import sys

import pytest

from tests.support.site import Page


@pytest.fixture
def crawl(tmp_path):
    """Runs the command line on a site, and returns what the XML committer wrote in that run."""

    def run(site, collector="", crawler=""):
        (tmp_path / "config.xml").write_text(
            f"""<httpcollector id="c"><workDir>work</workDir><eventListeners>{collector}</eventListeners>
            <crawlers><crawler id="site"><startURLs><url>{site.url()}</url></startURLs>
              <delay default="0"/><numThreads>1</numThreads><eventListeners>{crawler}</eventListeners>
              <committers><committer class="XMLFileCommitter"><directory>out</directory></committer></committers>
            </crawler></crawlers></httpcollector>"""
        )
        before = set(tmp_path.glob("out/*.xml"))
        command = [sys.executable, "-m", "norconex_py", "config.xml"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return "".join(file.read_text() for file in set(tmp_path.glob("out/*.xml")) - before)

    return run


@pytest.mark.parametrize("level", ["collector", "crawler"])
def test_status_report(serve, crawl, tmp_path, level):
    site = serve(
        {
            "/": "<a href=/gone></a><a href=/moved></a><a href=/broken></a><a href=/hidden></a>",
            "/moved": Page(status=301, headers={"Location": "/"}),
            "/broken": Page(status=500),
            "/hidden": "<meta name=robots content=noindex>",
        }
    )
    crawl(site, **{level: '<listener class="URLStatusCrawlerEventListener"/>'})
    text = (tmp_path / "work" / "c" / "urlstatuses-site.csv").read_text().replace(site.origin, "")
    assert sorted(csv.reader(text.splitlines()[1:])) == [
        ["", "/", "200", "OK"],
        ["/", "/broken", "500", "Internal Server Error"],
        ["/", "/gone", "404", "Not Found"],
        ["/", "/hidden", "200", "OK"],
        ["/", "/moved", "301", "Moved Permanently"],
    ]


def test_a_stopped_crawl_goes_on_in_the_next_run(serve, crawl):
    site = serve({"/": "".join(f"<a href=/{n}></a>" for n in range(4))} | {f"/{n}": f"<p>{n}" for n in range(4)})
    stop = """<listener class="StopCrawlerOnMaxEventListener" maximum="3">
        <eventMatcher>DOCUMENT_COMMITTED_UPSERT</eventMatcher></listener>"""
    assert [crawl(site, collector=stop).count("<upsert>") for _ in range(2)] == [3, 2]


def test_only_the_rejected_page_is_deleted(serve, crawl):
    site = serve({"/": "<a href=/same></a><a href=/breaks></a><a href=/never></a>", "/same": "<p>1", "/breaks": "<p>2"})
    delete = '<listener class="DeleteRejectedEventListener"/>'
    assert "<delete>" not in crawl(site, crawler=delete)
    site.pages["/breaks"] = Page(status=403)
    written = crawl(site, crawler=delete)
    assert written.count("<delete>") == 1
    assert site.url("/breaks") in written
