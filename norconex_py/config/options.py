"""A declared class as the list of its XML options. The binder, the schemas and the reference all read this."""

import dataclasses
import inspect
from collections.abc import Mapping
from dataclasses import MISSING, dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from norconex_py.model.declare import Place, placement_of
from norconex_py.model.slots import CanonicalLinkDetector, RobotsMetaProvider, RobotsTxtProvider, SitemapResolver

IGNORABLE = (CanonicalLinkDetector, RobotsMetaProvider, RobotsTxtProvider, SitemapResolver)
"""The slots that `ignore="true"` turns off."""


@dataclass(frozen=True)
class Option:
    field: dataclasses.Field[Any]
    name: str
    """Of the element or the attribute."""
    place: Place
    kind: Any
    """The type of the value, or of each item of a list."""
    many: bool
    nullable: bool
    within: str | None
    also: Mapping[str, type]
    no_effect: str | None

    @property
    def required(self) -> bool:
        return self.field.default is MISSING and self.field.default_factory is MISSING

    @property
    def label(self) -> str:
        """How messages name it."""
        return {Place.ATTRIBUTE: f'"{self.name}"', Place.TEXT: "text"}.get(self.place, f"<{self.name}>")

    @property
    def kinds(self) -> dict[str, Any]:
        """The type that each of its tags stands for."""
        return {self.name: self.kind, **self.also}

    def default(self) -> Any:
        if self.field.default_factory is not MISSING:
            return self.field.default_factory()
        return None if self.field.default is MISSING else self.field.default

    def default_class(self) -> type | None:
        """What a slot holds when its element names no class."""
        if isinstance(self.field.default_factory, type) and not self.many:
            return self.field.default_factory
        default = self.default()
        if self.many:
            default = default[0] if default else None
        return None if default is None else type(default)


def camel_case(field_name: str) -> str:
    first, *others = field_name.strip("_").split("_")
    return first + "".join(map(str.capitalize, others))


def is_slot(kind: Any) -> bool:
    return bool(getattr(kind, "_is_protocol", False)) or inspect.isabstract(kind)


def is_object(kind: Any) -> bool:
    """Whether it is read from a whole element, and not from text."""
    return is_slot(kind) or (dataclasses.is_dataclass(kind) and not hasattr(kind, "from_text"))


@cache
def options_of(cls: type) -> tuple[Option, ...]:
    if not dataclasses.is_dataclass(cls):
        return ()
    hints = get_type_hints(cls)
    return tuple(_option(field, hints[field.name]) for field in dataclasses.fields(cls) if field.init)


def _option(field: dataclasses.Field[Any], hint: Any) -> Option:
    placement = placement_of(field)
    kinds = _members(hint)
    nullable = NoneType in kinds
    many = get_origin(kinds[0]) is list
    if many:
        kinds = _members(get_args(kinds[0])[0])
    kind = next((kind for kind in kinds if kind not in placement.also.values()), kinds[0])
    name = placement.name or camel_case(field.name)
    return Option(
        field, name, placement.place, kind, many, nullable, placement.within, placement.also, placement.no_effect
    )


def _members(hint: Any) -> list[Any]:
    members = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    return sorted(members, key=lambda member: member is NoneType)
