"""Sitemap resolvers. Delays and robots.txt are spelled alike in both generations."""

from norconex_py.config.dialects.rules import Change, Edit, Fate, rewrites
from norconex_py.model.declare import HTTP
from norconex_py.model.tree import Node

_SITEMAP = HTTP + "sitemap.impl."


@rewrites(
    _SITEMAP + "GenericSitemapResolver",
    _SITEMAP + "StandardSitemapResolver",
    _SITEMAP + "StandardSitemapResolverFactory",
    accepts="@ignore location",
)
def sitemap_resolver(node: Node, edit: Edit) -> None:
    # Start sitemaps are read, with these options, even when sitemaps are ignored. That spelling is not deprecated.
    if edit.flag(node, node.attrs.pop("ignore", None)):
        node.attrs["discover"] = "false"
        edit.changes.append(Change(node.source, f'"ignore" on <{node.tag}>', Fate.RENAMED, 'discover="false"'))
    edit.drop_children(node, "location", "as in Norconex since 2.3. Use <sitemap> in <startURLs>.")
    if edit.generation == 2:
        node.attrs.setdefault("timeZone", "local")
