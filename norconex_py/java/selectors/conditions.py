"""The tests that selectors are made of."""

from collections.abc import Callable, Sequence
from itertools import islice

from norconex_py.java.dom import Element
from norconex_py.java.dom.elements import TextElement
from norconex_py.java.dom.kinds import Comment, Declaration


class Scope:
    """One search: the element that it starts from, and the answers that it has already worked out."""

    __slots__ = ("known", "root")

    def __init__(self, root: Element) -> None:
        self.root = root
        self.known: dict[object, dict[Element, bool]] = {}


Test = Callable[[Element, Scope], bool]


def all_of(tests: Sequence[Test]) -> Test:
    def test(element: Element, scope: Scope) -> bool:
        for part in tests:  # noqa: SIM110 (this runs for each element, and a generator is twice as slow)
            if not part(element, scope):
                return False
        return True

    return tests[0] if len(tests) == 1 else test


def any_of(tests: Sequence[Test]) -> Test:
    return tests[0] if len(tests) == 1 else lambda element, scope: any(test(element, scope) for test in tests)


def is_scope(element: Element, scope: Scope) -> bool:
    return element is scope.root


def index(element: Element) -> int:
    return element.parent.family.positions[element].among_all if element.parent else 0


def _parent(element: Element, scope: Scope) -> Element | None:
    return None if element is scope.root else element.parent


def _previous(element: Element, scope: Scope) -> Element | None:
    if element is scope.root or element.parent is None or not (position := index(element)):
        return None
    return element.parent.family.elements[position - 1]


def related(combinator: str, wanted: Test) -> Test:
    """Whether the element is a descendant, child, later sibling or next sibling of a wanted one."""
    step = _parent if combinator in " >" else _previous

    def adjacent(element: Element, scope: Scope) -> bool:
        other = step(element, scope)
        return other is not None and wanted(other, scope)

    def distant(element: Element, scope: Scope) -> bool:
        # Remembering each answer keeps a search linear, however deep or wide the page.
        known = scope.known.setdefault(distant, {})
        path, answer = [], False
        other = step(element, scope)
        while other is not None:
            path.append(other)
            if other in known or wanted(other, scope):
                answer = known.get(other, True)
                break
            other = step(other, scope)
        for visited in path:
            known[visited] = answer
        return answer

    return adjacent if combinator in ">+" else distant


def has(wanted: Test, *, siblings: bool) -> Test:
    """Whether a wanted element is below this one or, with `siblings`, after it."""

    def test(element: Element, _: Scope) -> bool:
        scope = Scope(element)
        tops = element.family.elements
        if siblings and element.parent:
            tops = [*tops, *islice(element.parent.family.elements, index(element) + 1, None)]
        return any(wanted(inner, scope) for top in tops for inner in top.walk())

    return test


def nth(step: int, offset: int, *, from_end: bool = False, of_type: bool = False) -> Test:
    """Whether the element's place, counted from 1, is `step * n + offset` for some n from 0 up."""

    def test(element: Element, _: Scope) -> bool:
        if element.parent is None or element.parent is element.document:
            return False
        family = element.parent.family
        before = family.positions[element][of_type]
        total = family.tag_counts[element.tag] if of_type else len(family.elements)
        distance = (total - before if from_end else before + 1) - offset
        return distance * step >= 0 and distance % step == 0 if step else distance == 0

    return test


def _is_empty(element: Element, _: Scope) -> bool:
    return all(isinstance(node, Comment | Declaration) for node in element.children)


def _is_root(element: Element, scope: Scope) -> bool:
    if scope.root is not element.document:
        return element is scope.root
    return element.parent is scope.root and index(element) == 0


def _is_text(element: Element, _: Scope) -> bool:
    if isinstance(element, TextElement):
        return True
    element.wrap_texts()
    return False


WITHOUT_ARGUMENT: dict[str, Test] = {
    "empty": _is_empty,
    "root": _is_root,
    "matchtext": _is_text,
    "first-child": nth(0, 1),
    "last-child": nth(0, 1, from_end=True),
    "only-child": all_of([nth(0, 1), nth(0, 1, from_end=True)]),
    "first-of-type": nth(0, 1, of_type=True),
    "last-of-type": nth(0, 1, from_end=True, of_type=True),
    "only-of-type": all_of([nth(0, 1, of_type=True), nth(0, 1, from_end=True, of_type=True)]),
}
