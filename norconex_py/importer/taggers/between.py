"""The text between two markers."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate

from norconex_py.importer.content import Reading
from norconex_py.importer.handler import Handler
from norconex_py.importer.taggers.values import TAGGER, convert, put, require
from norconex_py.model.declare import attribute, component, element, items, settings
from norconex_py.model.document import Document
from norconex_py.model.matching import TextMatcher
from norconex_py.model.metadata import OnSet

MAX_EXTRACTED = 50_000_000
"""Characters. Many starts can share one end, so that the values together are far longer than the text."""


class _Search:
    """Finds a marker's places in the text as it is written, even if the marker is matched with accents apart."""

    def __init__(self, marker: TextMatcher, text: str) -> None:
        self._regex, self._text = marker.regex, text
        self._offsets: range | list[int] = range(len(text) + 1)
        if marker.ignore_diacritic and not unicodedata.is_normalized("NFD", text):
            self._text = unicodedata.normalize("NFD", text)
            self._offsets = [0, *accumulate(len(unicodedata.normalize("NFD", char)) for char in text)]

    def spans(self) -> Iterator[tuple[int, int]]:
        return (self._as_written(*found.span()) for found in self._regex.finditer(self._text))

    def first_from(self, start: int) -> tuple[int, int] | None:
        found = self._regex.search(self._text, self._offsets[start])
        return self._as_written(*found.span()) if found else None

    def _as_written(self, start: int, end: int) -> tuple[int, int]:
        return bisect_left(self._offsets, start), bisect_left(self._offsets, end)


@settings
class TextBetween:
    """Writes the text from each start marker to the next end marker. The last in the text comes first."""

    field_matcher: TextMatcher = element(default_factory=TextMatcher)
    """The fields to search, in place of the content."""
    start_matcher: TextMatcher
    """What stands before the text."""
    end_matcher: TextMatcher
    """What stands after it."""
    inclusive: bool = attribute(default=False)
    """Keeps the markers in the value."""
    to_field: str | None = attribute(default=None)
    """The field to write. Without it, the fields that were searched change in place."""
    on_set: OnSet = attribute(default=OnSet.APPEND)
    """What happens to the values that `toField` already has."""

    def __post_init__(self) -> None:
        if self.field_matcher.pattern is None:
            require(self.to_field, '"toField"')
        if not self.start_matcher.pattern or not self.end_matcher.pattern:
            raise ValueError('The start or the end is empty. For a space, set xml:space="preserve" on its element.')

    def values_in(self, text: str) -> list[str]:
        ends = _Search(self.end_matcher, text)
        spans: list[tuple[int, int]] = []
        end = None
        for start in _Search(self.start_matcher, text).spans():
            if end is None or end[0] < start[1]:
                end = ends.first_from(start[1])
            if end is None:
                break
            spans.append((start[0], end[1]) if self.inclusive else (start[1], end[0]))
        if sum(last - first for first, last in spans) > max(MAX_EXTRACTED, len(text)):
            raise ValueError(
                f'The texts between "{self.start_matcher.pattern}" and "{self.end_matcher.pattern}" overlap so much '
                f"that they come to more than {MAX_EXTRACTED:,} characters."
            )
        return [text[first:last] for first, last in reversed(spans)]


@component(TAGGER + "TextBetweenTagger")
class TextBetweenTagger(Reading, Handler):
    """Extracts the text between markers."""

    betweens: list[TextBetween] = items("textBetween", default_factory=list)
    """The pairs of markers, in order."""

    def handle(self, doc: Document) -> None:
        for between in self.betweens:
            if between.field_matcher.pattern is not None:
                convert(doc.metadata, between.field_matcher, between.values_in, between.to_field, between.on_set)
            elif between.to_field:
                values = [value for section in self.sections(doc) for value in between.values_in(section)]
                put(doc.metadata, between.to_field, values, between.on_set)
