"""Rendered text that remembers where each part of it was typed."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import NamedTuple

from norconex_py.java.velocity.limits import check_length
from norconex_py.java.velocity.syntax import Place


class Undefined(NamedTuple):
    """A reference that was printed as typed.

    `offset` is its position in the output, or None when it went into a string, which may be printed later or never.
    `has_root` says that the variable exists, and what failed is a property, call or index after it.
    """

    typed: str
    name: str
    place: Place
    offset: int | None
    has_root: bool


class _Span(NamedTuple):
    offset: int
    place: Place
    verbatim: bool


@dataclass(frozen=True)
class Rendering:
    text: str
    undefined: list[Undefined]
    names: frozenset[str]
    """The variables that were defined at any time."""
    _spans: list[_Span]

    def place_at(self, offset: int) -> Place:
        """Where the character at `offset` was typed. A variable's value counts as typed at its reference."""
        span = self._spans[bisect_right(self._spans, offset, key=lambda span: span.offset) - 1]
        lines = self.text.count("\n", span.offset, offset) if span.verbatim else 0
        return Place(span.place.file, span.place.line + lines)


class Output:
    # Long text is cut into spans of this size, so that finding a line never scans far.
    _SPAN = 4096

    def __init__(self, start: Place) -> None:
        self.length = 0
        self.spans = [_Span(0, start, False)]
        self._parts: list[str] = []

    def write(self, text: str, place: Place, *, verbatim: bool = False) -> None:
        check_length(self.length + len(text))
        for begin in range(0, len(text), self._SPAN):
            part = text[begin : begin + self._SPAN]
            self.spans.append(_Span(self.length, place, verbatim))
            self._parts.append(part)
            self.length += len(part)
            if verbatim:
                place = Place(place.file, place.line + part.count("\n"))

    def text(self) -> str:
        return "".join(self._parts)
