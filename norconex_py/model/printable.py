"""Crawled text on its way to a terminal or a log."""

import re

# Controls, line separators, the marks that reorder text, and halves of surrogate pairs.
_UNSAFE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff"
_IN_A_LINE = re.compile(f"[\n{_UNSAFE}]")
_IN_A_TEXT = re.compile(f"[{_UNSAFE}]")


def printable(text: str, *, keep_lines: bool = False) -> str:
    """Spell out what could steer a terminal or forge a log line, as in `\\x1b`."""
    unsafe = _IN_A_TEXT if keep_lines else _IN_A_LINE
    return unsafe.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
