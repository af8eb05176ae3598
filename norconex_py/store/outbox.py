"""The outbox's tables: the operations that wait for each target, and the ledger of what each has accepted."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from itertools import chain
from typing import NamedTuple

from norconex_py.store.database import Database

_INDEXED = 200
"""How much of a document's id fields is indexed. They come from pages, and PostgreSQL limits the size of a key."""

TABLES = (
    "CREATE TABLE IF NOT EXISTS targets (id {serial}, identity TEXT NOT NULL UNIQUE, name TEXT NOT NULL)",
    # The large columns come last, so that counting and sizing never read them.
    """CREATE TABLE IF NOT EXISTS outbox (
        id {serial}, target INTEGER NOT NULL, part INTEGER NOT NULL, status INTEGER NOT NULL DEFAULT 0,
        action INTEGER NOT NULL, size BIGINT NOT NULL, reference TEXT NOT NULL, problem TEXT, failed_at {real},
        fields TEXT NOT NULL, content {blob} NOT NULL)""",
    "CREATE INDEX IF NOT EXISTS outbox_waiting ON outbox (target, id) WHERE status = 0",
    "CREATE INDEX IF NOT EXISTS outbox_failed ON outbox (target, reference) WHERE status > 0",
    """CREATE TABLE IF NOT EXISTS ledger (
        target INTEGER NOT NULL, reference TEXT NOT NULL, id_fields TEXT, PRIMARY KEY (target, reference))""",
    f"""CREATE INDEX IF NOT EXISTS ledger_ids ON ledger (target, substr(id_fields, 1, {_INDEXED}))
        WHERE id_fields IS NOT NULL""",
    """CREATE TABLE IF NOT EXISTS file_marks (
        target INTEGER NOT NULL, part INTEGER NOT NULL, mark TEXT NOT NULL, PRIMARY KEY (target, part))""",
)

_NO_PARTITION = -1
_ROWS_PER_STATEMENT = (128, 32, 8, 2, 1)


class Action(IntEnum):
    UPSERT = 0
    DELETE = 1
    DELETE_EVEN_IF_UNKNOWN = 2


class Status(IntEnum):
    WAITING = 0
    FAILED = 1
    IGNORED = 2
    """Failed, at a target whose errors the config ignores."""


class Entry(NamedTuple):
    id: int
    action: int
    size: int
    reference: str
    fields: str
    content: bytes


class Backlog(NamedTuple):
    waiting: int
    waiting_bytes: int
    failed: int
    ignored: int


class Failure(NamedTuple):
    reference: str
    delete: bool
    problem: str
    failed_at: float
    ignored: bool


class KnownTarget(NamedTuple):
    id: int
    identity: str
    name: str


def pending_count(db: Database) -> int:
    """How many operations are not delivered, failed ones too."""
    return int(db.query("SELECT COUNT(*) FROM outbox WHERE status < ?", (int(Status.IGNORED),))[0][0])


def undelivered(db: Database, reference: str) -> list[tuple[str, str | None]]:
    """The targets that have not taken a document's latest operation, each with its reason if it refused."""
    sql = "SELECT name, status, problem FROM outbox JOIN targets ON targets.id = target WHERE reference = ?"
    return [(name, problem if status else None) for name, status, problem in db.query(sql, (reference,))]


def forget_deliveries(db: Database) -> None:
    """For a copy of a store, whose waiting operations and unfinished files belong to the original."""
    with db.transaction():
        db.execute("DELETE FROM outbox")
        db.execute("DELETE FROM file_marks")


def known_targets(db: Database) -> list[KnownTarget]:
    return [KnownTarget(*row) for row in db.query("SELECT id, identity, name FROM targets ORDER BY id")]


