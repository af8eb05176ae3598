"""Checksummers. The revisit policies are spelled alike in both generations."""

from norconex_py.config.dialects.rules import Edit, add_matcher, rewrites
from norconex_py.config.values import split_list
from norconex_py.java.regex import quote
from norconex_py.model.declare import CORE, HTTP
from norconex_py.model.tree import Node

_SOURCES = "@targetField sourceFields sourceFieldsRegex"


@rewrites(HTTP + "checksum.impl.LastModifiedMetadataChecksummer", accepts="@targetField")
def kept_checksum(node: Node, edit: Edit) -> None:
    edit.rename_attribute(node, "targetField", "toField")


@rewrites(CORE + "checksum.impl.GenericMetadataChecksummer", accepts=_SOURCES)
def checksum_of_fields(node: Node, edit: Edit) -> None:
    kept_checksum(node, edit)
    names = split_list(edit.take_text(node, "sourceFields", "<fieldMatcher>") or "")
    regex = edit.take_text(node, "sourceFieldsRegex", "<fieldMatcher>")
    if node.find("fieldMatcher") is not None:
        return
    if regex and names:
        flag = "i" if edit.generation == 2 else ""
        regex = f"(?{flag}:{'|'.join(map(quote, names))})|{regex}"
    if regex:
        add_matcher(node, "fieldMatcher", regex, "regex")
    elif names:
        add_matcher(node, "fieldMatcher", ",".join(names), "csv")


@rewrites(CORE + "checksum.impl.MD5DocumentChecksummer", accepts=_SOURCES)
def document_checksum(node: Node, edit: Edit) -> None:
    checksum_of_fields(node, edit)
    combined = edit.generation == 2 and edit.flag(node, node.attrs.get("combineFieldsAndContent"))
    if combined and node.find("fieldMatcher") is None:
        add_matcher(node, "fieldMatcher", ".*", "regex")  # Where 3.x takes no field, 2.x takes them all.
