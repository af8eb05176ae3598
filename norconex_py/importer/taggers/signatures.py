"""Nutch's page signatures, which tell changed pages and duplicates."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable

from norconex_py.importer.handler import Handler
from norconex_py.model.declare import NUTCH, attribute, component
from norconex_py.model.document import Document

SIGNATURE = "collector.signature"

_WORD = re.compile(r"[^\W_]+")


def _md5(chunks: Iterable[bytes]) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


@component(NUTCH + "crawl.MD5Signature")
class MD5Signature(Handler):
    """Sets `collector.signature` to the MD5 of the content: before parsing of its bytes, after it of its text.

    With no content, it keeps an earlier signature, or else takes the URL.
    """

    def handle(self, doc: Document) -> None:
        if doc.body.size:
            doc.metadata.set(SIGNATURE, _md5(doc.body.chunks()))
        elif SIGNATURE not in doc.metadata:
            doc.metadata.set(SIGNATURE, _md5([doc.reference.encode("utf-8", "replace")]))


@component(NUTCH + "crawl.TextProfileSignature")
class TextProfileSignature(Handler):
    """Sets `collector.signature` from a text's frequent words, so that pages which differ little have the same."""

    min_token_length: int = attribute(default=2)
    """Only longer words count."""
    quant_rate: float = attribute(default=0.01)
    """Counts are rounded down to a multiple of this share of the highest, and of at least 2."""

    def handle(self, doc: Document) -> None:
        counts = Counter(word for word in _WORD.findall(doc.text.lower()) if len(word) > self.min_token_length)
        if not counts:
            return
        highest = max(counts.values())
        step = max(round(highest * self.quant_rate), min(highest, 2))
        profile = sorted((-(count // step * step), word) for word, count in counts.items() if count >= step)
        doc.metadata.set(SIGNATURE, _md5(["\n".join(f"{word} {-count}" for count, word in profile).encode()]))
