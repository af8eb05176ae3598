"""Gives each page one URL."""

import re

from norconex_py.java.regex import Pattern
from norconex_py.model.declare import HTTP, attribute, component, element, items, settings
from norconex_py.model.slots import UrlNormalizer
from norconex_py.urls.address import split_url
from norconex_py.urls.normalizations import STEPS, Normalization

DEFAULT_NORMALIZATIONS = (
    Normalization.REMOVE_FRAGMENT,
    Normalization.LOWER_CASE_SCHEME_HOST,
    Normalization.UPPER_CASE_ESCAPE_SEQUENCE,
    Normalization.DECODE_UNRESERVED_CHARACTERS,
    Normalization.REMOVE_DEFAULT_PORT,
    Normalization.ENCODE_NON_URI_CHARACTERS,
)

# Most links: those from which the default steps would take no more than the fragment.
_ALREADY_NORMAL = re.compile(
    r"https?://[a-z0-9.-]+(?::(?!80\b|443\b)[1-9][0-9]*)?(?:/[\w.~!$&'()*+,;=:@/-]*)?(?:\?[\w.*+-]+=[\w.*+-]*)?(?=#|\Z)",
    re.ASCII,
)


@settings
class Replace:
    """Replaces every match in the URL."""

    match: Pattern | None = None
    """A regular expression that heeds letter case."""
    replacement: str | None = None
    """May refer to groups as `$1`. If it is left out, the match is removed."""

    def __post_init__(self) -> None:
        if self.match is not None:
            self.match.replacement(self.replacement or "")

    def apply(self, url: str) -> str:
        if self.match is None or not self.match.source.strip():
            return url
        return self.match.replace_all(url, self.replacement or "")


@component(HTTP + "url.impl.GenericURLNormalizer")
class GenericURLNormalizer(UrlNormalizer):
    """Applies named normalizations and then replacements. The result is the document's id."""

    disabled: bool = attribute(default=False)
    """Leaves URLs as they are."""
    normalizations: list[Normalization] = element(default_factory=lambda: list(DEFAULT_NORMALIZATIONS))
    """The steps to take, in order. A list of your own replaces the default one."""
    replacements: list[Replace] = items("replace", within="replacements", default_factory=list)
    """Applied in order, after the normalizations. A URL of which nothing is left is dropped."""

    def __post_init__(self) -> None:
        self._steps = [STEPS[normalization] for normalization in self.normalizations]
        self._has_default_steps = set(self.normalizations) == set(DEFAULT_NORMALIZATIONS)

    def normalize(self, url: str) -> str | None:
        if self.disabled:
            return url
        if self._has_default_steps and (normal := _ALREADY_NORMAL.match(url)):
            url = normal[0]
        elif parts := split_url(url.strip()):
            for step in self._steps:
                step(parts)
            url = str(parts)
        for replace in self.replacements:
            url = replace.apply(url)
        return url or None
