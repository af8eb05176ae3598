"""Keeps absurdly nested HTML from costing the parser, whose time grows with the square of the depth, minutes."""

import re
from collections import Counter

MAX_DEPTH = 1024
_FEW_TAGS = 10_000
_TAG = re.compile(
    r"<(?:!--.*?(?:-->|\Z)|(script|style|textarea|title)\b.*?(?:</\1|\Z)|(/?)([a-z][^\s/<>]*+)[^<>]*+>)",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
_EMPTY = "area base br col embed hr img input link meta param source track wbr"
_ENDED_BY_THE_NEXT = "a body dd dt head html li option p tbody td tfoot th thead tr"
_FLAT = frozenset(_EMPTY.split() + _ENDED_BY_THE_NEXT.split())


def within_depth(markup: str) -> str:
    """The same text and links. Where elements nest deeper than `MAX_DEPTH`, the inner half of them are closed."""
    if len(markup) < 3 * _FEW_TAGS or markup.count("<") < _FEW_TAGS:
        return markup
    stack: list[str] = []
    counts: Counter[str] = Counter()
    pieces: list[str] = []
    copied = 0
    for tag in _TAG.finditer(markup):
        name = (tag[3] or "a").lower()
        if name in _FLAT:
            continue
        if tag[2]:
            still_open = counts[name]
            while still_open and counts[name] == still_open:
                counts[stack.pop()] -= 1
            continue
        # The parser looks no further up than the nearest table, and closing that would run its cells together.
        if stack and len(stack) % MAX_DEPTH == 0 and "table" not in stack[-MAX_DEPTH // 2 :]:
            closed = stack[-MAX_DEPTH // 2 :]
            del stack[-MAX_DEPTH // 2 :]
            counts.subtract(closed)
            pieces += (markup[copied : tag.start()], *(f"</{inner}>" for inner in reversed(closed)))
            copied = tag.start()
        stack.append(name)
        counts[name] += 1
    return "".join((*pieces, markup[copied:])) if pieces else markup
