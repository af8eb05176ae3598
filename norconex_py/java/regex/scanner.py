"""Reads the parts of a Java pattern that stand for one character: literals, escapes and classes."""

import re
import unicodedata

from norconex_py.java.regex import characters
from norconex_py.java.regex.errors import PatternError, abbreviate

MAX_NESTING = 50

_QUOTED = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\.", re.DOTALL)
_IGNORED = re.compile(r"(?:[ \t-\r]|#[^\n\r\x85\u2028\u2029]*)*")
_IGNORED_UNIX = re.compile(r"(?:[ \t-\r]|#[^\n]*)*")
_CONTROLS = {"a": "\a", "e": "\x1b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}


class Scanner:
    """A position in a pattern, with the flags in force there, by their inline letters."""

    def __init__(self, source: str, flags: set[str]) -> None:
        self.source = source
        self.text = _QUOTED.sub(_unquote, source)
        self.at = 0
        self.flags = flags
        self.depth = 0

    def error(self, problem: str) -> PatternError:
        where = f" near character {min(self.at, len(self.text))}" if self.text == self.source else ""
        return PatternError(f"Bad regular expression {abbreviate(self.source)}: {problem}{where}.")

    def peek(self) -> str:
        """The next character that is not part of a comment, or "" at the end."""
        if "x" in self.flags:
            self.take(_IGNORED_UNIX if "d" in self.flags else _IGNORED)
        return self.text[self.at : self.at + 1]

    def accept(self, char: str) -> bool:
        found = self.peek() == char
        self.at += found
        return found

    def take(self, expected: str | re.Pattern[str]) -> re.Match[str] | None:
        found = re.compile(expected).match(self.text, self.at)
        if found:
            self.at = found.end()
        return found

    def expect(self, expected: str, problem: str) -> re.Match[str]:
        found = self.take(expected)
        if not found:
            raise self.error(problem)
        return found

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self.error(f"it nests more than {MAX_NESTING} levels deep")

    def span(self, low: str, high: str) -> str:
        """The members of a set for a range of characters, under the case rules in force."""
        members = characters.escape(low) + ("" if low == high else "-" + characters.escape(high))
        if "i" in self.flags:
            others = characters.other_cases(low, high, unicode_case="u" in self.flags)
            members += "".join(map(characters.escape, others))
        return members

    def named_set(self) -> str | None:
        r"""Reads `\d`, `\p{Lu}` or their like, if one is next."""
        if found := self.take(r"\\([dDhHsSvVwW])"):
            return characters.shorthand(found[1], unicode_classes="U" in self.flags)
        if not (found := self.take(r"\\([pP])")):
            return None
        name = self.expect(r"\{[^}]+\}|[^{]", r"\p needs a name in braces")[0].removeprefix("{").removesuffix("}")
        members = characters.property_members(name, ignore_case="i" in self.flags, unicode_classes="U" in self.flags)
        if members is None:
            raise self.error(f'there is no character property "{name}"')
        return f"[{'^' * (found[1] == 'P')}{members}]"

    def character(self) -> str:
        """Reads a plain or escaped character."""
        char = self.expect(r"(?s).", 'a "[" is never closed')[0]
        if char != "\\":
            return char
        char = self.expect(r"(?s).", "it ends with a lone backslash")[0]
        match char:
            case "0":
                return chr(int(self.expect("[0-3][0-7]{2}|[0-7]{1,2}", r"\0 needs octal digits")[0], 8))
            case "x":
                digits = self.expect(r"[0-9a-fA-F]{2}|\{0*(10|[0-9a-fA-F])?[0-9a-fA-F]{1,4}\}", r"bad \x escape")
                return chr(int(digits[0].strip("{}"), 16))
            case "u":
                units = r"[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|[0-9a-fA-F]{4}"
                digits = self.expect(units, r"\u needs four hexadecimal digits")
                return bytes.fromhex(digits[0].replace("\\u", "")).decode("utf-16-be", "surrogatepass")
            case "c":
                return chr(ord(self.expect(r"(?s).", r"\c needs a letter")[0]) ^ 64)
            case "N":
                return self._named_character()
        if char.isascii() and char.isalnum() and char not in _CONTROLS:
            raise self.error(f"\\{char} has no meaning here (write \\\\ for a backslash)")
        return _CONTROLS.get(char, char)

    def _named_character(self) -> str:
        name = self.expect(r"\{([^}]*)\}", r"\N needs a name in braces")[1]
        try:
            return unicodedata.lookup(name.strip())[0]
        except KeyError:
            raise self.error(f'no character is named "{name}"') from None

    def character_class(self) -> str:
        """Reads a class whose `[` has been read. As since Java 9, `^` negates all of it."""
        self.descend()
        negated = self.take(r"\^")
        operands = [""]
        while not (operands != [""] and self.accept("]")):
            self.peek()
            if self.take("&&"):
                if self.peek() in ("&", "]"):
                    raise self.error('"&&" needs characters after it')
                operands.append("")
            elif self.accept("["):
                operands[-1] += self.character_class()
            else:
                operands[-1] += self.named_set() or self._range()
        self.depth -= 1
        operands = [operand for operand in operands if operand]
        members = operands[0] if len(operands) == 1 else "&&".join(f"[{operand}]" for operand in operands)
        return f"[^{members}]" if negated else f"[{members}]"

    def _range(self) -> str:
        low = high = self.character()
        if self.peek() == "-" and self.take(r"-(?![\[\]])"):
            self.peek()
            high = self.character()
            if high < low:
                raise self.error(f'the range "{low}-{high}" runs backwards')
        return self.span(low, high)


def _unquote(found: re.Match[str]) -> str:
    return found[0] if found[1] is None else "".join(f"\\x{{{ord(char):x}}}" for char in found[1])
