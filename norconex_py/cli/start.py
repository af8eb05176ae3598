"""Crawl, or resume a crawl that was stopped. This is the default command."""

import argparse
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from norconex_py.cli import report
from norconex_py.cli.cluster_options import add_cluster_arguments, cluster_of
from norconex_py.cli.logs import add_log_arguments, log_to_file
from norconex_py.cli.options import UsageError, add_config_arguments, add_settings_argument, load, log_problems
from norconex_py.cli.progress import progress_display
from norconex_py.config.loader import LoadedConfig
from norconex_py.engine.collector import SECONDS_TO_EXIT, Collector
from norconex_py.engine.crawler import RunOptions
from norconex_py.engine.memory import tune_memory
from norconex_py.engine.upkeep.cleaning import clean
from norconex_py.model.files import safe_name
from norconex_py.model.printable import printable


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f'"{text}" is not a number of 0 or more')
    return int(text)


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    """What every command that crawls takes."""
    parser.add_argument("--processes", type=_count, metavar="N", help="worker processes; 0 for threads only")
    add_settings_argument(parser)
    add_log_arguments(parser)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("-clean", "--clean", action="store_true", help="forget earlier crawls first")
    parser.add_argument("--dry-run", action="store_true", help="list what would be added, changed and deleted")
    parser.add_argument("--recommit", action="store_true", help="send every document again, changed or not")
    add_run_arguments(parser)
    add_cluster_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.clean and args.dry_run:
        raise UsageError("A dry run changes nothing, so it cannot go with -clean.")
    cluster = cluster_of(args)
    loaded = load(args)
    open_logs(loaded, args)
    if args.clean:
        clean(loaded.collector)
    options = RunOptions(args.processes, args.recommit, _list_change if args.dry_run else None, cluster)
    return crawl(Collector(loaded, options), args, dry_run=args.dry_run)


def _list_change(action: str, reference: str) -> None:
    print(f"{action}\t{printable(reference)}")


def open_logs(loaded: LoadedConfig, args: argparse.Namespace) -> None:
    collector = loaded.collector
    if collector.logs_dir and not args.log_file and not getattr(args, "dry_run", False):
        log_to_file(collector.logs_dir / f"{safe_name(collector.id)}.log", args)
    log_problems(loaded)


@contextmanager
def stop_on_signals(stop: Callable[[str], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    names = [name for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]

    def handle(number: int, _frame: object) -> None:
        stop(f"it got {signal.Signals(number).name}")

    before = {name: signal.signal(getattr(signal, name), handle) for name in names}
    try:
        yield
    finally:
        for name, handler in before.items():
            signal.signal(getattr(signal, name), handler)


def crawl(collector: Collector, args: argparse.Namespace, *, dry_run: bool = False, resumable: bool = True) -> int:
    as_json = args.log_format == "json"
    tune_memory()
    live = sys.stderr.isatty() and not as_json
    with stop_on_signals(collector.stop), progress_display(collector.crawlers, live=live) as tick:
        summaries = collector.run(tick, SECONDS_TO_EXIT)
    for summary in summaries:
        report.show(summary, as_json=as_json, dry_run=dry_run, resumable=resumable and not dry_run)
    return report.exit_code(summaries)
