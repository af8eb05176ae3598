"""Keeps what a page is about, and drops what every page of its site repeats."""

from collections.abc import Iterator
from enum import Enum
from html import escape
from typing import ClassVar

from norconex_py.importer import media_types
from norconex_py.importer.handler import Handler
from norconex_py.model.declare import OURS, attribute, component
from norconex_py.model.diagnostics import Problem
from norconex_py.model.document import Document
from norconex_py.model.extras import check_extra
from norconex_py.model.metadata import OnSet


class Format(Enum):
    TEXT = "txt"
    MARKDOWN = "markdown"


@component(OURS + "importer.MainTextTransformer")
class MainTextTransformer(Handler):
    """Keeps an HTML page's main text, without menus and footers. Its title and meta tags still become fields.

    A page in which no main text is found stays as it is.
    """

    needs_markup: ClassVar[bool] = True

    format: Format = attribute(default=Format.TEXT)
    """`text`, or `markdown` to keep headings, lists, emphasis and tables."""
    include_links: bool = attribute(default=False)
    """Keeps the targets of links."""
    include_tables: bool = attribute(default=True)
    """Keeps the text of tables."""
    include_comments: bool = attribute(default=False)
    """Keeps readers' comments."""
    to_field: str | None = attribute(default=None)
    """Writes the main text to this field, and leaves the content alone."""
    on_set: OnSet = attribute(default=OnSet.APPEND)
    """What happens to the values that `toField` already has."""

    def check(self) -> Iterator[Problem]:
        return check_extra("main-text", "trafilatura", "MainTextTransformer")

    def handle(self, doc: Document) -> None:
        if doc.content_type not in (media_types.HTML, media_types.XHTML) or (doc.parsed and doc.recoded):
            return
        from trafilatura import extract

        text = extract(
            doc.text,
            url=doc.reference,
            output_format=self.format.value,
            include_links=self.include_links,
            include_tables=self.include_tables,
            include_comments=self.include_comments,
        )
        if text and self.to_field:
            doc.metadata.put(self.to_field, [text], self.on_set)
        elif text:
            doc.text = text if doc.parsed else _page_around(text, doc)


def _page_around(text: str, doc: Document) -> str:
    tree = doc.html
    language = escape(tree.root.attributes.get("lang") or "") if tree.root else ""
    head = "".join(node.html or "" for node in tree.css("meta, base, title:not(svg title)"))
    return f'<!DOCTYPE html><html lang="{language}"><head>{head}</head><body><pre>\n{escape(text)}</pre></body></html>'
