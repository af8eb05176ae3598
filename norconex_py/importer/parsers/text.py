"""Plain text, CSV, JSON and source code: kept as written."""

from norconex_py.importer.parsers.reading import Context, Reading
from norconex_py.model.document import Document


def read(doc: Document, context: Context) -> Reading:
    return Reading(doc.text + "\n")
