"""Taggers that drop fields."""

from norconex_py.importer.handler import Handler
from norconex_py.importer.taggers.values import TAGGER, fields_of
from norconex_py.model.declare import component, items
from norconex_py.model.document import Document
from norconex_py.model.matching import TextMatcher


@component(TAGGER + "KeepOnlyTagger")
class KeepOnlyTagger(Handler):
    """Drops every field whose name does not match."""

    field_matchers: list[TextMatcher] = items("fieldMatcher", default_factory=list)
    """The fields to keep. There may be several matchers; with none, every field is kept."""

    def handle(self, doc: Document) -> None:
        if self.field_matchers:
            metadata = doc.metadata
            kept = {name for matcher in self.field_matchers for name in matcher.fields(metadata)}
            metadata.retain(kept.__contains__)


@component(TAGGER + "DeleteTagger")
class DeleteTagger(Handler):
    """Drops every field whose name matches."""

    field_matchers: list[TextMatcher] = items("fieldMatcher", default_factory=list)
    """The fields to drop. There may be several matchers."""

    def __post_init__(self) -> None:
        if not self.field_matchers or any(matcher.pattern is None for matcher in self.field_matchers):
            raise ValueError("A <fieldMatcher> must name the fields to delete.")

    def handle(self, doc: Document) -> None:
        for name in fields_of(doc.metadata, self.field_matchers):
            doc.metadata.remove(name)
