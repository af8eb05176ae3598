"""Event listeners."""

from norconex_py.config.dialects.rules import Edit, rewrites, set_default
from norconex_py.model.declare import CORE, HTTP
from norconex_py.model.tree import Node

_REPORT_DEFAULTS_2 = {"outputDir": ".", "fileNamePrefix": "", "timestamped": "true", "format": "tsv"}
_PROXY_LISTENER = "HttpClientProxyCollectorListener"


@rewrites(HTTP + "crawler.event.impl.URLStatusCrawlerEventListener")
def status_report(node: Node, edit: Edit) -> None:
    if edit.generation == 2:
        for tag, value in _REPORT_DEFAULTS_2.items():
            set_default(node, tag, value)


@rewrites(CORE + "crawler.event.impl.StopCrawlerOnMaxEventListener", accepts="@max")
def stop_on_max(node: Node, edit: Edit) -> None:
    edit.rename_attribute(node, "max", "maximum")


@rewrites("<eventListeners>")
def phantom_proxy(node: Node, edit: Edit) -> None:
    for listener in node.find_all("listener"):
        if listener.attrs.get("class", "").strip().rpartition(".")[2] == _PROXY_LISTENER:
            why = "the browser shares the fetcher's logins and cookies without it."
            edit.no_effect(listener, _PROXY_LISTENER, why)
            node.remove(listener)