def register(db: Database, names: Mapping[str, str]) -> tuple[dict[str, int], list[str]]:
    """Number the targets, given as names by identity. Also returns the identities that joined an older crawl.

    Such a target may be an old one at a new address, so it is taken to hold all that the others do. That costs it at
    worst the deletion of a document that it never had.
    """
    with db.transaction():
        before = known_targets(db)
        db.execute_many(
            "INSERT INTO targets (identity, name) VALUES (?, ?) "
            "ON CONFLICT (identity) DO UPDATE SET name = excluded.name",
            list(names.items()),
        )
        ids = {target.identity: target.id for target in known_targets(db) if target.identity in names}
        new = [identity for identity in names if identity not in {target.identity for target in before}]
        # It is most likely one that has left, so their ids come before those of the targets that stay.
        left = ", ".join(["NULL", *(f"{target.id:d}" for target in before if target.identity not in names)])
        inherited = [
            identity
            for identity in new
            if db.execute(
                "INSERT INTO ledger (target, reference, id_fields) "
                "SELECT CAST(? AS INTEGER), reference, "
                f"COALESCE(MAX(CASE WHEN target IN ({left}) THEN id_fields END), MAX(id_fields)) "
                "FROM ledger GROUP BY reference",
                (ids[identity],),
            )
        ]
        for target in before:
            if new and target.identity not in names:
                Queue(db, target.id).forget_if_idle()
    return ids, inherited


def _in_bulk(rows: Iterable[Sequence[object]], place: str = "?") -> Iterator[tuple[str, list[object]]]:
    """Placeholders and values for many rows a statement.

    `execute_many` gives up the GIL at each row, and keeps the store locked while it waits to get it back.
    Statements come in a few sizes, as SQLite's cache keeps each with the documents that it last carried.
    """
    listed, done = list(rows), 0
    for size in _ROWS_PER_STATEMENT:
        while len(listed) - done >= size:
            yield ", ".join([place] * size), list(chain.from_iterable(listed[done : done + size]))
            done += size


