"""Java's replacement strings: `$1`, `${name}`, and a backslash before anything literal."""

import re
from collections.abc import Mapping

import regex

from norconex_py.java.regex.errors import PatternError, abbreviate

_PART = re.compile(r"(?P<text>[^\\$]+)|\\(?P<escaped>.)|\$(?P<digits>[0-9]+)|\$\{(?P<name>[^}]*)\}|.", re.DOTALL)


def quote_replacement(text: str) -> str:
    """A replacement string that stands for exactly this text."""
    return text.replace("\\", "\\\\").replace("$", "\\$")


class Replacement:
    """A replacement string, checked against a pattern's groups. `Pattern.replacement` makes one."""

    def __init__(self, source: str, groups: int, names: Mapping[str, int]) -> None:
        self.source = source
        self._parts: list[str | int] = []
        for part in _PART.finditer(source):
            if text := part["text"] or part["escaped"]:
                self._parts.append(text)
            elif digits := part["digits"]:
                self._add_numbered(digits, groups)
            elif part["name"] in names:
                self._parts.append(names[part["name"]])
            elif part["name"] is not None:
                raise self._error(f'the pattern has no group named "{part["name"]}"')
            else:
                raise self._error(f'it has a lone "{part[0]}" (write "\\{part[0]}" for the character)')

    def expand(self, match: "regex.Match[str]") -> str:
        """The text that replaces a match. A group that took no part in it adds nothing."""
        return "".join([part if isinstance(part, str) else match[part] or "" for part in self._parts])

    def _add_numbered(self, digits: str, groups: int) -> None:
        if int(digits[0]) > groups:
            raise self._error(f"the pattern has no group {digits[0]}")
        used = 1
        while used < len(digits) and int(digits[: used + 1]) <= groups:
            used += 1
        self._parts += [int(digits[:used]), digits[used:]]

    def _error(self, problem: str) -> PatternError:
        return PatternError(f"Bad replacement {abbreviate(self.source)}: {problem}.")
