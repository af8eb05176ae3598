"""Show, retry or give up the commits that a target has not accepted."""

from __future__ import annotations

import argparse
import sys
from datetime import datetime
from typing import TYPE_CHECKING

from norconex_py.cli.exits import Exit
from norconex_py.cli.options import UsageError, add_config_arguments, load_workspaces
from norconex_py.model.printable import printable

if TYPE_CHECKING:
    from norconex_py.engine.workspace import Workspace
    from norconex_py.store.database import Database
    from norconex_py.store.outbox import Queue


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="commits_action", required=True, metavar="ACTION")
    listing = actions.add_parser("list", help="count what waits for each target, and show why commits failed")
    listing.add_argument("--limit", type=int, default=100, help="failures to show for each target (default: 100)")
    retry = actions.add_parser("retry", help="deliver what waits and what failed, without crawling")
    retry.add_argument(
        "--to", type=int, metavar="NUMBER", help="give this target the commits of those that have left the config"
    )
    drop = actions.add_parser("drop", help="give up the failed commits, and those of targets that have left the config")
    drop.add_argument("--all", action="store_true", help="also those that are only waiting")
    for action in (listing, retry, drop):
        add_config_arguments(action)


def run(args: argparse.Namespace) -> int:
    status = Exit.OK
    for workspace in load_workspaces(args):
        if not workspace.has_store:
            print(f'Crawler "{workspace.crawler.id}" has not run yet: there is no store in {workspace.folder}.')
        elif args.commits_action == "list":
            with workspace.open_store(read_only=True) as store:
                _list(workspace, store.db, max(args.limit, 0))
        else:
            with workspace.lock(), workspace.open_store() as store:
                if args.commits_action == "drop":
                    _drop(workspace, store.db, everything=args.all)
                elif not _retry(workspace, store.db, args.to):
                    status = Exit.UNDELIVERED
    return status


def _queues(workspace: Workspace, db: Database) -> list[tuple[int | None, str, Queue | None]]:
    """Each target's number in the config, if it is there, its name, and its queue, if it has run."""
    from norconex_py.engine.delivery.targets import targets_of
    from norconex_py.store.outbox import Queue, known_targets

    known = {each.identity: each for each in known_targets(db)}
    rows: list[tuple[int | None, str, Queue | None]] = []
    for number, target in enumerate(targets_of(workspace.crawler.committers, workspace.folder), 1):
        stored = known.pop(target.identity, None)
        rows.append((number, str(target), stored and Queue(db, stored.id)))
    return rows + [(None, each.name, Queue(db, each.id)) for each in known.values()]


def _list(workspace: Workspace, db: Database, limit: int) -> None:
    print(f'Crawler "{workspace.crawler.id}"')
    for number, name, queue in _queues(workspace, db):
        waiting, _, failed, ignored = queue.backlog() if queue else (0, 0, 0, 0)
        if number is None and not waiting + failed + ignored:
            continue
        label = f"{name} (no longer in the config)" if number is None else f"{number}. {name}"
        print(f"  {label}: {waiting:,} waiting, {failed:,} failed" + (f", {ignored:,} ignored" if ignored else ""))
        for failure in queue.failures(limit) if queue else ():
            when = f"{datetime.fromtimestamp(failure.failed_at):%Y-%m-%d %H:%M:%S}"
            print(f"    {when} {'delete' if failure.delete else 'upsert'} {printable(failure.reference)}")
            print(f"      {failure.problem}")
        if failed + ignored > limit:
            print(f"    ... and {failed + ignored - limit:,} more; --limit shows them.")


def _drop(workspace: Workspace, db: Database, *, everything: bool) -> None:
    queues = [(number, queue) for number, _, queue in _queues(workspace, db) if queue]
    dropped = sum(queue.drop(waiting_too=everything or number is None) for number, queue in queues)
    note = " Those documents are sent again when they change, or with --recommit." if dropped else ""
    print(f'Crawler "{workspace.crawler.id}": dropped {dropped:,} commits.{note}')


def _retry(workspace: Workspace, db: Database, heir: int | None) -> bool:
    from norconex_py.engine.context import RunningCrawl
    from norconex_py.engine.delivery.outbox import Outbox
    from norconex_py.engine.delivery.targets import targets_of
    from norconex_py.store.outbox import register

    crawler = workspace.crawler
    if heir is not None:
        targets = targets_of(crawler.committers, workspace.folder)
        if not 1 <= heir <= len(targets):
            raise UsageError(f'Crawler "{crawler.id}" has no target {heir}. "commits list" shows their numbers.')
        ids, _ = register(db, {target.identity: str(target) for target in targets})
    for number, _, queue in _queues(workspace, db):
        if queue and number is not None:
            queue.requeue(ignored_too=True)
        elif queue and heir is not None:
            queue.hand_over(ids[targets[heir - 1].identity])
    crawl = RunningCrawl(workspace.collector.id, crawler, [], workspace.folder, workspace.temp_dir)
    outbox = Outbox(db, crawler.committers, crawl, case_sensitive_fields=crawler.case_sensitive_fields)
    outbox.start()
    try:
        deliveries = outbox.finish(None)
    except KeyboardInterrupt:
        deliveries = outbox.finish(5)
    # A committer may be writing its documents to standard output.
    for each in deliveries:
        name = f"{each.target} to {each.location}" if each.location else each.target
        counts = (
            f"{each.upserts:,} upserts, {each.deletes:,} deletions; {each.pending:,} waiting, {each.failed:,} failed"
        )
        print(f"{name}: {counts}." + (f" {each.problem}" if each.problem else ""), file=sys.stderr)
    return all(each.complete for each in deliveries)
