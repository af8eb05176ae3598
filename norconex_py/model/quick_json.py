"""JSON for what every page passes through. The standard library's took a quarter of the main process's time."""

import json
from typing import Any

import msgspec.json


def encode(value: object) -> bytes:
    """Compact UTF-8. Half of a surrogate pair, which UTF-8 cannot hold, is written as an escape."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return json.dumps(value, separators=(",", ":")).encode()


def decode(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        return json.loads(text)
