"""`java.util.regex`, translated onto the `regex` library."""

from norconex_py.java.regex.errors import PatternError, PatternTimeoutError
from norconex_py.java.regex.pattern import Match, Pattern, quote
from norconex_py.java.regex.replacement import Replacement, quote_replacement

__all__ = ["Match", "Pattern", "PatternError", "PatternTimeoutError", "Replacement", "quote", "quote_replacement"]
