"""A crawler's folder: its store, its lock and its stop file."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from norconex_py.config.crawler import CollectorConfig, CrawlerConfig
from norconex_py.engine.locks import held, try_lock
from norconex_py.model.diagnostics import UserError
from norconex_py.model.files import safe_name
from norconex_py.store.crawl import CrawlStore
from norconex_py.store.database import Database, StoreError
from norconex_py.store.sqlite import SqliteDatabase


class AlreadyRunningError(UserError):
    """Another process holds the crawler's folder."""


class Workspace:
    def __init__(self, collector: CollectorConfig, crawler: CrawlerConfig) -> None:
        self.collector = collector
        self.crawler = crawler
        names = Path(safe_name(collector.id), safe_name(crawler.id))
        self.folder = ((crawler.work_dir or collector.work_dir) / names).absolute()
        # Norconex may have its own files in the same folder; ours stay apart.
        self._own = self.folder / "norconex-py"
        self.temp_dir = (
            collector.temp_dir.absolute() / names / "norconex-py" if collector.temp_dir else self._own
        ) / "temp"
        self._store_file = self._own / "store.sqlite"
        self._lock_file = self._own / "lock"
        self._stop_file = self._own / "stop"

    @property
    def has_store(self) -> bool:
        return self._store_file.exists()

    def open_store(self, *, read_only: bool = False) -> CrawlStore:
        """To write to it, hold the `lock`."""
        if read_only and not self.has_store:
            raise StoreError(f'Crawler "{self.crawler.id}" has not run yet: there is no store in {self.folder}.')
        return CrawlStore(self._database(read_only), str(self._store_file), read_only=read_only)

    def open_copy(self, folder: Path) -> CrawlStore:
        """A throwaway copy of the store."""
        path = folder / self._store_file.name
        if self.has_store:
            original = SqliteDatabase(self._store_file, read_only=True)
            try:
                original.copy_to(path)
            finally:
                original.close()
        return CrawlStore(SqliteDatabase(path), str(self._store_file))

    def _database(self, read_only: bool) -> Database:
        return SqliteDatabase(self._store_file, read_only=read_only)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Have the folder to ourselves. The lock dies with the process."""
        try:
            self._own.mkdir(parents=True, exist_ok=True)
            lock = try_lock(self._lock_file)
        except OSError as error:
            raise UserError(f"Cannot use the work folder {self.folder}: {error.strerror}. Check workDir.") from None
        if lock is None:
            raise AlreadyRunningError(
                f'Crawler "{self.crawler.id}" is already running in {self.folder}. Wait for it, or end it with "stop".'
            )
        with lock:
            self._stop_file.unlink(missing_ok=True)
            yield

    @property
    def running(self) -> bool:
        return held(self._lock_file)

    def ask_to_stop(self) -> bool:
        """Returns whether there was a run to ask."""
        if running := self.running:
            self._stop_file.touch()
        return running

    @property
    def asked_to_stop(self) -> bool:
        return self._stop_file.exists()

    def empty_temp_dir(self) -> None:
        shutil.rmtree(self.temp_dir, ignore_errors=True)

    def remove_store(self) -> None:
        """Hold the `lock` for this."""
        self.empty_temp_dir()
        for suffix in ("-wal", "-shm", ""):
            Path(f"{self._store_file}{suffix}").unlink(missing_ok=True)


def workspaces_of(collector: CollectorConfig) -> list[Workspace]:
    return [Workspace(collector, crawler) for crawler in collector.crawlers]
