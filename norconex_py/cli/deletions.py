"""List the deletions that were held because they were so many, or release them."""

import argparse
import sys

from norconex_py.cli.exits import Exit
from norconex_py.cli.options import add_config_arguments, load_workspaces
from norconex_py.cli.report import counted, delivery_lines
from norconex_py.engine.context import RunningCrawl
from norconex_py.engine.delivery.outbox import Outbox
from norconex_py.engine.ending import deletions
from norconex_py.engine.workspace import Workspace
from norconex_py.model.diagnostics import UserError
from norconex_py.model.printable import printable
from norconex_py.urls.address import site_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    for name, summary in (("list", "show each with its cause"), ("release", "send them to the committers")):
        action = actions.add_parser(name, help=summary)
        add_config_arguments(action)
        action.add_argument("--site", metavar="URL", help="only those of this site")


def run(args: argparse.Namespace) -> int:
    site = site_of(args.site) if args.site else None
    if site == "":
        raise UserError(f'"{args.site}" names no site. Write it as in https://example.com.')
    workspaces = [workspace for workspace in load_workspaces(args) if workspace.has_store]
    if not workspaces:
        print("No crawler has run yet.", file=sys.stderr)
    act = _list if args.action == "list" else _release
    delivered = [act(workspace, site) for workspace in workspaces]
    return Exit.OK if all(delivered) else Exit.UNDELIVERED


def _list(workspace: Workspace, site: str | None) -> bool:
    with workspace.open_store(read_only=True) as store:
        for record in deletions.doomed(store):
            if site in (None, record.site):
                print(f"{printable(record.url)}\t{printable(record.doom or '')}")
    return True


def _release(workspace: Workspace, site: str | None) -> bool:
    config = workspace.crawler
    with workspace.lock(), workspace.open_store() as store:
        run = store.runs.latest()
        sites = {record.site for record in deletions.doomed(store)}
        if run is None or not (sites if site is None else sites & {site}):
            print(f'Crawler "{config.id}" holds no deletions.')
            return True
        if run.ended_at is None:
            raise UserError(
                f'The latest run of crawler "{config.id}" has not ended, and may yet find these. Resume it.'
            )
        crawl = RunningCrawl(workspace.collector.id, config, [], workspace.folder, workspace.temp_dir)
        outbox = Outbox(store.db, config.committers, crawl, case_sensitive_fields=config.case_sensitive_fields)
        outbox.start()
        try:
            count = deletions.carry_out(store, config, crawl, outbox, run.id, sites - {site} if site else ())
        finally:
            deliveries = outbox.finish(None)
    print(f'Crawler "{config.id}": {counted(count, "deletion")} released.')
    for line in delivery_lines(deliveries):
        print(f"  {printable(line)}")
    return all(delivery.complete for delivery in deliveries)
