"""Runs one importer handler or condition, given as XML, on a document."""

from norconex_py.model.body import Body
from norconex_py.model.document import Document
from norconex_py.model.metadata import Metadata
from norconex_py.model.slots import Condition, ImporterHandler
from tests.support.components import build

URL = "http://h/doc"


def document(content="", content_type="text/html", **fields):
    values = {name: [value] if isinstance(value, str) else list(value) for name, value in fields.items()}
    data = content.encode() if isinstance(content, str) else content
    metadata = Metadata({"document.contentType": [content_type], **values})
    return Document(URL, Body(data), metadata, content_type=content_type, charset="UTF-8")


def handler(name, attributes="", inside="", generation=3):
    if generation == 2:
        kind = next(kind for kind in ("filter", "transformer", "splitter", "tagger") if name.lower().endswith(kind))
        name = f"com.norconex.importer.handler.{kind}.impl.{name}"
    return build(f'<handler class="{name}" {attributes}>{inside}</handler>', ImporterHandler, generation)


def condition(name, attributes="", inside=""):
    return build(f'<condition class="{name}" {attributes}>{inside}</condition>', Condition)


def handled(handler, doc):
    if handler.applies_to(doc):
        handler.handle(doc)
    return doc
