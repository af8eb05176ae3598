"""Character sets by the names that Java and the web use."""

import codecs


def codec_for(charset: str) -> str:
    """Python's codec for a charset name; ValueError if there is none."""
    try:
        return codecs.lookup(charset).name
    except LookupError:
        raise ValueError(f'"{charset}" is not a known character set.') from None


def decode(data: bytes, charset: str | None) -> str:
    """Crawled bytes as text, without a byte order mark. Never fails: what cannot be read becomes U+FFFD."""
    try:
        codec = codec_for(charset or "UTF-8")
    except ValueError:
        codec = "utf-8"
    return data.decode(codec, "replace").removeprefix("\ufeff")
