"""The public API, which users import from `norconex_py` itself."""

from norconex_py.api import Collector
from norconex_py.engine.summary import Ending, Summary
from norconex_py.model.commits import BatchRefusedError, Operation, TargetError, TargetUnavailableError
from norconex_py.model.declare import attribute, element, items, settings, text
from norconex_py.model.diagnostics import ConfigError, Problem, UserError
from norconex_py.model.document import Document
from norconex_py.model.events import Event
from norconex_py.model.metadata import Metadata
from norconex_py.model.secrets import Secret

__all__ = [
    "BatchRefusedError",
    "Collector",
    "ConfigError",
    "Document",
    "Ending",
    "Event",
    "Metadata",
    "Operation",
    "Problem",
    "Secret",
    "Summary",
    "TargetError",
    "TargetUnavailableError",
    "UserError",
    "attribute",
    "element",
    "items",
    "settings",
    "text",
]
