"""How much a template may ask for, so that a runaway one fails at once."""

MAX_NESTING = 50  # blocks and brackets, as typed
MAX_DEPTH = 150  # the same while running, through macros and fragments
MAX_STEPS = 500_000
MAX_TEXT = 16_000_000  # characters of output, or of one value
MAX_DIGITS = 100
CHARACTERS_PER_STEP = 200


class RefusedError(Exception):
    """An operation on values that cannot be done. The renderer adds the file and line."""


def check_length(length: int) -> None:
    if length > MAX_TEXT:
        raise RefusedError(f"the template makes more than {MAX_TEXT:,} characters of text")
