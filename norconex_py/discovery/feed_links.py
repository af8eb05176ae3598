"""Links in RSS and Atom feeds."""

from collections.abc import Iterator

from norconex_py.discovery.dom_links import MARKUP_TYPES
from norconex_py.discovery.extractor import TextExtractor, rebased
from norconex_py.discovery.markup import HTML_TYPES, TagFinder
from norconex_py.java import dom
from norconex_py.model.declare import HTTP, component
from norconex_py.model.document import Document, Link
from norconex_py.urls.address import Base

_FEED_OR_PAGE = TagFinder(["rss", "feed", "rdf:rdf", "html", "head", "body"])


@component(HTTP + "link.impl.XMLFeedLinkExtractor")
class XMLFeedLinkExtractor(TextExtractor):
    """Finds the text and the `href` of every `link` element in an RSS or Atom feed, well-formed or not."""

    default_types = MARKUP_TYPES | {"application/rdf+xml"}

    def find_links(self, doc: Document) -> Iterator[Link]:
        for source in self.sources(doc):
            if doc.content_type not in HTML_TYPES or _is_feed(source.text) or _is_well_formed(source.text):
                yield from _links_in(dom.parse(source.text, "xml"), Base(doc.reference))


def _links_in(root: dom.Element, page: Base) -> Iterator[Link]:
    pending = [(root, page)]
    while pending:
        element, base = pending.pop()
        base = rebased(base, element.attributes.get("xml:base"))
        if element.name.rpartition(":")[2] == "link":
            for href in (element.attr("href").strip(), element.own_text()):
                if href and (url := base.join(href)):
                    yield Link(url)
        pending += [(child, base) for child in reversed(element.children) if not isinstance(child, str)]


def _is_feed(text: str) -> bool:
    first = next(_FEED_OR_PAGE.find(text), None)
    return first is not None and first[0].lower() in ("rss", "feed", "rdf:rdf")


def _is_well_formed(text: str) -> bool:
    """Norconex takes the `<link>` tags of a page only if an XML parser accepts it."""
    from lxml import etree

    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True, load_dtd=False)
    try:
        etree.fromstring(text.encode("utf-8", "replace"), parser)
    except etree.XMLSyntaxError:
        return False
    return True
