"""Letter case of values and of field names."""

import re
from collections.abc import Callable
from enum import Enum

import regex

from norconex_py.importer.handler import Handler
from norconex_py.importer.taggers.values import TAGGER, put
from norconex_py.java.strings import WHITESPACE
from norconex_py.model.declare import attribute, component, element, items, settings
from norconex_py.model.document import Document
from norconex_py.model.matching import TextMatcher
from norconex_py.model.metadata import Metadata, OnSet

_WORD = re.compile(f"[^{WHITESPACE}]+")
_SENTENCE_GAP = re.compile(r"""((?:(?<=[.!?])|(?<=[.!?]['"]))\s[\s.!?]*|\A[\s.!?]+)""", re.ASCII)
_FIRST_LETTER = regex.compile(r"\A(.*?)([\p{Alphabetic}\p{Nd}])")


class Case(Enum):
    """A way to change letter case. Those that end in `Fully` make all the other letters small."""

    UPPER = "upper"
    LOWER = "lower"
    SWAP = "swap"
    WORDS = "words"
    WORDS_FULLY = "wordsFully"
    SENTENCES = "sentences"
    SENTENCES_FULLY = "sentencesFully"
    STRING = "string"
    STRING_FULLY = "stringFully"


class ApplyTo(Enum):
    """Which part of a field changes."""

    VALUE = "value"
    FIELD = "field"
    BOTH = "both"


def _one_for_one(char: str, changed: str) -> str:
    """Letter by letter, Java leaves alone what has no single counterpart, such as ß."""
    return changed if len(changed) == 1 else char


def _swap(value: str) -> str:
    return "".join(_one_for_one(char, char.upper()) if char.islower() else char.lower()[0] for char in value)


def _capitalize_words(value: str) -> str:
    return _WORD.sub(lambda word: _one_for_one(word[0][0], word[0][0].title()) + word[0][1:], value)


def _capitalize(value: str) -> str:
    return _FIRST_LETTER.sub(lambda found: found[1] + found[2].upper(), value, count=1)


def _capitalize_sentences(value: str) -> str:
    return "".join(map(_capitalize, _SENTENCE_GAP.split(value)))


_CHANGES: dict[Case, Callable[[str], str]] = {
    Case.UPPER: str.upper,
    Case.LOWER: str.lower,
    Case.SWAP: _swap,
    Case.WORDS: _capitalize_words,
    Case.WORDS_FULLY: lambda value: _capitalize_words(value.lower()),
    Case.SENTENCES: _capitalize_sentences,
    Case.SENTENCES_FULLY: lambda value: _capitalize_sentences(value.lower()),
    Case.STRING: _capitalize,
    Case.STRING_FULLY: lambda value: _capitalize(value.lower()),
}


@settings
class CaseChange:
    """How the case of some fields changes."""

    field_matcher: TextMatcher = element(default_factory=TextMatcher)
    """The fields to change; all of them if it is left out."""
    case: Case = attribute("type")
    """The case to give them."""
    apply_to: ApplyTo = attribute(default=ApplyTo.VALUE)
    """Whether the values change, the name, or both."""

    def apply(self, metadata: Metadata) -> None:
        change = _CHANGES[self.case]
        for name in self.field_matcher.fields(metadata):
            values = metadata.get(name)
            if self.apply_to is not ApplyTo.FIELD:
                values = [change(value) for value in values]
            if self.apply_to is not ApplyTo.VALUE:
                metadata.remove(name)
                name = change(name)
            put(metadata, name, values, OnSet.REPLACE)


@component(TAGGER + "CharacterCaseTagger")
class CharacterCaseTagger(Handler):
    """Changes the letter case of values or of field names."""

    field_matcher: TextMatcher = element(default_factory=TextMatcher)
    """The fields to change; all of them if it is left out."""
    case: Case | None = attribute("type", default=None)
    """The case to give them. `words`, `sentences` and `string` capitalize the first letter of each such unit."""
    apply_to: ApplyTo = attribute(default=ApplyTo.VALUE)
    """Whether the values change, the name, or both. A field that already has the new name is replaced."""
    others: list[CaseChange] = items("characterCase", default_factory=list)
    """Further fields, with changes of their own."""

    def __post_init__(self) -> None:
        self._changes = list(self.others)
        if self.case is not None:
            self._changes.insert(
                0, CaseChange(field_matcher=self.field_matcher, case=self.case, apply_to=self.apply_to)
            )
        elif self.field_matcher.pattern is not None or not self.others:
            raise ValueError(f'"type" is missing. Use one of {", ".join(case.value for case in Case)}.')

    def handle(self, doc: Document) -> None:
        for change in self._changes:
            change.apply(doc.metadata)
