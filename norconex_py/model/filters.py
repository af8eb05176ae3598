"""How a list of include and exclude filters decides."""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import Protocol, TypeVar

from norconex_py.model.declare import describe
from norconex_py.model.verdict import State, Verdict


class OnMatch(Enum):
    INCLUDE = "include"
    EXCLUDE = "exclude"


class HasOnMatch(Protocol):
    on_match: OnMatch


F = TypeVar("F", bound=HasOnMatch)


def refusal(
    filters: Sequence[F], matches: Callable[[F], bool], stage: str, event: str = "REJECTED_FILTER"
) -> Verdict | None:
    """Any matching exclude filter refuses. So does a list with include filters of which none matches."""
    unmatched: list[F] | None = []
    for rule in filters:
        if rule.on_match is OnMatch.EXCLUDE:
            if matches(rule):
                return Verdict(State.REJECTED, stage, "an exclude filter matches", describe(rule), event)
        elif unmatched is not None:
            unmatched = None if matches(rule) else [*unmatched, rule]
    if unmatched:
        return Verdict(State.REJECTED, stage, "no include filter matches", ", ".join(map(describe, unmatched)), event)
    return None
