"""What all handlers share."""

from abc import abstractmethod

from norconex_py.model.declare import attribute, items, settings
from norconex_py.model.document import Document
from norconex_py.model.filters import OnMatch
from norconex_py.model.matching import Restriction, restricted_to
from norconex_py.model.slots import ImporterHandler
from norconex_py.model.verdict import Verdict


class RejectedError(Exception):
    """Ends a document's import. Documents already split off it go on."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.reason)
        self.verdict = verdict


@settings
class Handler(ImporterHandler):
    restrict_to: list[Restriction] = items("restrictTo", default_factory=list)
    """Handle only documents that match one of these."""

    def applies_to(self, doc: Document) -> bool:
        return restricted_to(self.restrict_to, doc.metadata)

    @abstractmethod
    def handle(self, doc: Document) -> None: ...


@settings
class Filter(Handler):
    """A handler that keeps or rejects. The importer weighs all include filters of a phase together."""

    on_match: OnMatch = attribute(default=OnMatch.INCLUDE)
    """Whether a match keeps the document or rejects it."""

    @abstractmethod
    def matches(self, doc: Document) -> bool: ...

    def handle(self, doc: Document) -> None:
        """Filters change nothing."""
