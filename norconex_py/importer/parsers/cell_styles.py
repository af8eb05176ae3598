"""Finds the numbers that have a display format. The workbook reader gives values alone."""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from norconex_py.importer.parsers import ooxml
from norconex_py.importer.parsers.cell_formats import BUILT_IN, display
from norconex_py.importer.parsers.packages import Package

_NUMBER_CELL = re.compile(
    rb"<(?:\w+:)?c\s([^<>]*+)(?<!/)>\s*+(?:<(?:\w+:)?f\b[^<>]*+>[^<]*+(?:</(?:\w+:)?f>\s*+)?)?"
    rb"<(?:\w+:)?v>(-?\d++(?:\.\d*+)?(?:[eE][+-]?\d++)?)<"
)
_ATTRIBUTE = re.compile(rb"""(\w+)=["']([^"']*)""")
_ADDRESS = re.compile(rb"([A-Z]{1,3})(\d{1,9})")
_LONGEST_CELL = 20_000
# Records of the binary format.
_BOF, _EOF, _SHEET, _DATE_1904, _FORMAT, _STYLE = 0x809, 0x0A, 0x85, 0x22, 0x41E, 0xE0
_NUMBER, _FORMULA, _PACKED, _PACKED_RUN = 0x203, 0x06, 0x27E, 0xBD


class Shown(NamedTuple):
    """A cell's text, with its place counted from 0."""

    row: int
    column: int
    text: str


def column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def of_modern(package: Package, main: str) -> list[Iterator[Shown]]:
    """For each sheet of an XLSX file, its formatted numbers in order."""
    links = ooxml.relations(package, main)
    styles_part = next((link.part for link in links if link.kind == "styles"), "")
    if not styles_part.endswith(".xml"):
        return []
    book, styles = package.xml(main), package.xml(styles_part)
    codes = {str(number): code for number, code in BUILT_IN.items()}
    codes |= {own.get("numFmtId", ""): own.get("formatCode", "") for own in styles.iterfind("{*}numFmts/{*}numFmt")}
    by_style = {
        b"%d" % number: code
        for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if (code := codes.get(style.get("numFmtId", "")))
    }
    from_1904 = any(options.get("date1904") in ("1", "true") for options in book.iterfind("{*}workbookPr"))

    def numbers(part: str | None) -> Iterator[Shown]:
        rest = b""
        for chunk in package.chunks(part, counted=False) if part and by_style else ():
            rest, end = rest + chunk, 0
            for cell in _NUMBER_CELL.finditer(rest):
                end, attributes = cell.end(), dict(_ATTRIBUTE.findall(cell[1]))
                code = by_style.get(attributes.get(b"s", b"0"))
                if code and attributes.get(b"t", b"n") == b"n" and (at := _ADDRESS.match(attributes.get(b"r", b""))):
                    text = display(float(cell[2]), code, from_1904=from_1904)
                    yield Shown(int(at[2]) - 1, column_number(at[1]) - 1, text)
            rest = rest[end:][-_LONGEST_CELL:]

    parts = {link.id: link.part for link in links}
    ids = (sheet.xpath("string(@*[local-name() = 'id'])") for sheet in book.iterfind("{*}sheets/{*}sheet"))
    return [numbers(parts.get(str(link_id))) for link_id in ids]


def of_legacy(stream: bytes) -> list[Iterator[Shown]]:
    """The same for the `Workbook` stream of an XLS file."""
    codes, styles, starts, from_1904 = dict(BUILT_IN), [], [], False
    for kind, data in _records(stream, 0):
        if kind == _FORMAT:
            codes[_integer(data[:2])] = data[5:].decode(
                "utf-16-le" if _integer(data[4:5]) & 1 else "latin-1", "replace"
            )
        elif kind == _STYLE:
            styles.append(_integer(data[2:4]))
        elif kind == _SHEET:
            starts.append(_integer(data[:4]))
        elif kind == _DATE_1904:
            from_1904 = _integer(data) == 1
    by_style = {style: codes[number] for style, number in enumerate(styles) if number in codes}

    def numbers(start: int) -> Iterator[Shown]:
        for kind, data in _records(stream, start):
            for column, (style, number) in enumerate(_numbers(kind, data), _integer(data[2:4])):
                if code := by_style.get(style):
                    yield Shown(_integer(data[:2]), column, display(number, code, from_1904=from_1904))

    return [numbers(start) for start in starts]


def _integer(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _records(stream: bytes, at: int) -> Iterator[tuple[int, bytes]]:
    """Those of the workbook, or of one sheet without the charts in it."""
    depth = 0
    while at + 4 <= len(stream):
        kind, size = struct.unpack_from("<HH", stream, at)
        at += 4 + size
        depth += (kind == _BOF) - (kind == _EOF)
        if depth < 1:
            return
        if depth == 1:
            yield kind, stream[at - size : at]


def _numbers(kind: int, data: bytes) -> Iterator[tuple[int, float]]:
    """Each number in a record, after its style."""
    if kind in (_NUMBER, _FORMULA) and len(data) >= 14 and data[12:14] != b"\xff\xff":  # That marks other results.
        yield struct.unpack_from("<Hd", data, 4)
    elif kind in (_PACKED, _PACKED_RUN):
        for at in range(4, len(data) - 5, 6):
            style, packed = struct.unpack_from("<Hi", data, at)
            number = packed >> 2 if packed & 2 else struct.unpack("<d", struct.pack("<4xi", packed & ~3))[0]
            yield style, number / 100 if packed & 1 else float(number)
