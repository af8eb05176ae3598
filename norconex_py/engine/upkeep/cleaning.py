"""Forgetting earlier crawls."""

import logging
import shutil
from contextlib import ExitStack

from norconex_py.config.crawler import CollectorConfig
from norconex_py.engine.context import tell_collector
from norconex_py.engine.workspace import Workspace, workspaces_of
from norconex_py.model.diagnostics import UserError
from norconex_py.model.files import long_path
from norconex_py.store.outbox import pending_count

log = logging.getLogger(__name__)


def clean(collector: CollectorConfig) -> None:
    """Remove each crawler's store and downloads, or none if one has commits pending. Output and Java's store stay."""
    workspaces = workspaces_of(collector)
    tell_collector(collector.event_listeners, "COLLECTOR_CLEAN_BEGIN")
    with ExitStack() as stack:
        for workspace in workspaces:
            stack.enter_context(workspace.lock())
            _refuse_if_pending(workspace)
        for workspace in workspaces:
            listeners = [*workspace.crawler.event_listeners, *collector.event_listeners]
            tell_collector(listeners, "CRAWLER_CLEAN_BEGIN")
            workspace.remove_store()
            shutil.rmtree(long_path(workspace.folder / "downloads"), ignore_errors=True)
            log.info('Crawler "%s" has forgotten its earlier crawls.', workspace.crawler.id)
            tell_collector(listeners, "CRAWLER_CLEAN_END")
    tell_collector(collector.event_listeners, "COLLECTOR_CLEAN_END")


def _refuse_if_pending(workspace: Workspace) -> None:
    if not workspace.has_store:
        return
    with workspace.open_store() as store:
        if pending := pending_count(store.db):
            raise UserError(
                f'Crawler "{workspace.crawler.id}" has commits that no target has taken ({pending:,}), so nothing was '
                'cleaned. Send them with "commits retry", or give them up with "commits drop".'
            )
