"""Reads a JSoup selector into a test of elements."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from norconex_py.java.dom import Element, text
from norconex_py.java.regex import Pattern, PatternError
from norconex_py.java.selectors import conditions
from norconex_py.java.selectors.conditions import Test
from norconex_py.java.strings import trim

MAX_DEPTH = 100
"""How many combinators and nested selectors may lead up to one test."""

_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6}) ?|(.))", re.DOTALL)
_NAME = r"(?:[\w-]|\\[0-9a-fA-F]{1,6} ?|\\.)+"
_PLAIN = re.compile(r"[a-z][a-z0-9_-]*", re.ASCII | re.IGNORECASE)
_PLAIN_VALUE = re.compile(r"[\w./:#-]+", re.ASCII)
_TEXTS: dict[str, Callable[[Element], str]] = {
    "": Element.text,
    "own": partial(text.folded, deep=False),
    "wholetext": text.whole,
    "wholeowntext": partial(text.whole, deep=False),
}
_COMPARISONS: dict[str, Callable[[str, str], bool]] = {
    "=": lambda value, wanted: trim(value) == wanted,
    "^=": str.startswith,
    "$=": str.endswith,
    "*=": str.__contains__,
}


class SelectorError(ValueError):
    """A selector that JSoup refuses, or that is not supported."""


class Query(NamedTuple):
    """A test, and plain CSS that selects at least the elements which pass it; if `exact`, no others."""

    test: Test
    css: str | None = None
    exact: bool = False


class Parser:
    def __init__(self, source: str, whole: str | None = None, depth: int = 0) -> None:
        self._text = trim(source)
        self._whole = source if whole is None else whole
        self._depth = depth
        self._at = 0
        self._looks_at_siblings = False

    def parse(self) -> Query:
        choices = [self._chain()]
        while self._take(r"\s*,\s*"):
            choices.append(self._chain())
        narrowed = [choice.css for choice in choices if choice.css]
        usable = len(narrowed) == len(choices) and ":matchtext" not in self._text.lower()
        css = ",".join(narrowed)
        exact = usable and all(choice.exact for choice in choices)
        return Query(conditions.any_of([choice.test for choice in choices]), css if usable else None, exact)

    def _error(self, problem: str) -> SelectorError:
        return SelectorError(f'Bad selector "{self._whole[:200]}": {problem}.')

    def _take(self, pattern: str) -> re.Match[str] | None:
        found = re.compile(pattern).match(self._text, self._at)
        if found:
            self._at = found.end()
        return found

    def _chain(self) -> Query:
        outer_depth = self._depth
        self._looks_at_siblings |= self._text.startswith(("+", "~"), self._at)
        query = Query(conditions.is_scope) if self._text.startswith((">", "+", "~"), self._at) else self._compound()
        while found := self._take(r"\s*([>+~])\s*|\s++(?!,)"):
            self._depth += 1
            own = self._compound()
            query = _combine(query, found[1] or " ", own)
        self._depth = outer_depth
        return query

    def _compound(self) -> Query:
        if self._depth > MAX_DEPTH:
            raise self._error(f"it is more than {MAX_DEPTH} steps deep")
        parts = [self._simple()]
        while not self._take(r"(?=[\s,>+~]|\Z)"):
            parts.append(self._simple())
        css = [part.css for part in parts if part.css]
        # A tag name can only come first in CSS.
        usable = [piece for place, piece in enumerate(css) if place == 0 or piece.startswith("[")]
        exact = len(usable) == len(parts) and all(part.exact for part in parts)
        return Query(conditions.all_of([part.test for part in parts]), "".join(usable) or None, exact)

    def _simple(self) -> Query:
        if found := self._take(f"#({_NAME})"):
            wanted = _unescape(found[1])
            css = f'[id="{wanted}"]' if _PLAIN.fullmatch(wanted) else "[id]"
            return Query(lambda element, _: element.get("id") == wanted, css, css != "[id]")
        if found := self._take(rf"\.({_NAME})"):
            wanted = _unescape(found[1]).lower()
            css = f'[class~="{wanted}"i]' if _PLAIN.fullmatch(wanted) else "[class]"
            return Query(lambda element, _: wanted in map(str.lower, element.class_names()), css, css != "[class]")
        if found := self._take(rf"(?:(\*|{_NAME})\|)?({_NAME}|\*)"):
            return _tag(found[1] and _unescape(found[1]).lower(), _unescape(found[2]).lower())
        if self._take(r"\["):
            return self._attribute(self._balanced("[", "]"))
        if found := self._take(r":([\w-]+)(\()?"):
            name = found[1].lower()
            if found[2]:
                return Query(self._pseudo(name, self._balanced("(", ")")))
            if name in conditions.WITHOUT_ARGUMENT:
                return Query(conditions.WITHOUT_ARGUMENT[name])
            raise self._error(f'":{found[1]}" is unknown or needs an argument (write ns|tag for the tag ns:tag)')
        rest = self._text[self._at : self._at + 30]
        raise self._error(f'"{rest}" cannot be read' if rest else "it ends where a tag, class or other test is due")

    def _balanced(self, opening: str, closing: str) -> str:
        """Reads up to the bracket that closes the one just read, past any that are quoted or escaped."""
        start, depth = self._at, 1
        while found := self._take(r"""(?s)\\Q.*?\\E|\\.|"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|[^"']"""):
            depth += (found[0] == opening) - (found[0] == closing)
            if not depth:
                return self._text[start : found.start()]
        raise self._error(f'a "{opening}" or a quote is never closed')

    def _attribute(self, content: str) -> Query:
        name, operator, value = (*re.split(r"([!^$*~]?=)", content, maxsplit=1), "", "")[:3]
        key = trim(name).lower()
        if not key or (operator and not value):
            raise self._error(f'"[{content}]" lacks a name or a value')
        css = f"[{key}]" if _PLAIN.fullmatch(key) else None
        if not operator and (key.startswith("^") or key == "*"):
            return Query(lambda element, _: any(own.lower().startswith(key[1:]) for own in element.attributes))
        if not operator:
            return Query(lambda element, _: element.get(key) is not None, css, css is not None)
        if operator == "~=":
            pattern = self._pattern(value)
            return Query(lambda element, _: (own := element.get(key)) is not None and bool(pattern.search(own)), css)
        quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
        wanted = (value[1:-1] if quoted else value).lower()
        if not (quoted and operator in ("^=", "$=")):
            wanted = trim(wanted)
        if operator == "!=":
            return Query(lambda element, _: element.attr(key).lower() != wanted)
        compare = _COMPARISONS[operator]
        if css and _PLAIN_VALUE.fullmatch(wanted):
            css = f'[{key}{"*=" if operator == "=" else operator}"{wanted}"i]'  # JSoup trims before it compares.
        return Query(lambda element, _: (own := element.get(key)) is not None and compare(own.lower(), wanted), css)

    def _pseudo(self, name: str, argument: str) -> Test:
        if not argument:
            raise self._error(f":{name}() is empty")
        if name in ("has", "is", "not"):
            parser = Parser(argument, self._whole, self._depth + 4)
            inner = parser.parse().test
            if name == "has":
                return conditions.has(inner, siblings=parser._looks_at_siblings)
            return inner if name == "is" else lambda element, scope: not inner(element, scope)
        if name in ("eq", "lt", "gt"):
            return self._index(name, argument.strip())
        if re.fullmatch("nth-(last-)?(child|of-type)", name):
            return conditions.nth(*self._formula(argument), from_end="last" in name, of_type="type" in name)
        if name.startswith("matches") and name.removeprefix("matches") in _TEXTS:
            read = _TEXTS[name.removeprefix("matches")]
            pattern = self._pattern(argument)
            return lambda element, _: pattern.search(read(element)) is not None
        wanted = re.sub(r"(?s)\\(.)", r"\1", argument)
        if name == "containsdata":
            return lambda element, _: wanted.lower() in element.data().lower()
        if name.startswith("contains") and name.removeprefix("contains") in _TEXTS:
            read = _TEXTS[name.removeprefix("contains")]
            if "whole" in name:
                return lambda element, _: wanted in read(element)
            wanted = text.fold(wanted).lower()
            return lambda element, _: wanted in read(element).lower()
        raise self._error(f'":{name}()" is unknown')

    def _index(self, name: str, argument: str) -> Test:
        if not re.fullmatch("[0-9]{1,9}", argument):
            raise self._error(f":{name}() needs a number from 0 up")
        limit = int(argument)
        if name == "lt":
            return lambda element, scope: element is not scope.root and conditions.index(element) < limit
        if name == "gt":
            return lambda element, _: conditions.index(element) > limit
        return lambda element, _: conditions.index(element) == limit

    def _formula(self, argument: str) -> tuple[int, int]:
        formula = "".join(argument.lower().split())
        formula = {"odd": "2n+1", "even": "2n"}.get(formula, formula)
        found = re.fullmatch("(?:([+-]?)([0-9]{0,9})n)?([+-]?[0-9]{1,9})?", formula)
        if not found or not formula:
            raise self._error(f'"{argument}" is not a position such as 3, odd or 2n+1')
        return (int(found[1] + (found[2] or "1")) if "n" in formula else 0), int(found[3] or 0)

    def _pattern(self, source: str) -> Pattern:
        try:
            return Pattern(source)
        except PatternError as error:
            raise self._error(str(error).removesuffix(".")) from None


def _combine(before: Query, combinator: str, own: Query) -> Query:
    test = conditions.all_of([own.test, conditions.related(combinator, before.test)])
    # Lexbor knows nothing of removed siblings, and it backtracks: it is given one descendant step at most.
    if before.css and own.css and (combinator == ">" or (combinator == " " and " " not in before.css)):
        return Query(test, before.css + combinator + own.css, before.exact and own.exact)
    return Query(test, own.css)


def _tag(prefix: str | None, name: str) -> Query:
    if name == "*":
        start = "" if prefix in (None, "*") else f"{prefix}:"
        return Query(lambda element, _: element.name.startswith(start))
    if prefix == "*":
        return Query(lambda element, _: element.name == name or element.name.endswith(f":{name}"))
    full = f"{prefix}:{name}" if prefix else name
    plain = _PLAIN.fullmatch(full) is not None
    return Query(lambda element, _: element.name == full, full if plain else None, plain)


def _unescape(name: str) -> str:
    return _ESCAPE.sub(lambda found: found[2] or chr(min(int(found[1], 16), 0x10FFFF)), name)
