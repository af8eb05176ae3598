"""Crawler and collector options that no other subject covers, each with and without."""

import gzip

import pytest

from norconex_py.api import Collector
from tests.support.crawling import Job, sitemap
from tests.support.site import Page, links


def fields(job, path="/"):
    return next(each["metadata"] for each in job.operations() if each["reference"] == job.origin + path)


def test_crawlers_start_an_interval_apart(serve, tmp_path):
    first, second = serve({"/": "One"}), serve({"/": "Two"})
    job = Job(tmp_path, first, collector="<crawlersStartInterval>1 hour</crawlersStartInterval>")
    xml = job.xml().replace(
        "</crawlers>", f'<crawler id="late"><startURLs><url>{second.url()}</url></startURLs></crawler></crawlers>'
    )
    job.xml = lambda: xml
    collector = Collector(job.config)
    early, late = collector.run(
        processes=0, on_event=lambda event: event.name == "CRAWLER_RUN_END" and collector.stop()
    )
    assert (early.progress.committed, late.reason, second.hits) == (1, "it had not begun", [])


@pytest.mark.parametrize(
    ("get", "methods", "sent"),
    [("REQUIRED", ["HEAD", "GET"], []), ("OPTIONAL", ["HEAD", "GET"], ["/"]), ("DISABLED", ["HEAD"], ["/"])],
)
def test_a_page_can_do_with_its_head(serve, tmp_path, get, methods, sent):
    site = serve({"/": lambda hit: Page("Text", 200 if hit.method == "HEAD" else 500)})
    job = Job(tmp_path, site, f"<fetchHttpHead>REQUIRED</fetchHttpHead><fetchHttpGet>{get}</fetchHttpGet>")
    assert job.run().upserts == sent
    assert [hit.method for hit in site.page_hits] == methods


@pytest.mark.parametrize(("final", "sent"), [("false", ["/"]), ("true", [])])
def test_a_head_that_finds_nothing(serve, tmp_path, final, sent):
    site = serve({"/": lambda hit: Page("Text", 404 if hit.method == "HEAD" else 200)})
    options = f"""<fetchHttpHead>OPTIONAL</fetchHttpHead>
        <httpFetchers headNotFoundIsFinal="{final}"><fetcher class="GenericHttpFetcher"/></httpFetchers>"""
    assert Job(tmp_path, site, options).run().upserts == sent


@pytest.mark.parametrize(("deduplicate", "count"), [("false", 3), ("true", 2)])
def test_pages_with_the_same_headers_are_duplicates(serve, tmp_path, deduplicate, count):
    same = {"Last-Modified": "Mon, 05 Mar 2018 08:00:00 GMT"}
    site = serve({"/": links("/a", "/b"), "/a": Page("A", headers=same), "/b": Page("B", headers=same)})
    assert len(Job(tmp_path, site, f"<metadataDeduplicate>{deduplicate}</metadataDeduplicate>").run().upserts) == count


@pytest.mark.parametrize(("percent", "deleted"), [(39, []), (40, ["/a", "/b"])])
def test_the_guards_share_of_a_site(serve, tmp_path, percent, deleted):
    pages = {f"/{name}": name for name in "abcd"}
    site = serve({"/": links(*pages), **pages})
    job = Job(tmp_path, site, f'<deletionGuard maxDocuments="1" maxPercent="{percent}"/>')
    job.run()
    del site.pages["/a"], site.pages["/b"]
    assert job.run().deletes == deleted


@pytest.mark.parametrize(("first", "sent"), [("false", ["/"]), ("true", ["/", "/a"])])
def test_filters_see_the_url_as_found_unless_it_is_normalized_first(serve, tmp_path, first, sent):
    site = serve({"/": links("/%61"), "/a": "A"})
    options = f"""<normalizeBeforeFiltering>{first}</normalizeBeforeFiltering><referenceFilters>
        <filter class="ReferenceFilter" onMatch="exclude"><valueMatcher partial="true">%61</valueMatcher></filter>
        </referenceFilters>"""
    assert Job(tmp_path, site, options).run().upserts == sent


