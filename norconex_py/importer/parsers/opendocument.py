"""OpenDocument text, spreadsheets, presentations and drawings."""

from itertools import chain

from norconex_py.importer.failures import UnreadableError
from norconex_py.importer.parsers.packages import Element, Layout, local_name, open_package
from norconex_py.importer.parsers.reading import LOCKED, Context, Reading, iso_time
from norconex_py.model.document import Document

_LAYOUT = Layout(
    holders=frozenset({"p", "h"}),
    before={
        "s": " ",
        "tab": "\t",
        "line-break": "\n",
        "table-cell": "\t",
        "note": " ",
        "frame": " ",
        "annotation": " ",
    },
    after={"p": "\n", "h": "\n", "table-row": "\n", "note-citation": " ", "title": " ", "desc": " "},
    skipped=frozenset({"tracked-changes", "binary-data", "creator", "page-number", "master-page-thumbnail"}),
)
_PROPERTIES = {"title": "title", "description": "description", "subject": "subject", "keyword": "keywords"}
_STATISTICS = {"page-count": "pages", "word-count": "words", "character-count": "characters"}


def read(doc: Document, context: Context) -> Reading:
    with open_package(doc.body, context.budget) as package:
        if package.optional_xml("META-INF/manifest.xml").find(".//{*}encryption-data") is not None:
            raise UnreadableError(LOCKED)
        margins = package.optional_xml("styles.xml").iter("{*}header", "{*}footer")
        # A spreadsheet's margins hold only placeholders for its name and page number.
        parts = [package.xml("content.xml"), *(margins if ".text" in (doc.content_type or "") else ())]
        reading = Reading(context.budget.join(chain.from_iterable(map(_LAYOUT.text, parts))))
        for meta in package.optional_xml("meta.xml").iter("{*}meta"):
            _describe(meta, reading)
    return reading


def _describe(meta: Element, reading: Reading) -> None:
    first_author = meta.findtext("{*}initial-creator")
    reading.describe(
        author=meta.findtext("{*}creator") or first_author,
        language=meta.findtext("{*}language"),
        created=iso_time(meta.findtext("{*}creation-date")),
        modified=iso_time(meta.findtext("{*}date")),
    )
    reading.add("initial-creator", first_author)
    reading.add("meta:initial-author", first_author)
    reading.add("generator", meta.findtext("{*}generator"))
    for element in meta:
        name = local_name(element)
        attributes = {key.rpartition("}")[2]: value for key, value in element.items()}
        if name in _PROPERTIES:
            reading.describe(**{_PROPERTIES[name]: element.text})
        elif name == "user-defined":
            reading.add("custom:" + attributes.get("name", ""), element.text)
        elif name == "document-statistic":
            reading.describe(**{key: attributes.get(count) for count, key in _STATISTICS.items()})
