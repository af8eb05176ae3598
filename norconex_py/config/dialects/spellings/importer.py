"""Old spellings of `<importer>`, its handler lists, `<restrictTo>` and the parser factory."""

import re

from norconex_py.config.dialects.rules import Edit, add_matcher, rewrites
from norconex_py.model.declare import IMPORTER
from norconex_py.model.tree import Node

_PARSER = "com.norconex.importer.parser."
_OLD_HANDLERS = ("tagger", "transformer", "filter", "splitter")
_ONE_LINE_FIELDS = re.compile(r"(?:document|collector)\..*|content-type", re.IGNORECASE)


@rewrites("<importer>", accepts="@class maxFileCacheSize maxFilePoolCacheSize")
def importer(node: Node, edit: Edit) -> None:
    node.attrs.pop("class", None)
    edit.rename_children(node, "maxFileCacheSize", "maxMemoryInstance")
    edit.rename_children(node, "maxFilePoolCacheSize", "maxMemoryPool")


@rewrites("<preParseHandlers>", "<postParseHandlers>", accepts=" ".join(_OLD_HANDLERS))
def handlers(node: Node, edit: Edit) -> None:
    for tag in _OLD_HANDLERS:
        edit.rename_children(node, tag, "handler")


@rewrites("<if>", "<ifNot>", "<conditions>")
def conditions(node: Node, edit: Edit) -> None:
    for condition in node.find_all("condition"):
        condition.attrs.setdefault("class", IMPORTER + "condition.impl.TextCondition")


@rewrites("<restrictTo>", accepts="@field @caseSensitive")
def restrict_to(node: Node, edit: Edit) -> None:
    case_sensitive = edit.take_flag(node, "caseSensitive", '"ignoreCase" on <valueMatcher>')
    field = edit.take_attribute(node, "field", "<fieldMatcher>")
    if field is None:
        if node.text:
            edit.error(node, "<restrictTo> names no field.", "Give it a <fieldMatcher> and a <valueMatcher>.")
            node.text = ""
        return
    pattern, node.text = node.text or ".*", None
    if "." in pattern and not _ONE_LINE_FIELDS.fullmatch(field):
        pattern = "(?-s)" + pattern  # Here, unlike in a TextMatcher, a dot never matched a line break.
    add_matcher(node, "fieldMatcher", field)
    add_matcher(node, "valueMatcher", pattern, "regex", ignoreCase=not case_sensitive, trim=True)


@rewrites(
    _PARSER + "GenericDocumentParserFactory",
    accepts="@splitEmbedded parsers/parser/@class grobid grobid/@enabled grobid/@serviceUrl "
    "sentiment sentiment/@enabled sentiment/@modelPath",
)
def parser_factory(node: Node, edit: Edit) -> None:
    if edit.take_flag(node, "splitEmbedded", "<embedded><splitContentTypes>"):
        embedded = node.ensure("embedded")
        if not embedded.find("splitContentTypes"):
            embedded.add("splitContentTypes", ".*")
    for tag, what in (("grobid", "Grobid"), ("sentiment", "Tika's sentiment model")):
        for service in node.find_all(tag):
            node.remove(service)
            if edit.flag(service, service.attrs.get("enabled")):
                edit.no_effect(service, f"<{tag}>", f"{what} is not used here. Call it through an ExternalTagger.")
    for group in node.find_all("parsers"):
        for parser in group.find_all("parser"):
            if "class" in parser.attrs:
                own = {"contentType": parser.attrs.pop("contentType")} if "contentType" in parser.attrs else {}
                parser.children = [Node("using", parser.attrs, parser.text, parser.children, parser.source)]
                parser.attrs, parser.text = own, None
