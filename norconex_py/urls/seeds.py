"""Nutch's seed lists: a URL a line, then tab-separated `name=value` pairs."""

from pathlib import Path

from norconex_py.model.document import Link

SEED_FIELD = "collector.seed."
"""Begins the name of each field that a seed list gave a page."""


def seed_files(path: Path) -> list[Path]:
    """As in Hadoop, a folder's files whose names begin with `.` or `_` are skipped. May raise OSError."""
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.iterdir() if file.is_file() and not file.name.startswith((".", "_")))


def read_seed(line: str) -> Link:
    url, *rest = line.split("\t")
    pairs = (item.partition("=") for item in rest)
    return Link(url.strip(), tuple((SEED_FIELD + name.strip(), value.strip()) for name, sign, value in pairs if sign))
