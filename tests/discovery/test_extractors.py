import pickle

import pytest

from norconex_py.discovery.dom_links import MAX_NESTED_LINKS
from norconex_py.model.body import Body
from norconex_py.model.document import Document
from norconex_py.model.slots import LinkExtractor
from tests.support.components import build
from tests.support.handlers import document

OLD = "com.norconex.collector.http.url.impl."
PAGE = """<head><base href="/e/"><link rel=stylesheet href=css><script src=js></script>
    <meta http-equiv=refresh content="9; url=next"></head>
    <a href="a?x=1&amp;y" title=T>First <b>page</b></a> <a rel="nofollow x" href=no></a> <a href="mailto:x"></a>
    <img src=img alt=Logo> <iframe src=frame></iframe> <!-- <a href=old> -->"""


def links(name, text, inner="", attributes="", content_type="text/html", url="http://a/d/p"):
    """Each link's path, with its fields."""
    xml = f'<extractor class="{name}" {attributes}>{inner}</extractor>'
    extractor = pickle.loads(pickle.dumps(build(xml, LinkExtractor, 2 if name.startswith(OLD) else 3)))
    found = extractor.extract(Document(url, Body(text.encode()), content_type=content_type, charset="UTF-8"))
    return {
        link.url.removeprefix("http://a"): {key.removeprefix("collector.referrer-link-"): v for key, v in link.fields}
        for link in found
    }


def test_dom_defaults():
    found = links("DOMLinkExtractor", PAGE)
    assert list(found) == ["/e/a?x=1&y", "/e/js", "/e/img", "/e/frame", "/e/css", "/e/next"]
    assert found["/e/a?x=1&y"] == {"tag": "a", "attr": "href", "text": "First page", "attr.title": "T"}


@pytest.mark.parametrize("name", ["DOMLinkExtractor", "TikaLinkExtractor"])
def test_flags(name):
    found = links(name, PAGE, attributes='ignoreNofollow="true" ignoreLinkData="true"')
    assert "/e/no" in found
    assert not any(found.values())


def test_dom_schemes():
    assert list(links("DOMLinkExtractor", PAGE, "<schemes>mailto</schemes>")) == ["mailto:x"]


def test_dom_selectors():
    inner = """<linkSelector extract="attr(data-url)">[data-url]</linkSelector><linkSelector>span</linkSelector>
        <extractSelector>main, p</extractSelector><noExtractSelector>.sold</noExtractSelector>"""
    html = """<span>/0</span><main data-url=/1><p data-url=/2></p><i class=sold><span>/3</span></i><span> /4 </span>
        </main><p class=sold data-url=/5>"""
    assert list(links("DOMLinkExtractor", html, inner)) == ["/1", "/2", "/4"]


def test_dom_xml_parser_and_old_spelling():
    inner = '<dom selector="link"/><dom selector="image" extract="attr(href)"/>'
    xml = "<r><link>/1</link><image href='/2'/></r>"
    assert list(links("DOMLinkExtractor", xml, inner, 'parser="xml"', "text/xml")) == ["/1", "/2"]
    assert not links("DOMLinkExtractor", xml, inner, content_type="text/xml")


@pytest.mark.parametrize("name", ["DOMLinkExtractor", "TikaLinkExtractor"])
def test_deeply_nested_links_are_followed_without_their_text(name):
    found = links(name, "<svg>" + "".join(f"<a href=/{number}>x" for number in range(3000)))
    assert len(found) == 3000
    assert sum("text" in fields for fields in found.values()) == MAX_NESTED_LINKS


def test_tika():
    assert links("TikaLinkExtractor", PAGE) == {
        "/e/css": {"tag": "link", "attr": "href", "attr.rel": "stylesheet"},
        "/e/next": {},
        "/e/a?x=1&y": {"tag": "a", "attr": "href", "text": "First page", "attr.title": "T"},
        "/e/img": {"tag": "img", "attr": "src", "text": "Logo"},
        "/e/frame": {"tag": "iframe", "attr": "src"},
    }


def test_tika_reads_images_as_words_and_looks_into_noframes():
    html = "<a href=/1>Tom &amp;  <b>Jerry</b> <img src=/2 alt=Logo title=T></a><link href=/3><noframes><a href=/4>"
    found = links("TikaLinkExtractor", html)
    assert list(found) == ["/1", "/2", "/4"]
    assert found["/1"]["text"] == "Tom &  Jerry Logo"
    assert found["/2"] == {"tag": "img", "attr": "src", "text": "Logo"}


def test_tika_of_norconex_2():
    found = links(OLD + "TikaLinkExtractor", PAGE, "<contentTypes>text/plain</contentTypes>", content_type="text/plain")
    assert found["/e/a?x=1&y"] == {"tag": "a.href", "text": "First page", "title": "T"}
    assert found["/e/frame"] == {}


