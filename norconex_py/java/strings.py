"""The parts of `java.lang.String` whose results differ from Python's."""

import struct

_TRIMMED = "".join(map(chr, range(0x21)))

WHITESPACE = (
    "\t\n\x0b\f\r\x1c\x1d\x1e\x1f \u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2008\u2009\u200a"
    "\u2028\u2029\u205f\u3000"
)
"""What `Character.isWhitespace` accepts: unlike in Python, no-break spaces and U+0085 are not white space."""


def trim(text: str) -> str:
    """Strips spaces and control characters, and no other kind of space, from both ends."""
    return text.strip(_TRIMMED)


def is_blank(text: str | None) -> bool:
    """Whether the text is absent, empty or only white space."""
    return not text or not text.strip(WHITESPACE)


def length(text: str) -> int:
    """The length in UTF-16 code units, where an emoji counts twice."""
    return len(text) if text.isascii() else len(_utf16(text)) // 2


def left(text: str, count: int) -> str:
    """The first `count` UTF-16 code units, or one fewer where that would cut a character in half."""
    count = max(count, 0)
    head = text[:count]
    return head if length(head) <= count else _utf16(head)[: 2 * count].decode("utf-16-le", "ignore")


def hash_code(text: str, start: int = 0) -> int:
    """`String.hashCode`, a signed 32-bit number, of the text from its code unit `start` on."""
    total = 0
    for (unit,) in struct.iter_unpack("<H", _utf16(text)[2 * start :]):
        total = (total * 31 + unit) & 0xFFFFFFFF
    return total - (1 << 32) if total >> 31 else total


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")
