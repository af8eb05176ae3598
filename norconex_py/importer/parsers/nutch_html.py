"""HTML as Nutch's parse-html, parse-metatags and headings read it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from norconex_py.importer.parsers.fallback import TypedParser
from norconex_py.model.declare import OURS, component, element
from norconex_py.model.document import Document

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_WHITE_SPACE = re.compile(r"\s+", re.ASCII)
_UNREAD = frozenset({"script", "style", "-comment", "iframe", "noembed", "noframes"})
# A page must not be able to pass a meta tag off as one of the crawler's fields.
_RESERVED = ("collector.", "document.", "header.", "metatag.", "title")
_BLOCKS = (
    "article aside blockquote canvas dd div dl dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr "
    "li main nav noscript ol output p pre section table tfoot ul video"
)


@component(OURS + "NutchHtmlParser")
class NutchHtmlParser(TypedParser):
    """Gives a page's text as Nutch does, beginning with its title, and its meta tags under lower-case names."""

    line_separators: list[str] = element(default_factory=_BLOCKS.split)
    """The elements that stand on lines of their own."""
    meta_tags: list[str] = element(default_factory=list)
    """The meta tags that also become `metatag.NAME` fields; `*` for all."""
    headings: list[str] = element(default_factory=list)
    """The elements whose text becomes a field of their name, such as `h1`."""
    all_headings: bool = False
    """Takes every such element, not only the first."""

    def __post_init__(self) -> None:
        self._blocks = frozenset(self.line_separators)
        self._meta_tags = frozenset(map(str.lower, self.meta_tags))

    def parse(self, doc: Document) -> None:
        tree, fields = doc.html, doc.metadata
        if title := tree.css_first("head title"):
            fields.set("title", _collapsed(title.text()))
        for tag in tree.tags("meta"):
            attributes = tag.attributes
            name = (attributes.get("name") or attributes.get("http-equiv") or "").strip().lower()
            if name and (value := attributes.get("content")) is not None:
                if not name.startswith(_RESERVED):
                    fields.add(name, value)
                if name in self._meta_tags or "*" in self._meta_tags:
                    fields.add(f"metatag.{name}", value)
        for name in self.headings:
            nodes = tree.tags(name)[: None if self.all_headings else 1]
            fields.add(name, *filter(None, (_collapsed(node.text()) for node in nodes)))
        doc.text = self._text(tree.root)

    def _text(self, node: LexborNode | None) -> str:
        pieces: list[str] = []
        above: list[LexborNode] = []
        gap = " "
        while node is not None:
            tag = node.tag
            if tag == "-text":
                if words := _collapsed(node.text_content or ""):
                    pieces += (gap, words)
                # Blanks between two tags end a line, in Nutch.
                gap = " " if words else "\n"
            elif tag in self._blocks:
                gap = "\n"
            if tag not in _UNREAD and (child := node.first_child) is not None:
                above.append(node)
                node = child
                continue
            while (following := node.next) is None and above:
                node = above.pop()
                gap = "\n" if node.tag in self._blocks else gap
            node = following
        return "".join(pieces[1:])


def _collapsed(text: str) -> str:
    return _WHITE_SPACE.sub(" ", text).strip(" ")
