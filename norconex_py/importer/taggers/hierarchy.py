"""Paths as one value for each level."""

from norconex_py.importer.handler import Handler
from norconex_py.importer.taggers.values import TAGGER, put, require
from norconex_py.java.regex import Pattern
from norconex_py.model.declare import attribute, component, items, settings
from norconex_py.model.document import Document
from norconex_py.model.metadata import Metadata, OnSet

MAX_LEVELS = 200
"""Each level repeats all those above it, so a long text taken for a path would fill the memory."""


@settings
class Hierarchy:
    """Turns the paths in one field into their levels."""

    from_field: str = attribute()
    """The field to read."""
    to_field: str | None = attribute(default=None)
    """The field to write. Without it, the levels replace the paths."""
    from_separator: str = attribute()
    """What stands between the segments of a path."""
    to_separator: str | None = attribute(default=None)
    """What stands between them in the result; by default, the same."""
    regex: bool = attribute(default=False)
    """Reads `fromSeparator` as a regular expression."""
    keep_empty_segments: bool = attribute(default=False)
    """Makes a level of the nothing between two separators. Otherwise separators in a row count as one."""
    on_set: OnSet = attribute(default=OnSet.APPEND)
    """What happens to the values that `toField` already has."""

    def __post_init__(self) -> None:
        require(self.from_field, '"fromField"')
        if not self.from_separator:
            raise ValueError('"fromSeparator" is empty.')
        self._separator = Pattern(self.from_separator, literal=not self.regex)

    def apply(self, metadata: Metadata) -> None:
        levels = [level for path in metadata.get(self.from_field) for level in self._levels(path)]
        put(metadata, self.to_field or self.from_field, levels, self.on_set if self.to_field else OnSet.REPLACE)

    def _levels(self, path: str) -> list[str]:
        levels: list[str] = []
        above, separator, end = "", "", 0
        for number, found in enumerate(self._separator.finditer(path)):
            segment = path[end : found.start()]
            if segment or (number and self.keep_empty_segments):
                above += separator + segment
                levels.append(above)
                if len(levels) == MAX_LEVELS:
                    return levels
            separator, end = self.to_separator or found[0], found.end()
        return [*levels, above + separator + path[end:]] if path[end:] else levels


@component(TAGGER + "HierarchyTagger")
class HierarchyTagger(Handler):
    """Turns `/a/b/c` into `/a`, `/a/b` and `/a/b/c`, for facets that open level by level."""

    hierarchies: list[Hierarchy] = items("hierarchy", default_factory=list)
    """The fields to expand, in order."""

    def handle(self, doc: Document) -> None:
        for hierarchy in self.hierarchies:
            hierarchy.apply(doc.metadata)
