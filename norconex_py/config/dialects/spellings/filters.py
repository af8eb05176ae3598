"""Old spellings of the importer's filters."""

from norconex_py.config.dialects.rules import Edit, add_matcher, rewrites
from norconex_py.model.declare import IMPORTER
from norconex_py.model.tree import Node

_FILTER = IMPORTER + "filter.impl."


def _move_regex(node: Node, edit: Edit, *, partial: bool = False) -> bool:
    """Turns `<regex>`, or the element's own text, into `<valueMatcher>`. Tells whether there was one."""
    case_sensitive = edit.take_flag(node, "caseSensitive", '"ignoreCase" on <valueMatcher>')
    regex = edit.take_text(node, "regex", "<valueMatcher>") or node.text
    node.text = None
    if regex:
        add_matcher(node, "valueMatcher", regex, "regex", ignoreCase=not case_sensitive, partial=partial)
    return bool(regex)


def _move_field(node: Node, edit: Edit) -> None:
    if field := edit.take_attribute(node, "field", "<fieldMatcher>"):
        add_matcher(node, "fieldMatcher", field)


@rewrites(_FILTER + "RegexContentFilter", accepts="@caseSensitive regex", becomes=_FILTER + "TextFilter")
def regex_content_filter(node: Node, edit: Edit) -> None:
    _move_regex(node, edit)
    if edit.generation == 2:
        node.attrs.setdefault("skipEmpty", "true")


@rewrites(_FILTER + "RegexMetadataFilter", accepts="@caseSensitive @field regex", becomes=_FILTER + "TextFilter")
def regex_metadata_filter(node: Node, edit: Edit) -> None:
    if not _move_regex(node, edit):
        edit.take_attribute(node, "field", "<fieldMatcher>")  # With no regex, every document matches.
    elif node.attrs.get("field"):
        _move_field(node, edit)
    else:
        edit.error(node, "RegexMetadataFilter does not say which field to test.", 'Add field="...".')


@rewrites(_FILTER + "RegexReferenceFilter", accepts="@caseSensitive regex", becomes=_FILTER + "ReferenceFilter")
def regex_reference_filter(node: Node, edit: Edit) -> None:
    _move_regex(node, edit)


@rewrites(_FILTER + "DOMContentFilter", accepts="@caseSensitive regex", becomes=_FILTER + "DOMFilter")
@rewrites(_FILTER + "DOMFilter", accepts="@caseSensitive regex")
def dom_filter(node: Node, edit: Edit) -> None:
    _move_regex(node, edit, partial=True)
    if edit.generation == 2:
        node.attrs.setdefault("legacyDom", "true")


@rewrites(_FILTER + "EmptyMetadataFilter", becomes=_FILTER + "EmptyFilter")
def empty_metadata_filter(node: Node, edit: Edit) -> None:
    if not node.attrs.get("fields", "").strip(", "):
        edit.error(node, "EmptyMetadataFilter names no field, so it would match every document.", 'Add fields="...".')


@rewrites(_FILTER + "NumericMetadataFilter", accepts="@field")
def numeric_filter(node: Node, edit: Edit) -> None:
    _move_field(node, edit)


@rewrites(_FILTER + "DateMetadataFilter", accepts="@field")
def date_filter(node: Node, edit: Edit) -> None:
    _move_field(node, edit)
    if edit.generation == 2:
        node.attrs.setdefault("lenient", "true")
