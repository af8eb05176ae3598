import pytest

from norconex_py.model.document import Document
from norconex_py.model.filters import OnMatch
from norconex_py.model.metadata import Metadata
from norconex_py.model.slots import DocumentFilter, UrlFilter
from tests.support.components import build


def make(name, attributes, inner, slot):
    return build(f'<filter class="{name}" {attributes}>{inner}</filter>', slot)


@pytest.mark.parametrize(
    ("name", "attributes", "inner", "matching", "other"),
    [
        ("ReferenceFilter", "", "<valueMatcher>http://a/b</valueMatcher>", "/b", "/bc"),
        ("ReferenceFilter", "", '<valueMatcher method="wildcard">*/b/*</valueMatcher>', "/b/c", "/B/c"),
        ("RegexReferenceFilter", "", r".*/é\d", "/É1", "/é12"),
        ("RegexReferenceFilter", 'caseSensitive="true"', ".*/b", "/b", "/B"),
        ("ExtensionReferenceFilter", "", "gif, jpg", "/x.y.JPG?z=1#f", "/x.jpg/get?file=x.jpg"),
        ("ExtensionReferenceFilter", 'caseSensitive="true"', "jpg", "/x.jpg", "/x.JPG"),
        ("ExtensionReferenceFilter", "", "jpg", "/.jpg", "/jpg"),
        ("SegmentCountURLFilter", "", "", "/x" * 10, "/x" * 9),
        ("SegmentCountURLFilter", 'count="3"', "", "/a/b/c", "/a//b/?c/d"),
        ("SegmentCountURLFilter", 'count="2" duplicate="true"', "", "/a/b/a", "/a/b/c"),
        ("SegmentCountURLFilter", 'count="3" separator="[/-]"', "", "/a-b/c", "/a_b/c"),
    ],
)
def test_url_filters_fit_every_slot(name, attributes, inner, matching, other):
    urls = ["http://a" + matching, "http://a" + other]
    assert [make(name, attributes, inner, UrlFilter).matches_url(url) for url in urls] == [True, False]
    assert [make(name, attributes, inner, DocumentFilter).matches(Document(url)) for url in urls] == [True, False]


@pytest.mark.parametrize(
    ("name", "attributes", "inner", "expected"),
    [
        ("MetadataFilter", "", "<fieldMatcher>Type</fieldMatcher><valueMatcher>Image</valueMatcher>", True),
        ("MetadataFilter", "", "<fieldMatcher>Type</fieldMatcher><valueMatcher>image</valueMatcher>", False),
        ("MetadataFilter", "", '<fieldMatcher method="regex">T.*</fieldMatcher><valueMatcher>x</valueMatcher>', True),
        ("RegexMetadataFilter", 'field="Type"', "im.*", True),
        ("RegexMetadataFilter", 'field="Type"', "im", False),
        ("RegexMetadataFilter", 'field="Type" caseSensitive="true"', "im.*", False),
        ("RegexMetadataFilter", 'field="Absent"', ".*", False),
    ],
)
def test_metadata_filters(name, attributes, inner, expected):
    doc = Document("http://a/", metadata=Metadata({"Type": ["x", "Image"]}))
    assert make(name, attributes, inner, DocumentFilter).matches(doc) is expected


@pytest.mark.parametrize(
    ("name", "attributes"),
    [
        ("ReferenceFilter", ""),
        ("RegexReferenceFilter", ""),
        ("ExtensionReferenceFilter", ""),
        ("SegmentCountURLFilter", 'separator=""'),
        ("MetadataFilter", ""),
        ("RegexMetadataFilter", 'field="x"'),
    ],
)
def test_a_blank_filter_matches_everything_and_says_so(name, attributes):
    built = make(name, f'onMatch="EXCLUDE" {attributes}', "", DocumentFilter)
    assert built.on_match is OnMatch.EXCLUDE
    assert built.matches(Document("http://a/"))
    assert "refuses everything" in str(next(built.check()))


def test_an_extension_with_a_dot_draws_a_warning():
    assert 'Write "pdf"' in str(next(make("ExtensionReferenceFilter", "", "*.pdf", UrlFilter).check()))
