"""The store's tables, and the version of their format."""

from collections.abc import Sequence

from norconex_py.store import outbox
from norconex_py.store.database import Database, StoreError

FORMAT_VERSION = 1

MIGRATIONS: dict[int, Sequence[str]] = {}
"""The statements that bring a store of each earlier version to the next."""

_TABLES = (
    "CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """CREATE TABLE runs (
        id INTEGER PRIMARY KEY, started_at {real} NOT NULL, ended_at {real}, recommit INTEGER NOT NULL,
        processed INTEGER NOT NULL DEFAULT 0, summary TEXT)""",
    # `seen` is the last run that came across the URL, and `run` the last that queued it.
    """CREATE TABLE urls (
        id {serial}, url TEXT NOT NULL UNIQUE, shard INTEGER NOT NULL, site TEXT NOT NULL, parent TEXT,
        seen INTEGER NOT NULL, run INTEGER NOT NULL,
        depth INTEGER NOT NULL, origin TEXT NOT NULL, referrer TEXT, from_start INTEGER NOT NULL, details TEXT,
        state TEXT NOT NULL, stage TEXT, reason TEXT, rule TEXT, status INTEGER, target TEXT, decided_at {real},
        doom TEXT, forced INTEGER NOT NULL DEFAULT 0)""",
    "CREATE INDEX urls_queued ON urls (shard, site, depth, id) WHERE state = 'QUEUED'",
    "CREATE INDEX urls_children ON urls (parent) WHERE parent IS NOT NULL",
    "CREATE INDEX urls_doomed ON urls (id) WHERE doom IS NOT NULL",
    """CREATE TABLE pages (
        id {serial}, content_type TEXT, etag TEXT, last_modified TEXT,
        metadata_checksum TEXT, document_checksum TEXT, fetched_at {real}, changed_at {real}, committed_at {real},
        children INTEGER NOT NULL, revisits INTEGER NOT NULL, changes INTEGER NOT NULL, watched {real} NOT NULL,
        failures INTEGER NOT NULL, revisit_interval {real}, due_at {real}, links {blob}, import_links {blob})""",
    """CREATE TABLE sites (
        site TEXT PRIMARY KEY, run INTEGER NOT NULL, delay {real}, not_before {real}, deferred TEXT, sitemaps TEXT)""",
)


def prepare(db: Database, name: str, *, read_only: bool = False) -> None:
    """Create the tables, or bring them up to date. A store from a newer release is refused before any write."""
    if not db.has_table("meta"):
        if read_only:
            raise StoreError(f"{name} holds no crawl yet.")
        db.define((*_TABLES, *outbox.TABLES, f"INSERT INTO meta VALUES ('format', '{FORMAT_VERSION}')"))
        return
    rows = db.query("SELECT value FROM meta WHERE name = 'format'")
    if not rows or not rows[0][0].isdigit():
        raise StoreError(f"{name} is not a crawl store of ours. Move it away, or choose another workDir.")
    version = int(rows[0][0])
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{name} was written by a newer norconex-py (format {version}; this one reads up to {FORMAT_VERSION}). "
            "It was left untouched. Upgrade norconex-py."
        )
    if version < FORMAT_VERSION and read_only:
        raise StoreError(f"{name} has an older format. The next start upgrades it.")
    for old in range(version, FORMAT_VERSION):
        db.define((*MIGRATIONS[old], f"UPDATE meta SET value = '{old + 1}' WHERE name = 'format'"))
