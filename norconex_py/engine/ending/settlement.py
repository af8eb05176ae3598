"""The end of a run that was not stopped: which deletions go out, and what is forgotten."""

from collections.abc import Callable
from itertools import islice

from norconex_py.engine.context import RunningCrawl
from norconex_py.engine.delivery.outbox import Outbox
from norconex_py.engine.ending import deletions
from norconex_py.engine.ending.sweep import Sweep
from norconex_py.engine.queueing.admission import RUN_LIMIT
from norconex_py.engine.summary import MOST_LISTED, Summary
from norconex_py.model.verdict import State, Verdict
from norconex_py.store.crawl import CrawlStore

EVERY_SITE = "every site"


class Settlement:
    def __init__(
        self, store: CrawlStore, crawl: RunningCrawl, run: int, outbox: Outbox, sweep: Sweep, summary: Summary
    ) -> None:
        self._store = store
        self._crawl = crawl
        self._run = run
        self._outbox = outbox
        self._sweep = sweep
        self._summary = summary

    def settle(self, why_incomplete: str | None, preview: Callable[[str, str], None] | None) -> None:
        store, sweep, summary, config = self._store, self._sweep, self._summary, self._crawl.config
        why_incomplete = why_incomplete or sweep.limit_met_before()
        with store.db.transaction():
            if why_incomplete:
                store.urls.close_queue(Verdict(State.DEFERRED, RUN_LIMIT, f"the run ended first: {why_incomplete}"))
            troubles = sweep.troubled_sites()
            summary.spared_orphans = sweep.spare_orphans(None if why_incomplete else troubles)
        listed = dict(islice(troubles.items(), MOST_LISTED))
        summary.troubled_sites = {EVERY_SITE: why_incomplete, **listed} if why_incomplete else listed
        summary.start_failures = list(islice(sweep.start_failures(), MOST_LISTED))
        sitemaps = (report for site in store.sites.noteworthy(self._run) for report in site.sitemaps or ())
        summary.sitemaps = list(islice(sitemaps, MOST_LISTED))
        summary.held_deletions = deletions.held_by_guard(store, config, self._run)
        if preview:
            for record in deletions.doomed(store):
                preview("hold" if record.site in summary.held_deletions else "delete", record.url)
        summary.deleted = deletions.carry_out(
            store, config, self._crawl, self._outbox, self._run, summary.held_deletions
        )
        if not why_incomplete:
            with store.db.transaction():
                sweep.forget_the_unseen(troubles)


def preview_upserts(store: CrawlStore, since: float, show: Callable[[str, str], None]) -> None:
    """What a dry run would have sent. A run that it resumes has sent the rest already."""
    for record in store.urls.scan("id IN (SELECT id FROM pages WHERE committed_at >= ?)", (since,)):
        show("add" if record.verdict.state is State.NEW else "change", record.url)
