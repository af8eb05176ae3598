"""Exit codes. When several apply, the lowest that is not 0 is used."""

from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    """The command could not do its job, or a check found a fault."""
    USAGE = 2
    BAD_CONFIG = 3
    START_FAILED = 4
    """A start URL or start sitemap could not be fetched."""
    UNDELIVERED = 5
    """Commits are still waiting for their target, or were refused by it."""
    DELETIONS_HELD = 6
