"""Which reader takes which media type. A reader's module is imported when its first document comes."""

import re
from collections.abc import Callable
from functools import lru_cache
from importlib import import_module

from norconex_py.importer import media_types
from norconex_py.importer.parsers.reading import Context, Reading
from norconex_py.model.document import Document

Reader = Callable[[Document, Context], Reading]

OFTEN_MISLABELLED = ("ole.read_document", "workbooks.read_legacy")
"""Many a ".doc" or ".xls" is an export in HTML, XML or CSV, which Office opens all the same."""

_OOXML = r"vnd\.openxmlformats-officedocument\."
# Patterns for whole subtypes, each with its module and function. The first that matches counts.
_READERS = {
    r"html|x-asp|(?:vnd\.wap\.)?xhtml\+xml": "html.read",
    r"(?:x-)?pdf": "pdf.read",
    rf"{_OOXML}wordprocessingml\.(?:document|template)|vnd\.ms-word\..*": "ooxml.read_document",
    rf"{_OOXML}presentationml\.(?:presentation|template|slideshow)|vnd\.ms-powerpoint\..*": "ooxml.read_slides",
    rf"{_OOXML}spreadsheetml\.(?:sheet|template)|vnd\.ms-excel\..*": "workbooks.read_modern",
    r"vnd\.ms-excel|(?:x-)?(?:ms-?)?excel": "workbooks.read_legacy",
    r"msword|vnd\.ms-word": "ole.read_document",
    r"vnd\.ms-powerpoint|(?:x-)?mspowerpoint": "ole.read_slides",
    r"vnd\.ms-outlook": "ole.read_message",
    r"x-tika-ooxml-protected": "ole.read_locked",
    r"(?:x-)?rtf": "rtf.read",
    r"vnd\.oasis\.opendocument\.(?:text|spreadsheet|presentation|graphics).*": "opendocument.read",
    r"epub\+zip": "epub.read",
    r"rfc822|related|x-mimearchive": "mail.read",
    r"mbox": "mail.read_mailbox",
    r"(?:x-)?zip(?:-compressed)?|java-archive": "archives.read_zip",
    r"x-(?:g|us)?tar": "archives.read_tar",
    r"(?:x-)?gzip|x-bzip2?|x-xz": "archives.read_compressed",
    r"vnd\.xfdl": "xfdl.read",
    r"(?:rss|atom)\+xml": "xml.read_feed",
    r"(?:.*\+)?xml": "xml.read",
    r"png|jpeg|gif|tiff|webp|(?:x-ms-)?bmp|jp2": "images.read",
}


@lru_cache(maxsize=256)
def reader_name(media_type: str) -> str | None:
    subtype = media_type.partition("/")[2]
    fallback = "text.read" if media_types.is_textual(media_type) else None
    return next((name for pattern, name in _READERS.items() if re.fullmatch(pattern, subtype)), fallback)


@lru_cache
def reader(name: str) -> Reader:
    module, function = name.split(".")
    found: Reader = getattr(import_module(f"{__package__}.{module}"), function)
    return found
