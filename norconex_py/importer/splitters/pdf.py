"""Splits a PDF into its pages."""

import io
from contextlib import closing
from typing import Any, ClassVar

from norconex_py.importer.failures import LimitError, UnreadableError
from norconex_py.importer.handler import Handler
from norconex_py.importer.markup import only_types
from norconex_py.importer.pdfium import PDFIUM_LOCK
from norconex_py.importer.splitters.piece import Piece
from norconex_py.model.declare import IMPORTER, component, items
from norconex_py.model.document import Document
from norconex_py.model.matching import Restriction

PAGE_NUMBER = "document.pdf.pageNumber"
PAGE_COUNT = "document.pdf.numberOfPages"
MAX_BYTES = 512 * 1024 * 1024
"""For all the pages of a file together. Each has its own copy of the fonts and images that it shares with others."""

_PDF = "application/pdf"
_INFO = ("Title", "Author", "Subject", "Keywords", "Creator", "Producer", "CreationDate", "ModDate")


@component(IMPORTER + "splitter.impl.PDFPageSplitter")
class PDFPageSplitter(Handler):
    """Makes a PDF of each page, with `document.pdf.pageNumber` and `document.pdf.numberOfPages`.

    A file of one page only gets those fields.
    """

    needs_markup: ClassVar[bool] = True

    restrict_to: list[Restriction] = items("restrictTo", default_factory=lambda: only_types(_PDF))
    """Handle only documents that match one of these: by default, PDFs."""
    reference_page_prefix: str | None = "#"
    """What stands between the file's reference and the page number. Browsers open `#page=` at that page."""

    def handle(self, doc: Document) -> None:
        if doc.parsed or doc.metadata.first(PAGE_NUMBER) not in (None, "0"):
            return
        pages = _split(doc)
        if not pages:
            doc.metadata.set(PAGE_NUMBER, "1")
            doc.metadata.set(PAGE_COUNT, "1")
        for number, page in enumerate(pages, 1):
            piece = Piece(doc, self, str(number), page, _PDF, self.reference_page_prefix or "")
            piece.metadata.set(PAGE_NUMBER, str(number))
            piece.metadata.set(PAGE_COUNT, str(len(pages)))
            doc.children.append(piece)


def _split(doc: Document) -> list[bytes]:
    """The pages, if there are several."""
    import pypdfium2 as pdfium

    pages: list[bytes] = []
    room = MAX_BYTES
    try:
        with PDFIUM_LOCK, closing(pdfium.PdfDocument(doc.body.read())) as whole:
            info = _info(whole)
            for index in range(len(whole) if len(whole) > 1 else 0):
                with closing(pdfium.PdfDocument.new()) as single, io.BytesIO() as file:
                    single.import_pages(whole, [index])
                    single.save(file, version=whole.get_version())
                    pages.append(_with_info(file.getvalue(), info))
                if (room := room - len(pages[-1])) < 0:
                    raise LimitError(f"its pages take more than {MAX_BYTES:,} bytes as separate files")
    except pdfium.PdfiumError:
        raise UnreadableError("it cannot be split: it is damaged, locked, or not a PDF") from None
    return pages


def _info(pdf: Any) -> bytes:
    """The title, author and dates, as a PDF dictionary."""
    entries = []
    for key in _INFO:
        try:
            if value := pdf.get_metadata_value(key):
                entries.append(f"/{key}<FEFF{value.encode('utf-16-be').hex()}>")
        except UnicodeError:
            continue
    return f"<<{''.join(entries)}>>".encode()


def _with_info(page: bytes, info: bytes) -> bytes:
    """Pdfium cannot write a title. An incremental update (ISO 32000-1, 7.5.6) replaces the dictionary that it wrote."""
    trailer, _, tail = page[page.rindex(b"trailer") :].partition(b"startxref")
    number = int(trailer.partition(b"/Info")[2].split()[0])
    replacement = b"%d 0 obj\n%s\nendobj\n" % (number, info)
    table = b"xref\n0 1\n0000000000 65535 f \n%d 1\n%010d 00000 n \n" % (number, len(page))
    trailer = trailer.replace(b"<<", b"<</Prev %d" % int(tail.split()[0]), 1)
    return b"%s%s%s%sstartxref\n%d\n%%%%EOF\n" % (page, replacement, table, trailer, len(page) + len(replacement))
