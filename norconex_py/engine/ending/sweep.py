"""What is left when the queue runs dry: dead canonical links, orphans, and duplicates that lost their original."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from norconex_py.config.crawler import CrawlerConfig, OrphansStrategy
from norconex_py.engine.digesting.digest import CANONICAL
from norconex_py.engine.fetching import FETCH
from norconex_py.engine.queueing.admission import ENDLESS_CHAIN, RUN_LIMIT, Admission
from norconex_py.engine.queueing.gate import rescreen
from norconex_py.engine.recorder import DUPLICATE, is_doomed
from norconex_py.model.history import History
from norconex_py.model.sighting import Origin, Sighting
from norconex_py.model.verdict import State, Verdict
from norconex_py.store.crawl import CrawlStore
from norconex_py.store.urls import INDEXED, UrlRecord
from norconex_py.urls.address import site_of

UNLINKED = "nothing links to it any more"
WAS_DELETED = "; it was deleted from the index"

_ORPHANS = f"run < ? AND parent IS NULL AND {INDEXED}"
_KNOWN = f"run < ? AND parent IS NULL AND ({INDEXED} OR stage = '{RUN_LIMIT}')"
_FAILED_STARTS = f"""run = ? AND from_start = 1 AND stage <> '{RUN_LIMIT}' AND (stage = '{ENDLESS_CHAIN}'
    OR state IN ('ERROR', 'BAD_STATUS', 'NOT_FOUND', 'DEFERRED') OR (state = 'FAILED' AND stage = '{FETCH}'))"""
_FAILED_SINCE_ADOPTION = """run = ? AND parent IS NULL AND state IN ('ERROR', 'BAD_STATUS', 'FAILED')
    AND EXISTS (SELECT 1 FROM pages WHERE pages.id = urls.id
        AND committed_at IS NOT NULL AND fetched_at IS NULL AND failures <= 1)"""
_RESTING_AFTER_FAILURE = """run = ? AND from_start = 1 AND state = 'PREMATURE'
    AND EXISTS (SELECT 1 FROM pages WHERE pages.id = urls.id AND fetched_at IS NULL)"""
_FORGOTTEN_AT_ONCE = 1000
_SECONDS_TO_RECALL_A_DELETION = 30 * 86_400


class StartFailure(NamedTuple):
    url: str
    reason: str


class Sweep:
    """Each step can be repeated, so a run may be killed and resumed at any point."""

    def __init__(
        self, store: CrawlStore, config: CrawlerConfig, run: int, start_sitemaps: Mapping[str, Sequence[str]]
    ) -> None:
        self._store = store
        self._urls = store.urls
        self._config = config
        self._run = run
        self._start_sitemaps = start_sitemaps
        self._spared: set[int] = set()

    def find_more(self, admission: Admission) -> bool:
        """Returns whether anything was queued."""
        before = admission.queued
        for step in (self._keep_pages_with_dead_canonicals, self.handle_orphans, self._free_duplicates):
            step(admission)
            admission.flush()
            if admission.queued > before:
                return True
        return False

    def _keep_pages_with_dead_canonicals(self, admission: Admission) -> None:
        for record in self._urls.scan("run = ? AND stage = ?", (self._run, CANONICAL)):
            if self._leads_nowhere(record):
                admission.requeue(record.sighting._replace(own_canonical=True, revisits=record.sighting.revisits + 1))

    def _leads_nowhere(self, page: UrlRecord) -> bool:
        chain = [page]
        while chain[-1].target and chain[-1].verdict.stage != DUPLICATE:
            target = self._urls.get(chain[-1].target)
            if target is None or target.run != self._run or len(chain) > self._config.max_redirect_hops:
                return True
            if target.url == page.url:
                # Of pages that name each other, one is kept.
                return page.url == min(link.url for link in chain if link.verdict.stage == CANONICAL)
            if loop := next((chain[at:] for at, link in enumerate(chain) if link.id == target.id), None):
                return not any(link.verdict.stage == CANONICAL for link in loop)
            chain.append(target)
        end = chain[-1]
        if end.verdict.state.good or end.verdict.state is State.QUEUED:
            return False
        crawled = end.verdict.state is State.REJECTED and end.status is not None
        history = self._store.pages.history(end.id)
        still_indexed = history is not None and history.indexed and end.doom is None
        # Only the page nearest to the dead end is kept: the others lead to that one.
        return not crawled and not still_indexed and not any(link.verdict.stage == CANONICAL for link in chain[1:])

    def handle_orphans(self, admission: Admission) -> None:
        strategy = self._config.orphans_strategy
        for record in self._urls.scan(_KNOWN if strategy is OrphansStrategy.WHEN_DUE else _ORPHANS, (self._run,)):
            orphan = record.sighting._replace(
                origin=Origin.ORPHAN, from_start=False, sitemap=None, own_canonical=False, revisits=0, hops=0
            )
            refused_link = record.verdict if record.seen == self._run else None
            if strategy is OrphansStrategy.DELETE:
                self._urls.doom_with_children(record.url, refused_link.reason if refused_link else UNLINKED)
                continue
            wanted = strategy is not OrphansStrategy.IGNORE or self._outlived_its_doom(record)
            if (wanted or refused_link) and (verdict := rescreen(admission.screen, orphan)):
                self._spoil(record, orphan, verdict)
            elif wanted:
                self._reprocess(admission, record, orphan)

    def _outlived_its_doom(self, record: UrlRecord) -> bool:
        """Whether an earlier run held its deletion. Ignoring it now would leave a dead page in the index for good."""
        state = record.verdict.state
        history = None if state.good else self._store.pages.history(record.id)
        if history is None or not history.failures:
            return False
        return is_doomed(self._config, record.url, state, replace(history, failures=history.failures - 1))

    def _reprocess(self, admission: Admission, record: UrlRecord, orphan: Sighting) -> None:
        spelling = admission.screen.url(orphan.original or orphan.url).url
        if spelling == orphan.url:
            admission.requeue(orphan)
            return
        self._spoil(record, orphan, Verdict(State.REJECTED, "normalizer", f"its URL is now spelled {spelling}"))
        successor = self._urls.get(spelling)
        if successor is None or successor.run < self._run:
            admission.requeue(orphan._replace(url=spelling, original=orphan.original or orphan.url))

    def _spoil(self, record: UrlRecord, orphan: Sighting, verdict: Verdict) -> None:
        self._urls.put(orphan, verdict, self._run)
        history = self._store.pages.history(record.id) or History()
        if verdict.state is not State.FAILED:
            if is_doomed(self._config, record.url, verdict.state, history):
                self._urls.doom_with_children(record.url, verdict.reason)
            history.failures += 1
            self._store.pages.save(record.id, history)

    def _free_duplicates(self, admission: Admission) -> None:
        """A page that moved looks like a duplicate of its old address, until the run finds that one gone."""
        if not (self._config.metadata_deduplicate or self._config.document_deduplicate):
            return
        self.spare_orphans(self.troubled_sites())
        for record in self._urls.scan("stage = ? AND (run = ? OR parent IS NOT NULL)", (DUPLICATE, self._run)):
            page = self._urls.get(record.parent) if record.parent else record
            if page is None or page.run < self._run or page.sighting.revisits or not self._lost_its_original(record):
                continue
            if record.parent and (history := self._store.pages.history(page.id)):
                # Its page must be imported again, even if that has not changed.
                history.etag = history.last_modified = history.metadata_checksum = None
                self._store.pages.save(page.id, history)
            if record.run == self._run or page.verdict.state.good:
                admission.requeue(page.sighting._replace(revisits=1))

    def _lost_its_original(self, duplicate: UrlRecord) -> bool:
        holder = self._urls.get(duplicate.target or "")
        history = self._store.pages.history(holder.id) if holder and not holder.doom else None
        return history is None or history.committed_at is None or history.committed_at > (duplicate.decided_at or 0)

    def limit_met_before(self) -> str | None:
        """A run that was cut off after its limit had closed the queue resumes with nothing queued, yet incomplete."""
        closed = next(self._urls.scan("run = ? AND stage = ? AND rule IS NULL", (self._run, RUN_LIMIT)), None)
        return closed.verdict.reason if closed else None

    def start_failures(self) -> Iterator[StartFailure]:
        for record in self._urls.scan(_FAILED_STARTS, (self._run,)):
            trail, reason = record.sighting.trail, record.verdict.reason
            yield (
                StartFailure(trail[0], f"it leads to {record.url}: {reason}")
                if trail
                else StartFailure(record.url, reason)
            )
        for site, locations in self._start_sitemaps.items():
            known = self._store.sites.get(site, self._run)
            failures = {report.location: report.failure for report in known.sitemaps or ()}
            for location in locations:
                if why := failures.get(location) or (known.deferred if known.sitemaps is None else None):
                    yield StartFailure(location, why)

    def troubled_sites(self) -> dict[str, str]:
        """The sites whose pages this run may not all have found, each with why."""
        troubles = {site.site: site.trouble for site in self._store.sites.noteworthy(self._run) if site.trouble}
        for failure in self.start_failures():
            troubles.setdefault(site_of(failure.url), f"{failure.url} failed: {failure.reason}")
        for record in self._urls.scan(_FAILED_STARTS, (self._run,)):
            troubles.setdefault(record.site, f"{record.url} failed: {record.verdict.reason}")
        for record in self._urls.scan(_RESTING_AFTER_FAILURE, (self._run,)):
            troubles.setdefault(record.site, f"{record.url} failed when it was last tried, and {record.verdict.reason}")
        if self._config.orphans_strategy is OrphansStrategy.DELETE:
            # An adopted page has no stored links to stand in for it, so all that it leads to looks orphaned.
            for record in self._urls.scan(_FAILED_SINCE_ADOPTION, (self._run,)):
                troubles.setdefault(record.site, f"{record.url}, whose links are not known yet, failed")
        count = 0
        while len(troubles) > count:
            count = len(troubles)
            for orphan in self._urls.scan(f"(run < ? OR origin = ?) AND {INDEXED}", (self._run, Origin.ORPHAN.value)):
                source = site_of(orphan.sighting.source or "")
                if source in troubles:
                    troubles.setdefault(orphan.site, f"it is reached through {source}, where {troubles[source]}")
        return troubles

    def spare_orphans(self, troubles: Mapping[str, str] | None) -> int:
        """Call off the deletion of orphans on these sites, or on all. Returns how many the run has spared."""
        for record in self._urls.scan("doom IS NOT NULL AND parent IS NULL"):
            if troubles is None:
                # Its canonical URL or its original may be among what was not reached.
                unsettled = record.verdict.stage in (CANONICAL, DUPLICATE)
                spared = unsettled or (self._is_orphan(record) and not self._is_known_gone(record))
            else:
                spared = record.site in troubles and self._is_orphan(record)
            if spared:
                self._urls.doom_with_children(record.url, None)
                self._spared.add(record.id)
        return len(self._spared)

    def _is_known_gone(self, record: UrlRecord) -> bool:
        """A crawl in rounds may never have a complete run, and must still drop the pages that it finds gone."""
        asked = self._config.rounds is not None and record.run == self._run
        return asked and record.verdict.state is State.NOT_FOUND and record.site not in self._troubles_at_the_end

    @cached_property
    def _troubles_at_the_end(self) -> dict[str, str]:
        return self.troubled_sites()

    def _is_orphan(self, record: UrlRecord) -> bool:
        return record.run < self._run or record.sighting.origin is Origin.ORPHAN

    def forget_the_unseen(self, troubles: Mapping[str, str]) -> None:
        """Drop what the index does not hold and this run did not meet, so that the store does not grow."""
        homeless = "NOT EXISTS (SELECT 1 FROM urls AS holder WHERE holder.url = urls.parent)"
        condition = f"seen < ? AND NOT {INDEXED} AND (state IN ('DELETED', 'NOT_FOUND') OR {homeless})"
        ids, long_ago = [], time.time() - _SECONDS_TO_RECALL_A_DELETION
        for record in self._urls.scan(condition, (self._run,)):
            # People ask why a page is missing well after the run that deleted it.
            deleted = record.verdict.state is State.DELETED or record.verdict.reason.endswith(WAS_DELETED)
            if record.site not in troubles and not (deleted and (record.decided_at or 0) > long_ago):
                ids.append(record.id)
            if len(ids) >= _FORGOTTEN_AT_ONCE:
                self._urls.forget(ids)
                ids = []
        self._urls.forget(ids)
        self._store.sites.forget_before(self._run)
