"""Word files from before 2007, and encrypted Office files, which use the same container."""

from norconex_py.importer.failures import UnreadableError
from norconex_py.importer.parsers.reading import LOCKED, Context, Reading, iso_time
from norconex_py.model.document import Document

_PROPERTIES = {
    "title": "title",
    "subject": "subject",
    "author": "author",
    "keywords": "keywords",
    "comments": "description",
    "last_author": "last_author",
    "template": "template",
    "revision_number": "revision",
    "page_count": "pages",
    "word_count": "words",
    "character_count": "characters",
    "application_name": "application",
    "manager": "manager",
    "company": "company",
}


def read_document(doc: Document, context: Context) -> Reading:
    from legacy_doc import ExtractionOptions, LegacyDocError, extract_text

    limits = context.budget.limits
    options = ExtractionOptions(limits.max_size, limits.max_text_length * 4, max(limits.max_size // 512, 1024))
    try:
        found = extract_text(doc.body.read(), options=options)
    except LegacyDocError as error:
        reason = LOCKED if "encrypt" in str(error).lower() else f"it is damaged, or older than Word 97 ({error})"
        raise UnreadableError(reason) from None
    reading = Reading(found.text + "\n")
    reading.describe(**{key: found.metadata.get(name) or None for name, key in _PROPERTIES.items()})
    reading.describe(
        created=iso_time(str(found.metadata.get("created_at"))),
        modified=iso_time(str(found.metadata.get("last_saved_at"))),
    )
    return reading


def read_locked(doc: Document, context: Context) -> Reading:
    raise UnreadableError(LOCKED)
