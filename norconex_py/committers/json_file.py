"""JSON files."""

import json
import re
from typing import ClassVar

from norconex_py.committers.files import JAVA_WHITE_SPACE, TreeFileCommitter
from norconex_py.model.commits import Operation
from norconex_py.model.declare import COMMITTER, component

# JSON allows these bare, but terminals obey them, and some readers take them for the end of a line.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029]")
_UNSAFE_ALONE = "\x7f\u2028\u2029"


def to_json(value: object, indent: int = -1) -> bytes:
    layout = (",", ":") if indent < 0 else None
    text = json.dumps(value, ensure_ascii=False, indent=None if indent < 0 else indent, separators=layout)
    data = text.encode("utf-8", "replace")
    if re.search(b"\xc2[\x80-\x9f]", data) or any(char in text for char in _UNSAFE_ALONE):
        return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode("utf-8", "replace")
    return data


def document_of(operation: Operation, *, with_fields: bool = True) -> dict[str, object]:
    document: dict[str, object] = {"reference": operation.reference}
    if with_fields:
        document["metadata"] = dict(operation.metadata.items())
    if not operation.delete:
        document["content"] = operation.content.strip(JAVA_WHITE_SPACE).decode("utf-8", "replace")
    return document


@component(COMMITTER + "core3.fs.impl.JSONFileCommitter")
class JSONFileCommitter(TreeFileCommitter):
    """Writes documents to JSON files, each one array."""

    extension: ClassVar[str] = "json"

    def frame(self) -> tuple[bytes, bytes, bytes]:
        return (b"[", b",", b"]") if self.indent < 0 else (b"[\n", b",\n", b"\n]\n")

    def entry(self, operation: Operation) -> bytes:
        document = document_of(operation, with_fields=self.has_fields(operation))
        return to_json({self.entry_name(operation): document}, self.indent)
