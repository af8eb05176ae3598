"""The public API, which users import from `norconex_py` itself."""

from norconex_py.api import Collector
from norconex_py.committers.base import BaseCommitter, BatchCommitter
from norconex_py.engine.summary import Ending, Summary
from norconex_py.importer.handler import Filter, Handler
from norconex_py.model.commits import BatchRefusedError, Operation, TargetError, TargetUnavailableError
from norconex_py.model.declare import attribute, element, items, settings, text
from norconex_py.model.diagnostics import ConfigError, Problem, UserError
from norconex_py.model.document import Document
from norconex_py.model.events import Event
from norconex_py.model.filters import OnMatch
from norconex_py.model.history import SitemapEntry
from norconex_py.model.matching import TextMatcher
from norconex_py.model.metadata import Metadata
from norconex_py.model.secrets import Secret
from norconex_py.model.slots import Crawl, EventListener, SitemapReport, SitemapResolver
from norconex_py.model.unwritten import unwritten
from norconex_py.politeness.robots import HttpRobotRulesParser
from norconex_py.traps.collection import GlobalCrawlerTraps
from norconex_py.traps.resources import TrapResource

__all__ = [
    "BaseCommitter",
    "BatchCommitter",
    "BatchRefusedError",
    "Collector",
    "ConfigError",
    "Crawl",
    "Document",
    "Ending",
    "Event",
    "EventListener",
    "Filter",
    "GlobalCrawlerTraps",
    "Handler",
    "HttpRobotRulesParser",
    "Metadata",
    "OnMatch",
    "Operation",
    "Problem",
    "Secret",
    "SitemapEntry",
    "SitemapReport",
    "SitemapResolver",
    "Summary",
    "TargetError",
    "TargetUnavailableError",
    "TextMatcher",
    "TrapResource",
    "UserError",
    "attribute",
    "element",
    "items",
    "settings",
    "text",
    "unwritten",
]
