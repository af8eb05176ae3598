"""The thread that delivers one target's operations."""

import errno
import json
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from norconex_py.committers.parts import PartsCommitter, Seat, finish_marked, write_mark
from norconex_py.committers.queue import DEFAULT_RETRIES, SplitBatch
from norconex_py.engine.consignments import Consignment, batches, unpack
from norconex_py.engine.targets import Target, short_hash
from norconex_py.model.commits import BatchRefusedError, TargetError, TargetUnavailableError
from norconex_py.model.declare import describe
from norconex_py.model.diagnostics import UserError
from norconex_py.model.events import Event
from norconex_py.model.printable import printable
from norconex_py.model.secrets import mask_secrets
from norconex_py.model.slots import Crawl
from norconex_py.store.database import Database, StoreError
from norconex_py.store.outbox import Queue, Status

log = logging.getLogger(__name__)

# Small batches are read and acknowledged many at a time, as each transaction costs the whole crawl an fsync.
_LOAD = 500
_ACKNOWLEDGE_EVERY = 0.25
_LONGEST_RETRY_AFTER = 600.0
_LONGEST_PROBLEM = 2000
_FAILURES_LOGGED = 20
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _OutOfTimeError(Exception):
    """The crawl is stopping. What is left waits for the next run."""


class _Outcome(NamedTuple):
    consignment: Consignment
    problem: str | None


