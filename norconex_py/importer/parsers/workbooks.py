"""Excel workbooks: each sheet's name, then its cells, a row to a line."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import chain

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum

from norconex_py.importer.failures import LimitError, UnreadableError
from norconex_py.importer.parsers import ooxml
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
        reading.text = context.budget.join(chain(_cells(doc), notes))
    return reading


def read_legacy(doc: Document, context: Context) -> Reading:
    reading = Reading()
    reading.text = context.budget.join(_cells(doc, reading))
    return reading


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
    if rows and max(rows) * max(map(_column_number, columns)) > MAX_SHEET_CELLS:
        raise LimitError(f"a sheet spans more than {MAX_SHEET_CELLS:,} cells")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _cells(doc: Document, described: Reading | None = None) -> Iterator[str]:
    try:
        with doc.body.open() as file, CalamineWorkbook.from_filelike(file) as book:
            if described:
                _describe(book, described)
            for index, sheet in enumerate(book.sheets_metadata):
                yield sheet.name + "\n"
                if sheet.typ != SheetTypeEnum.WorkSheet:
                    continue
                cells = book.get_sheet_by_index(index)
                for row in cells.iter_rows() if cells.start else ():
                    if line := "\t".join(map(_shown, row)).rstrip("\t"):
                        yield f"\t{line}\n"
                yield "\n"
    except PasswordError:
        raise UnreadableError(LOCKED) from None
    except CalamineError as error:
        raise UnreadableError(f"it is damaged, or not a workbook ({error})") from None
    except BaseException as error:
        if type(error).__name__ == "PanicException":  # Rust's, which is no Exception and cannot be imported.
            raise UnreadableError(f"it is damaged ({error})") from None
        raise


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
        return f"{value:.15g}"
    return value.isoformat(" ", "seconds") if isinstance(value, datetime) else str(value)
