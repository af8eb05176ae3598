"""Noticing that the importer or the committers changed, when the pages did not."""

import hashlib
import re

from norconex_py.model.history import History
from norconex_py.model.tree import Node
from norconex_py.store.crawl import CrawlStore

_SECTIONS = ("importer", "committers")
# These change how documents travel, not what they are. And a secret must not be guessable from the store.
_IRRELEVANT = re.compile(r"(?i)password|credentials|secret|token$|apiKey|header|queue|timeout|tempDir")
_LAST_RECOMMIT = "last recommit"


def crawler_element(tree: Node, crawler_id: str) -> Node | None:
    return next((node for node in tree.walk() if node.tag == "crawler" and node.attrs.get("id") == crawler_id), None)


def _canonical(node: Node) -> object:
    attrs = sorted(item for item in node.attrs.items() if not _IRRELEVANT.search(item[0]))
    children = [_canonical(child) for child in node.children if not _IRRELEVANT.search(child.tag)]
    return node.tag, attrs, re.sub(r"(?i)//[^/@\s]*@|password=[^&;\s]*", "", node.text or ""), children


def fingerprints(tree: Node, crawler_id: str) -> dict[str, str]:
    crawler = crawler_element(tree, crawler_id)
    sections = {name: (crawler and crawler.find(name)) or Node(name) for name in _SECTIONS}
    return {name: hashlib.sha256(ascii(_canonical(node)).encode()).hexdigest() for name, node in sections.items()}


def changed_sections(store: CrawlStore, current: dict[str, str]) -> list[str]:
    return [name for name, value in current.items() if store.note(f"fingerprint of {name}") not in (None, value)]


def begin_recommit(store: CrawlStore, now: float) -> None:
    store.set_note(_LAST_RECOMMIT, repr(now))


def last_recommit(store: CrawlStore) -> float:
    """What was committed before this time is owed again, in whichever run reaches it."""
    return float(store.note(_LAST_RECOMMIT) or 0)


def is_owed(history: History, recommit_at: float) -> bool:
    return history.indexed and (history.committed_at or history.fetched_at or 0) < recommit_at


def remember(store: CrawlStore, current: dict[str, str]) -> None:
    for name, value in current.items():
        store.set_note(f"fingerprint of {name}", value)
