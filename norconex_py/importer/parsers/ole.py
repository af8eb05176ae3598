"""Microsoft's compound files: Word and PowerPoint from 97 to 2003, Outlook messages, and encrypted Office files.

Offsets and record numbers are those of the [MS-DOC], [MS-PPT] and [MS-OXMSG] specifications.
"""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

import olefile

from norconex_py.importer.failures import UnreadableError
from norconex_py.importer.parsers import html
from norconex_py.importer.parsers.reading import LOCKED, Attachment, Context, Reading
from norconex_py.model import charsets
from norconex_py.model.body import Body
from norconex_py.model.document import Document

_SUMMARY = {2: "title", 3: "subject", 4: "author", 5: "keywords", 6: "description", 7: "template", 8: "last_author"}
_SUMMARY |= {
    9: "revision",
    12: "created",
    13: "modified",
    14: "pages",
    15: "words",
    16: "characters",
    18: "application",
}
_DOCUMENT_SUMMARY = {2: "category", 7: "slides", 14: "manager", 15: "company"}
_CONTROLS = dict.fromkeys(range(32)) | {7: "\t", 9: "\t", 30: "-"} | dict.fromkeys((10, 11, 12, 13, 14), "\n")
_FIELD_BEGIN, _FIELD_RESULT, _FIELD_END = "\x13", "\x14", "\x15"

_NOTES, _MASTER, _HANDOUT, _SLIDE_LIST = 0x03F0, 0x03F8, 0x0FC9, 0x0FF0
_WIDE_TEXT, _NARROW_TEXT, _ENCRYPTED_USER = 0x0FA0, 0x0FA8, 0xF3D1C4DF


@contextmanager
def _opened(doc: Document) -> Iterator[Any]:
    try:
        with doc.body.open() as file, olefile.OleFileIO(file) as ole:
            yield ole
    except (OSError, struct.error, IndexError, ValueError) as error:
        raise UnreadableError(f"it is damaged or cut short ({error})") from None


def _stream(ole: Any, name: str) -> bytes:
    return bytes(ole.openstream(name).read()) if ole.exists(name) else b""


def _described(ole: Any, text: str) -> Reading:
    reading = Reading(text.translate(_CONTROLS))
    for stream, keys in (("\x05SummaryInformation", _SUMMARY), ("\x05DocumentSummaryInformation", _DOCUMENT_SUMMARY)):
        found = ole.getproperties(stream, convert_time=True, no_conversion=[10]) if ole.exists(stream) else {}
        code_page = found.get(1)
        charset = f"cp{code_page & 0xFFFF}" if isinstance(code_page, int) else "cp1252"
        for number, key in keys.items():
            value = found.get(number)
            if isinstance(value, bytes):
                value = charsets.decode(value, charset.replace("cp10000", "mac-roman"))
            if value and not (isinstance(value, datetime) and value.year == 1601):  # Which stands for "never".
                reading.describe(**{key: value})
    return reading


def read_document(doc: Document, context: Context) -> Reading:
    with _opened(doc) as ole:
        word = _stream(ole, "WordDocument")
        version, flags = struct.unpack_from("<2xH6xH", word)
        if flags & 0x0100:
            raise UnreadableError(LOCKED)
        if version < 0xC0:
            raise UnreadableError("it is from before Word 97")
        start, size = struct.unpack_from("<II", word, 0x01A2)
        pieces = _stream(ole, "1Table" if flags & 0x0200 else "0Table")[start : start + size]
        return _described(ole, "".join(_without_field_codes(context.budget.join(_pieces(word, pieces)))))


def _pieces(word: bytes, table: bytes) -> Iterator[str]:
    at = 0
    while table[at] == 1:  # Formatting comes first.
        at += 3 + struct.unpack_from("<H", table, at + 1)[0]
    count = (struct.unpack_from("<I", table, at + 1)[0] - 4) // 12
    for index in range(count):
        first, last = struct.unpack_from("<II", table, at + 5 + 4 * index)
        (place,) = struct.unpack_from("<2xI", table, at + 9 + 4 * count + 8 * index)
        if place & 0x40000000:
            place = (place & 0x3FFFFFFF) // 2
            yield word[place : place + last - first].decode("cp1252", "replace")
        else:
            yield word[place : place + 2 * (last - first)].decode("utf-16-le", "replace")


