"""Finds and reads sitemaps."""

from norconex_py.discovery.sitemaps.resolver import GenericSitemapResolver, StandardSitemapResolver

__all__ = ["GenericSitemapResolver", "StandardSitemapResolver"]
