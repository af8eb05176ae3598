"""What can go wrong with a regular expression."""


class PatternError(ValueError):
    """A pattern or replacement that Java refuses, or that cannot be given Java's meaning."""


class PatternTimeoutError(RuntimeError):
    """A match ran past its time limit."""


def abbreviate(source: str) -> str:
    """A pattern as shown in a message."""
    return f'"{source}"' if len(source) <= 200 else f'"{source[:200]}..."'
