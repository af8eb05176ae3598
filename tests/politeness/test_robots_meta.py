import pytest

from norconex_py.model.body import Body
from norconex_py.model.document import Document
from norconex_py.model.http import Headers
from norconex_py.politeness.robots_meta import StandardRobotsMetaProvider


def read(html="", headers=(), content_type="text/html"):
    lines = Headers(("x-robots-tag", line) for line in headers)
    doc = Document("http://a/", Body(html.encode()), content_type=content_type, headers=lines)
    return " ".join(name for name, value in StandardRobotsMetaProvider().read(doc)._asdict().items() if value)


@pytest.mark.parametrize(
    ("directives", "expected"),
    [
        ("all", ""),
        ("NOINDEX, follow", "noindex"),
        ("index,nofollow", "nofollow"),
        ("noindex nofollow", "noindex nofollow"),
        ("none", "noindex nofollow"),
        ("max-image-preview:none, max-image-preview: none", ""),
        ("max-snippet:-1, noindex", "noindex"),
        ("unavailable_after: Friday, 25 Jun 2010 15:00:00 PST, nofollow", "nofollow"),
        ("otherbot: noindex, nofollow", ""),
        ("otherbot: nofollow, norconex-py: noindex", "noindex"),
    ],
)
def test_directives(directives, expected):
    assert read(f"<META CONTENT='{directives}' NAME=Robots>") == expected
    assert read(headers=[directives], content_type="application/pdf") == expected


def test_all_tags_and_headers_count():
    assert read("<meta name=robots content=all><meta name=robots content=nofollow>", ["noarchive", "noindex"]) == (
        "noindex nofollow"
    )


def test_tags_that_are_not_for_us():
    assert not read("<!-- <meta name=robots content=none> --><meta name=otherbot content=none><meta name=robots>")
    assert not read("<meta name=robots content=none>", content_type="text/plain")
    assert read("<meta name=robots content=none />", content_type="application/xhtml+xml")
