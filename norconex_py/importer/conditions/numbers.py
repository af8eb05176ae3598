"""Tests of numbers in fields."""

import re
from collections.abc import Sequence

from norconex_py.importer.conditions.base import EQUALS, Operator
from norconex_py.model.declare import IMPORTER, attribute, component, element, items, settings
from norconex_py.model.document import Document
from norconex_py.model.matching import TextMatcher
from norconex_py.model.slots import Condition

# A Java literal. As there, a whole number with a leading zero may only have octal digits.
_NUMBER = re.compile(r"([+-]?(?!0[0-7]*+[89]\d*+\Z)(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?)[dDfFlL]?", re.ASCII)


@settings
class NumberBound:
    """A comparison with a number."""

    operator: Operator = attribute(default=EQUALS)
    """How the field's value must compare: `gt`, `ge`, `eq`, `le` or `lt`."""
    number: float = attribute()
    """What to compare with."""


def has_number(doc: Document, fields: TextMatcher, bounds: Sequence[NumberBound]) -> bool:
    """Whether one value of the fields is a number within all the bounds."""
    numbers = (float(found[1]) for found in map(_NUMBER.fullmatch, fields.values(doc.metadata)) if found)
    return any(all(bound.operator(number, bound.number) for bound in bounds) for number in numbers)


@component(IMPORTER + "condition.impl.NumericCondition")
class NumericCondition(Condition):
    """Holds if a field has a number that passes every comparison."""

    field_matcher: TextMatcher = element(default_factory=TextMatcher)
    """The fields to test; all of them if it is left out."""
    bounds: list[NumberBound] = items("valueMatcher", default_factory=list)
    """The comparisons. Two make a range."""

    def holds(self, doc: Document) -> bool:
        return has_number(doc, self.field_matcher, self.bounds)