class Courier:
    """A committer is started, used and closed on this one thread."""

    def __init__(
        self, db: Database, queue: Queue, target: Target, crawl: Crawl, case_sensitive: bool, partition: int | None
    ) -> None:
        self.queue = queue
        self.target = target
        self.settings = target.sender.queue_settings()
        self.upserts = self.deletes = 0
        self.problem: str | None = None
        """Why the target is not taking operations at present."""
        self.error: Exception | None = None
        """Why it gets no more in this run."""
        self.fatal = False
        """Whether the error is one that must stop the crawl."""
        self.holds_up_the_crawl: Callable[[], bool] = lambda: False
        self._db = db
        self._crawl = crawl
        self._case_sensitive = case_sensitive
        self._seat = Seat(target.own_folder, short_hash(f"{crawl.work_dir.absolute()} {target.identity}"), partition)
        self._files = target.sender if isinstance(target.sender, PartsCommitter) else None
        backlog = queue.backlog()
        # Each pair has one writer, the recorder or this thread, so neither needs a lock.
        self._added, self._added_bytes = backlog.waiting, backlog.waiting_bytes
        self._settled = self._settled_bytes = 0
        self._has_failures = bool(backlog.failed or backlog.ignored)
        self._failures = 0
        self._outcomes: list[_Outcome] = []
        self._due = max(1, self.settings.queue_size or self.settings.batch_size)
        self._work = threading.Event()
        self._ready = threading.Event()
        self._go = threading.Event()
        self._finishing = False
        self._deadline = float("inf")
        self._abandoned = False
        self._thread = threading.Thread(target=self._run, name=f"commit-{target.kind}", daemon=True)

    @property
    def waiting_bytes(self) -> int:
        return self._added_bytes - self._settled_bytes

    def start(self) -> None:
        """Start and check the target. Nothing is sent before `go`."""
        self._thread.start()
        self._ready.wait()
        if self.error is not None:
            self._thread.join()
            raise self.error

    def go(self) -> None:
        self._go.set()

    def added(self, count: int, size: int) -> None:
        self._added += count
        self._added_bytes += size

    def wake(self) -> None:
        if self._is_due():
            self._work.set()

    def finish(self, deadline: float) -> None:
        self._finishing, self._deadline = True, deadline
        self._go.set()
        self._work.set()

    def join(self, seconds: float) -> bool:
        self._thread.join(max(0, seconds))
        return not self._thread.is_alive()

    def abandon(self) -> None:
        """Stop waiting for a request that hangs. The store is about to close, so its answer goes unrecorded."""
        self._abandoned = True
        self.problem = self.problem or "It had not answered when the crawl stopped."

    def _is_due(self) -> bool:
        full = min(self.settings.max_batch_bytes, self.settings.max_backlog)
        return self._added - self._settled >= self._due or self.waiting_bytes >= full

    def _run(self) -> None:
        with self._catching(), self._announced("INIT"):
            self._open()
        self._ready.set()
        if self.error is not None:
            return
        self._go.wait()
        with self._catching():
            self._deliver()
        with self._catching(), self._announced("CLOSE"):
            self._close()

    @contextmanager
    def _catching(self) -> Iterator[None]:
        try:
            yield
        except _OutOfTimeError:
            pass
        except BaseException as error:  # A user's class may call sys.exit.
            if self._abandoned or self.error is not None:
                return
            if not isinstance(error, UserError | OSError):
                log.debug("%s failed.", self.target, exc_info=error)
            self.problem = _in_words(error)
            disk_full = isinstance(error, OSError) and error.errno in _DISK_FULL
            if disk_full:
                self.problem += " Nothing is lost: make room, then start again to resume."
            self.fatal = disk_full or isinstance(error, StoreError)
            self.error = error if isinstance(error, StoreError) else TargetError(f"{self.target}: {self.problem}")
            if self._ready.is_set():
                log.error("%s gets nothing more in this run: %s", self.target, self.problem)

    def _open(self) -> None:
        if self._files is not None:
            self._finish_files()
            self._files.open(self._seat)
            self.queue.set_mark(write_mark(self._files.unfinished()))
        if start := getattr(self.target.committer, "start", None):
            start(self._crawl)

    def _close(self) -> None:
        try:
            if close := getattr(self.target.committer, "close", None):
                close()
        finally:
            if self._files is not None and not self._abandoned:
                self._finish_files()
                self.queue.set_mark(None)
                self._files.release()

    def _finish_files(self) -> None:
        for mark in self.queue.marks():
            finish_marked(mark)

    def _deliver(self) -> None:
        patience = max(self.settings.max_wait.total_seconds(), 0.01)
        self._deliver_load(whole_batches=False)
        while not self._finishing:
            woken = self._work.wait(patience)
            self._work.clear()
            if not woken and self._added > self._settled:
                self._deliver_load(whole_batches=False)
            while self._is_due() and self._deliver_load(whole_batches=True):
                pass
        while self._deliver_load(whole_batches=False):
            pass

    def _deliver_load(self, *, whole_batches: bool) -> bool:
        self._check_time()
        size = self.settings.batch_size
        entries = self.queue.oldest(max(_LOAD // size, 1) * size, self.settings.max_batch_bytes)
        if whole_batches and len(entries) > size:
            del entries[len(entries) // size * size :]
        consignments = unpack(entries, self.queue, self.target.sender, self._case_sensitive)
        if self._crawl.listening:
            for each in consignments:
                self._emit("ACCEPT_YES" if each.operation else "ACCEPT_NO", each.entry.reference)
        self._outcomes += [_Outcome(each, None) for each in consignments if each.operation is None]
        acknowledged_at = time.monotonic()
        try:
            for batch in batches(consignments, size):
                self._send(batch)
                if time.monotonic() - acknowledged_at > _ACKNOWLEDGE_EVERY:
                    self._acknowledge()
                    acknowledged_at = time.monotonic()
        except (TargetError, _OutOfTimeError):
            if self._files is None:
                self._acknowledge()
            raise
        self._acknowledge()
        return bool(entries)

    def _send(self, batch: list[Consignment]) -> None:
        """Send a batch, splitting it for as long as the target refuses it whole."""
        rest = deque([batch])
        while rest:
            some = rest.popleft()
            try:
                refusals = self._commit(some)
            except BatchRefusedError as error:
                if len(some) > 1:
                    singly = self.settings.on_commit_failure.split_batch is SplitBatch.ONE
                    step = 1 if singly else (len(some) + 1) // 2
                    rest.extendleft(reversed([some[start : start + step] for start in range(0, len(some), step)]))
                    continue
                refusals = {some[0].entry.reference: str(error)}
            for each in some:
                refusal = refusals.get(each.entry.reference)
                problem = None if refusal is None else _one_line(str(refusal) or "Refused, with no reason given.")
                self._outcomes.append(_Outcome(each, problem))
                if self._crawl.listening:
                    self._emit(f"{each.verb}_{'ERROR' if problem else 'END'}", each.entry.reference, problem)

    def _commit(self, batch: list[Consignment]) -> Mapping[str, str]:
        """One batch, with its retries."""
        policy = self.settings.on_commit_failure
        outages = counted = faults = 0
        while True:
            self._check_time()
            try:
                return self._attempt(batch)
            except (TargetUnavailableError, ConnectionError, TimeoutError) as error:
                self.problem = _in_words(error)
                if self._files is not None:
                    raise
                if self._finishing or self.holds_up_the_crawl():
                    counted += 1
                    if counted > (DEFAULT_RETRIES if policy.max_retries is None else policy.max_retries):
                        raise
                outages += 1
                asked = min(getattr(error, "retry_after", None) or 0.0, _LONGEST_RETRY_AFTER)
                pause = max(policy.pause(counted or outages), asked)
                log.warning("%s is unavailable; trying again in %.3g s: %s", self.target, pause, self.problem)
                self._acknowledge()
                self._pause(pause, at_least=asked)
            except (TargetError, BatchRefusedError):
                raise
            except Exception as error:
                if self._files is not None or (isinstance(error, OSError) and error.errno in _DISK_FULL):
                    raise
                log.debug("%s failed.", self.target, exc_info=error)
                faults += 1
                if faults > (policy.max_retries or 0):
                    raise BatchRefusedError(_in_words(error)) from error
                self._pause(policy.pause(faults), at_least=policy.pause(faults))

    def _attempt(self, batch: list[Consignment]) -> Mapping[str, str]:
        with self._announced("BATCH"):
            if self._crawl.listening:
                for each in batch:
                    self._emit(f"{each.verb}_BEGIN", each.entry.reference)
            refusals = self.target.sender.commit([each.operation for each in batch if each.operation])
        if self.problem is not None:
            log.info("%s is back.", self.target)
            self.problem = None
        if refusals is not None and not isinstance(refusals, Mapping):
            raise TargetError(f"commit() must return None or reasons by reference, not {type(refusals).__name__}.")
        return refusals or {}

    def _pause(self, seconds: float, *, at_least: float) -> None:
        """Wait. The end of the crawl cuts a long back-off short, as the retries that count begin then."""
        began, finishing = time.monotonic(), self._finishing
        while (left := began + (seconds if finishing == self._finishing else at_least) - time.monotonic()) > 0:
            if time.monotonic() + left >= self._deadline:
                raise _OutOfTimeError
            time.sleep(min(left, 0.05))

    def _check_time(self) -> None:
        if self._abandoned or time.monotonic() >= self._deadline:
            raise _OutOfTimeError

    def _acknowledge(self) -> None:
        outcomes, self._outcomes = self._outcomes, []
        if not outcomes or self._abandoned:
            return
        problems = {each.entry.id: problem for each, problem in outcomes if problem}
        sent = [(each.operation, each.id_fields) for each, problem in outcomes if each.operation and not problem]
        upserts = [(one.reference, fields and json.dumps(fields)) for one, fields in sent if not one.delete]
        deletes = [one.reference for one, _ in sent if one.delete]
        mark = None if self._files is None else write_mark(self._files.unfinished())
        with self._db.transaction():
            if self._has_failures:
                self.queue.supersede_failures(each.entry.reference for each, _ in outcomes)
            self.queue.remove([each.entry.id for each, problem in outcomes if not problem])
            self.queue.fail(problems, Status.IGNORED if self.target.sender.ignores_errors() else Status.FAILED)
            self.queue.record_upserts(upserts)
            self.queue.record_deletes(deletes)
            if mark is not None:
                self.queue.set_mark(mark)
        self._has_failures |= bool(problems)
        self.upserts += len(upserts)
        self.deletes += len(deletes)
        self._settled += len(outcomes)
        self._settled_bytes += sum(each.entry.size for each, _ in outcomes)
        for each, problem in outcomes:
            if problem:
                self._failures += 1
                level = logging.WARNING if self._failures <= _FAILURES_LOGGED else logging.DEBUG
                log.log(level, "%s refused %s: %s", self.target, printable(each.entry.reference), problem)
        if self._files is not None:
            self._files.acknowledged()

    @contextmanager
    def _announced(self, step: str) -> Iterator[None]:
        self._emit(f"{step}_BEGIN")
        try:
            yield
        except Exception as error:
            self._emit(f"{step}_ERROR", reason=_in_words(error))
            raise
        self._emit(f"{step}_END")

    def _emit(self, name: str, reference: str | None = None, reason: str | None = None) -> None:
        if self._crawl.listening and not self._abandoned:
            rule = describe(self.target.committer)
            self._crawl.emit(Event(f"COMMITTER_{name}", self._crawl, reference, reason=reason, rule=rule))


def _in_words(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return _one_line(f"{error.strerror}: {error.filename}." if error.filename else f"{error.strerror}.")
    ours = isinstance(error, UserError | BatchRefusedError)
    return _one_line(str(error) if ours else f"{type(error).__name__}: {error}")


def _one_line(text: str) -> str:
    return printable(mask_secrets(text)[:_LONGEST_PROBLEM])
