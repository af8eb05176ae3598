"""Transformers that cut parts out of the text."""

import unicodedata
from collections.abc import Callable

from norconex_py.importer.content import Decoding
from norconex_py.importer.handler import Handler
from norconex_py.importer.transformers.base import TextTransformer
from norconex_py.model.declare import IMPORTER, attribute, component, items, settings
from norconex_py.model.document import Document
from norconex_py.model.matching import TextMatcher


def _require_marker(matcher: TextMatcher, tag: str) -> None:
    if not matcher.pattern:
        raise ValueError(f"<{tag}> is empty. Give it the text to look for.")
    matcher.regex  # noqa: B018 (compiled now, so that a bad pattern is reported at load time)


def _cut(text: str, cut: Callable[[str], str], *matchers: TextMatcher) -> str:
    if not any(matcher.ignore_diacritic for matcher in matchers):
        return cut(text)
    # Such a matcher gives positions in the decomposed text.
    decomposed = unicodedata.normalize("NFD", text)
    rest = cut(decomposed)
    return text if rest == decomposed else unicodedata.normalize("NFC", rest)


@component(IMPORTER + "transformer.impl.StripAfterTransformer")
class StripAfterTransformer(TextTransformer):
    """Removes all that follows the first match."""

    strip_after_matcher: TextMatcher
    """The marker, which is looked for anywhere in the text."""
    inclusive: bool = attribute(default=False)
    """Removes the marker too."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_marker(self.strip_after_matcher, "stripAfterMatcher")

    def transform(self, text: str) -> str:
        return _cut(text, self._head, self.strip_after_matcher)

    def _head(self, text: str) -> str:
        found = self.strip_after_matcher.regex.search(text)
        return text[: found.start() if self.inclusive else found.end()] if found else text


@component(IMPORTER + "transformer.impl.StripBeforeTransformer")
class StripBeforeTransformer(TextTransformer):
    """Removes all that comes before the first match."""

    strip_before_matcher: TextMatcher
    """The marker, which is looked for anywhere in the text."""
    inclusive: bool = attribute(default=False)
    """Removes the marker too."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_marker(self.strip_before_matcher, "stripBeforeMatcher")

    def transform(self, text: str) -> str:
        return _cut(text, self._tail, self.strip_before_matcher)

    def _tail(self, text: str) -> str:
        found = self.strip_before_matcher.regex.search(text)
        return text[found.end() if self.inclusive else found.start() :] if found else text


@settings
class Stretch:
    """The text from a start marker to the next end marker."""

    start_matcher: TextMatcher
    """The start marker."""
    end_matcher: TextMatcher
    """The end marker. A start with no end after it is left alone."""
    inclusive: bool = attribute(default=False)
    """Removes the markers too."""

    def __post_init__(self) -> None:
        _require_marker(self.start_matcher, "startMatcher")
        _require_marker(self.end_matcher, "endMatcher")

    def strip(self, text: str) -> str:
        kept, kept_from, at = [], 0, 0
        while at <= len(text) and (start := self.start_matcher.regex.search(text, at)):
            end = self.end_matcher.regex.search(text, start.end())
            if end is None:
                break
            kept.append(text[kept_from : start.start() if self.inclusive else start.end()])
            kept_from = end.end() if self.inclusive else end.start()
            at = max(kept_from, start.start() + 1)
        return "".join(kept) + text[kept_from:]


@component(IMPORTER + "transformer.impl.StripBetweenTransformer")
class StripBetweenTransformer(TextTransformer):
    """Removes all that stands between pairs of markers."""

    stretches: list[Stretch] = items("stripBetween", default_factory=list)
    """The pairs, applied in order."""

    def transform(self, text: str) -> str:
        for stretch in self.stretches:
            text = _cut(text, stretch.strip, stretch.start_matcher, stretch.end_matcher)
        return text


@component(IMPORTER + "transformer.impl.SubstringTransformer")
class SubstringTransformer(Decoding, Handler):
    """Keeps a range of the content's characters."""

    begin: int = attribute(default=0)
    """The position of the first character to keep, counted from 0."""
    end: int = attribute(default=-1)
    """The position of the first character to drop. -1 keeps all the rest."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 <= self.end < self.begin:
            raise ValueError(f'"end" ({self.end}) cannot be smaller than "begin" ({self.begin}).')

    def handle(self, doc: Document) -> None:
        text = self.text_of(doc)
        kept = text[max(self.begin, 0) : self.end if self.end >= 0 else None]
        if kept != text:
            doc.text = kept
