"""PDF: the text of each page, its notes and form fields, the bookmarks, the properties and attached files."""

import ctypes
import re
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta, timezone
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from norconex_py.importer.failures import UnreadableError
from norconex_py.importer.parsers.ocr import Ocr
from norconex_py.importer.parsers.reading import LOCKED, Attachment, Budget, Context, Reading
from norconex_py.importer.pdfium import PDFIUM_LOCK
from norconex_py.model.body import Body
from norconex_py.model.document import Document

_OCR_DPI, _OCR_MOST_PIXELS, _OCR_SMALLEST_SIDE = 300, 40_000_000, 24
_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)?(\d\d)?(\d\d)?(\d\d)?(\d\d)?(?:([+-])(\d\d)'?(\d\d)?)?")
_INFO = {"Title": "title", "Author": "author", "Subject": "subject", "Keywords": "keywords"}
_DOCINFO = {"Author": "creator", "Creator": "creator_tool", "CreationDate": "created", "ModDate": "modified"}


def read(doc: Document, context: Context) -> Reading:
    with PDFIUM_LOCK, doc.body.open() as file:
        try:
            with closing(pdfium.PdfDocument(file if doc.body.path else doc.body.data)) as pdf:
                reading = Reading(context.budget.join(_text(pdf, context.ocr)))
                _describe(pdf, reading)
                reading.attachments = list(_attachments(pdf, context.budget))
        except pdfium.PdfiumError as error:
            locked = "password" in str(error).lower() or "security" in str(error).lower()
            raise UnreadableError(LOCKED if locked else "it is damaged, cut short, or not a PDF") from None
    return reading


def _text(pdf: Any, ocr: Ocr | None) -> Iterator[str]:
    for number in range(len(pdf)):
        with closing(pdf[number]) as page, closing(page.get_textpage()) as layer:
            # pdfium joins a word that is split over two lines, and marks the place of its hyphen.
            text = re.sub("[\x02\ufffe]", "-\n", layer.get_text_range(errors="replace")).replace("\r\n", "\n")
            yield f"\n{text}\n\n"
            yield from _annotations(page)
            if ocr:
                yield from map(ocr.read, _pictures(page, has_text=bool(text.strip())))
    for bookmark in pdf.get_toc():
        yield f"\t{bookmark.get_title()}\n"


def _annotations(page: Any) -> Iterator[str]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            kind = raw.FPDFAnnot_GetSubtype(annotation)
            if kind == raw.FPDF_ANNOT_WIDGET:
                if value := _string(annotation, b"V"):
                    yield f"\t{_string(annotation, b'T')}: {value}\n"
            elif kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP) and (note := _string(annotation, b"Contents")):
                yield note + "\n"
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def _string(annotation: Any, key: bytes) -> str:
    size = raw.FPDFAnnot_GetStringValue(annotation, key, None, 0)
    buffer = ctypes.create_string_buffer(size + 2)
    raw.FPDFAnnot_GetStringValue(annotation, key, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")


def _pictures(page: Any, *, has_text: bool) -> Iterator[bytes]:
    """A page without text is read whole. On others only the images are, unless the text lies on top of a scan."""
    width, height = page.get_size()
    scale = min(_OCR_DPI / 72, (_OCR_MOST_PIXELS / max(width * height, 1)) ** 0.5)
    crops = [(0.0, 0.0, 0.0, 0.0)] if not has_text else []
    if has_text and not page.get_rotation():
        for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE], max_depth=1):
            left, bottom, right, top = image.get_bounds()
            left, bottom, right, top = max(left, 0), max(bottom, 0), min(right, width), min(top, height)
            across, down = right - left, top - bottom
            if min(across, down) >= _OCR_SMALLEST_SIDE and across * down < 0.9 * width * height:
                crops.append((left, bottom, width - right, height - top))
    for crop in crops:
        with closing(page.render(scale=scale, crop=crop, grayscale=True)) as bitmap:
            pixels = bytes(bitmap.buffer)
            rows = (pixels[start : start + bitmap.width] for start in range(0, len(pixels), bitmap.stride))
            yield b"P5 %d %d 255\n" % (bitmap.width, bitmap.height) + b"".join(rows)


def _describe(pdf: Any, reading: Reading) -> None:
    for key in ("Title", "Author", "Subject", "Keywords", "Creator", "Producer", "CreationDate", "ModDate"):
        try:
            text = pdf.get_metadata_value(key)
        except UnicodeDecodeError:
            continue
        value = _date(text) if key.endswith("Date") else text
        reading.add("pdf:docinfo:" + _DOCINFO.get(key, key.lower()), value)
        if key in _INFO or key.endswith("Date"):
            reading.describe(**{_INFO.get(key) or _DOCINFO[key]: value})
        else:
            reading.add("producer" if key == "Producer" else "xmp:CreatorTool", value)
    if version := pdf.get_version():
        reading.add("pdf:PDFVersion", version / 10)
        reading.add("dc:format", f"application/pdf; version={version / 10}")
    reading.add("pdf:encrypted", str(raw.FPDF_GetSecurityHandlerRevision(pdf) != -1).lower())
    reading.add("xmpTPg:NPages", len(pdf))


def _date(text: str) -> datetime | None:
    found = _DATE.match(text.strip())
    if found is None or not "0001" < found[1] < "9999":
        return None
    year, month, day, hour, minute, second = (int(part or 0) for part in found.groups()[:6])
    offset = timedelta(hours=int(found[8] or 0), minutes=int(found[9] or 0))
    try:
        zone = timezone(-offset if found[7] == "-" else offset)
        return datetime(year, month or 1, day or 1, hour, minute, second, tzinfo=zone)
    except ValueError:
        return None


def _attachments(pdf: Any, budget: Budget) -> Iterator[Attachment]:
    for index in range(pdf.count_attachments()):
        try:
            attachment = pdf.get_attachment(index)
            name, data = attachment.get_name(), bytes(attachment.get_data())
        except pdfium.PdfiumError:
            continue  # An entry with no file behind it.
        budget.unpack(len(data))
        yield Attachment(name or None, Body(data))
