"""Tests of markup."""

from norconex_py.importer.conditions.base import MatchCondition
from norconex_py.importer.markup import DOM_TYPES, Selecting, types_matcher
from norconex_py.java import dom
from norconex_py.java.selectors import Selector
from norconex_py.model.declare import IMPORTER, attribute, component, element, settings
from norconex_py.model.document import Document
from norconex_py.model.matching import TextMatcher


@settings
class DOMTest(Selecting):
    selector: Selector = attribute()
    """The elements to look for, as a JSoup selector."""
    extract: dom.Extract = attribute(default_factory=dom.Extract)
    """The part of an element that `valueMatcher` tests: `text`, `html`, `outerHtml`, `ownText`, `data`, `id`,
    `tagName`, `val`, `className`, `cssSelector` or `attr(name)`."""
    field_matcher: TextMatcher = element(default_factory=TextMatcher)
    """Fields that hold the markup. Without it, the content is tested."""
    value_matcher: TextMatcher = element(default_factory=TextMatcher)
    """The value that an element must have. Without it, any selected element is a match."""

    @property
    def needs_markup(self) -> bool:
        return self.field_matcher.pattern is None

    def matches(self, doc: Document) -> bool:
        if self.needs_markup:
            return self._found_in(self.tree_of(doc))
        return any(
            self._found_in(self.parse(value, doc.reference)) for value in self.field_matcher.values(doc.metadata)
        )

    def _found_in(self, tree: dom.Document) -> bool:
        if self.value_matcher.pattern is None:
            return self.selector.first(tree) is not None
        return any(self.value_matcher.matches(self.extract(found)) for found in self.selector.select(tree))


@component(IMPORTER + "condition.impl.DOMCondition")
class DOMCondition(DOMTest, MatchCondition):
    """Holds if the content, or a field, has an element that a selector finds."""

    content_type_matcher: TextMatcher = element(
        default_factory=lambda: types_matcher(*DOM_TYPES, "application/rdf+xml")
    )
    """The content types for which it can hold: by default, those of HTML and XML."""

    def holds(self, doc: Document) -> bool:
        return self.content_type_matcher.matches(doc.content_type or "") and self.matches(doc)
