"""Registered domains, by the copy of the Public Suffix List that ships with tldextract."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tldextract import TLDExtract


def registered_domain(host: str) -> str:
    """`example.co.uk` for `www.example.co.uk`; the host itself if it lies under no known suffix."""
    return _suffix_list()(host).top_domain_under_public_suffix or host


def is_public_suffix(domain: str) -> bool:
    """Whether strangers hold the names below it, as with `co.uk` and `github.io`."""
    return "." not in domain or not _suffix_list()(domain, include_psl_private_domains=True).domain


@cache
def _suffix_list() -> "TLDExtract":
    from tldextract import TLDExtract

    return TLDExtract(cache_dir=None, suffix_list_urls=())
