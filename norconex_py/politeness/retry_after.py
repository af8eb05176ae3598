"""How long a busy server asks us to stay away."""

import time
from datetime import UTC


def retry_after(header: str | None) -> float | None:
    """The seconds in a Retry-After header, which holds those or a date (RFC 9110 section 10.2.3)."""
    from email.utils import parsedate_to_datetime

    text = (header or "").strip()
    if text.isascii() and text.isdigit():
        return float(text[:12])
    try:
        when = parsedate_to_datetime(text)
        return max(when.replace(tzinfo=when.tzinfo or UTC).timestamp() - time.time(), 0.0)
    except (ValueError, OverflowError):
        return None