def _without_field_codes(text: str) -> Iterator[str]:
    """A field, such as a link, is a code and then its result. Fields nest."""
    in_code: list[bool] = []
    open_codes = 0
    for piece in re.split("([\x13-\x15])", text):
        if piece == _FIELD_BEGIN:
            in_code.append(True)
            open_codes += 1
        elif piece in (_FIELD_RESULT, _FIELD_END) and in_code:
            open_codes -= in_code.pop()
            if piece == _FIELD_RESULT:
                in_code.append(False)
        elif not open_codes:
            yield piece


def read_slides(doc: Document, context: Context) -> Reading:
    with _opened(doc) as ole:
        token, last_edit = struct.unpack_from("<12xII", _stream(ole, "Current User"))
        if token == _ENCRYPTED_USER:
            raise UnreadableError(LOCKED)
        records = _stream(ole, "PowerPoint Document")
        texts = (text for start in _live_objects(records, last_edit) for text in _slide_texts(records, start))
        return _described(ole, context.budget.join(texts))


def _live_objects(records: bytes, edit: int) -> list[int]:
    """Each save appends to the file. Only the newest copy of an object counts, or deleted text would come back."""
    places: dict[int, int] = {}
    while edit:
        before, directory = struct.unpack_from("<II", records, edit + 16)
        at, end = directory + 8, directory + 8 + struct.unpack_from("<I", records, directory + 4)[0]
        while at < end:
            count, first = divmod(struct.unpack_from("<I", records, at)[0], 1 << 20)
            for number, place in enumerate(struct.unpack_from(f"<{count}I", records, at + 4), first):
                places.setdefault(number, place)
            at += 4 + 4 * count
        edit = before if before < edit else 0
    return list(dict.fromkeys(places[number] for number in sorted(places)))


def _slide_texts(records: bytes, at: int) -> Iterator[str]:
    end = at + 8 + struct.unpack_from("<I", records, at + 4)[0]
    while at + 8 <= min(end, len(records)):
        form, kind, size = struct.unpack_from("<HHI", records, at)
        at += 8
        is_template = (
            kind in (_MASTER, _HANDOUT)
            or (kind == _SLIDE_LIST and form >> 4 == 1)
            or (kind == _NOTES and records[at + 8 : at + 12] in (b"\0\0\0\0", b"\0\0\0\x80"))
        )
        if kind in (_WIDE_TEXT, _NARROW_TEXT):
            text = records[at : at + size].decode("utf-16-le" if kind == _WIDE_TEXT else "latin-1", "replace")
            yield "" if text == "*" else text + "\n"  # A lone star stands for the slide's number.
        if form & 0xF != 0xF or is_template:
            at += size


def read_message(doc: Document, context: Context) -> Reading:
    with _opened(doc) as ole:

        def text(tag: str, folder: str = "") -> str:
            wide, narrow = (_stream(ole, f"{folder}__substg1.0_{tag}{kind}") for kind in ("001F", "001E"))
            decoded = wide.decode("utf-16-le", "replace") or charsets.decode(narrow, charsets.guess(narrow))
            return decoded.rstrip("\0")

        markup = _stream(ole, "__substg1.0_10130102")
        body = text("1000") or html.text_of_markup(charsets.decode(markup, charsets.detect(markup, markup=True)))
        reading = Reading(body + "\n")
        reading.describe(title=text("0037"), author=text("0C1A"), created=_time_sent(ole))
        fields = {"subject": "0037", "Message-From": "0C1A", "Message-To": "0E04", "Message-Cc": "0E03"}
        for name, tag in fields.items():
            reading.add(name, text(tag))
        attachments = []
        for folder in sorted({path[0] + "/" for path in ole.listdir() if path[0].startswith("__attach")}):
            if data := _stream(ole, folder + "__substg1.0_37010102"):
                context.budget.unpack(len(data))
                attachments.append(Attachment(text("3707", folder) or text("3704", folder) or None, Body(data)))
        reading.attachments = attachments
        return reading


def _time_sent(ole: Any) -> datetime | None:
    entries = _stream(ole, "__properties_version1.0")[32:]
    for tag, ticks in struct.iter_unpack("<I4xQ", entries[: len(entries) // 16 * 16]):
        if tag == 0x00390040 and 0 < ticks < 1 << 61:
            return datetime(1601, 1, 1) + timedelta(microseconds=ticks // 10)
    return None


def read_locked(doc: Document, context: Context) -> Reading:
    raise UnreadableError(LOCKED)
