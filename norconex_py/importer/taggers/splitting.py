"""Several values where there was one."""

import re

from norconex_py.importer.content import Decoding
from norconex_py.importer.handler import Handler
from norconex_py.importer.taggers.values import TAGGER, convert, put, require
from norconex_py.java import strings
from norconex_py.java.regex import Pattern
from norconex_py.model.declare import attribute, component, element, items, settings, text
from norconex_py.model.document import Document
from norconex_py.model.matching import TextMatcher
from norconex_py.model.metadata import Metadata, OnSet

_WORD = re.compile(f"[^{strings.WHITESPACE}]+")


@settings
class Separator:
    """What stands between values."""

    pattern: str = text(default="")
    """The separator. If it is empty, fields are split at white space."""
    regex: bool = attribute(default=False)
    """Reads it as a regular expression."""

    def __post_init__(self) -> None:
        self._regex = Pattern(self.pattern, literal=not self.regex)

    def split_value(self, value: str) -> list[str]:
        """Empty parts are dropped, but for the one after a plain separator at the very end."""
        if self.regex:
            return [part for part in self._regex.split(value) if not strings.is_blank(part)]
        if not self.pattern or not value:
            return _WORD.findall(value)
        *parts, last = value.split(self.pattern)
        return [*filter(None, parts), last]

    def split_content(self, content: str) -> list[str]:
        """Empty parts are kept, but for those before the first separator and after the last."""
        parts = self._regex.split(content, -1)
        return parts[not parts[0] : len(parts) - (not parts[-1])]


@settings
class Split:
    """Splits the content, or the values of some fields."""

    field_matcher: TextMatcher = element(default_factory=TextMatcher)
    """The fields to split, in place of the content."""
    separator: Separator = element(default_factory=Separator)
    """Where to split."""
    to_field: str | None = attribute(default=None)
    """The field to write. Without it, the fields change in place."""
    on_set: OnSet = attribute(default=OnSet.APPEND)
    """What happens to the values that `toField` already has."""
    skip_duplicates: bool = attribute(default=False)
    """Leaves each value only once in the fields that are written."""

    def __post_init__(self) -> None:
        if self.field_matcher.pattern is None:
            require(self.to_field, '"toField"')

    def drop_duplicates(self, metadata: Metadata) -> None:
        for name in [self.to_field] if self.to_field else self.field_matcher.fields(metadata):
            put(metadata, name, list(dict.fromkeys(metadata.get(name))), OnSet.REPLACE)


@component(TAGGER + "SplitTagger")
class SplitTagger(Decoding, Handler):
    """Splits text into several values."""

    splits: list[Split] = items("split", default_factory=list)
    """The splits to make, in order."""

    def handle(self, doc: Document) -> None:
        for split in self.splits:
            if split.field_matcher.pattern is not None:
                convert(doc.metadata, split.field_matcher, split.separator.split_value, split.to_field, split.on_set)
            elif split.to_field:
                put(doc.metadata, split.to_field, split.separator.split_content(self.text_of(doc)), split.on_set)
            if split.skip_duplicates:
                split.drop_duplicates(doc.metadata)
