"""Marks a skeleton that `migrate` wrote."""

from collections.abc import Iterator
from typing import Any, TypeVar

from norconex_py.model.diagnostics import Problem, Severity, UserError

T = TypeVar("T")


def unwritten(cls: type[T]) -> type[T]:
    """A config that names the class loads with a warning, and a crawl refuses to start."""
    message = f"{cls.__name__} in {cls.__module__}.py is only a skeleton."
    remedy = "Write its methods, then remove its @unwritten."

    def check(_self: object) -> Iterator[Problem]:
        yield Problem(Severity.WARNING, message, remedy=remedy)

    def refuse(_self: object, *_: Any) -> None:
        raise UserError(f"{message} {remedy}")

    methods: dict[str, Any] = {"check": check, "start": refuse}
    # These are called on components that are never started.
    methods |= {name: refuse for name in ("accept", "store_url") if hasattr(cls, name)}
    for name, method in methods.items():
        setattr(cls, name, method)
    return cls
