"""The store's shared SQL, as PostgreSQL needs it spelled."""

import re
from functools import lru_cache
from itertools import count

_TYPES = {"serial": "BIGSERIAL PRIMARY KEY", "blob": "BYTEA", "real": "DOUBLE PRECISION"}

# A B-tree entry holds 2,704 bytes at most, and these columns may be longer. So they are looked up through hash
# indexes, and kept unique by their digests.
_LONG = r"\b(?:url|parent|reference|identity|\w+_checksum)\b"
_LONG_KEY = rf"\((?P<key>[\w, ]*?(?P<column>{_LONG})[\w, ]*)\)"
_UNIQUE_COLUMN = re.compile(rf"(?P<kept>(?P<key>(?P<column>{_LONG})) TEXT(?: NOT NULL)?) (?:UNIQUE|PRIMARY KEY)")
_PRIMARY_KEY = re.compile(rf"(?P<kept>),\s*PRIMARY KEY {_LONG_KEY}")
_INDEX = re.compile(rf"(?P<kept>CREATE INDEX .*? ON \w+) {_LONG_KEY}")
_CONFLICT = re.compile(rf"ON CONFLICT {_LONG_KEY}")
_TABLE = re.compile(r"CREATE TABLE (?:IF NOT EXISTS )?(\w+)")


def _digested(key: str) -> str:
    # `convert_to` is not immutable, so an index cannot use it.
    return re.sub(_LONG, lambda found: f"sha256(decode(replace({found[0]}, chr(92), '\\134'), 'escape'))", key)


@lru_cache(maxsize=256)
def statement(sql: str) -> str:
    numbers = count(1)
    sql = re.sub(r"'[^']*'|\?", lambda found: f"${next(numbers)}" if found[0] == "?" else found[0], sql)
    return _CONFLICT.sub(lambda found: f"ON CONFLICT ({_digested(found['key'])})", sql)


def definitions(sql: str) -> list[str]:
    """With SQLite's 64-bit integers, and its order of texts."""
    sql, indexes = sql.format_map(_TYPES), []
    if (table := _TABLE.match(sql)) and (found := _UNIQUE_COLUMN.search(sql) or _PRIMARY_KEY.search(sql)):
        name, column = table[1], found["column"]
        sql = sql.replace(found[0], found["kept"])
        indexes = [
            f"CREATE UNIQUE INDEX IF NOT EXISTS {name}_unique ON {name} ({_digested(found['key'])})",
            f"CREATE INDEX IF NOT EXISTS {name}_{column} ON {name} USING hash ({column})",
        ]
    sql = _INDEX.sub(r"\g<kept> USING hash (\g<column>)", sql)
    return [re.sub(r"\bTEXT\b", 'TEXT COLLATE "C"', re.sub(r"\bINTEGER\b", "BIGINT", sql)), *indexes]


def escaped(text: str) -> str:
    """PostgreSQL's text cannot hold NUL. This spelling keeps texts apart, and in their order."""
    return text.replace("\1", "\1\2").replace("\0", "\1\1")


def unescaped(text: str) -> str:
    return text.replace("\1\1", "\0").replace("\1\2", "\1") if "\1" in text else text
