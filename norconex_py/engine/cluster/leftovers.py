"""Turns a store that a cluster has used back into one that any command can take over."""

import logging
import time

from norconex_py.engine.cluster import tables
from norconex_py.engine.cluster.leases import Leases, Orders
from norconex_py.engine.cluster.mail import MailingAdmission
from norconex_py.engine.context import RunningCrawl
from norconex_py.engine.crawler import LAST_REQUEST
from norconex_py.store.crawl import CrawlStore

log = logging.getLogger(__name__)

_QUIET_SECONDS = 2.0


def wind_up(store: CrawlStore, crawl: RunningCrawl) -> None:
    """Wait until no worker holds a lease, then queue the links that were under way. Hold the workspace's lock."""
    run = store.runs.latest()
    assert run, "A cluster's tables are made within a run."
    leases, say_at = Leases(store, run.id), time.monotonic() + _QUIET_SECONDS
    while states := leases.states():
        # One of them may send a request at any moment.
        store.set_note(LAST_REQUEST, "")
        for owner, state in states.items():
            if not leases.take_back(owner, state):
                leases.order(owner, Orders.STOP)
        if time.monotonic() > say_at:
            log.info("Waiting for %d leases of the cluster's workers to end.", len(states))
            say_at = float("inf")
        time.sleep(0.05)
    admission, more = MailingAdmission(store, crawl, run.id, {}, wake=lambda _: None), True
    while more:
        with store.db.transaction():
            more = admission.collect()
            admission.flush()
    tables.drop(store.db)
