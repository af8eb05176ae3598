"""What the workers get from the client, and what they must have themselves."""

import base64
import pickle

import pytest

from norconex_py.config.loader import load_config
from norconex_py.engine.cluster.shipping import Packer, unpack
from norconex_py.model.diagnostics import UserError
from tests.support.cluster import StoredJob
from tests.support.crawling import Job

pytestmark = pytest.mark.xdist_group("dask")

LOGIN = """<httpFetchers><fetcher class="GenericHttpFetcher"><authentication><method>basic</method>
    <preemptive>true</preemptive><credentials><username>me</username><password>${sitePassword}</password></credentials>
    </authentication></fetcher></httpFetchers>"""

TAGGER = """
from pathlib import Path
from norconex_py.model.declare import settings
import stamp_words

@settings
class Stamp:
    file: Path

    def handle(self, doc):
        doc.metadata.set("stamp", stamp_words.FIRST + self.file.read_text())
"""


def test_workers_get_modules_and_files_and_use_their_own_secrets(tmp_path, serve, postgres_url, dask, monkeypatch):
    site = serve({"/": "Home"})
    handlers = '<importer><postParseHandlers><handler class="stamping.Stamp"><file>stamp.txt</file></handler>'
    job = StoredJob(tmp_path, postgres_url, [site], LOGIN + handlers + "</postParseHandlers></importer>")
    job.committers = '<committer class="XMLFileCommitter"><directory>relative</directory></committer>'
    (tmp_path / "stamping.py").write_text(TAGGER)
    (tmp_path / "stamp.txt").write_text(" file")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SITE_PASSWORD", "the client's")
    dask.have(0).have(1, SITE_PASSWORD="the worker's")
    try:
        for version in ("first", "a second"):
            (tmp_path / "stamp_words.py").write_text(f"FIRST = {version!r}")
            run = job.cli("start", "--cluster", dask.address, "--recommit", "--processes", "0")
            assert (run.code, "new to this crawl" in run.err) == (0, False), run.err
            assert job.operations()[-1]["metadata"]["stamp"] == [f"{version} file"]
    finally:
        dask.have(0)
    assert {hit.headers["Authorization"] for hit in site.page_hits} == {
        "Basic " + base64.b64encode(b"me:the worker's").decode()
    }
    assert len(list(tmp_path.glob("relative/*-p0_1.xml"))) == 2


def test_a_worker_that_lacks_a_secret_fails_the_run_by_name(tmp_path, serve, postgres_url, dask, monkeypatch):
    dask.have(1)
    monkeypatch.setenv("SITE_PASSWORD", "only-here")
    site = serve({"/": "Home"})
    run = StoredJob(tmp_path, postgres_url, [site], LOGIN).run(dask)
    assert ('lacks the variable "sitePassword"' in run.summary.reason, site.hits) == (True, [])


@pytest.mark.parametrize(
    "crawler",
    [
        LOGIN,
        """<httpFetchers><fetcher class="GenericHttpFetcher"><headers>
        <header name="Authorization">Bearer ${sitePassword}</header></headers></fetcher></httpFetchers>""",
        """<dataStoreEngine class="JdbcDataStoreEngine"><datasource>
        <property name="jdbcUrl">jdbc:postgresql://db/crawl?user=me&amp;password=${sitePassword}</property>
        </datasource></dataStoreEngine>""",
    ],
    ids=["login", "header", "store"],
)
def test_a_secret_from_the_environment_never_travels(tmp_path, crawler, monkeypatch):
    config = Job(tmp_path, "http://site.test", crawler + "<numThreads>${threads}</numThreads>").config
    loaded = load_config(config, environment={"SITE_PASSWORD": "only-here", "THREADS": "7"})
    crate = Packer(loaded, loaded.collector.crawlers).pack(loaded.collector.crawlers[0])
    assert b"only-here" not in pickle.dumps(crate)
    with pytest.raises(UserError, match="sitePassword"):
        unpack(crate, tmp_path)
    monkeypatch.setenv("SITE_PASSWORD", "over-there")
    arrived = unpack(crate, tmp_path)
    assert (b"over-there" in pickle.dumps(arrived), arrived.num_threads) == (True, 7)


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ("--cluster local:2", 1, "needs its store in PostgreSQL"),
        ("--cluster local:0", 2, "is no cluster"),
        ("--cluster scheduler", 2, "is no cluster"),
        ("--cluster local:2 --partitions 0", 2, "1 to 1,024 partitions"),
        ("--cluster local:2 --lease nan", 2, "at least a second"),
        ("--cluster local:2 --dry-run", 2, "cannot go with --cluster"),
        ("--slice 5", 2, "--slice needs --cluster"),
        ("--store mysql://db/crawl", 1, "looks like postgresql://"),
    ],
)
def test_bad_options_are_refused_before_anything_starts(tmp_path, options, code, message):
    run = Job(tmp_path, "http://site.test").main("start", *options.split())
    assert (run.code, message in run.err) == (code, True)
    assert not (tmp_path / "work").exists()
