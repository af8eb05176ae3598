"""The root of a tree, which keeps the elements in step with the lexbor tree that they are views of."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from norconex_py.java.dom import quirks
from norconex_py.java.dom.elements import Element, absolute_url
from norconex_py.java.dom.kinds import HOLDS_DATA, Comment, Data, Declaration

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

_TEMPLATE = re.compile("<[tT][eE][mM]")
_ESSENTIAL = ("html", "head", "body")


class Document(Element):
    """`legacy` asks for the text and layout of JSoup 1.10 (Norconex 2.x) in place of 1.15."""

    def __init__(self, url: str, legacy: bool, lexbor: LexborHTMLParser | None = None, markup: str = "") -> None:
        root = lexbor.root if lexbor is not None else None
        super().__init__("#root", {}, None, root.parent if root is not None else None)
        self.document = self
        self.url = url
        self.legacy = legacy
        self.is_xml = lexbor is None
        self.lexbor = lexbor
        self._markup = markup
        self.altered = False
        """Whether the tree no longer stands for the markup that it was made from."""
        self._removed: list[LexborNode] = []
        self._views: dict[int, Element] = {} if self.source is None else {self.source.mem_id: self}

    @cached_property
    def base_url(self) -> str:
        """What relative links start from: the first `<base href>` of an HTML page, or else the document's URL."""
        bases = () if self.is_xml else self.candidates("base")
        links = (
            absolute_url(self.url, base.attr("href")) for base in bases if base.name == "base" and base.get("href")
        )
        return next(filter(None, links), self.url)

    @cached_property
    def ids(self) -> Counter[str | None]:
        """How many elements have each id."""
        return Counter(element.get("id") for element in self.candidates("[id]"))

    @cached_property
    def self_closed(self) -> set[str]:
        """The tags, other than HTML's own, that were written as in `<path/>`."""
        return quirks.self_closed_tags(self._markup)

    @cached_property
    def lost_newlines(self) -> set[int]:
        """The nodes whose opening line break lexbor dropped, and JSoup keeps."""
        opens_with_one = quirks.opening_newlines(self._markup, self.legacy)
        nodes = self.lexbor.css("pre, textarea") if self.lexbor and any(opens_with_one) else []
        if len(nodes) != len(opens_with_one):
            return set()
        return {node.mem_id for node, lost in zip(nodes, opens_with_one, strict=True) if lost}

    @property
    def searchable(self) -> bool:
        """Whether lexbor sees all of the tree. It does not look inside templates."""
        return self.lexbor is not None and not self._has_templates

    @cached_property
    def _has_templates(self) -> bool:
        if self._markup and not _TEMPLATE.search(self._markup):  # Quicker than a search of the tree.
            return False
        return self.lexbor is not None and self.lexbor.css_first("template") is not None

    def candidates(self, css: str | None) -> Iterator[Element]:
        """In document order, at least the elements that match a CSS selector. Lexbor finds them when it can."""
        if css is None or self.lexbor is None or self._has_templates:
            return self.walk()
        found: Iterator[Element] = map(self.view, self.lexbor.css(css))
        if "," in css:  # Lexbor reports an element once for each member of a list that it matches.
            found = iter(dict.fromkeys(found))
        return self._still_attached(found) if self.altered else found

    def apply_removals(self) -> LexborHTMLParser | None:
        """Takes the removed elements out of the lexbor tree too, and returns that; None if it cannot be done."""
        if self.lexbor is None or self._has_templates or any(node.tag in _ESSENTIAL for node in self._removed):
            return None
        for node in self._removed:
            node.decompose(recursive=False)
        self._removed.clear()
        return self.lexbor

    def forget(self, element: Element) -> None:
        """Notes that an element is about to be removed."""
        self.altered = True
        if element.source is not None:
            self._removed.append(element.source)
        if "ids" in self.__dict__ and any(self._still_attached(iter([element]))):
            self.ids.subtract(inner.get("id") for inner in element.walk())

    def read_children(self, parent: Element, source: LexborNode | None) -> list[Element | str]:
        """Reads one level of the lexbor tree."""
        if source is not None and parent.name == "template":
            source = next(iter(source.template_fragments()), source)
        children: list[Element | str] = []
        node = source.first_child if source is not None else None
        while node is not None:
            if node.is_text_node:
                content = node.text_content or ""
                children.append(Data(content) if parent.name in HOLDS_DATA else content)
            elif node.is_element_node:
                children.append(self.view(node, parent))
            elif node.is_comment_node:
                children.append(Comment((node.html or "")[4:-3]))
            elif (markup := node.html or "").startswith("<?"):
                children.append(Comment(markup[1:-1]))
            else:
                children.append(Declaration(markup.replace("<!DOCTYPE", "<!doctype")))
            node = node.next
        if parent.name in ("pre", "textarea") and source is not None and source.mem_id in self.lost_newlines:
            children.insert(0, "\n")
        return children

    def view(self, node: LexborNode, parent: Element | None = None) -> Element:
        """The element for a node of the lexbor tree."""
        element = self._views.get(node.mem_id)
        if element is None:
            element = self._views[node.mem_id] = Element((node.tag or "").lower(), node.attributes, parent, node)
            element.document, element.placed = self, parent is not None
        return element

    def close(self) -> None:
        """Lets go of the lexbor tree at once. The garbage collector does not know how large that is."""
        for element in self._views.values():
            element.source = None
        self._views.clear()
        self._removed.clear()
        self.lexbor, self._markup = None, ""

    def _still_attached(self, elements: Iterator[Element]) -> Iterator[Element]:
        attached: dict[Element | None, bool] = {self: True, None: False}
        for element in elements:
            path = []
            above: Element | None = element
            while above is not None and above not in attached:
                path.append(above)
                above = above.parent
            attached.update(dict.fromkeys(path, attached[above]))
            if attached[element]:
                yield element
