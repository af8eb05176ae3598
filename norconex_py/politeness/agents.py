"""The names under which a crawler looks for its rules in robots.txt."""

import re
from collections.abc import Iterable

_BROWSER_WORDS = """
    mozilla compatible applewebkit webkit khtml like gecko chrome chromium headlesschrome crios safari mobile version
    firefox fxios edge edg opera opr presto trident msie windows win64 wow64 x64 x11 linux ubuntu macintosh android
    iphone ipad u k
"""
_BOILERPLATE = frozenset(_BROWSER_WORDS.split())
_COMMENT = re.compile(r"\(([^)]*)\)?")
_PRODUCT = re.compile(r"([a-z0-9][a-z0-9_.-]*)(?:/[^\s/]*)?")
_VERSION = re.compile(r"v?[\d._-]+")


def robots_names(agents: Iterable[str]) -> set[str]:
    """All that a `User-agent` line may say to address these agents, each a name or a whole header. In lower case."""
    names = set()
    for agent in (agent.strip().lower() for agent in agents):
        names |= {agent, *_product_tokens(agent)}
        if " " in (unversioned := re.split("[(/]", agent)[0].strip()):
            names.add(unversioned)
    return names - {"", "*"}


def _product_tokens(header: str) -> list[str]:
    words = re.split(r"[\s;,]+", _COMMENT.sub(" ", header))
    for comment in _COMMENT.findall(header):
        for remark in map(str.split, re.split("[;,]", comment)):
            # In brackets, `AcmeBot`, `AcmeBot 2.0` and `AcmeBot/2.0` are products; `for internal search` is prose.
            alone = all(_VERSION.fullmatch(word) or "://" in word for word in remark[1:])
            words += remark[:1] if alone else [word for word in remark if "/" in word]
    names = [found[1] for found in map(_PRODUCT.fullmatch, words) if found]
    return [name for name in names if name not in _BOILERPLATE and not _VERSION.fullmatch(name)]
