"""A slice's crawl: its requests need a lease, share clocks with other partitions, and reuse the run's robots.txt."""

import json
import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from norconex_py.config.crawler import CrawlerConfig
from norconex_py.engine.cluster.tables import NOW
from norconex_py.engine.cluster.tenure import Tenure
from norconex_py.engine.context import RunningCrawl
from norconex_py.engine.outcome import Task
from norconex_py.engine.queueing.clocks import clock_name
from norconex_py.engine.queueing.frontier import Frontier, Lane, Ticket
from norconex_py.model.body import Body
from norconex_py.model.events import Event
from norconex_py.model.http import Headers, InterruptedFetchError, Purpose, Request, Response
from norconex_py.model.pacing import DelayScope
from norconex_py.model.slots import EventListener
from norconex_py.model.verdict import State
from norconex_py.store.database import Database, StoreError

_ASK_AGAIN = 0.05
_DAY = 86_400.0


@dataclass
class _Hold:
    """A clock that this slice has to itself, while some of its requests are under way."""

    threads: set[int] = field(default_factory=set)
    last: float = -math.inf


class SliceFrontier(Frontier):
    """Partitions go by host, so a domain or an address may span several. They hold its clock in turn."""

    def __init__(self, crawl: RunningCrawl, tenure: Tenure) -> None:
        super().__init__(crawl.config.delay, crawl.config.num_threads, crawl.halting)
        self._crawl = crawl
        self._tenure = tenure
        self._shares_clocks = self.pacing.scope in (DelayScope.DOMAIN, DelayScope.IP)
        self._holds: dict[str, _Hold] = {}
        self._holding = threading.Lock()

    def use_turn(self, task: Task) -> Ticket:
        self._clear_to_send(task.sighting.url, self._under_way[task][0])
        return super().use_turn(task)

    def wait_turn(self, url: str, crawl_delay: float | None = None) -> Ticket:
        self.let_go()
        ticket = super().wait_turn(url, crawl_delay)
        self._clear_to_send(url, ticket[0])
        return ticket

    def sending(self, ticket: Ticket, url: str | None) -> None:
        super().sending(ticket, url)
        self.check_lease()
        for hold in list(self._holds.values()):
            if threading.get_ident() in hold.threads:
                hold.last = time.monotonic()

    def release(self, task: Task, *, try_again: bool = False) -> None:
        self.let_go()
        super().release(task, try_again=try_again)

    def check_lease(self) -> None:
        with self.needing_store():
            self._tenure.check()

    @contextmanager
    def needing_store(self) -> Iterator[None]:
        """A fetcher must not take the store's failure for the site's."""
        try:
            yield
        except StoreError as error:
            self._crawl.fail(error)
            raise InterruptedFetchError(str(error)) from None

    def _clear_to_send(self, url: str, lane: Lane) -> None:
        if self._shares_clocks:
            self.let_go()
            name, delay = clock_name(lane.site, self.pacing.scope) or lane.site, self.delay(lane, url)
            while (delay > 0 or self.pacing.parallel) and (wait := self._try_to_hold(name, delay)) > 0:
                self._pause(wait)
        self.check_lease()

    def _try_to_hold(self, name: str, delay: float) -> float:
        """Returns 0 if the request may go out, or else how long to wait."""
        db, owner = self._tenure.db, self._tenure.owner
        with self._holding, self.needing_store():
            if (hold := self._holds.get(name)) is None:
                take = f"""INSERT INTO clocks VALUES (?, ?, 0) ON CONFLICT (name) DO UPDATE SET holder = excluded.holder
                    WHERE clocks.holder IS NULL AND clocks.last + ? <= {NOW}"""
                if not db.execute(take, (name, owner, delay)):
                    rows = db.query(f"SELECT last + ? - {NOW} FROM clocks WHERE name = ?", (delay, name))
                    return float(rows[0][0] if rows and rows[0][0] > 0 else _ASK_AGAIN)
                hold = self._holds[name] = _Hold()
            if len(hold.threads) >= (self.pacing.parallel or math.inf):
                return _ASK_AGAIN
            if (wait := hold.last + delay - time.monotonic()) > 0:
                return wait
            hold.threads.add(threading.get_ident())
            hold.last = time.monotonic()
            return 0

    def let_go(self) -> None:
        """This thread's request has ended. A clock that cannot be handed back goes with the lease."""
        if not self._holds:
            return
        thread = threading.get_ident()
        with self._holding, suppress(StoreError):
            for name, hold in [item for item in self._holds.items() if thread in item[1].threads]:
                hold.threads.remove(thread)
                if self.pacing.from_end:
                    hold.last = time.monotonic()
                if not hold.threads:
                    del self._holds[name]
                    sql = f"UPDATE clocks SET holder = NULL, last = {NOW} - ? WHERE name = ? AND holder = ?"
                    self._tenure.db.execute(sql, (time.monotonic() - hold.last, name, self._tenure.owner))


class SliceCrawl(RunningCrawl):
    """Its own listeners are those that delete. Its events are also kept for the client's, if it has any."""

    frontier: SliceFrontier

    def __init__(
        self, collector_id: str, config: CrawlerConfig, listeners: list[EventListener], folder: Path, temp_dir: Path
    ) -> None:
        super().__init__(collector_id, config, listeners, folder, temp_dir)
        self.listeners = listeners
        self._events: deque[Event] | None = None

    def hold(self, tenure: Tenure, *, client_listens: bool) -> None:
        self.frontier = SliceFrontier(self, tenure)
        self._db = tenure.db
        if client_listens:
            self.listening, self._events = True, deque()

    def emit(self, event: Event) -> None:
        if self._events is not None:
            self._events.append(event)
        super().emit(event)

    def post_events(self, db: Database) -> None:
        if waiting := self._events:
            events = [waiting.popleft() for _ in range(len(waiting))]
            rows = [(e.name, e.reference, e.referrer, e.status, e.status_text, e.reason, e.rule) for e in events]
            db.write("INSERT INTO events (events) VALUES (?)", (json.dumps(rows),))

    def fetch(self, request: Request) -> Response:
        try:
            with self.frontier.needing_store():
                return self._robots_txt(request) if request.purpose is Purpose.ROBOTS_TXT else super().fetch(request)
        finally:
            self.frontier.let_go()

    def _robots_txt(self, request: Request) -> Response:
        """A site is asked as seldom as by one machine, however many slices crawl it."""
        lasts = getattr(self.config.robots_txt, "refresh_after", None)
        # The provider will keep it for as long again.
        oldest = (lasts.total_seconds() if lasts else _DAY) / 2
        sql = f"SELECT response, body FROM robots WHERE url = ? AND fetched_at > {NOW} - ?"
        for stored, body in self._db.query(sql, (request.url, oldest)):
            facts = json.loads(stored)
            facts |= {"state": State(facts["state"]), "headers": Headers(map(tuple, facts["headers"]))}
            return Response(request.url, body=Body(body), **facts)
        self.frontier.check_lease()
        response = super().fetch(request)
        if 200 <= response.status < 500 and response.status != 429:
            kept = ("state", "status", "reason", "redirect", "content_type", "charset")
            facts = {name: getattr(response, name) for name in kept}
            facts["headers"] = [line for line in response.headers if line[0].lower() != "set-cookie"]
            self._db.execute(
                f"""INSERT INTO robots VALUES (?, {NOW}, ?, ?) ON CONFLICT (url) DO UPDATE
                SET fetched_at = excluded.fetched_at, response = excluded.response, body = excluded.body""",
                (request.url, json.dumps(facts), response.body.read()),
            )
        return response
