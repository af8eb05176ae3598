"""The Python API, and the events that it hands over."""

import pytest

from norconex_py import Collector, ConfigError, Ending, api
from norconex_py.config.loader import load_config
from tests.support.crawling import Job
from tests.support.nutch import NutchJob
from tests.support.site import Page, links, redirect

OF_COMPONENTS = ("COMMITTER_", "IMPORTER_")


def names(events, reference=None):
    return [e.name for e in events if e.reference == reference and not e.name.startswith(OF_COMPONENTS)]


def test_documents_are_handed_over_and_one_that_fails_comes_again(serve, tmp_path):
    site, taken = serve({"/": "<title>Home</title>" + links("/a"), "/a": "the text"}), {}
    collector = Collector(Job(tmp_path, site, start="<url>${home}</url>").config, variables={"home": site.url()})

    def picky(document):
        taken[document.reference] = document.metadata.get("title")[0]

    [summary] = collector.run(on_document=picky)
    assert (taken, summary.ending, summary.ok) == ({site.url(): "Home"}, Ending.COMPLETED, False)
    again = []
    [summary] = collector.run(on_document=again.append, processes=0)
    assert ([document.text.strip() for document in again], summary.ok) == (["the text"], True)


def test_a_nutch_folder_takes_seeds_rounds_and_waivers(serve, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    site, taken = serve({"/": links("/a", "/b"), "/a": links("/deep"), "/b": "b", "/deep": "deep"}), []
    conf = NutchJob(tmp_path, site, plugins="urlfilter-acme").config
    collector = Collector(conf, seeds="urls", rounds=2, top_n=1, waive="urlfilter-acme")
    collector.run(on_document=taken.append, processes=0)
    assert [document.reference for document in taken] == [site.url(), site.url("/a")]


def test_a_bad_config_raises_with_all_its_problems(tmp_path):
    with pytest.raises(ConfigError) as caught:
        Collector(Job(tmp_path, "http://127.0.0.1", "<maxDepth>x</maxDepth><numThreads>y</numThreads>").config)
    assert len(caught.value.problems) == 2


@pytest.mark.parametrize("processes", [0, 1])
def test_events_come_in_stage_order(serve, tmp_path, processes):
    site, events = serve({"/moved": redirect("/"), "/noindex": '<meta name="robots" content="noindex">'}), []
    site.pages["/"] = links("/moved", "/noindex", "/gone", "/x.zip", "/private")
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /private"
    options = """<numThreads>3</numThreads><referenceFilters>
        <filter class="ExtensionReferenceFilter" onMatch="exclude">zip</filter></referenceFilters>"""
    Job(tmp_path, site, options).run(processes, on_event=events.append)
    read = ["DOCUMENT_FETCHED", "CREATED_ROBOTS_META"]
    stages = {
        "/": [*read, "URLS_EXTRACTED", "DOCUMENT_IMPORTED", "DOCUMENT_COMMITTED_UPSERT"],
        "/noindex": [*read, "REJECTED_ROBOTS_META_NOINDEX"],
        "/moved": ["REJECTED_REDIRECTED"],
        "/private": ["REJECTED_ROBOTS_TXT"],
        "/gone": ["REJECTED_NOTFOUND"],
    }
    for path, expected in stages.items():
        assert names(events, site.url(path)) == ["DOCUMENT_QUEUED", *expected, "DOCUMENT_PROCESSED"]
    assert names(events, site.url("/x.zip")) == ["REJECTED_FILTER"]
    assert [(e.status, e.referrer) for e in events if e.name == "REJECTED_NOTFOUND"] == [(404, site.url())]
    cycle = names(events)
    assert cycle[:4] == ["COLLECTOR_RUN_BEGIN", "CRAWLER_INIT_BEGIN", "CRAWLER_INIT_END", "CRAWLER_RUN_BEGIN"]
    assert sorted(cycle[4:-2]) == ["CRAWLER_RUN_THREAD_BEGIN"] * 3 + ["CRAWLER_RUN_THREAD_END"] * 3
    assert cycle[-2:] == ["CRAWLER_RUN_END", "COLLECTOR_RUN_END"]


@pytest.mark.parametrize("by_command", [False, True])
def test_a_stop_is_announced_once(serve, tmp_path, by_command):
    site, events = serve({"/": links("/a"), "/a": "a"}), []
    job = Job(tmp_path, site, '<delay default="1 hour"/><sitemapResolver ignore="true"/>')

    def listen(event):
        events.append(event)
        if event.name == "DOCUMENT_FETCHED":
            job.workspace.ask_to_stop() if by_command else job.running.stop()

    assert job.run(on_event=listen).summary.ending is Ending.STOPPED
    assert sorted(name for name in names(events) if "_STOP_" in name) == [
        f"{who}_STOP_{when}" for who in ("COLLECTOR", "CRAWLER") for when in ("BEGIN", "END")
    ]


def test_a_listener_that_raises_costs_no_page(serve, tmp_path, caplog):
    site = serve({"/": links("/a"), "/a": Page("a")})
    assert Job(tmp_path, site).run(on_event=lambda event: event.reference and 1 / 0).upserts == ["/", "/a"]
    assert caplog.text.count("ZeroDivisionError") == 1


def test_a_stop_that_comes_while_the_config_is_read_holds_for_that_run_alone(serve, tmp_path, monkeypatch):
    site = serve({"/": "Home"})
    collector = Collector(Job(tmp_path, site).config)
    with monkeypatch.context() as patch:
        patch.setattr(api, "load_config", lambda *given, **options: collector.stop() or load_config(*given, **options))
        assert (collector.run(processes=0)[0].ending, site.hits) == (Ending.STOPPED, [])
    assert collector.run(processes=0)[0].ending is Ending.COMPLETED
