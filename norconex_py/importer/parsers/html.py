"""HTML: the text that a reader sees, laid out as Tika does, and the title and meta tags as fields."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from norconex_py.importer.parsers.reading import Context, Reading
from norconex_py.model.document import Document

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

_TEXT, _SKIP, _LINE, _ITEM, _CELL, _BREAK, _APART, _FALLBACK, _FIELD = range(1, 10)
_ROLES = {
    _SKIP: "script style template",
    _FIELD: "base meta title",
    _LINE: "address article aside blockquote caption center details dialog dir div dl fieldset figcaption figure "
    "footer form h1 h2 h3 h4 h5 h6 header hgroup legend listing main menu nav noscript ol optgroup option p pre "
    "search section select summary table tr ul xmp",
    _ITEM: "li dt dd",
    _CELL: "td th",
    _BREAK: "br hr",
    _APART: "button textarea svg",
    _FALLBACK: "iframe noembed noframes",
}
_INDENTED = (_ITEM, _CELL)
_ENDINGS = {None: "", _LINE: "\n", _ITEM: "\n", _CELL: "", _APART: " "}
_SELF_CLOSED = re.compile(
    r"""<(?=[sStTiInN][cCtTiIeEfFoO])(?<!['"]<)((?i:script|style|title|textarea|iframe|noscript|select))"""
    r"""(?:\s[^<>]*+(?<=["'\s]/)|/)>"""
)
_COORDINATES = re.compile(r"\s*(-?\d+\.\d+)[,\s]+(-?\d+\.\d+)\s*")


def read(doc: Document, context: Context) -> Reading:
    # To Tika, as in XHTML, `<script/>` is empty. By the HTML standard it would swallow the rest of the page.
    markup, changes = _SELF_CLOSED.subn(r"<\1></\1>", doc.text)
    tree = _parsed(markup) if changes else doc.html
    role_of = _roles().get
    head = tree.head.traverse() if tree.head and tree.body else ()  # Without a body, the text walk covers the head.
    tags = [node for node in head if role_of(node.tag_id) == _FIELD]
    text = _text(tree, tags)
    return Reading(text, _fields(tree, tags, doc.reference))


def _parsed(markup: str) -> LexborHTMLParser:
    page = Document("")
    page.text = markup
    return page.html


@cache
def _roles() -> dict[int, int]:
    """By lexbor's tag ids, which are quicker to get than names."""
    from selectolax.lexbor import LexborHTMLParser

    tree = LexborHTMLParser("x")
    roles = {tree.create_node(tag).tag_id: role for role, tags in _ROLES.items() for tag in tags.split()}
    assert tree.body and tree.body.first_child
    return roles | {tree.body.first_child.tag_id: _TEXT}


def _text(tree: LexborHTMLParser, field_tags: list[LexborNode], *, nested: bool = False) -> str:
    """White space stays as written. A block ends with a line break, and a tab leads each list item and table cell.

    Meta, title and base tags that are met on the way go to `field_tags`, which saves a search.
    """
    role_of = _roles().get
    out = ["\n"]
    write = out.append
    above: list[tuple[LexborNode | None, str]] = []
    top = tree.body or tree.root
    node, ending = top.first_child if top else None, ""
    while True:
        while node is not None:
            role = role_of(node.tag_id)
            if role == _TEXT:
                write(node.text_content or " ")
            elif role in _ENDINGS:
                if role in _INDENTED:
                    write("\t")
                elif role and not out[-1][-1].isspace():
                    write("\n" if role == _LINE else " ")
                above.append((node.next, ending))
                node, ending = node.first_child, _ENDINGS[role]
                continue
            elif role == _FIELD:
                field_tags.append(node)
            elif role != _SKIP:
                write("\n" if role == _BREAK or nested else _fallback_text(node))
            node = node.next
        if ending:
            write(ending)
        if not above:
            return "".join(out[1:])
        node, ending = above.pop()


def text_of_markup(markup: str, *, nested: bool = False) -> str:
    return _text(_parsed(markup), [], nested=nested)


def _fallback_text(node: LexborNode) -> str:
    """What stands in for a frame is markup, which the tree holds as text."""
    markup = node.text()
    return f"\n{text_of_markup(markup, nested=True)}\n" if markup.strip() else "\n"


def _fields(tree: LexborHTMLParser, tags: list[LexborNode], reference: str) -> dict[str, list[str]]:
    fields: dict[str, list[str]] = {}
    if "://" in reference:
        fields["Content-Location"] = [reference]
    if tree.root and (language := tree.root.attributes.get("lang")):
        fields["Content-Language"] = [language]
    titled = based = False
    for node in tags:
        tag = node.tag
        if tag == "meta":
            _add_meta(fields, node.attributes)
        elif tag == "title":
            if not titled and not _in_drawing(node):
                title, titled = node.text().strip(" \t\n\r\f"), True
                fields["title"], fields["dc:title"] = [title], [title]
        elif not based and (href := node.attributes.get("href")):
            fields["Content-Location"], based = [_resolve(reference, href)], True
    return fields


def _add_meta(fields: dict[str, list[str]], attributes: dict[str, str | None]) -> None:
    name = attributes.get("http-equiv") or attributes.get("name") or attributes.get("property")
    if not name or "content" not in attributes:
        return
    value, lowered = attributes["content"] or "", name.lower()
    if lowered == "content-type":
        name = "Content-Type-Hint"
    elif lowered == "icbm" and (place := _COORDINATES.fullmatch(value)):
        fields["geo:lat"], fields["geo:long"], value = [place[1]], [place[2]], f"{place[1]}, {place[2]}"
    fields.setdefault(name, []).append(value)


def _in_drawing(title: LexborNode) -> bool:
    """An icon's `<title>` is not the page's."""
    node = title.parent
    for _ in range(8):
        if node is None or node.tag in ("head", "svg"):
            break
        node = node.parent
    return node is not None and node.tag == "svg"


def _resolve(base: str, href: str) -> str:
    try:
        return urljoin(base, href.strip())
    except ValueError:
        return href
