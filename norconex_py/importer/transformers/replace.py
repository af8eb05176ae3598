"""Transformers that replace text."""

import re

from norconex_py.importer.transformers.base import TextTransformer
from norconex_py.model.declare import IMPORTER, attribute, component, items, settings
from norconex_py.model.matching import TextMatcher

_ESCAPES = {"s": " ", "t": "\t", "n": "\n", "r": "\r"}


@settings
class ContentReplacement:
    """One replacement in the content."""

    value_matcher: TextMatcher
    """What to replace. Set `partial` and `replaceAll` on it to replace every match."""
    to_value: str | None = None
    """The new text, in which `$1` is a group of a regular expression. `<toValue></toValue>` removes the match."""

    def __post_init__(self) -> None:
        self.value_matcher.check_replacement(self.to_value)


@component(IMPORTER + "transformer.impl.ReplaceTransformer")
class ReplaceTransformer(TextTransformer):
    """Replaces text in the content."""

    replacements: list[ContentReplacement] = items("replace", default_factory=list)
    """The replacements, applied in order."""

    def transform(self, text: str) -> str:
        for replacement in self.replacements:
            text = replacement.value_matcher.replace(text, replacement.to_value)
        return text


@component(IMPORTER + "transformer.impl.ReduceConsecutivesTransformer")
class ReduceConsecutivesTransformer(TextTransformer):
    """Makes one of each run of the same text."""

    reductions: list[str] = items("reduce", default_factory=list)
    r"""Plain texts, in which `\s`, `\t`, `\n` and `\r` stand for a space, a tab, a line feed and a carriage return."""
    ignore_case: bool = attribute(default=False)
    """Ignores the case of ASCII letters. The last of a run is kept."""

    def __post_init__(self) -> None:
        super().__post_init__()
        flags = re.ASCII | (re.IGNORECASE if self.ignore_case else 0)
        texts = (re.sub(r"\\([stnr])", lambda found: _ESCAPES[found[1]], text) for text in self.reductions if text)
        self._runs = [re.compile(f"{text}({text})++", flags) for text in map(re.escape, texts)]

    def transform(self, text: str) -> str:
        for run in self._runs:
            text = run.sub(r"\1", text)
        return text
