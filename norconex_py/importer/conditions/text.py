"""Tests of text: the content, a field or the reference."""

from norconex_py.importer.conditions.base import MatchCondition
from norconex_py.importer.content import Reading
from norconex_py.java.strings import is_blank
from norconex_py.model.declare import IMPORTER, attribute, component, element, settings
from norconex_py.model.document import Document
from norconex_py.model.matching import Restriction, TextMatcher
from norconex_py.model.slots import Condition


@settings
class TextTest(Reading):
    field_matcher: TextMatcher = element(default_factory=TextMatcher)
    """The fields to test. Without it, the content is tested."""
    value_matcher: TextMatcher = element(default_factory=TextMatcher)
    """The text to look for. Without it, any content matches, and fields match if they are absent."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._in_fields = Restriction(field_matcher=self.field_matcher, value_matcher=self.value_matcher)

    def matches(self, doc: Document) -> bool:
        if self.field_matcher.pattern is None:
            return any(map(self.value_matcher.matches, self.sections(doc)))
        return self._in_fields.matches(doc.metadata)


@settings
class ReferenceTest:
    value_matcher: TextMatcher = element(default_factory=TextMatcher)
    """The references to look for."""

    def matches(self, doc: Document) -> bool:
        return self.value_matcher.matches(doc.reference)


@component(IMPORTER + "condition.impl.TextCondition")
class TextCondition(TextTest, MatchCondition):
    """Holds if the content, or any value of some fields, matches."""


@component(IMPORTER + "condition.impl.ReferenceCondition")
class ReferenceCondition(ReferenceTest, MatchCondition):
    """Holds if the document's reference matches."""


@component(IMPORTER + "condition.impl.BlankCondition")
class BlankCondition(Condition):
    """Holds if the content is empty, or if some fields are absent or hold only white space."""

    field_matcher: TextMatcher = element(default_factory=TextMatcher)
    """The fields to test. Without it, the content is tested."""
    match_any_blank: bool = attribute(default=False)
    """One blank value is enough. Otherwise all must be blank."""

    def holds(self, doc: Document) -> bool:
        if self.field_matcher.pattern is None:
            return doc.body.size == 0
        values = self.field_matcher.values(doc.metadata)
        return not values or (any if self.match_any_blank else all)(map(is_blank, values))
