"""An entry's optional values. One that cannot be read costs only itself."""

import math
import re
from datetime import UTC, datetime, tzinfo

_DATE_ALONE = re.compile(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?)(Z|[+-]\d\d:\d\d)?)?)?")


def read_date(text: str | None, zone: tzinfo) -> datetime | None:
    """A W3C date of any precision, or a feed's RFC 822 one. `zone` is for those that have no offset."""
    if not text:
        return None
    text = text.strip().upper()
    try:
        if partial := _DATE_ALONE.fullmatch(text):
            year, month, day, offset = partial.groups("")
            when = datetime.fromisoformat(f"{year}-{month or 1:0>2}-{day or 1:0>2}T00:00{offset}")
        elif text[:4].isdigit():
            when = datetime.fromisoformat(text)
        else:
            from email.utils import parsedate_to_datetime

            when = parsedate_to_datetime(text)
            when = when.replace(tzinfo=when.tzinfo or UTC)
    except (ValueError, OverflowError):
        return None
    # Generators write the year 1 for "unknown", and neither end of the calendar survives a change of zone.
    return when.replace(tzinfo=when.tzinfo or zone) if 1 < when.year < 9999 else None


def read_priority(text: str | None) -> float | None:
    try:
        return priority if text and math.isfinite(priority := float(text)) else None
    except ValueError:
        return None
