"""Reading text files as people save them, and naming files safely."""

import codecs
import re
from pathlib import Path

from norconex_py.model.diagnostics import ConfigError, Problem, Severity
from norconex_py.model.tree import Source

MAX_TEXT_FILE_BYTES = 256 * 1024 * 1024

# UTF-32 comes first, as its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode_text(data: bytes, fallback: str = "cp1252") -> str:
    """Decode by byte order mark, else as UTF-16 or UTF-8 if it is, else by `fallback`. Line ends become LF."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    if encoding is None and len(data) > 1 and (data[0] == 0) != (data[1] == 0):
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError:
        text = data.decode(encoding or fallback, "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path, named_at: Source | None = None, limit: int = MAX_TEXT_FILE_BYTES) -> bytes:
    """Read a file that the user named at `named_at`; a missing or oversized one is a ConfigError."""
    try:
        if path.stat().st_size <= limit:
            return path.read_bytes()
        cause, remedy = f"it is larger than {limit:,} bytes", "Split it."
    except OSError as error:
        cause, remedy = error.strerror or str(error), f"Check the path: it stands for {path.absolute()}."
    raise ConfigError(Problem(Severity.ERROR, f"Cannot read {path}: {cause}.", named_at, remedy))


def read_text(path: Path, named_at: Source | None = None, limit: int = MAX_TEXT_FILE_BYTES) -> str:
    return decode_text(read_bytes(path, named_at, limit))


def safe_name(name: str) -> str:
    """A file name for any text, spelled as Norconex does: `My Crawler` is `My_32_Crawler`."""
    unsafe = "." if not name.strip(".") else r"[^A-Za-z0-9.-]"
    return re.sub(unsafe, lambda match: f"_{ord(match[0])}_", name)
