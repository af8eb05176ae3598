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
    accepts="@splitEmbedded grobid grobid/@enabled grobid/@serviceUrl "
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


@rewrites(
    IMPORTER + "tagger.impl.ExternalTagger",
    IMPORTER + "transformer.impl.ExternalTransformer",
    _PARSER + "impl.ExternalParser",
    accepts="metadata/pattern/@field metadata/pattern/@group metadata/pattern/@caseSensitive "
    "metadata/match metadata/match/@field metadata/match/@reverseGroups",
)
def external(node: Node, edit: Edit) -> None:
    command = node.find_text("command") or ""
    if edit.generation == 2 and "${OUTPUT_META}" in command:
        node.ensure("metadata").attrs.setdefault("onSet", "replace")
    for metadata in node.find_all("metadata"):
        formats = {metadata.attrs.get(name, "").lower() for name in ("inputFormat", "outputFormat")}
        if edit.generation == 2 and formats & {"properties", "xml"}:
            metadata.attrs.setdefault("valueSeparator", "^|~")
        for match in metadata.find_all("match"):
            _match_as_pattern(match, edit)
        edit.rename_children(metadata, "match", "pattern")
        for pattern in metadata.find_all("pattern"):
            edit.rename_attribute(pattern, "field", "toField")
            edit.rename_attribute(pattern, "group", "valueGroup")
            if edit.take_flag(pattern, "caseSensitive", '"ignoreCase"'):
                pattern.attrs.setdefault("ignoreCase", "false")


def _match_as_pattern(match: Node, edit: Edit) -> None:
    reverse = edit.take_flag(match, "reverseGroups", '"fieldGroup" and "valueGroup"')
    if not match.attrs.get("field"):
        match.attrs.update(fieldGroup="2" if reverse else "1", valueGroup="1" if reverse else "2")
