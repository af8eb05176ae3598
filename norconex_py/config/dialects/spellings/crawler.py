"""The collector's and the crawler's own settings."""

from norconex_py.config.dialects.rules import Edit, rewrites, set_default
from norconex_py.model.declare import CORE, HTTP
from norconex_py.model.tree import Node

_COLLECTOR_LISTENERS = ("collectorListeners", "jobLifeCycleListeners", "jobErrorListeners", "suiteLifeCycleListeners")
_KEPT_LINKS = {"keepOutOfScopeLinks": "OUTSCOPE", "keepMaxDepthLinks": "MAXDEPTH"}
_LINK_EXTRACTOR_2 = HTTP + "url.impl.GenericLinkExtractor"
_SITEMAP_RESOLVER_2 = HTTP + "sitemap.impl.StandardSitemapResolverFactory"
_STORE_2 = CORE + "data.store.impl.mvstore.MVStoreCrawlDataStoreFactory"


@rewrites(
    "<httpcollector>",
    accepts="@class progressDir logsDir/@unmanaged maxParallelCrawlers " + " ".join(_COLLECTOR_LISTENERS),
)
def collector(node: Node, edit: Edit) -> None:
    node.attrs.pop("class", None)
    edit.rename_children(node, "maxParallelCrawlers", "maxConcurrentCrawlers")
    for tag in _COLLECTOR_LISTENERS:
        _gather_listeners(node, tag, edit)
    edit.drop_children(node, "progressDir", "progress is kept in each crawler's store.")
    for logs in node.find_all("logsDir"):
        if edit.take_flag(logs, "unmanaged", "no <logsDir>"):
            node.remove(logs)


@rewrites(
    "<crawler>",
    accepts="@class committer crawlerListeners crawlDataStoreFactory crawlDataStoreEngine sitemapResolverFactory "
    "urlNormalizer urlNormalizers/urlNormalizer/@disabled ignoreCanonicalLinks keepOutOfScopeLinks keepMaxDepthLinks "
    "metadataChecksummer/@disabled documentChecksummer/@disabled fetchHttpHead",
)
def crawler(node: Node, edit: Edit) -> None:
    node.attrs.pop("class", None)
    _gather_listeners(node, "crawlerListeners", edit)
    _committers(node, edit)
    edit.rename_children(node, "sitemapResolverFactory", "sitemapResolver")
    edit.rename_children(node, "crawlDataStoreFactory", "dataStoreEngine")
    edit.rename_children(node, "crawlDataStoreEngine", "dataStoreEngine")
    _normalizers(node, edit)
    _kept_links(node, edit)
    _canonical_links(node, edit)
    _checksummers(node, edit)
    _head_requests(node, edit)
    if edit.generation == 2:
        _write_out_defaults(node)


def _gather_listeners(node: Node, tag: str, edit: Edit) -> None:
    for group in edit.take_children(node, tag, "<eventListeners>"):
        if group.children:
            node.ensure("eventListeners").children += group.children


def _committers(node: Node, edit: Edit) -> None:
    if edit.generation == 2:
        for later in node.find_all("committer")[1:]:
            why = "as in Norconex 2, only the first counts. To use several, put them in a MultiCommitter."
            edit.no_effect(later, "A further <committer>", why)
            node.remove(later)
    if committers := edit.take_children(node, "committer", "<committers><committer>"):
        node.ensure("committers").children += committers


def _normalizers(node: Node, edit: Edit) -> None:
    single = edit.take_child(node, "urlNormalizer", "<urlNormalizers><urlNormalizer>")
    if single is not None and not single.self_closed:
        node.ensure("urlNormalizers").children = [single]
    for group in node.find_all("urlNormalizers"):
        group.children = [child for child in group.children if not edit.flag(child, child.attrs.pop("disabled", None))]


def _kept_links(node: Node, edit: Edit) -> None:
    asked = [
        kind
        for tag, kind in _KEPT_LINKS.items()
        for old in edit.take_children(node, tag, "<keepReferencedLinks>")
        if edit.flag(old, old.text)
    ]
    if asked and node.find("keepReferencedLinks") is None:
        node.add("keepReferencedLinks", ", ".join(["INSCOPE", *asked]))


def _canonical_links(node: Node, edit: Edit) -> None:
    old = edit.take_child(node, "ignoreCanonicalLinks", '<canonicalLinkDetector ignore="true"/>')
    if old is not None and edit.flag(old, old.text):
        node.ensure("canonicalLinkDetector").attrs.setdefault("ignore", "true")


def _checksummers(node: Node, edit: Edit) -> None:
    for slot in [*node.find_all("metadataChecksummer"), *node.find_all("documentChecksummer")]:
        if "disabled" not in slot.attrs:
            continue
        slot.text = slot.text or ""  # With its attribute gone, it must not pass for self-closed.
        if edit.generation == 3:
            del slot.attrs["disabled"]
            edit.no_effect(slot, f'"disabled" on <{slot.tag}>', f"as in Norconex 3, <{slot.tag}/> turns it off.")
        elif edit.take_flag(slot, "disabled", f"<{slot.tag}/>"):
            slot.attrs, slot.text, slot.children = {}, None, []


def _head_requests(node: Node, edit: Edit) -> None:
    for head in node.find_all("fetchHttpHead"):
        if support := {"true": "REQUIRED", "false": "DISABLED"}.get((head.text or "").lower()):
            edit.renamed(head, f"{head.text} in <fetchHttpHead>", support)
            head.text = support


def _write_out_defaults(node: Node) -> None:
    """What 2.x does unasked. An element must be there for its own rules to do the same."""
    extractors = node.ensure("linkExtractors")
    for extractor in extractors.find_all("extractor") or [extractors.add("extractor", "")]:
        extractor.attrs.setdefault("class", _LINK_EXTRACTOR_2)
    node.ensure("sitemapResolver").attrs.setdefault("class", _SITEMAP_RESOLVER_2)
    for store in node.find_all("dataStoreEngine"):
        store.attrs.setdefault("class", _STORE_2)
    node.ensure("importer")
    set_default(node, "fieldNames", "norconex2")
    set_default(node, "caseSensitiveFields", "false")
