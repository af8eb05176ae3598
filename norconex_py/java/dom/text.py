"""The text of an element, by JSoup's rules."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from norconex_py.java.dom.kinds import BLOCK, PREFORMATTED, CData, Comment, Data
from norconex_py.java.strings import trim

if TYPE_CHECKING:
    from norconex_py.java.dom.elements import Element

PREFORMATTED_LEVELS = 6
SPACES = re.compile(r"[ \t\n\f\r]{2,}|[\t\n\f\r]")
_RUNS = re.compile("  +")


def is_text(node: object) -> bool:
    return type(node) is str or type(node) is CData


def fold(content: str) -> str:
    """Makes one space of each run of white space, no-break spaces included, and drops invisible characters."""
    if not content.isascii():
        content = content.replace("\xa0", " ").replace("\u200b", "").replace("\xad", "")
    # Quicker than SPACES on text that is mostly words.
    content = content.replace("\n", " ").replace("\t", " ").replace("\r", " ").replace("\f", " ")
    return _RUNS.sub(" ", content)


def keeps_spaces(element: Element | None, legacy: bool) -> bool:
    """Whether this element's text is preformatted. JSoup looks only a few levels up."""
    for _ in range(2 if legacy else PREFORMATTED_LEVELS):
        if element is None:
            break
        if element.name in PREFORMATTED:
            return True
        element = element.parent
    return False


def folded(element: Element, *, deep: bool = True) -> str:
    """The text as it reads: blocks and line breaks separate words, and white space is folded."""
    legacy = element.document.legacy
    parts = [" "]
    pending = [(element, iter(element.children))]
    after_block = False
    while pending:
        parent, children = pending[-1]
        for node in children:
            if not isinstance(node, str):
                if (node.name == "br" or (deep and node.name in BLOCK)) and parts[-1][-1] != " ":
                    parts.append(" ")
                if deep:
                    pending.append((node, iter(node.children)))
                    after_block = False
                    break
            elif is_text(node):
                if after_block and parts[-1][-1] != " ":
                    parts.append(" ")
                if type(node) is not CData and not keeps_spaces(parent, legacy):
                    node = SPACES.sub(" ", node) if legacy else fold(node)
                    node = node.removeprefix(" ") if parts[-1][-1] == " " else node
                if node:
                    parts.append(node)
            after_block = False
        else:
            after_block = pending.pop()[0].name in BLOCK and not legacy
    return trim("".join(parts))


def whole(element: Element, *, deep: bool = True) -> str:
    """The text as it was written, with a line feed for each `<br>`."""
    nodes = _nodes(element) if deep else element.children
    return "".join(
        (node if is_text(node) else "") if isinstance(node, str) else "\n" * (node.name == "br") for node in nodes
    )


def data(element: Element) -> str:
    return "".join(node for node in _nodes(element) if isinstance(node, Data | Comment | CData))


def _nodes(element: Element) -> Iterator[Element | str]:
    pending: list[Element | str] = [element]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, str):
            pending += reversed(node.children)
