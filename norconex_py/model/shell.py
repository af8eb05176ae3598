"""Commands that we print for the user to paste."""

import os
import re
import shlex
import sys


def command_line(program: str, *arguments: str) -> str:
    return windows_line(program, *arguments) if sys.platform == "win32" else shlex.join([program, *arguments])


def windows_line(program: str, *arguments: str) -> str:
    """To PowerShell, a line that begins with a quote is no command without `&`. Only cmd sets PROMPT."""
    line = " ".join(map(_quoted, (program, *arguments)))
    return f"& {line}" if line.startswith('"') and "PROMPT" not in os.environ else line


def _quoted(word: str) -> str:
    return word if re.fullmatch(r"[\w:/\\.~+-]+", word) else f'"{word}"'
