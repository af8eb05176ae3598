"""Keeps absurdly nested HTML from costing the parser, whose time grows with the square of the depth, minutes."""

import re
from collections import Counter, defaultdict

MAX_DEPTH = 1024
_FEW_TAGS = 10_000
_TAG = re.compile(
    r"<(?:!--.*?(?:-->|\Z)|(script|style|textarea|title)\b.*?(?:</\1|\Z)|(/?)([a-z][^\s/<>]*+)[^<>]*+>)",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
_MAX_UNCLOSED = 32
_FORMATTING = re.compile(r"<(/?)(b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)(\s[^<>]*+)?>", re.I | re.ASCII)
_EMPTY = "area base br col embed hr img input link meta param source track wbr"
_ENDED_BY_THE_NEXT = "a body dd dt head html li option p tbody td tfoot th thead tr"
_FLAT = frozenset(_EMPTY.split() + _ENDED_BY_THE_NEXT.split())


def within_depth(markup: str) -> str:
    """The same text and links. Where elements nest deeper than `MAX_DEPTH`, the inner half of them are closed."""
    tags = markup.count("<") if len(markup) > _FEW_TAGS else 0
    if tags > _FEW_TAGS // 5 and abs(tags - 2 * markup.count("</")) > _FEW_TAGS // 20:  # Many are unpaired.
        markup = _with_few_open_styles(markup)
    return markup if tags < _FEW_TAGS else _flattened(markup)


def _with_few_open_styles(markup: str) -> str:
    """Each new paragraph opens again every `<font>` that was never closed, but only three that look alike."""
    unclosed: defaultdict[str, list[re.Match[str]]] = defaultdict(list)
    for tag in _FORMATTING.finditer(markup):
        alike = unclosed[tag[2].lower()]
        if not tag[1]:
            alike.append(tag)
        elif alike:
            alike.pop()
    attributes = sorted(tag.span(3) for alike in unclosed.values() for tag in alike if tag[3])
    pieces, copied = [], 0
    for start, end in attributes[_MAX_UNCLOSED:]:
        pieces.append(markup[copied:start])
        copied = end
    return "".join((*pieces, markup[copied:])) if pieces else markup


def _flattened(markup: str) -> str:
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
