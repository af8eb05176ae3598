import pytest

from norconex_py.fetch.chain import HttpFetchers
from norconex_py.model.declare import parts_of
from tests.support.components import BareCrawl, build


@pytest.fixture
def started(tmp_path):
    """Starts all the parts of a chain, for a crawl that begins at the given origins."""
    parts = []

    def start(chain, *origins):
        chain = build(chain, HttpFetchers) if isinstance(chain, str) else chain
        for part in parts_of(chain):
            if hasattr(part, "start"):
                part.start(BareCrawl(tmp_path, origins))
                parts.append(part)
        return chain

    yield start
    for part in parts:
        part.close()


@pytest.fixture
def fetcher(started):
    """A started chain of one fetcher with these options, for a crawl that begins at these sites."""

    def make(options, *sites, name="GenericHttpFetcher"):
        xml = f'<httpFetchers><fetcher class="{name}">{options}</fetcher></httpFetchers>'
        return started(xml, *(getattr(site, "origin", site) for site in sites))

    return make
