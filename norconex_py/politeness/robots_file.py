"""Reads a robots.txt by RFC 9309. Groups and precedence are settled here; protego matches the paths."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote

from norconex_py.model.files import decode_text
from norconex_py.politeness.agents import robots_names

MAX_SIZE = 512 * 1024
"""Section 2.5 asks for at least 500 KiB."""

# Common misspellings count, and so does a line that lacks its colon.
_LINE = re.compile(
    r"(?:(?P<agent>user[- ]?agent|useg-agent|ser-agent)"
    r"|(?P<allow>allow)"
    r"|(?P<disallow>dis{1,2}al{1,2}ow|diasllow|disallaw|desallow|dssalow|dsallow)"
    r"|(?P<delay>crawl[- ]?delay)"
    r"|(?P<sitemap>site-?maps?))"
    r"(?:[ \t]*:|[ \t])",
    re.IGNORECASE,
)
_BARE_SITEMAP = re.compile(r"(?=.*sitemap)https?://\S+", re.IGNORECASE)
_PRODUCT_TOKEN = re.compile(r"\*(?!\S)|[a-z0-9_-]+(?:\.[a-z][a-z0-9_-]*)*")
_NOT_PLAIN = re.compile(r"%[0-9A-Fa-f]{2}|[^A-Za-z0-9/_.-]")
_ORIGIN = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://[^/?#]*")
_TAG = re.compile(r"</?[a-z][^<>]*>", re.IGNORECASE)
_HTML = re.compile(r"<(?:html|head|body)\b", re.IGNORECASE)
_SITE = "http://site"
_PRINTABLE = "".join(map(chr, range(33, 127)))


class Rule(NamedTuple):
    allows: bool
    pattern: str
    line: int

    def __str__(self) -> str:
        return f"{'Allow' if self.allows else 'Disallow'}: {self.pattern} (line {self.line})"


@dataclass
class _Group:
    """All that the file says to one audience; section 2.2.1 merges its groups."""

    present: bool = False
    rules: list[Rule] = field(default_factory=list)
    delay: float | None = None


class RobotsFile:
    """What a robots.txt says to a crawler that goes by these names or User-Agent headers."""

    def __init__(self, content: bytes, agents: Iterable[str], max_size: int = MAX_SIZE) -> None:
        self.sitemaps: list[str] = []
        group = self._read(_text_of(content, max_size), robots_names(agents))
        self.crawl_delay = group.delay
        # Section 2.2.2: the longest pattern decides, and Allow wins a tie.
        self.rules = sorted(group.rules, key=lambda rule: (-_octets(rule.pattern), not rule.allows))
        self._telltales = [_telltale(rule.pattern) for rule in self.rules]
        forbidden = [rule.pattern for rule in self.rules if not rule.allows]
        self._any_disallow = _matcher(forbidden) if forbidden else None

    def refusal(self, url: str) -> Rule | None:
        """The rule that forbids the URL, if any does."""
        if self._any_disallow is None or not self._any_disallow(_on_any_site(url)):
            return None
        rule = self.deciding_rule(url)
        return None if rule is None or rule.allows else rule

    def deciding_rule(self, url: str) -> Rule | None:
        url = _on_any_site(url)
        path = unquote(url.removeprefix(_SITE))
        for telltale, rule in zip(self._telltales, self.rules, strict=True):
            if telltale in path and _rule_matcher(rule.pattern, rule.allows)(url):
                return rule
        return None

    def _read(self, text: str, names: set[str]) -> _Group:
        ours, anyones = _Group(), _Group()
        # Only a rule ends a group's list of agents (section 2.2.4), but a Crawl-delay is meant for those just above it.
        addressed: list[_Group] = []
        just_above: list[_Group] = []
        after_rule = after_delay = False
        for number, kind, value in _directives(text):
            if kind == "sitemap":
                self.sitemaps += [value] if value else []
            elif kind == "agent":
                addressed = [] if after_rule else addressed
                just_above = [] if after_rule or after_delay else just_above
                after_rule = after_delay = False
                token = found[0] if (found := _PRODUCT_TOKEN.match(value.lower())) else None
                if group := ours if token in names or value.lower() in names else anyones if token == "*" else None:
                    group.present = True
                    for audience in (addressed, just_above):
                        audience += [] if any(group is other for other in audience) else [group]
            elif kind == "delay":
                after_delay = True
                for group in just_above:
                    group.delay = _seconds(value) if group.delay is None else group.delay
            else:
                after_rule = True
                for group in addressed if value else ():
                    group.rules.append(Rule(kind == "allow", value, number))
        return ours if ours.present else anyones


def _text_of(content: bytes, max_size: int) -> str:
    kept = content[:max_size]
    # Line by line, so that a comment in another encoding spoils no rule. UTF-16 and UTF-32 cannot be split as bytes.
    text = decode_text(kept) if b"\0" in kept[:4] else "".join(map(decode_text, kept.splitlines(keepends=True)))
    if len(content) > max_size:
        text = text.rpartition("\n")[0]  # Half a rule would say something else.
    # Some sites wrap their rules in a web page.
    return _TAG.sub("", re.sub(r"(?i)<br\s*/?>(?!\n)", "\n", text)) if _HTML.search(text) else text


def _directives(text: str) -> Iterator[tuple[int, str | None, str]]:
    for number, line in enumerate(text.split("\n"), 1):
        line = line.partition("#")[0].strip().lstrip("\ufeff\ufffd")
        if found := _LINE.match(line):
            yield number, found.lastgroup, line[found.end() :].strip()
        elif _BARE_SITEMAP.fullmatch(line):
            yield number, "sitemap", line


def _seconds(value: str) -> float | None:
    try:
        seconds = float(value)
    except ValueError:
        return None
    return seconds if 0 <= seconds < math.inf else None


def _octets(pattern: str) -> int:
    return len(quote(unquote(pattern), _PRINTABLE))


def _telltale(pattern: str) -> str:
    """Text that is in every path which the pattern matches, so that most rules are ruled out cheaply."""
    return max(_NOT_PLAIN.split(pattern.removesuffix("index.html").removesuffix("index.htm")), key=len)


def _on_any_site(url: str) -> str:
    """The URL's path and query behind a host that always parses."""
    rest = url[found.end() :] if (found := _ORIGIN.match(url)) else url
    return _SITE + rest if rest.startswith("/") else f"{_SITE}/{rest}"


def _matcher(patterns: list[str]) -> Callable[[str], bool]:
    """Tells whether any of the patterns matches a URL. None matches `/robots.txt` (section 2.2.2)."""
    from protego import Protego

    # Escaped, as protego would take a form feed or U+2028 in a pattern for the end of a line.
    lines = "".join(f"Disallow: {quote(pattern, _PRINTABLE)}\n" for pattern in patterns)
    parsed = Protego.parse("User-agent: *\n" + lines)
    return lambda url: not parsed.can_fetch(url, "*")


@lru_cache(maxsize=4096)
def _rule_matcher(pattern: str, allows: bool) -> Callable[[str], bool]:
    folder, _, page = pattern.rpartition("/")
    # As Google and Nutch read it, to allow a folder's index page is to allow the folder's own URL.
    return _matcher([pattern, folder + "/$"] if allows and page in ("index.html", "index.htm") else [pattern])
