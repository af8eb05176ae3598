"""Components built from XML, and a crawl for them to live in, without the engine."""

import threading
from dataclasses import dataclass, field
from pathlib import Path

from norconex_py.model.http import DEFAULT_USER_AGENT


def build(xml, kind, generation=3):
    """The object that an element stands for. `kind` is a slot or a `@settings` class."""
    from norconex_py.config.loader import load_element

    return load_element(xml, kind, generation=generation)


@dataclass
class BareCrawl:
    """A `Crawl` that fetches with no delays, and writes down what is asked of it."""

    work_dir: Path
    start_sites: tuple = ()
    start_logins: dict = field(default_factory=dict, kw_only=True)
    user_agent: str = DEFAULT_USER_AGENT
    collector_id: str = "collector"
    crawler_id: str = "crawler"
    stopping: threading.Event = field(default_factory=threading.Event)
    events: list = field(default_factory=list)
    deletions: list = field(default_factory=list)
    fetchers: object = None
    listening: bool = True
    resumed: bool = False

    @property
    def temp_dir(self):
        return self.work_dir

    def fetch(self, request):
        from norconex_py.fetch.chain import HttpFetchers

        self.fetchers = self.fetchers or HttpFetchers()
        return self.fetchers.fetch(request)

    def stop(self, reason):
        self.stopping.set()

    def delete(self, reference, reason, *, even_if_never_committed=False):
        self.deletions.append((reference, even_if_never_committed))

    def emit(self, event):
        self.events.append(event)
