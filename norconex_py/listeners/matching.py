"""Choosing events by name."""

from norconex_py.model.declare import attribute, settings
from norconex_py.model.matching import Method, TextMatcher


@settings
class EventMatcher(TextMatcher):
    """Matches the names of events, such as `DOCUMENT_COMMITTED_UPSERT`."""

    method: Method = attribute(default=Method.REGEX)
    """How the pattern is read: `regex`, `basic`, `csv` or `wildcard`."""
