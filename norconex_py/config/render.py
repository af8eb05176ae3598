"""A tree as tidy XML that reads back as the same tree."""

import re
from collections.abc import Iterator

from norconex_py.config.loader import Translation
from norconex_py.model.secrets import MASK, mask_secrets
from norconex_py.model.tree import Node

_WIDTH = 120
_TEXT = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})
_ATTRIBUTE = _TEXT | str.maketrans({'"': "&quot;", "\n": "&#10;", "\t": "&#9;"})
# What Velocity would take for a reference, a directive or a comment. A character reference hides it.
_TEMPLATE_SIGN = re.compile(r"\$(?=[!{\\]*[A-Za-z_{])|(?<!&)#(?=[A-Za-z_{#*\[@])|(?<=\\)[$#]")

_SECRET_WORD = r"pass(?:word|wd|phrase)|pwd|secret|token|authorization|cookie|(?:api|access|secret|private)[-_.]?key"
_SECRET_NAME = re.compile(rf"(?:{_SECRET_WORD})$", re.IGNORECASE)
_SECRET_VARIABLE = re.compile(rf"{_SECRET_WORD}|credential|(?:pass|key|auth)$", re.IGNORECASE)
_SECRET_IN_TEXT = re.compile(
    rf"(://[^\s/:@]{{0,200}}:)[^\s/]{{1,200}}(?=@)|([?&;][\w.-]{{0,40}}?(?:{_SECRET_WORD})=)[^\s&;]+", re.IGNORECASE
)
_SHORTEST_MASKED = 4


def render(root: Node, indent: int = 2) -> str:
    """With an `indent` of 0, all is on one line. The result is safe from templating: Velocity leaves it as it is."""
    return ("\n" if indent else "").join(_lines(root, " " * indent, "")) + "\n"


def _lines(node: Node, step: str, margin: str) -> Iterator[str]:
    attrs = dict(node.attrs)
    text = node.text or ""
    if text != text.strip(" \t\r\n"):
        attrs["xml:space"] = "preserve"
    pairs = [f'{name}="{_escape(value, _ATTRIBUTE)}"' for name, value in attrs.items()]
    opening = " ".join([f"{margin}<{node.tag}", *pairs])
    if step and len(opening) > _WIDTH and len(pairs) > 1:
        opening = f"{margin}<{node.tag} " + f"\n{margin}{step * 2}".join(pairs)
    if node.children:
        yield f"{opening}>{_escape(text, _TEXT)}"
        for child in node.children:
            yield from _lines(child, step, margin + step)
        yield f"{margin}</{node.tag}>"
    elif node.text is None:
        yield f"{opening}/>"
    else:
        yield f"{opening}>{_escape(text, _TEXT)}</{node.tag}>"


def _escape(text: str, table: dict[int, str]) -> str:
    return _TEMPLATE_SIGN.sub(lambda sign: f"&#{ord(sign[0])};", text.translate(table))


def masked(config: Translation) -> Node:
    """A copy of the tree with no secret in it.

    Secrets are the options declared as such, whatever is named like one (a `password` parameter, an `Authorization`
    header), passwords in URLs, and the values of environment variables that are named like one.
    """
    declared = {(id(node), attribute) for node, attribute in config.secrets}
    values = [value.strip() for name, value in config.from_environment.items() if _SECRET_VARIABLE.search(name)]

    def hide(text: str, is_secret: bool) -> str:
        if text and (is_secret or text in values):
            return MASK
        for value in sorted(values, key=len, reverse=True):
            text = text.replace(value, MASK) if len(value) >= _SHORTEST_MASKED else text
        return _SECRET_IN_TEXT.sub(lambda found: (found[1] or found[2]) + MASK, mask_secrets(text))

    def copy(node: Node) -> Node:
        holds_secret = any(_SECRET_NAME.search(name) for name in (node.tag, node.attrs.get("name", "")))
        attrs = dict(node.attrs)
        for name in attrs.keys() - {"class"}:
            by_name = _SECRET_NAME.search(name) is not None or (holds_secret and name == "value")
            attrs[name] = hide(attrs[name], by_name or (id(node), name) in declared)
        text = node.text and hide(node.text, holds_secret or (id(node), None) in declared)
        return Node(node.tag, attrs, text, [copy(child) for child in node.children], node.source)

    return copy(config.tree)
