import hashlib

import pytest

from norconex_py.model.body import Body
from norconex_py.model.document import Document
from norconex_py.model.http import Headers
from norconex_py.model.metadata import Metadata
from norconex_py.model.slots import DocumentChecksummer, MetadataChecksummer
from tests.support.components import build

CORE = "com.norconex.collector.core.checksum.impl."
LAST_MODIFIED = "com.norconex.collector.http.checksum.impl.LastModifiedMetadataChecksummer"
FIELDS = {"b": ["2", " ", "3"], "a": ["1"], "Other": ["x"]}


def md5(text):
    return hashlib.md5(text.encode()).hexdigest()


def document(fields=FIELDS, generation=3):
    metadata = Metadata({name: list(values) for name, values in fields.items()}, case_sensitive=generation == 3)
    headers = Headers((name, values[0]) for name, values in fields.items())
    return Document("http://a.test/", Body(b"text"), metadata, headers=headers)


def of_metadata(name, attributes="", children="", generation=3):
    xml = f'<metadataChecksummer class="{name}" {attributes}>{children}</metadataChecksummer>'
    return build(xml, MetadataChecksummer, generation)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [({"Last-Modified": ["then"]}, "then"), ({"last-modified": ["then"]}, "then"), ({"Last-Modified": [" "]}, None)],
)
def test_last_modified(fields, expected):
    doc = document(fields)
    assert of_metadata(LAST_MODIFIED, 'keep="true"').checksum(doc) == expected
    assert doc.metadata.first("collector.checksum-metadata") == expected


@pytest.mark.parametrize(
    ("attributes", "generation", "expected"),
    [
        ('toField="a"', 3, ["1"]),
        ('keep="true" targetField="a"', 2, ["1", "then"]),
        ('keep="true" toField="a" onSet="replace"', 3, ["then"]),
    ],
)
def test_keeping_the_checksum(attributes, generation, expected):
    doc = document({"Last-Modified": ["then"], "a": ["1"]})
    of_metadata(LAST_MODIFIED, attributes, generation=generation).checksum(doc)
    assert doc.metadata.get("a") == expected


@pytest.mark.parametrize(
    ("children", "generation", "expected"),
    [
        ('<fieldMatcher method="regex">[ab]</fieldMatcher>', 3, "a=1;b=2;b=3;"),
        ("<fieldMatcher>absent</fieldMatcher>", 3, None),
        ("", 3, None),
        ("<sourceFields>other, a</sourceFields>", 3, "a=1;"),
        ("<sourceFields>other, a</sourceFields>", 2, "a=1;other=x;"),
        ("<sourceFields>other</sourceFields><sourceFieldsRegex>a|B</sourceFieldsRegex>", 2, "Other=x;a=1;"),
    ],
)
def test_chosen_fields(children, generation, expected):
    checksummer = of_metadata(CORE + "GenericMetadataChecksummer", "", children, generation)
    assert checksummer.checksum(document(generation=generation)) == expected


@pytest.mark.parametrize(
    ("combine", "children", "generation", "expected"),
    [
        (False, "", 3, md5("text")),
        (False, "<fieldMatcher>a</fieldMatcher>", 3, md5("a=1;") + "|"),
        (False, "<fieldMatcher>absent</fieldMatcher>", 3, None),
        (True, "<sourceFields>a</sourceFields>", 2, md5("a=1;") + "|" + md5("text")),
        (True, "", 3, md5("text")),
        (True, "", 2, md5("Other=x;a=1;b=2;b=3;") + "|" + md5("text")),
    ],
)
def test_md5(combine, children, generation, expected):
    attributes = f'class="{CORE}MD5DocumentChecksummer" keep="true" combineFieldsAndContent="{str(combine).lower()}"'
    xml, doc = f"<documentChecksummer {attributes}>{children}</documentChecksummer>", document(generation=generation)
    assert build(xml, DocumentChecksummer, generation).checksum(doc) == expected
    assert doc.metadata.first("collector.checksum-doc") == expected
