"""The URL normalizer."""

import re

from norconex_py.config.dialects.rules import Edit, rewrites
from norconex_py.model.declare import HTTP
from norconex_py.model.tree import Node

_OLD_SLASH = re.compile(r"\baddTrailingSlash\b")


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
