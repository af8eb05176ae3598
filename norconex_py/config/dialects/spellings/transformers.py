"""Old spellings of the importer's transformers."""

from norconex_py.config.dialects.rules import Edit, rewrites
from norconex_py.model.declare import IMPORTER
from norconex_py.model.tree import Node

_TRANSFORMER = IMPORTER + "transformer.impl."


def _ignores_case(node: Node, edit: Edit) -> bool:
    return not edit.take_flag(node, "caseSensitive", '"ignoreCase"')


def _to_matcher(node: Node, edit: Edit, old: str, new: str, **flags: bool) -> bool:
    """Turns an element that holds a regular expression into a matcher. Tells whether there was one."""
    children = node.find_all(old)
    edit.rename_children(node, old, new)
    for child in children:
        child.attrs |= {"method": "regex"} | {name: "true" for name, on in flags.items() if on}
    return bool(children)


@rewrites(_TRANSFORMER + "ReduceConsecutivesTransformer", accepts="@caseSensitive")
def reduce_consecutives(node: Node, edit: Edit) -> None:
    if (edit.generation == 2 or "caseSensitive" in node.attrs) and _ignores_case(node, edit):
        node.attrs.setdefault("ignoreCase", "true")


@rewrites(_TRANSFORMER + "ReplaceTransformer", accepts="@caseSensitive replace/fromValue")
def replace(node: Node, edit: Edit) -> None:
    ignore_case = _ignores_case(node, edit)
    by_pattern: dict[str | None, Node] = {}
    for pair in node.find_all("replace"):
        pattern = pair.find_text("fromValue")
        if _to_matcher(pair, edit, "fromValue", "valueMatcher", ignoreCase=ignore_case, partial=True, replaceAll=True):
            pair.ensure("toValue").text = pair.find_text("toValue") or ""
            # 2.x keeps the pairs in a map: a pattern given twice has its first place and its last replacement.
            first = by_pattern.setdefault(pattern, pair)
            if first is not pair:
                first.children = pair.children
                node.remove(pair)


@rewrites(_TRANSFORMER + "StripAfterTransformer", accepts="@caseSensitive stripAfterRegex")
def strip_after(node: Node, edit: Edit) -> None:
    _to_matcher(node, edit, "stripAfterRegex", "stripAfterMatcher", ignoreCase=_ignores_case(node, edit))


@rewrites(_TRANSFORMER + "StripBeforeTransformer", accepts="@caseSensitive stripBeforeRegex")
def strip_before(node: Node, edit: Edit) -> None:
    _to_matcher(node, edit, "stripBeforeRegex", "stripBeforeMatcher", ignoreCase=_ignores_case(node, edit))


@rewrites(
    _TRANSFORMER + "StripBetweenTransformer", accepts="@caseSensitive @inclusive stripBetween/start stripBetween/end"
)
def strip_between(node: Node, edit: Edit) -> None:
    ignore_case = _ignores_case(node, edit)
    inclusive = edit.take_flag(node, "inclusive", '"inclusive" on <stripBetween>')
    if edit.generation == 2:  # 2.x applies the pair with the shortest start first.
        node.children.sort(key=lambda child: len(child.find_text("start") or ""))
    for pair in node.find_all("stripBetween"):
        if any(marker.tag in ("start", "end") and not marker.text for marker in pair.children):
            edit.no_effect(pair, "<stripBetween>", "its start or its end is empty.")
            node.remove(pair)
            continue
        _to_matcher(pair, edit, "start", "startMatcher", ignoreCase=ignore_case)
        _to_matcher(pair, edit, "end", "endMatcher", ignoreCase=ignore_case)
        if inclusive:
            pair.attrs.setdefault("inclusive", "true")
