"""Splits a page at its elements."""

from norconex_py.importer.markup import MarkupHandler
from norconex_py.importer.splitters.piece import Piece, came_from
from norconex_py.java.selectors import Selector
from norconex_py.model.declare import IMPORTER, attribute, component
from norconex_py.model.document import Document


@component(IMPORTER + "splitter.impl.DOMSplitter")
class DOMSplitter(MarkupHandler):
    """Makes a document of each selected element. Its reference is the page's, `!`, and the element's id or path."""

    selector: Selector = attribute()
    """The elements to split off, as a JSoup selector. One that is all of the page's body is not split off."""

    def handle(self, doc: Document) -> None:
        if came_from(doc, self):
            return
        elements = self.selector.select(self.tree_of(doc))
        if (
            len(elements) == 1
            and (parent := elements[0].parent)
            and parent.name == "body"
            and len(parent.children) == 1
        ):
            return
        kind = doc.content_type or ""
        content_type = "application/xml" if "xml" in kind and "html" not in kind else "text/html"
        doc.children += [Piece(doc, self, found.css_selector(), found.outer_html(), content_type) for found in elements]
