"""The selector that JSoup writes for an element."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from norconex_py.java.dom.elements import Element

_NEEDS_ESCAPE = re.compile(r"[^\w-]")


def css_selector(element: Element) -> str:
    steps = []
    document = element.document
    while True:
        own_id = element.get("id")
        if own_id and (document.legacy or not _NEEDS_ESCAPE.search(own_id)) and document.ids[own_id] <= 1:
            steps.append("#" + own_id)
            break
        steps.append(_step(element))
        if element.parent is None or element.parent is document:
            break
        element = element.parent
    return " > ".join(reversed(steps))


def _step(element: Element) -> str:
    classes = dict.fromkeys(element.class_names())
    step = ".".join([element.tag.replace(":", "|"), *(_NEEDS_ESCAPE.sub(r"\\\g<0>", name) for name in classes)])
    if element.parent is not None and element.parent is not element.document:
        wanted, family = {name.lower() for name in classes}, element.parent.family
        for other in family.elements:
            if other is not element and other.name == element.name and wanted <= {*map(str.lower, other.class_names())}:
                return f"{step}:nth-child({family.positions[element].among_all + 1})"
    return step
