"""The 2.x spellings of the taggers that read the content. In a 3.x file they keep the meaning that they have in 2.x."""

from norconex_py.config.dialects.rules import Edit, add_matcher, rewrites
from norconex_py.config.dialects.spellings.taggers import TAGGER, name_to_matcher, overwrite_to_on_set
from norconex_py.model.tree import Node


@rewrites(TAGGER + "DOMTagger", accepts="dom/@overwrite")
def dom(node: Node, edit: Edit) -> None:
    for extraction in node.find_all("dom"):
        overwrite_to_on_set(extraction, edit)
    if edit.generation == 2:
        node.attrs.setdefault("legacyDom", "true")
        if node.attrs.get("fromField"):
            node.attrs.setdefault("keepFromField", "true")


@rewrites(
    TAGGER + "CountMatchesTagger", accepts="countMatches/@fromField countMatches/@caseSensitive countMatches/@regex"
)
def count_matches(node: Node, edit: Edit) -> None:
    for count in node.find_all("countMatches"):
        if count.find("countMatcher"):
            continue
        edit.renamed(count, "The text of <countMatches>", "<countMatcher>")
        if not count.attrs.get("fromField", "").strip():
            count.attrs.pop("fromField", None)
        name_to_matcher(count, edit)
        regex = edit.take_flag(count, "regex", '<countMatcher method="regex">')
        case_sensitive = edit.take_flag(count, "caseSensitive", '"ignoreCase" on <countMatcher>')
        add_matcher(count, "countMatcher", count.text, "regex" if regex else "basic", ignoreCase=not case_sensitive)
        count.text = None
        node.attrs.setdefault("onSet", "replace")


_OLD_PATTERN = "pattern/@field pattern/@group pattern/@caseSensitive"


@rewrites(TAGGER + "RegexTagger", accepts=_OLD_PATTERN)
def regex_tagger(node: Node, edit: Edit) -> None:
    for pattern in node.find_all("pattern"):
        edit.rename_attribute(pattern, "field", "toField")
        edit.rename_attribute(pattern, "group", "valueGroup")
        if (case_sensitive := edit.take_flag(pattern, "caseSensitive", '"ignoreCase"')) is not None:
            pattern.attrs.setdefault("ignoreCase", "false" if case_sensitive else "true")


@rewrites(TAGGER + "TextPatternTagger", accepts=_OLD_PATTERN, becomes=TAGGER + "RegexTagger")
def text_pattern(node: Node, edit: Edit) -> None:
    """Its patterns ignore case by default in 2.x, and heed it in 3.x."""
    for pattern in node.find_all("pattern"):
        if edit.generation == 3 and not pattern.attrs.keys() & {"field", "group", "caseSensitive"}:
            pattern.attrs.setdefault("ignoreCase", "false")
    regex_tagger(node, edit)


@rewrites(
    TAGGER + "TextBetweenTagger",
    accepts="@inclusive @caseSensitive textBetween/@name textBetween/start textBetween/end",
)
def text_between(node: Node, edit: Edit) -> None:
    inclusive = edit.take_flag(node, "inclusive", '"inclusive" on <textBetween>')
    case_sensitive = edit.take_flag(node, "caseSensitive", '"ignoreCase" on the matchers')
    _order_as_2x_does(node, edit)
    for between in node.find_all("textBetween"):
        edit.rename_attribute(between, "name", "toField")
        if inclusive:
            between.attrs.setdefault("inclusive", "true")
        for tag in ("start", "end"):
            if marker := edit.take_child(between, tag, f"<{tag}Matcher>"):
                matcher = add_matcher(between, f"{tag}Matcher", marker.text, "regex", ignoreCase=not case_sensitive)
                matcher.source = marker.source
            elif case_sensitive is False and (native := between.find(f"{tag}Matcher")):
                native.attrs.setdefault("ignoreCase", "true")


def _order_as_2x_does(node: Node, edit: Edit) -> None:
    """2.x runs each distinct pair once, sorted by its markers, which decides the order of a field's values."""
    pairs = {}
    for between in node.find_all("textBetween"):
        if between.find("start"):
            node.remove(between)
            key = (between.find_text("start") or "", between.find_text("end") or "", between.attrs.get("name", ""))
            if all(key):
                pairs[key] = between
            else:
                edit.no_effect(between, "<textBetween>", "its name, its start or its end is empty.")
    node.children += [pairs[key] for key in sorted(pairs)]


@rewrites(TAGGER + "TextStatisticsTagger", accepts="@fieldName")
def text_statistics(node: Node, edit: Edit) -> None:
    """In 2.x, `fieldName` only labels the figures of the content."""
    if label := (edit.take_attribute(node, "fieldName", '"fieldPrefix", or <fieldMatcher>') or "").strip():
        node.attrs.setdefault("fieldPrefix", f"document.stat.{label}.")


@rewrites(TAGGER + "TitleGeneratorTagger", accepts="@overwrite @fallbackMaxLength")
def title_generator(node: Node, edit: Edit) -> None:
    if overwrite_to_on_set(node, edit) is not None or edit.generation == 2:
        node.attrs.setdefault("onSet", "optional")
    edit.drop_attribute(node, "fallbackMaxLength", 'Norconex ignores it too. Use "titleMaxLength".')


@rewrites(TAGGER + "LanguageTagger", accepts="@shortText")
def language(node: Node, edit: Edit) -> None:
    edit.drop_attribute(node, "shortText", "Norconex ignores it too.")
