"""What conditions share."""

import operator
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from norconex_py.model.document import Document
from norconex_py.model.slots import Condition

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    **dict.fromkeys(("gt", ">"), operator.gt),
    **dict.fromkeys(("ge", ">=", "=>"), operator.ge),
    **dict.fromkeys(("eq", "is", "=", "=="), operator.eq),
    **dict.fromkeys(("le", "<=", "=<"), operator.le),
    **dict.fromkeys(("lt", "<"), operator.lt),
}


class MatchCondition(Condition):
    """A condition that shares its `matches` with a filter."""

    @abstractmethod
    def matches(self, doc: Document) -> bool: ...

    def holds(self, doc: Document) -> bool:
        return self.matches(doc)


@dataclass(frozen=True)
class Operator:
    """`gt`, `ge`, `eq`, `le` or `lt`, or the sign for one."""

    name: str

    @classmethod
    def from_text(cls, text: str) -> "Operator":
        name = "".join(text.lower().split())
        if name not in _COMPARISONS:
            raise ValueError(f'"{text}" is not an operator. Use gt, ge, eq, le or lt.')
        return cls(name)

    def __call__(self, value: float, bound: float) -> bool:
        return _COMPARISONS[self.name](value, bound)

    def __str__(self) -> str:
        return self.name


EQUALS = Operator("eq")