class Queue:
    """One target's operations in the order that they were added. With a partition, only that partition's."""

    def __init__(self, db: Database, target: int, partition: int | None = None) -> None:
        self._db = db
        self._target = target
        self._part = _NO_PARTITION if partition is None else partition
        self._mine = f"target = {target:d}" + ("" if partition is None else f" AND part = {partition:d}")

    def add(self, rows: Iterable[tuple[int, int, str, str, bytes]]) -> None:
        """Each row is an `Entry` without its id."""
        for places, values in _in_bulk(rows, f"({self._target:d}, {self._part:d}, ?, ?, ?, ?, ?)"):
            sql = f"INSERT INTO outbox (target, part, action, size, reference, fields, content) VALUES {places}"
            self._db.write(sql, values)

    def oldest(self, count: int, max_bytes: int) -> list[Entry]:
        """The next waiting entries: at least one, and no reference twice."""
        waiting = f"FROM outbox WHERE {self._mine} AND status = 0"
        [(last, first_too_many)] = self._db.query(
            f"""SELECT MAX(id), MIN(CASE WHEN nth > 1 OR (total > ? AND total > size) THEN id END) FROM (
                SELECT id, size, SUM(size) OVER (ORDER BY id) AS total,
                    ROW_NUMBER() OVER (PARTITION BY reference ORDER BY id) AS nth
                FROM (SELECT id, size, reference {waiting} ORDER BY id LIMIT ?) AS oldest) AS counted""",
            (max_bytes, count),
        )
        if last is None:
            return []
        sql = f"SELECT id, action, size, reference, fields, content {waiting} AND id < ? ORDER BY id"
        return list(map(Entry._make, self._db.query(sql, (first_too_many or last + 1,))))

    def remove(self, ids: Iterable[int]) -> None:
        for places, values in _in_bulk(zip(ids)):
            self._db.write(f"DELETE FROM outbox WHERE id IN ({places})", values)

    def fail(self, problems: Mapping[int, str], status: Status) -> None:
        now = time.time()
        self._db.execute_many(
            "UPDATE outbox SET status = ?, problem = ?, failed_at = ? WHERE id = ?",
            [(int(status), problem, now, number) for number, problem in problems.items()],
        )

    def supersede_failures(self, references: Iterable[str]) -> None:
        for places, values in _in_bulk(zip(references)):
            sql = f"DELETE FROM outbox WHERE target = {self._target:d} AND status > 0 AND reference IN ({places})"
            self._db.write(sql, values)

    def requeue(self, *, ignored_too: bool) -> None:
        """Failed entries wait again. They keep their places, ahead of anything newer."""
        self._db.write(
            f"UPDATE outbox SET status = 0 WHERE {self._mine} AND status > 0 AND status <= ?",
            (int(Status.IGNORED if ignored_too else Status.FAILED),),
        )

    def park(self, problem: str) -> None:
        """Count all that waits as failed, which lets `refresh` find it by reference."""
        sql = f"UPDATE outbox SET status = ?, problem = ?, failed_at = ? WHERE {self._mine} AND status = 0"
        self._db.write(sql, (int(Status.FAILED), problem, time.time()))

    def refresh(self, rows: Iterable[tuple[int, int, str, str, bytes]]) -> None:
        """Like `add`, but only replaces failed entries for the same documents."""
        self._db.execute_many(
            "UPDATE outbox SET action = ?, size = ?, fields = ?, content = ? "
            f"WHERE target = {self._target:d} AND reference = ? AND status > 0",
            [(action, size, fields, content, reference) for action, size, reference, fields, content in rows],
        )

    def backlog(self) -> Backlog:
        waiting, size = self._db.query(f"SELECT COUNT(*), SUM(size) FROM outbox WHERE {self._mine} AND status = 0")[0]
        sql = f"SELECT status, COUNT(*) FROM outbox WHERE {self._mine} AND status > 0 GROUP BY status"
        failed: dict[int, int] = dict(self._db.query(sql))
        return Backlog(waiting, int(size or 0), failed.get(Status.FAILED, 0), failed.get(Status.IGNORED, 0))

    def failures(self, limit: int) -> list[Failure]:
        rows = self._db.query(
            "SELECT reference, action, problem, failed_at, status FROM outbox "
            f"WHERE {self._mine} AND status > 0 ORDER BY reference LIMIT ?",
            (limit,),
        )
        return [
            Failure(reference, action != Action.UPSERT, problem, when, status == Status.IGNORED)
            for reference, action, problem, when, status in rows
        ]

    def drop(self, *, waiting_too: bool) -> int:
        return self._db.execute(f"DELETE FROM outbox WHERE {self._mine}" + ("" if waiting_too else " AND status > 0"))

    def hand_over(self, target: int) -> int:
        return self._db.execute(f"UPDATE outbox SET target = ?, status = 0 WHERE {self._mine}", (target,))

    def held(self, references: Sequence[str]) -> dict[str, str | None]:
        """Those of the references that the target holds, each with the fields that identify it there."""
        found: dict[str, str | None] = {}
        for places, values in _in_bulk(zip(references)):
            sql = f"SELECT reference, id_fields FROM ledger WHERE target = {self._target:d} AND reference IN ({places})"
            found.update(self._db.query(sql, values))
        return found

    def holders(self, id_fields: Iterable[str]) -> dict[str, int]:
        """How many documents the target holds under each of these, and perhaps under others that begin alike."""
        found: dict[str, int] = {}
        for places, values in _in_bulk(zip({each[:_INDEXED] for each in id_fields})):
            sql = f"""SELECT id_fields, COUNT(*) FROM ledger WHERE target = {self._target:d} AND id_fields IS NOT NULL
                AND substr(id_fields, 1, {_INDEXED}) IN ({places}) GROUP BY id_fields"""
            found.update(self._db.query(sql, values))
        return found

    def record_upserts(self, id_fields: Mapping[str, str | None]) -> None:
        for places, values in _in_bulk(id_fields.items(), f"({self._target:d}, ?, ?)"):
            self._db.write(
                f"INSERT INTO ledger (target, reference, id_fields) VALUES {places} "
                "ON CONFLICT (target, reference) DO UPDATE SET id_fields = excluded.id_fields "
                "WHERE excluded.id_fields IS NOT NULL",
                values,
            )

    def record_deletes(self, references: Iterable[str]) -> None:
        for places, values in _in_bulk(zip(references)):
            self._db.write(f"DELETE FROM ledger WHERE target = {self._target:d} AND reference IN ({places})", values)

    def marks(self) -> list[str]:
        """How far the target's unfinished files were written when it was last acknowledged."""
        return [mark for (mark,) in self._db.query(f"SELECT mark FROM file_marks WHERE {self._mine}")]

    def set_mark(self, mark: str | None) -> None:
        with self._db.transaction():
            self._db.write(f"DELETE FROM file_marks WHERE {self._mine}")
            if mark is not None:
                self._db.write("INSERT INTO file_marks VALUES (?, ?, ?)", (self._target, self._part, mark))

    def forget_if_idle(self) -> None:
        """Drop the ledger of a target that has left the config, unless work is left for it."""
        if not any(self.backlog()) and not self.marks():
            self._db.write("DELETE FROM ledger WHERE target = ?", (self._target,))
            self._db.write("DELETE FROM targets WHERE id = ?", (self._target,))
