"""Filters on text and markup."""

from norconex_py.importer.conditions.dom import DOMTest
from norconex_py.importer.conditions.text import ReferenceTest, TextTest
from norconex_py.importer.handler import Filter
from norconex_py.importer.markup import only_markup
from norconex_py.model.declare import IMPORTER, attribute, component, items
from norconex_py.model.document import Document
from norconex_py.model.filters import OnMatch
from norconex_py.model.matching import Restriction


@component(IMPORTER + "filter.impl.TextFilter")
class TextFilter(TextTest, Filter):
    """Matches documents by their content, or by any value of some fields."""

    skip_empty: bool = attribute(default=False)
    """A document with no content never matches, as in Norconex 2.x."""

    def matches(self, doc: Document) -> bool:
        return not (self.skip_empty and not self.text_of(doc)) and super().matches(doc)


@component(IMPORTER + "filter.impl.ReferenceFilter")
class ReferenceFilter(ReferenceTest, Filter):
    """Matches documents by their reference."""


@component(IMPORTER + "filter.impl.DOMFilter")
class DOMFilter(DOMTest, Filter):
    """Matches documents whose content, or a field, has an element that a selector finds."""

    restrict_to: list[Restriction] = items("restrictTo", default_factory=only_markup)
    """Handle only documents that match one of these: by default, HTML and XML."""


@component(IMPORTER + "filter.impl.RejectFilter")
class RejectFilter(Filter):
    """Rejects every document that reaches it."""

    on_match: OnMatch = attribute(default=OnMatch.EXCLUDE)
    """Every document matches, so `include` keeps them all."""

    def matches(self, doc: Document) -> bool:
        return True
