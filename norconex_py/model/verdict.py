"""What became of a URL, and why."""

from enum import StrEnum
from typing import NamedTuple


class State(StrEnum):
    """Norconex's crawl states, then ours."""

    NEW = "NEW"
    MODIFIED = "MODIFIED"
    UNMODIFIED = "UNMODIFIED"
    PREMATURE = "PREMATURE"
    ERROR = "ERROR"
    REJECTED = "REJECTED"
    BAD_STATUS = "BAD_STATUS"
    NOT_FOUND = "NOT_FOUND"
    DELETED = "DELETED"
    REDIRECT = "REDIRECT"
    TOO_DEEP = "TOO_DEEP"
    UNSUPPORTED = "UNSUPPORTED"

    QUEUED = "QUEUED"
    DEFERRED = "DEFERRED"
    """Left for a later run: its site asked us to wait, or the run reached a limit. Never a cause for deletion."""
    FAILED = "FAILED"
    """A failure of our own, such as a parser's time-out. Never a cause for deletion."""

    @property
    def good(self) -> bool:
        return self in _GOOD


_GOOD = frozenset({State.NEW, State.MODIFIED, State.UNMODIFIED, State.PREMATURE})


class Verdict(NamedTuple):
    state: State
    stage: str
    """Where it was decided, such as `robots.txt`. Summaries group by this and by `rule`."""
    reason: str
    rule: str | None = None
    """The deciding component, with its config file and line."""
    event: str | None = None
    """The Norconex event that announces it."""