FEED = """
<?xml version="1.0"?><!DOCTYPE rss [<!ENTITY file SYSTEM "file:///absent">]>
<rss><link> http://a/1?a&amp;b&c </link><link><![CDATA[/2]]></link><enclosure url="/no"/><title>A & B &file;</title>
<entry xml:base="/blog/"><atom:link href="3"/></entry><link>4</link>"""


@pytest.mark.parametrize("content_type", ["application/rss+xml", "text/xml", "text/html"])
def test_feed_links_survive_bad_xml(content_type):
    assert list(links("XMLFeedLinkExtractor", FEED, content_type=content_type)) == ["/1?a&b&c", "/2", "/blog/3", "/d/4"]


def test_feed_extractor_reads_only_pages_that_are_xml():
    assert not links("XMLFeedLinkExtractor", "<html><link href='/1'></html>")
    assert list(links("XMLFeedLinkExtractor", "<html><link href='/1'/></html>")) == ["/1"]


def test_feed_extractor_of_norconex_2():
    name = OLD + "XMLFeedLinkExtractor"
    assert links(name, FEED, content_type="application/rdf+xml")
    assert not links(name, FEED)
    assert links(name, FEED, "<applyToContentTypePattern/>")


def patterns(*items):
    return f"<linkExtractionPatterns>{''.join(items)}</linkExtractionPatterns>"


def test_regex():
    inner = patterns(
        r"<pattern><match>(?&lt;=open)\((\d+)\)</match><replace>/docs?id=$1</replace></pattern>",
        r"<pattern><match>\S+\.txt\S*</match></pattern>",
    )
    text = f"open(1) OPEN(2) a.txt?b&amp;c {'x' * 30}.txt"
    found = links("RegexLinkExtractor", text, inner, 'maxURLLength="30"', "application/json")
    assert found == {"/docs?id=1": {}, "/d/a.txt?b&amp;c": {}}


def test_regex_of_norconex_2():
    name, text = OLD + "RegexLinkExtractor", "[/1?a&amp;b]"
    inner = patterns(r'<pattern group="1">\[(.*?)\]</pattern>')
    assert list(links(name, text, inner)) == ["/1?a&b"]
    assert not links(name, text, inner, content_type="application/json")
    inner += "<applyToContentTypePattern>.*json</applyToContentTypePattern>"
    inner += "<applyToReferencePattern>.*/api/.*</applyToReferencePattern>"
    assert links(name, text, inner, content_type="application/json", url="http://a/api/1")
    assert not links(name, text, inner, content_type="application/json")
    assert not links(name, text, inner, url="http://a/api/1")


@pytest.mark.parametrize("name", ["Html", "DOM", "Tika", "Nutch"])
@pytest.mark.parametrize(("pattern", "found"), [("/d/", ["/x"]), ("/other/", [])])
def test_an_extractor_may_be_kept_to_some_urls(name, pattern, found):
    matcher = f'<referenceMatcher partial="true">{pattern}</referenceMatcher>'
    assert list(links(f"{name}LinkExtractor", "<a href=/x>X</a>", matcher)) == found


@pytest.mark.parametrize(("decode", "found"), [("false", "/x?a&amp;b"), ("true", "/x?a&b")])
def test_regex_may_decode_entities(decode, found):
    patterns = "<linkExtractionPatterns><pattern><match>/x.*</match></pattern></linkExtractionPatterns>"
    assert list(links("RegexLinkExtractor", "See /x?a&amp;b", patterns, f'decodeEntities="{decode}"')) == [found]


@pytest.mark.parametrize(
    ("options", "found"),
    [
        ("", ["/a", "/img"]),
        ("<tags>a, form</tags>", ["/a", "/form"]),
        ("<depthLimit>2</depthLimit>", ["/a", "/img"]),
        ("<depthLimit>1</depthLimit>", []),
        ('<depthLimit>2</depthLimit><depthOverride limit="1">/d/</depthOverride>', []),
        ('<depthLimit>2</depthLimit><depthOverride limit="1">/other/</depthOverride>', ["/a", "/img"]),
    ],
)
def test_nutch(options, found):
    assert (
        list(links("NutchLinkExtractor", "<a href=/a>A</a><img src=/img><form action=/form>F</form>", options)) == found
    )


def test_nutch_hands_on_the_named_seed_fields():
    extractor = build('<extractor class="NutchLinkExtractor"><inherit>shelf</inherit></extractor>', LinkExtractor)
    doc = document("<img src=/img>", **{"collector.seed.shelf": "7", "collector.seed.other": "8"})
    assert [link.fields for link in extractor.extract(doc)] == [(("collector.seed.shelf", "7"),)]
