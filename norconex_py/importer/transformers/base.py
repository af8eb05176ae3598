"""What transformers of text share."""

from abc import abstractmethod

from norconex_py.importer.content import Reading, split_sections
from norconex_py.importer.handler import Handler
from norconex_py.model.declare import settings
from norconex_py.model.document import Document


@settings
class TextTransformer(Reading, Handler):
    @abstractmethod
    def transform(self, text: str) -> str:
        """What becomes of one section of the content."""

    def handle(self, doc: Document) -> None:
        before = self.text_of(doc)
        rewrite(doc, before, "".join(map(self.transform, split_sections(before, self.max_read_size))))


def rewrite(doc: Document, before: str, after: str) -> None:
    """Sets the content only if it changed, which spares binary files and keeps the parsed tree.

    As in Norconex, a result with nothing in it changes nothing.
    """
    if after and after != before:
        doc.text = after
