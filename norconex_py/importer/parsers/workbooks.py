"""Excel workbooks: each sheet's name, then its cells, a row to a line."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import chain

from olefile import OleFileIO, isOleFile
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum

from norconex_py.importer.failures import LimitError, UnreadableError
from norconex_py.importer.parsers import cell_styles, ooxml
from norconex_py.importer.parsers.cell_formats import general
from norconex_py.importer.parsers.cell_styles import Shown, column_number
from norconex_py.importer.parsers.packages import Package, open_package
from norconex_py.importer.parsers.reading import LOCKED, Context, Reading
from norconex_py.model.document import Document

MAX_SHEET_CELLS = 50_000_000
_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]{1,3})(\d{1,9})["'][^<>]*+(?<!/)>""")


def read_modern(doc: Document, context: Context) -> Reading:
    reading = Reading()
    with open_package(doc.body, context.budget) as package:
        main = ooxml.main_part(package)
        sheets = [link.part for link in ooxml.relations(package, main) if link.kind == "worksheet"]
        for name in package.entries:
            if name.endswith((".xml", ".bin", ".rels")):
                _measure(package, name)
        ooxml.add_properties(package, reading)
        links = [link for sheet in sheets for link in ooxml.relations(package, sheet) if link.part.endswith(".xml")]
        notes = ooxml.related_text(package, links, "comments", "drawing")
        reading.text = context.budget.join(chain(_cells(doc, cell_styles.of_modern(package, main)), notes))
    return reading


def read_legacy(doc: Document, context: Context) -> Reading:
    reading = Reading()
    reading.text = context.budget.join(_cells(doc, cell_styles.of_legacy(_workbook_stream(doc)), reading))
    return reading


def _workbook_stream(doc: Document) -> bytes:
    """Empty if there is none. What is wrong with a file is for the workbook reader to say."""
    with doc.body.open() as file, suppress(OSError, ValueError):
        if isOleFile(file):
            with OleFileIO(file) as storage:
                return bytes(storage.openstream("Workbook").read())
    return b""


def _measure(package: Package, part: str) -> None:
    """The reader unpacks without limit, and holds a sheet as a full rectangle: two far corners would fill memory."""
    columns: set[bytes] = set()
    rows: list[int] = []
    rest = b""
    for chunk in package.chunks(part):
        if cells := _CELL.findall(rest + chunk):
            columns.update(column for column, _ in cells)
            rows += (int(cells[0][1]), int(cells[-1][1]))
        rest = chunk[-200:]
    if rows and max(rows) * max(map(column_number, columns)) > MAX_SHEET_CELLS:
        raise LimitError(f"a sheet spans more than {MAX_SHEET_CELLS:,} cells")


def _cells(doc: Document, formatted: list[Iterator[Shown]], described: Reading | None = None) -> Iterator[str]:
    try:
        with doc.body.open() as file, CalamineWorkbook.from_filelike(file) as book:
            if described:
                _describe(book, described)
            for index, sheet in enumerate(book.sheets_metadata):
                yield sheet.name + "\n"
                if sheet.typ != SheetTypeEnum.WorkSheet:
                    continue
                yield from _lines(book.get_sheet_by_index(index), formatted[index] if formatted[index:] else iter(()))
                yield "\n"
    except PasswordError:
        raise UnreadableError(LOCKED) from None
    except CalamineError as error:
        raise UnreadableError(f"it is damaged, or not a workbook ({error})") from None
    except BaseException as error:
        if type(error).__name__ == "PanicException":  # Rust's, which is no Exception and cannot be imported.
            raise UnreadableError(f"it is damaged ({error})") from None
        raise


def _lines(cells: CalamineSheet, formatted: Iterator[Shown]) -> Iterator[str]:
    if not cells.start:
        return
    first_column, shown = cells.start[1], next(formatted, None)
    for number, row in enumerate(cells.iter_rows()):
        texts = list(map(_shown, row))
        while shown and shown.row <= number:
            if shown.row == number and 0 <= shown.column - first_column < len(texts):
                texts[shown.column - first_column] = shown.text
            shown = next(formatted, None)
        if line := "\t".join(texts).rstrip("\t"):
            yield f"\t{line}\n"


def _describe(book: CalamineWorkbook, reading: Reading) -> None:
    try:
        found = book.workbook_properties
    except CalamineError:
        return
    reading.describe(author=found.creator, last_author=found.last_modified_by)
    for key in ("title", "subject", "description", "keywords", "category", "company", "created", "modified"):
        reading.describe(**{key: getattr(found, key)})


def _shown(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return general(value)
    return value.isoformat(" ", "seconds") if isinstance(value, datetime) else str(value)
