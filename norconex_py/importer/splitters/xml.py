"""Splits XML without building its tree."""

from collections.abc import Iterator
from html import escape
from typing import ClassVar
from xml.parsers import expat

from norconex_py.importer.failures import UnreadableError
from norconex_py.importer.handler import Handler
from norconex_py.importer.markup import XML_TYPES, only_types
from norconex_py.importer.splitters.piece import Piece, came_from
from norconex_py.model.body import CHUNK
from norconex_py.model.declare import IMPORTER, attribute, component, items
from norconex_py.model.document import Document
from norconex_py.model.matching import Restriction


@component(IMPORTER + "splitter.impl.XMLStreamSplitter")
class XMLStreamSplitter(Handler):
    """Makes a document of each element at a path. Its reference is the file's, `!`, and its number, from 0."""

    needs_markup: ClassVar[bool] = True

    restrict_to: list[Restriction] = items("restrictTo", default_factory=lambda: only_types(*XML_TYPES))
    """Handle only documents that match one of these: by default, XML."""
    path: str = attribute()
    """The tags from the root down, with their prefixes, such as `/catalog/product`."""

    def __post_init__(self) -> None:
        self._steps = [step for step in self.path.strip().split("/") if step]
        if not self._steps:
            raise ValueError('"path" must name the elements to split off, such as /catalog/product.')

    def handle(self, doc: Document) -> None:
        if not came_from(doc, self):
            parts = enumerate(_Copier(self._steps).parts(doc.text.lstrip()))
            doc.children += [Piece(doc, self, str(number), part, "application/xml") for number, part in parts]


class _Copier:
    """Writes out the elements at a path. Expat loads no external entity, and limits the growth of internal ones."""

    def __init__(self, steps: list[str]) -> None:
        self._steps = steps
        self._open: list[str] = []
        self._markup: list[str] = []
        self._text: list[str] = []
        self._done: list[str] = []

    def parts(self, text: str) -> Iterator[str]:
        parser = expat.ParserCreate("UTF-8")
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._characters
        try:
            for at in range(0, len(text), CHUNK):
                parser.Parse(text[at : at + CHUNK], at + CHUNK >= len(text))
                yield from self._done
                self._done.clear()
        except expat.ExpatError as error:
            raise UnreadableError(f"The XML cannot be split: {error}.") from None

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._open.append(tag)
        if self._markup or self._open == self._steps:
            written = "".join(f' {name}="{_escape(value)}"' for name, value in attributes.items())
            self._write(f"<{tag}{written}>")

    def _characters(self, text: str) -> None:
        if self._markup:
            self._text.append(text)

    def _end(self, tag: str) -> None:
        if self._markup:
            self._write(f"</{tag}>")
            if len(self._open) == len(self._steps):
                self._done.append("".join(self._markup))
                self._markup.clear()
        self._open.pop()

    def _write(self, tag: str) -> None:
        text = "".join(self._text)
        self._text.clear()
        self._markup.append((_escape(text) if text.strip(" \t\r\n") else "") + tag)


def _escape(text: str) -> str:
    return escape(text).replace("&#x27;", "&apos;")
