"""The URL normalizer, and the filter of extensions."""

import re

from norconex_py.config.dialects.rules import Edit, rewrites
from norconex_py.model.declare import CORE, HTTP
from norconex_py.model.tree import Node

_OLD_SLASH = re.compile(r"\baddTrailingSlash\b")
_EMPTY_ITEM = re.compile(r"(?:^|,)\s*,\s*[^\s,]")


@rewrites(HTTP + "url.impl.GenericURLNormalizer")
def normalizer(node: Node, edit: Edit) -> None:
    for steps in node.find_all("normalizations"):
        if steps.text is None:
            why = "as in Norconex 3, the default ones apply. For none, write <normalizations></normalizations>."
            edit.no_effect(steps, "<normalizations/>", why)
            node.remove(steps)
        elif _OLD_SLASH.search(steps.text):
            edit.renamed(steps, "addTrailingSlash", "addDirectoryTrailingSlash")
            steps.text = _OLD_SLASH.sub("addDirectoryTrailingSlash", steps.text)


@rewrites(CORE + "filter.impl.ExtensionReferenceFilter")
def extension_filter(node: Node, edit: Edit) -> None:
    """In 2.x an empty item, as in `,html`, stands for no extension, unless it ends the list."""
    if edit.generation == 2 and _EMPTY_ITEM.search(node.text or ""):
        node.attrs.setdefault("withoutExtension", "true")
