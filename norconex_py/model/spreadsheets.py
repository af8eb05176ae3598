"""Crawled text on its way into a file that people open in a spreadsheet."""

import re

_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_FORMULA = re.compile(r"\s*+(?![+-]?\d[\d.,]*(?:[eE][+-]?\d+)?\Z)[=+\-@＝＋－＠]")


def without_controls(text: str) -> str:
    """Control characters other than tabs and line ends become spaces."""
    return _CONTROLS.sub(" ", text)


def no_formula(cell: str) -> str:
    """Puts `'` before what a spreadsheet would run. A number with a sign stays a number."""
    return "'" + cell if _FORMULA.match(cell) else cell
