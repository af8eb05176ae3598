"""A resolved tree as a file that a person would want to keep."""

import re
from collections.abc import Collection, Iterable
from itertools import takewhile

from norconex_py.config.defaults import crawlers_of
from norconex_py.config.generation import NATIVE_MARK
from norconex_py.config.migration.comments import Comment, with_comments
from norconex_py.config.render import render
from norconex_py.model.declare import COMPONENTS
from norconex_py.model.tree import Node

_HEAD = f'<?xml version="1.0" encoding="UTF-8"?>\n{NATIVE_MARK}\n'
_HIDDEN_VARIABLE = re.compile(r"(?<![\\$])(?<!&#36;)&#36;(\{[A-Za-z_][\w.]*})")


def write(
    tree: Node, comments: Iterable[Comment], *, short_names: bool, live_variables: bool, own_classes: Collection[str]
) -> str:
    """With `live_variables`, a `${name}` that had no value can still be given one."""
    tree = tree.copy()
    if short_names:
        for node in tree.walk():
            if (name := node.attrs.get("class")) in COMPONENTS and name not in own_classes:
                node.attrs["class"] = node.attrs["class"].rpartition(".")[2]
    _share_defaults(tree)
    xml = "".join(map(render, with_comments(tree, comments)))
    return _HEAD + (_HIDDEN_VARIABLE.sub(r"$\1", xml) if live_variables else xml)


def _share_defaults(root: Node) -> None:
    """What all crawlers begin with goes back to `<crawlerDefaults>`, from where it is merged to the same place."""
    crawlers = crawlers_of(root)
    if len(crawlers) < 2:
        return

    def is_shared(nodes: tuple[Node, ...]) -> bool:
        alone = all(len(crawler.find_all(nodes[0].tag)) == 1 for crawler in crawlers)
        return alone and all(node == nodes[0] for node in nodes)

    columns = zip(*(crawler.children for crawler in crawlers), strict=False)
    if shared := [nodes[0] for nodes in takewhile(is_shared, columns)]:
        for crawler in crawlers:
            del crawler.children[: len(shared)]
        place = next(index for index, child in enumerate(root.children) if child.tag == "crawlers")
        root.children.insert(place, Node("crawlerDefaults", children=shared))
