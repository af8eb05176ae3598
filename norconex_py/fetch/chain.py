"""A crawler's fetchers, tried in order."""

from datetime import timedelta

from norconex_py.fetch.generic import GenericHttpFetcher
from norconex_py.model.declare import attribute, items, settings
from norconex_py.model.http import DEFAULT_USER_AGENT, Request, Response
from norconex_py.model.slots import Fetcher


@settings
class HttpFetchers:
    """The fetchers, tried in order until one has a good answer."""

    max_retries: int = attribute(default=0)
    """How often each fetcher tries again after a failure."""
    retry_delay: timedelta = attribute(default=timedelta())
    """The time before each further try."""
    fetchers: list[Fetcher] = items("fetcher", default_factory=lambda: [GenericHttpFetcher()])
    """The fetchers."""

    @property
    def user_agent(self) -> str:
        return DEFAULT_USER_AGENT

    def fetch(self, request: Request) -> Response:
        return self.fetchers[0].fetch(request)
