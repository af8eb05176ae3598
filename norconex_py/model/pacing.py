"""How a delay resolver wants its delays applied."""

from enum import Enum
from typing import NamedTuple


class DelayScope(Enum):
    """Which requests share a clock."""

    CRAWLER = "crawler"
    SITE = "site"
    THREAD = "thread"
    HOST = "host"
    DOMAIN = "domain"
    IP = "ip"


class Pacing(NamedTuple):
    scope: DelayScope = DelayScope.CRAWLER
    obey_crawl_delay: bool = True
    from_end: bool = False
    """Count a delay from the end of the request before, as Nutch does, and not from its start."""
    parallel: int | None = None
    """The most requests under way at once on one clock."""
    max_wait: float = 300.0
    """A site whose Crawl-delay or Retry-After asks for a longer wait, in seconds, is left for a later run."""
    busy_retries: int = 2
    """How often a URL is tried again after a 429 or 503."""
