"""The little that the store asks of a database. Its SQL is what SQLite and PostgreSQL share, with `?` for values."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from norconex_py.model.diagnostics import UserError

Row = tuple[Any, ...]


class StoreError(UserError):
    """The store cannot be opened or written. What it had committed is intact."""


class Database(Protocol):
    """One connection, shared by threads. A transaction excludes all other threads until it ends."""

    def transaction(self) -> AbstractContextManager[None]:
        """Durable once it ends. One inside another joins it."""

    def query(self, sql: str, values: Sequence[Any] = ()) -> list[Row]: ...

    def execute(self, sql: str, values: Sequence[Any] = ()) -> int:
        """Returns how many rows changed."""

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    def define(self, statements: Iterable[str]) -> None:
        """Run table definitions, in which `{serial}`, `{blob}` and `{real}` stand for this database's types."""

    def has_table(self, name: str) -> bool: ...

    def close(self) -> None: ...