@pytest.mark.parametrize("keep", [False, True])
def test_links_from_fields_are_followed_and_outlast_an_unchanged_page(serve, tmp_path, keep):
    site = serve({"/next": "First"})
    site.pages["/"] = Page(f'<meta name="sequel" content="{site.url("/next")}">', headers={"ETag": '"1"'})
    options = f"""<postImportLinks keep="{keep}"><fieldMatcher>sequel</fieldMatcher></postImportLinks>
        <orphansStrategy>DELETE</orphansStrategy>"""
    job = Job(tmp_path, site, options)
    assert job.run().upserts == ["/", "/next"]
    assert ("sequel" in fields(job)) is keep
    site.pages["/next"] = "Second"
    assert job.run().sent == (["/next"], [])


@pytest.mark.parametrize(
    ("kept", "depth", "inside", "outside"),
    [
        ("INSCOPE", 1, True, False),
        ("OUTSCOPE", 1, False, True),
        ("INSCOPE", 0, False, False),
        ("INSCOPE, OUTSCOPE, MAXDEPTH", 0, True, True),
    ],
)
def test_which_links_are_listed(serve, tmp_path, kept, depth, inside, outside):
    other = serve()
    site = serve({"/": links("/a", other.url())})
    options = f"<maxDepth>{depth}</maxDepth><keepReferencedLinks>{kept}</keepReferencedLinks>"
    job = Job(tmp_path, site, options, scope='stayOnPort="true"')
    job.run()
    assert fields(job).get("collector.referenced-urls", []) == [site.url("/a")] * inside
    assert fields(job).get("collector.referenced-urls-out-of-scope", []) == [other.url()] * outside


@pytest.mark.parametrize(("sensitive", "values"), [("true", ["a"]), ("false", ["a", "b"])])
def test_field_names_may_ignore_case(serve, tmp_path, sensitive, values):
    site = serve({"/": '<meta name="shelf" content="a"><meta name="SHELF" content="b">'})
    job = Job(tmp_path, site, f"<caseSensitiveFields>{sensitive}</caseSensitiveFields>")
    job.run()
    assert fields(job)["shelf"] == values


def test_a_sitemap_is_known_by_its_bytes_whatever_its_name_type_and_packing(serve, tmp_path):
    site = serve({"/a": "A"})
    xml = f'\n<?xml version="1.0"?><urlset><url><loc>{site.url("/a")}</loc></url></urlset>'
    packed = {"Content-Type": None, "Content-Encoding": "gzip"}
    site.pages |= {"/map.php": xml, "/map.gz": Page(gzip.compress(gzip.compress(xml.encode())), headers=packed)}
    listed = gzip.compress(site.url("/a").encode())
    site.pages["/in-transit.xml"] = Page(gzip.compress(xml.encode()), headers=packed)
    site.pages["/list.xml"] = Page(listed, headers={"Content-Type": "application/octet-stream"})
    for name in ("map.php", "map.gz", "in-transit.xml", "list.xml"):
        assert Job(tmp_path / name, site, start=f"<sitemap>{site.url('/' + name)}</sitemap>").run().upserts == ["/a"]


@pytest.mark.parametrize(
    ("lenient", "sent", "said"),
    [("true", ["/docs/a", "/maps/b"], "2 accepted, 0 dropped"), ("false", ["/maps/b"], "1 dropped (1: outside the")],
)
def test_a_sitemap_entry_outside_its_folder_is_queued_or_reported(serve, tmp_path, lenient, sent, said):
    site = serve({"/docs/a": "A", "/maps/b": "B"})
    site.pages["/maps/s.xml"] = sitemap(site, "/docs/a", "/maps/b")
    start = f"<sitemap>{site.url('/maps/s.xml')}</sitemap>"
    run = Job(tmp_path, site, f'<sitemapResolver lenient="{lenient}"/>', start=start).main()
    assert run.upserts == sent
    assert said in run.err
