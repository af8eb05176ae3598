"""One run of all the crawlers in a config."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from norconex_py.engine.context import tell_collector
from norconex_py.engine.crawler import Crawler, RunOptions
from norconex_py.engine.summary import Ending, Summary
from norconex_py.engine.workspace import workspaces_of
from norconex_py.model.diagnostics import UserError

if TYPE_CHECKING:
    from norconex_py.config.loader import LoadedConfig

_TICK = 0.1


class Collector:
    def __init__(self, loaded: LoadedConfig, options: RunOptions) -> None:
        self._config = config = loaded.collector
        if not config.crawlers:
            raise UserError("The config has no crawler. Add a <crawler> inside <crawlers>.")
        self._options = options
        self.crawlers = [Crawler(workspace, loaded.tree, options) for workspace in workspaces_of(config)]
        self._stop_reason: str | None = None
        self._stopping = False

    def stop(self, reason: str) -> None:
        """Safe in a signal handler, and from any thread."""
        self._stop_reason = self._stop_reason or reason

    def run(self, tick: Callable[[], None] = lambda: None) -> list[Summary]:
        """Blocks until every crawler has ended, and calls `tick` a few times a second meanwhile."""
        config = self._config
        summaries = {
            crawler: Summary(crawler.config.id, Ending.STOPPED, "it had not begun") for crawler in self.crawlers
        }
        most = config.max_concurrent_crawlers if config.max_concurrent_crawlers > 0 else len(self.crawlers)
        interval = config.crawlers_start_interval.total_seconds() if config.crawlers_start_interval else 0
        waiting, next_start = list(self.crawlers), 0.0
        running: list[threading.Thread] = []

        def run_one(crawler: Crawler) -> None:
            summaries[crawler] = crawler.run()

        self._announce("COLLECTOR_RUN_BEGIN")
        while waiting or running:
            try:
                while waiting and len(running) < most and time.monotonic() >= next_start and not self._stop_reason:
                    crawler, next_start = waiting.pop(0), time.monotonic() + interval
                    running.append(threading.Thread(target=run_one, args=(crawler,), name=crawler.config.id))
                    running[-1].start()
                if running:
                    running[0].join(_TICK)
                else:
                    time.sleep(_TICK)
                running = [thread for thread in running if thread.is_alive()]
                if self._look_for_stop():
                    waiting.clear()
                tick()
            except KeyboardInterrupt:
                self.stop("it was interrupted")
        if self._stopping:
            self._announce("COLLECTOR_STOP_END")
        if any(summary.ending is Ending.FAILED for summary in summaries.values()):
            self._announce("COLLECTOR_ERROR")
        self._announce("COLLECTOR_RUN_END")
        return list(summaries.values())

    def _look_for_stop(self) -> bool:
        """A `stop` command reaches the crawlers that are running; those that wait must not start after it."""
        asked = [crawler.heed_stop_file() for crawler in self.crawlers]
        reason = self._stop_reason
        if (reason or any(asked)) and not self._stopping:
            self._stopping = True
            self._announce("COLLECTOR_STOP_BEGIN")
        if reason:
            for crawler in self.crawlers:
                crawler.crawl.interrupt(reason)
        return self._stopping

    def _announce(self, name: str) -> None:
        if not self._options.dry_run:
            tell_collector(self._config.event_listeners, name)
