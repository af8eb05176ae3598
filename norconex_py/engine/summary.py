"""How a crawler's run went."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from norconex_py.engine.delivery.outbox import Delivery
from norconex_py.model.slots import SitemapReport
from norconex_py.store.reports import Group

MOST_LISTED = 100


class Ending(StrEnum):
    COMPLETED = "completed"
    LIMITED = "reached its limit"
    STOPPED = "stopped"
    FAILED = "failed"


class Progress(NamedTuple):
    queued: int = 0
    fetched: int = 0
    committed: int = 0
    errors: int = 0

    def plus(self, other: "Progress") -> "Progress":
        return Progress(*map(sum, zip(self, other, strict=True)))


class StartFailure(NamedTuple):
    url: str
    reason: str


@dataclass
class Summary:
    """`progress` counts this start's work; `groups` the whole run's, with what it did before a resume."""

    crawler_id: str
    ending: Ending = Ending.FAILED
    reason: str | None = None
    """Why it did not complete."""
    seconds: float = 0.0
    progress: Progress = field(default_factory=Progress)
    deleted: int = 0
    groups: list[Group] = field(default_factory=list)
    start_failures: list[StartFailure] = field(default_factory=list)
    troubled_sites: dict[str, str] = field(default_factory=dict)
    """Sites whose pages may not all have been found, so that none of their orphans was deleted."""
    spared_orphans: int = 0
    held_deletions: dict[str, int] = field(default_factory=dict)
    sitemaps: list[SitemapReport] = field(default_factory=list)
    unparsed_types: dict[str, int] = field(default_factory=dict)
    deliveries: list[Delivery] = field(default_factory=list)
    changed_sections: list[str] = field(default_factory=list)
    """Parts of the config that differ from when the unchanged documents were committed."""

    @property
    def undelivered(self) -> bool:
        return not all(delivery.complete for delivery in self.deliveries)

    @property
    def ok(self) -> bool:
        """Whether the command line would exit with 0."""
        troubled = self.start_failures or self.undelivered or self.held_deletions
        return self.ending is not Ending.FAILED and not troubled
