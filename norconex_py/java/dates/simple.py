"""`java.text.SimpleDateFormat`, lenient as Norconex uses it."""

import re
import time
from datetime import tzinfo

from norconex_py.java.dates import calendar, zones
from norconex_py.java.dates.letters import Field, bad_pattern, is_epoch, parse_epoch, tokens
from norconex_py.java.dates.locales import Names, locale_of
from norconex_py.java.dates.zones import NamedTime

_LETTERS = "GyYMLwWDdFEuaHkKhmsSzZX"
_BLANKS = re.compile(r"[ \t]*")
_NUMBER = re.compile(r"-?\d{1,30}")
_GMT_OFFSET = re.compile(r"(?i:GMT)(?:([+-])(1\d|2[0-3]|0?\d):([0-5]\d)|(?![+-]))|([+-])([01]\d|2[0-3])([0-5]\d)")
_ISO_OFFSETS = [re.compile(rf"Z|([+-])([01]\d|2[0-3]){minutes}") for minutes in ("()", r"([0-5]\d)", r":([0-5]\d)")]


class SimpleDateFormat:
    """Reads and writes instants, as milliseconds since 1970. No pattern, or `EPOCH`, means that number itself.

    The locale is US English and the zone is the machine's, unless they are given.
    """

    def __init__(self, pattern: str | None, locale: str | None = None, zone: tzinfo | None = None) -> None:
        self.pattern = pattern or ""
        self._locale = locale_of(locale)
        self._zone = zone
        self._tokens = [] if is_epoch(self.pattern) else tokens(self.pattern)
        fields = [token for token in self._tokens if isinstance(token, Field)]
        for letter, width in fields:
            if letter not in _LETTERS:
                raise bad_pattern(self.pattern, f"{letter} is not a pattern letter (quote plain text, as in 'T')")
            if letter == "X" and width > 3:
                raise bad_pattern(self.pattern, "X can stand at most three times in a row")
        self._month_alone = len(fields) == 1

    @property
    def zone(self) -> tzinfo:
        if self._zone is None:
            self._zone = zones.local_zone()
        return self._zone

    def format(self, millis: int) -> str:
        if not self._tokens:
            return str(millis)
        when = zones.moment(self.zone, millis)
        offset = zones.offset_of(when)
        numbers = self._numbers(millis + offset)
        parts = []
        for token in self._tokens:
            if isinstance(token, str):
                parts.append(token)
            elif token.letter == "z":
                parts.append(zones.zone_name(when, self._locale.name, full=token.width >= 4))
            elif token.letter in "ZX":
                parts.append(_offset_text(offset, token))
            elif names := self._names(token):
                width = token.width if token.letter in "MLE" else 1
                parts.append(names.of_width(width)[numbers[token.letter] - (token.letter in "ML")])
            else:
                number = numbers[token.letter]
                parts.append(f"{number % 100 if token in (('y', 2), ('Y', 2)) else number:0{token.width}}")
        return "".join(parts)

    def parse(self, text: str) -> int | None:
        """The instant at the start of the text, or None. Fields roll over, and what follows the date is ignored."""
        if not self._tokens:
            return parse_epoch(text)
        fields: dict[str, int] = {}
        zone: NamedTime | int | None = None
        at, short_year = 0, ""
        for token, following in zip(self._tokens, [*self._tokens[1:], ""], strict=True):
            if isinstance(token, str):
                if not text.startswith(token, at):
                    return None
                at += len(token)
                continue
            start = blanks.end() if (blanks := _BLANKS.match(text, at)) else at
            if token.letter in "zZX":
                if not (read_zone := self._read_zone(token, text, start)):
                    return None
                zone, at = read_zone
                continue
            if not (read := self._read(token, following, text, at, start)):
                return None
            value, at = read
            if token.letter in "yY" and token.width <= 2 and at - start == 2 and text[start] != "-":
                short_year = token.letter
            letter, value = _calendar_field(token.letter, value)
            fields.pop(letter, None)
            fields[letter] = value
        return self._recent_instant(fields, zone, short_year) if short_year else self._instant(fields, zone)

    def _names(self, field: Field) -> Names | None:
        locale = self._locale
        if field.letter in "ML" and field.width >= 3:
            return locale.months_alone if field.letter == "L" or self._month_alone else locale.months
        return {"E": locale.weekdays, "G": locale.eras, "a": locale.half_days}.get(field.letter)

    def _numbers(self, wall: int) -> dict[str, int]:
        days, millis = divmod(wall, calendar.DAY)
        year, month, day = calendar.civil(days)
        week_year, week = calendar.week_date(days, self._locale)
        hour, weekday = millis // 3_600_000, calendar.weekday(days)
        return {
            "G": int(year > 0),
            "y": year if year > 0 else 1 - year,
            "Y": week_year,
            "M": month,
            "L": month,
            "w": week,
            "W": (days - calendar.first_week(calendar.day_number(year, month, 1), self._locale)) // 7 + 1,
            "D": days - calendar.day_number(year, 1, 1) + 1,
            "d": day,
            "F": (day + 6) // 7,
            "E": weekday,
            "u": weekday + 1,
            "a": hour // 12,
            "H": hour,
            "k": hour or 24,
            "K": hour % 12,
            "h": hour % 12 or 12,
            "m": millis // 60_000 % 60,
            "s": millis // 1000 % 60,
            "S": millis % 1000,
        }

    def _read(self, field: Field, following: Field | str, text: str, at: int, start: int) -> tuple[int, int] | None:
        """A field's value and where it ends. Only a number may start after blanks."""
        if names := self._names(field):
            return self._read_name(field, names, text, at, dot_follows=str(following).startswith("."))
        end = at + field.width  # The width binds only a number that touches the next number.
        if isinstance(following, str) or following.letter in "zZX" or self._names(following):
            end = len(text)
        found = _NUMBER.match(text, start, end) if end <= len(text) else None
        return ((int(found[0]) + 2**31) % 2**32 - 2**31, found.end()) if found else None

    def _read_name(self, field: Field, names: Names, text: str, at: int, dot_follows: bool) -> tuple[int, int] | None:
        is_month = field.letter in "ML"
        choices = [names.full, names.short]
        if is_month:
            choices += [*self._locale.months, *self._locale.months_alone]
        rest = text[at : at + 40].lower()
        # Java's releases disagree on whether abbreviations end with a dot in other locales, so it is optional.
        loose_dot = self._locale.name != "en_US"
        stems = [(name.lower().removesuffix("."), value) for row in choices for value, name in enumerate(row)]
        size, value = max(((len(stem), value) for stem, value in stems if rest.startswith(stem)), default=(0, 0))
        if not size:
            return None
        dotted = names.short[value].lower() == rest[: size + 1]
        if loose_dot and rest[:size] != names.full[value].lower():
            dotted = True
        dots = len(rest[size:]) - len(rest[size:].lstrip("."))
        return value + is_month, at + size + (dotted and dots > dot_follows)

    def _read_zone(self, field: Field, text: str, at: int) -> tuple[NamedTime | int, int] | None:
        found = (_ISO_OFFSETS[field.width - 1] if field.letter == "X" else _GMT_OFFSET).match(text, at)
        if not found:
            named = field.letter != "X" and text[at : at + 3].upper() != "GMT"
            return zones.find_name(text, at, self.zone, self._locale.name) if named else None
        sign, hours, minutes = (*filter(None, found.groups()), "0", "0", "0")[:3]
        return (int(hours) * 60 + int(minutes)) * (-60_000 if sign == "-" else 60_000), found.end()

    def _instant(self, fields: dict[str, int], zone: NamedTime | int | None) -> int:
        wall = calendar.resolve(fields, self._locale)
        if zone is None:
            return wall - zones.wall_offset(self.zone, wall)
        return wall - (zone if isinstance(zone, int) else zones.named_offset(zone, wall))

    def _recent_instant(self, fields: dict[str, int], zone: NamedTime | int | None, year_letter: str) -> int:
        """Places a two-digit year within the 80 years before now and the 20 after."""
        days, millis = divmod(int(time.time() * 1000), calendar.DAY)
        year, month, day = calendar.civil(days)
        year -= 80
        fields[year_letter] = year + (fields[year_letter] - year) % 100
        earliest = calendar.day_number(year, month, day) * calendar.DAY + millis
        if fields[year_letter] == year and self._instant(fields, zone) < earliest:
            fields[year_letter] += 100
        return self._instant(fields, zone)


def _calendar_field(letter: str, value: int) -> tuple[str, int]:
    match letter:
        case "k":
            return "H", 0 if value == 24 else value
        case "h":
            return "K", 0 if value == 12 else value
        case "u":
            return "E", value - 1
        case "L":
            return "M", value
    return letter, value


def _offset_text(offset: int, field: Field) -> str:
    if field.letter == "Z":
        return zones.format_offset(offset, "")
    if not offset:
        return "Z"
    return zones.format_offset(offset, ":" * (field.width == 3))[: 3 if field.width == 1 else None]
