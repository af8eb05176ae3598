"""Commands that we print for the user to paste."""

import re
import shlex
import sys


def command_line(program: str, *arguments: str) -> str:
    return windows_line(program, *arguments) if sys.platform == "win32" else shlex.join([program, *arguments])


def windows_line(program: str, *arguments: str) -> str:
    """For both cmd and PowerShell. To PowerShell, a line that begins with a quote is a string and no command."""
    drive, slash, path = program.partition("\\")
    return " ".join([drive + slash + _quoted(path) if path else program, *map(_quoted, arguments)])


def _quoted(word: str) -> str:
    return word if re.fullmatch(r"[\w:/\\.~+-]+", word) else f'"{word}"'
