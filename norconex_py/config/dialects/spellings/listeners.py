"""Event listeners."""

from norconex_py.config.dialects.rules import Edit, rewrites
from norconex_py.model.declare import CORE, HTTP
from norconex_py.model.tree import Node

_REPORT_DEFAULTS_2 = {"outputDir": ".", "fileNamePrefix": "", "timestamped": "true", "format": "tsv"}
_PROXY_LISTENER = HTTP + "fetch.impl.HttpClientProxyCollectorListener"


@rewrites(HTTP + "crawler.event.impl.URLStatusCrawlerEventListener")
def status_report(node: Node, edit: Edit) -> None:
    if edit.generation == 2:
        for tag, value in _REPORT_DEFAULTS_2.items():
            setting = node.ensure(tag)
            setting.text = setting.text or value


@rewrites(CORE + "crawler.event.impl.StopCrawlerOnMaxEventListener", accepts="@max")
def stop_on_max(node: Node, edit: Edit) -> None:
    edit.rename_attribute(node, "max", "maximum")


@rewrites("<eventListeners>")
def phantom_proxy(node: Node, edit: Edit) -> None:
    for listener in node.find_all("listener"):
        if listener.attrs.get("class", "").strip() == _PROXY_LISTENER:
            why = "it starts a proxy for PhantomJS, and our browser needs none."
            edit.no_effect(listener, "HttpClientProxyCollectorListener", why)
            node.remove(listener)
