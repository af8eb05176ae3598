import pytest

from norconex_py.discovery.canonical import GenericCanonicalLinkDetector
from norconex_py.model.body import Body
from norconex_py.model.document import Document
from norconex_py.model.http import Headers
from norconex_py.model.slots import CanonicalLinkDetector
from tests.support.components import build


def page(html, content_type="text/html"):
    return Document("http://a/x/p", Body(html.encode()), content_type=content_type)


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<link rel="canonical" href="/x/p">', "http://a/x/p"),
        ("<link rel=next href=/n><LINK HREF=' b?c&amp;d ' REL=Canonical />", "http://a/x/b?c&d"),
        ('<head><noscript><img src=pixel></noscript><link rel="canonical" href="/c"></head>', "http://a/c"),
        ('<head></head><link rel="canonical" href="/c">', "http://a/c"),
        ('<body><link rel="canonical" href="/c">', None),
        ("<!-- <link rel=canonical href=/c> --><script>'<link rel=canonical href=/c>'</script>", None),
        ('<link rel="canonical" href="">', None),
        ('<link rel="canonical" href="http://[">', None),
        ('<link rel="alternate" href="/canonical">', None),
    ],
)
def test_tag(html, expected):
    assert GenericCanonicalLinkDetector().from_content(page(html)) == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (['</c>; rel="canonical"'], "http://a/c"),
        (["</n>; rel=next", '</s>; rel=preload, <b,c>; title="x, <y>"; REL=Canonical'], "http://a/x/b,c"),
        (['</n>; title="rel=canonical"; rel=next'], None),
        (["rel=canonical", "<" * 60_000], None),
    ],
)
def test_header(lines, expected):
    doc = Document("http://a/x/p", headers=Headers(("link", line) for line in lines))
    assert GenericCanonicalLinkDetector().from_headers(doc) == expected


def test_content_types():
    detector = build(
        '<canonicalLinkDetector class="com.norconex.collector.http.url.impl.GenericCanonicalLinkDetector">'
        "<contentTypes>text/plain</contentTypes></canonicalLinkDetector>",
        CanonicalLinkDetector,
        2,
    )
    tag = "<link rel=canonical href=/c>"
    assert [detector.from_content(page(tag, kind)) for kind in ("text/plain", "text/html")] == ["http://a/c", None]
