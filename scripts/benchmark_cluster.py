#!/usr/bin/env python3
"""Measure a crawl of 200 sites on a local Dask cluster, and what each page costs PostgreSQL. Needs Linux."""

import argparse
import os
import random
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil
import psycopg
from benchmarking.measuring import machine, measure
from benchmarking.sites import SlowSites
from local_servers import PostgreSQL

SITES = 200
THREADS = 10
LATENCY = 0.5
WORDS = [f"{random.Random(number).getrandbits(24):x}" for number in range(5000)]


class Web(SlowSites):
    """A page has 5 kB of text, and 20 links, of which 2 lead to other sites."""

    def __init__(self, pages: int, latency: float) -> None:
        super().__init__(SITES, pages, latency)
        self.pages = pages

    def page(self, host: str, path: str) -> bytes:
        chance, number = random.Random(host + path), int(path[1:] or 0)
        own = [f"/{(number + step) % self.pages or ''}" for step in range(1, 19)]
        others = [f"{chance.choice(self.origins)}/{chance.randrange(1, self.pages)}" for _ in range(2)]
        links = "".join(f'<a href="{url}">link</a> ' for url in own + others)
        return f"<title>A page</title><p>{' '.join(chance.choices(WORDS, k=700))}</p>{links}".encode()

    def take_times(self) -> list[float]:
        """When each page was asked for, since the last call."""
        times = sorted(at for hits in self.arrivals.values() for at, path in hits if "." not in path)
        self.arrivals.clear()
        return times


class Usage(NamedTuple):
    cpu_seconds: float
    wal_bytes: int
    commits: int
    stored_bytes: int


class DurablePostgreSQL(PostgreSQL):
    def command(self) -> tuple[list[object], dict[str, object]]:
        command, environment = super().command()
        return [*command, "-c", "fsync=on"], environment

    def usage(self) -> Usage:
        time.sleep(1)  # The statistics of connections that have just ended.
        with psycopg.connect(self.url) as connection:
            row = connection.execute(
                """SELECT pg_wal_lsn_diff(pg_current_wal_lsn(), '0/0'), pg_snapshot_xmax(pg_current_snapshot())::text,
                (SELECT COALESCE(SUM(pg_total_relation_size(relid)), 0) FROM pg_stat_user_tables
                 WHERE relname IN ('urls', 'pages', 'ledger', 'sites'))"""
            ).fetchone()
        server = psutil.Process(self.pid)
        return Usage(sum(sum(each.cpu_times()[:4]) for each in (server, *server.children())), *map(int, row))


def crawl(web: Web, folder: Path, name: str, *options: str) -> tuple[float, float]:
    """Pages a second from the first request to the last, and from start to exit."""
    seeds = "".join(f"<url>{origin}/</url>" for origin in web.origins)
    (folder / "config.xml").write_text(
        f"""<httpcollector id="{name}"><crawlers><crawler id="web"><startURLs>{seeds}</startURLs>
        <numThreads>{THREADS}</numThreads><delay default="0" scope="site"/><sitemapResolver ignore="true"/>
        <committers><committer class="JSONLinesCommitter"><directory>{name}</directory></committer></committers>
        </crawler></crawlers></httpcollector>"""
    )
    cost = measure([sys.executable, "-m", "norconex_py", "config.xml", *options], folder)
    times, expected = web.take_times(), SITES * web.pages
    written = sum(file.read_bytes().count(b"\n") for file in (folder / name).glob("*.jsonl"))
    if (len(times), written) != (expected, expected):
        sys.exit(f"{name}: {len(times):,} requests and {written:,} documents, in place of {expected:,}.")
    return expected / (times[-1] - times[0]), expected / cost.seconds


def scaling(server: PostgreSQL, folder: Path, pages: int) -> None:
    web, first = Web(pages, LATENCY), None
    print(f"{SITES} sites of {pages} pages, {LATENCY * 1000:.0f} ms an answer, {THREADS} threads a worker")
    print(f"  {'workers':<9}{'pages/s':>9}{'ratio':>7}{'with start-up':>15}{'ratio':>7}{'load':>7}")
    for count in (1, 2, 4):
        rates = crawl(web, folder, f"workers{count}", "--store", server.url, "--cluster", f"local:{count}")
        first = first or rates
        print(
            f"  {count:<9}{rates[0]:>9.1f}{rates[0] / first[0]:>7.2f}{rates[1]:>15.1f}{rates[1] / first[1]:>7.2f}"
            f"{os.getloadavg()[0]:>7.1f}",
            flush=True,
        )


def store_cost(server: DurablePostgreSQL, folder: Path, pages: int) -> None:
    web, total = Web(pages, 0), SITES * pages
    print(f"{SITES} sites of {pages} pages that answer at once; PostgreSQL's cost for each page")
    print(f"  {'':<24}{'pages/s':>9}{'CPU ms':>8}{'WAL kB':>8}{'commits':>9}{'stored kB':>11}{'load':>7}")
    print(f"  {'one machine, SQLite':<24}{crawl(web, folder, 'sqlite')[0]:>9.0f}", flush=True)
    for name, options in {"one machine, PostgreSQL": (), "2 workers": ("--cluster", "local:2")}.items():
        before = server.usage()
        rate, _ = crawl(web, folder, f"cost{len(options)}", "--store", server.url, *options)
        cpu, wal, commits, stored = ((new - old) / total for new, old in zip(server.usage(), before, strict=True))
        print(
            f"  {name:<24}{rate:>9.0f}{cpu * 1000:>8.2f}{wal / 1000:>8.1f}{commits:>9.3f}{stored / 1000:>11.2f}"
            f"{os.getloadavg()[0]:>7.1f}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slow-pages", type=int, default=15, metavar="N", help="a site, for the scaling; 0 to skip")
    parser.add_argument("--quick-pages", type=int, default=100, metavar="N", help="a site, for the cost; 0 to skip")
    args = parser.parse_args()
    print(machine())
    server = DurablePostgreSQL("postgresql", "postgresql", folder=Path(tempfile.mkdtemp(prefix="norconex-py-pg-")))
    try:
        server.ensure_installed()
        server.start()
        with tempfile.TemporaryDirectory() as folder:
            for work, pages in ((scaling, args.slow_pages), (store_cost, args.quick_pages)):
                if pages:
                    work(server, Path(folder), max(pages, 2))
    finally:
        server.stop()


if __name__ == "__main__":
    main()
