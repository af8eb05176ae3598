"""What both kinds of date pattern share: runs of letters, quoted text, and `EPOCH`."""

import re
from typing import NamedTuple

_TOKEN = re.compile(r"(?P<letter>[A-Za-z])(?P=letter)*|''|'(?P<quoted>(?:[^']|'')*+)'|.", re.DOTALL)


class DateFormatError(ValueError):
    """A date pattern, locale or time zone that Java refuses, or that is not supported."""


class Field(NamedTuple):
    """A run of one pattern letter."""

    letter: str
    width: int


def bad_pattern(pattern: str, problem: str) -> DateFormatError:
    return DateFormatError(f'Bad date pattern "{pattern}": {problem}.')


def tokens(pattern: str, *, reserved: str = "") -> list[Field | str]:
    """Splits a pattern into fields and literal text. Unquoted `reserved` characters come as fields."""
    result: list[Field | str] = []
    for found in _TOKEN.finditer(pattern):
        if found["letter"] or found[0] in reserved:
            result.append(Field(found[0][0], len(found[0])))
        elif found[0] == "'":
            raise bad_pattern(pattern, "a quote is never closed (write '' for an apostrophe)")
        else:
            result.append((found["quoted"] or found[0]).replace("''", "'"))
    return result


def is_epoch(pattern: str) -> bool:
    """Whether Norconex takes this pattern to mean milliseconds since 1970."""
    return not pattern.strip() or pattern.upper() == "EPOCH"


def parse_epoch(text: str) -> int | None:
    """Reads milliseconds since 1970. As in Norconex, -1 stands for no date."""
    millis = int(text) if re.fullmatch(r"[+-]?\d{1,19}", text) else -1
    return millis if millis != -1 and -(2**63) <= millis < 2**63 else None
