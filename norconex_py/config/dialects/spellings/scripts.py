"""Where scripts behave otherwise in 2.x."""

from norconex_py.config.dialects.rules import Edit, rewrites
from norconex_py.model.declare import IMPORTER
from norconex_py.model.tree import Node


@rewrites(IMPORTER + "filter.impl.ScriptFilter")
def script_filter(node: Node, edit: Edit) -> None:
    if edit.generation == 2:
        node.attrs.setdefault("skipEmpty", "true")
