"""Elements.

An HTML tree is a view of a lexbor tree that is filled in only where it is looked at, and that leaves the
lexbor tree as it is, so one parse can serve many readers. Nothing here recurses: pages nest without limit.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urljoin

from norconex_py.java.dom import paths, printer, quick_text, text
from norconex_py.java.strings import trim

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

    from norconex_py.java.dom.document import Document

_CLASS_NAME = re.compile(r"\S+", re.ASCII)


class Position(NamedTuple):
    """Where an element stands among its parent's elements, counted from 0."""

    among_all: int
    among_same_tag: int


class Element:
    """An element. `tag` is its name as written, and `name` the same in lower case."""

    __slots__ = (
        "_children",
        "_family",
        "_parent",
        "_pruned",
        "attributes",
        "document",
        "name",
        "placed",
        "source",
        "tag",
    )

    def __init__(
        self, tag: str, attributes: dict[str, str | None], parent: Element | None, source: LexborNode | None = None
    ) -> None:
        self.tag = tag
        self.name = tag.lower()
        self.attributes = attributes
        self._parent = parent
        self.placed = True
        """Whether its parent has been looked up."""
        self.source = source
        """Its node in the lexbor tree."""
        self._children: list[Element | str] | None = [] if source is None else None
        self._pruned = False
        self._family: Family | None = None
        if parent is not None:
            self.document: Document = parent.document

    @property
    def parent(self) -> Element | None:
        if not self.placed:  # Most elements that lexbor finds are never asked where they stand.
            above = self.source and self.source.parent
            self._parent, self.placed = self.document.view(above) if above else None, True
        return self._parent

    @property
    def children(self) -> list[Element | str]:
        """Child elements, text, comments and other leaves."""
        if self._children is None:
            self._children, self._pruned = self.document.read_children(self, self.source), True
        if self._pruned:
            self._children = [node for node in self._children if isinstance(node, str) or node.parent is self]
            self._pruned = False
        return self._children

    @property
    def family(self) -> Family:
        """The child elements and their positions."""
        if self._family is None:
            self._family = Family([node for node in self.children if not isinstance(node, str)])
        return self._family

    def walk(self) -> Iterator[Element]:
        """This element and all those below it, in document order."""
        pending = [self]
        while pending:
            element = pending.pop()
            yield element
            pending += [node for node in reversed(element.children) if not isinstance(node, str)]

    def remove(self) -> None:
        """Takes this element, and all below it, out of the tree."""
        if (parent := self.parent) is not None:
            self.document.forget(self)
            parent._pruned, parent._family = True, None
            self._parent = None

    def wrap_texts(self) -> None:
        """Puts each run of this element's own text in a `TextElement`."""
        self._children = [
            TextElement(self, node) if isinstance(node, str) and text.is_text(node) else node for node in self.children
        ]
        self._family = None
        self.document.lexbor, self.document.altered = None, True

    def get(self, name: str) -> str | None:
        """An attribute's value by its lower-case name, or None. `abs:href` gives `href` as an absolute URL."""
        for key, value in self.attributes.items():
            if key == name or key.lower() == name:
                return value or ""
        if name.startswith("abs:") and (link := self.get(name[4:])) is not None:
            return absolute_url(self.document.base_url, link) or None
        return None

    def attr(self, name: str) -> str:
        """An attribute's value, whatever the case of its name, or ""."""
        return self.get(name.lower()) or ""

    def class_names(self) -> list[str]:
        return _CLASS_NAME.findall(self.get("class") or "")

    def text(self) -> str:
        """All the text, with white space folded."""
        if self.source is not None and not self.document.altered:
            quick = quick_text.of(self.source, self.document.legacy, lambda: bool(self.document.lost_newlines))
            if quick is not None:
                return quick
        return text.folded(self)

    def own_text(self) -> str:
        """The text that is not within a child element."""
        return text.folded(self, deep=False)

    def data(self) -> str:
        """The scripts, style sheets and comments within."""
        return text.data(self)

    def html(self) -> str:
        """The markup within."""
        return printer.inner(self)

    def outer_html(self) -> str:
        """The markup, with the element's own tags. For a document, all of it."""
        return printer.inner(self) if self is self.document else printer.outer(self)

    def css_selector(self) -> str:
        """A selector for this element alone: its id, or its path from the nearest id or the top."""
        return paths.css_selector(self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.tag}>"


class TextElement(Element):
    """A run of text that poses as its parent, for the `:matchText` selector."""

    def __init__(self, parent: Element, content: str) -> None:
        super().__init__(parent.tag, parent.attributes, parent)
        self.children.append(content)

    def outer_html(self) -> str:
        return self.html()


class Family:
    """The elements that share a parent."""

    def __init__(self, elements: list[Element]) -> None:
        self.elements = elements
        self.tag_counts: dict[str, int] = {}
        self.positions: dict[Element, Position] = {}
        for index, element in enumerate(elements):
            seen = self.tag_counts.get(element.tag, 0)
            self.positions[element] = Position(index, seen)
            self.tag_counts[element.tag] = seen + 1


def absolute_url(base: str, link: str) -> str:
    """Empty if there is none."""
    try:
        url = urljoin(base, trim(link))
    except ValueError:
        return ""
    return url if re.match(r"[A-Za-z][A-Za-z0-9+.-]*:", url) else ""
