"""Data sizes as Norconex writes them: `10 MB`, `1.5 GiB`, `2048`."""

import re
from decimal import Decimal

from norconex_py.model.declare import DataSize

_MAX_LENGTH = 200
_PAIR = re.compile(r"(\d+(?:[.,]\d+)?)\s*([a-z]+)\s*(?:,\s*)?(?:(?:and|et)\b\s*)?")
_DECIMAL = ("kilo", "mega", "giga", "tera", "peta", "exa", "zetta", "yotta")
_PREFIXES = {"": 1} | {
    prefix: base**power
    for power, name in enumerate(_DECIMAL, 1)
    for prefix, base in ((name, 1000), (name[0], 1000), (name[:2] + "bi", 1024), (name[0] + "i", 1024))
}
_BITS = {"b": 8, "byte": 8, "o": 8, "octet": 8, "bit": 1}
_UNITS = {prefix + unit: factor * bits for prefix, factor in _PREFIXES.items() for unit, bits in _BITS.items()}


def parse_size(text: str) -> DataSize:
    """Digits alone are bytes, and -1 is left for "no limit". Units ignore case, so `Mb` is megabytes."""
    plain = text.strip().lower().replace("é", "e")
    bits, position = Decimal(0), 0
    if len(plain) <= _MAX_LENGTH:
        if re.fullmatch(r"[0-9]+|-1", plain):
            return DataSize(int(plain))
        while (pair := _PAIR.match(plain, position)) and (unit := _UNITS.get(pair[2].removesuffix("s"))):
            bits += Decimal(pair[1].replace(",", ".")) * unit
            position = pair.end()
    if not plain or position < len(plain):
        raise ValueError(f'"{text[:40]}" is not a size. Write bytes, or a unit as in "10 MB" or "1.5 GiB".')
    return DataSize(int(bits / 8))
