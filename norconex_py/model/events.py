"""What listeners hear."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from norconex_py.model.slots import Crawl

Announce = Callable[[str, Any], None]
"""Takes an event's name and the component that it concerns."""


@dataclass(frozen=True, slots=True)
class Event:
    name: str
    """Norconex 3's name, such as `DOCUMENT_FETCHED` or `REJECTED_FILTER`."""
    crawl: Crawl | None = None
    """None for the collector's own events."""
    reference: str | None = None
    referrer: str | None = None
    status: int | None = None
    """The HTTP status, once there is one."""
    status_text: str | None = None
    reason: str | None = None
    rule: str | None = None
    """The component that it concerns, with its config file and line."""
