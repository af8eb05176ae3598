"""A compiled selector."""

from collections.abc import Iterator
from typing import Any

from norconex_py.java.dom import Element
from norconex_py.java.selectors.conditions import Scope
from norconex_py.java.selectors.parser import Parser


class Selector:
    """A JSoup selector, checked when it is built."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._test, self._css, self._exact = Parser(source).parse()

    @classmethod
    def from_text(cls, source: str) -> "Selector":
        return cls(source)

    def select(self, root: Element) -> list[Element]:
        """The matches among `root` and all below it, in document order."""
        return list(self._matches(root))

    def first(self, root: Element) -> Element | None:
        """The first match, if any."""
        return next(self._matches(root), None)

    def matches(self, element: Element) -> bool:
        """Whether the element is one that would be selected from its document."""
        return self._test(element, Scope(element.document))

    def _matches(self, root: Element) -> Iterator[Element]:
        document = root.document
        candidates = document.candidates(self._css) if root is document else root.walk()
        if self._exact and root is document and document.searchable:
            return candidates
        test, scope = self._test, Scope(root)
        return (element for element in candidates if test(element, scope))

    def __reduce__(self) -> tuple[Any, ...]:
        return Selector, (self.source,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Selector) and self.source == other.source

    def __hash__(self) -> int:
        return hash(self.source)

    def __str__(self) -> str:
        return self.source

    def __repr__(self) -> str:
        return f"Selector({self.source!r})"
