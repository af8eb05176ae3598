"""The parts of a page in which links count: between markers, or within selected elements."""

from collections.abc import Iterator, Sequence

from norconex_py.java import dom
from norconex_py.java.regex import Pattern
from norconex_py.java.selectors import Selector
from norconex_py.model.declare import attribute, settings


@settings
class Between:
    """Stretches of a page's source, each from a match of `start` through the next match of `end`."""

    start: str
    """A regular expression."""
    end: str
    """A regular expression."""
    case_sensitive: bool = attribute(default=False)
    """Heeds letter case."""

    def __post_init__(self) -> None:
        any_case = not self.case_sensitive
        self._start = Pattern(self.start, dotall=True, ignore_case=any_case, unicode_case=any_case)
        self._end = Pattern(self.end, dotall=True, ignore_case=any_case, unicode_case=any_case)

    def spans(self, source: str) -> Iterator[tuple[int, int]]:
        """The stretches in order. They may overlap, but one that would end where the last one does is left out."""
        end = None
        for start in self._start.finditer(source):
            if end is None or start.end() > end.start():
                end = self._end.search(source, start.end())
                if end is None:
                    return
                yield start.start(), end.end()


def keep_between(source: str, markers: Sequence[Between]) -> str:
    return "".join(source[start:end] for between in markers for start, end in between.spans(source))


def drop_between(source: str, markers: Sequence[Between]) -> str:
    kept, position = [], 0
    for start, end in sorted(span for between in markers for span in between.spans(source)):
        kept.append(source[position:start])
        position = max(position, end)
    return "".join(kept) + source[position:]


def nesting(elements: Sequence[dom.Element]) -> Iterator[tuple[dom.Element, int]]:
    """Each element, with the number of the others that it lies within."""
    given = set(elements)
    open_at: dict[dom.Element | None, int] = {None: 0}
    for element in elements:
        path, above = [], element.parent
        while above is not None and above not in open_at:
            path.append(above)
            above = above.parent
        count = open_at[above]
        for ancestor in reversed(path):
            count = open_at[ancestor] = count + (ancestor in given)
        yield element, count


def select_outermost(tree: dom.Document, selectors: Sequence[Selector]) -> list[dom.Element]:
    selected = list(dict.fromkeys(element for selector in selectors for element in selector.select(tree)))
    return [element for element, depth in nesting(selected) if not depth]


def remove_selected(tree: dom.Document, selectors: Sequence[Selector]) -> None:
    for selector in selectors:
        for element in selector.select(tree):
            element.remove()
