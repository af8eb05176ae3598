"""Times of the day, week and month at which another delay applies."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from norconex_py.model.declare import attribute, settings, text

DEFAULT_DELAY = timedelta(seconds=3)

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_TIME = re.compile(r"([01]?\d|2[0-3])(?::([0-5]?\d)(?::\d\d)?)?")


@dataclass(frozen=True)
class _Range:
    """Includes both ends, and wraps round if it starts after it ends."""

    first: int
    last: int

    def __contains__(self, value: int) -> bool:
        if self.first <= self.last:
            return self.first <= value <= self.last
        return value >= self.first or value <= self.last


def _read_range(written: str | None, read_end: Callable[[str], int], example: str) -> _Range | None:
    if not written or not written.strip():
        return None
    try:
        first, last = re.split("to|-", "".join(written.lower().split()).removeprefix("from"))
        return _Range(read_end(first), read_end(last))
    except ValueError:
        raise ValueError(f'"{written}" is not a range. Write it like "{example}".') from None


def _weekday(name: str) -> int:
    return _WEEKDAYS.index(name[:3])


def _day_of_month(number: str) -> int:
    if not 1 <= int(number) <= 31:
        raise ValueError(number)
    return int(number)


def _minute_of_day(time: str) -> int:
    if not (found := _TIME.fullmatch(time)):
        raise ValueError(time)
    return int(found[1]) * 60 + int(found[2] or 0)


@settings
class Schedule:
    """A delay for the times that lie in all of its ranges. A range includes both ends, and may wrap round."""

    delay: timedelta = text(default=DEFAULT_DELAY)
    """The delay."""
    day_of_week: str | None = attribute(default=None)
    """Such as `from Saturday to Sunday`."""
    day_of_month: str | None = attribute(default=None)
    """Such as `from 28 to 3`."""
    time: str | None = attribute(default=None)
    """Such as `from 22:00 to 5:59`."""

    def __post_init__(self) -> None:
        self._ranges = (
            _read_range(self.day_of_week, _weekday, "from Monday to Friday"),
            _read_range(self.day_of_month, _day_of_month, "from 1 to 15"),
            _read_range(self.time, _minute_of_day, "from 22:00 to 23:59"),
        )

    def covers(self, when: datetime) -> bool:
        values = when.weekday(), when.day, when.hour * 60 + when.minute
        return all(span is None or value in span for span, value in zip(self._ranges, values, strict=True))
