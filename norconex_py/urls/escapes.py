"""Percent-encoding, spelled as Norconex spells it in document ids."""

import re
import string
from urllib.parse import quote, quote_plus, unquote_to_bytes

_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_STRAY_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
# Decoding the escapes after such a `%` would make a new escape of it: `%%34%31` is not `%41`.
_PERCENT_BEFORE_ESCAPED_DIGIT = re.compile(r"%(?=[0-9A-Fa-f]?%(?:3[0-9]|[46][1-6]))")
_UNRESERVED = {f"%{ord(letter):02X}": letter for letter in string.ascii_letters + string.digits + "-._~"}
_PLAIN_IN_FORMS = re.compile(r"[A-Za-z0-9.*_+-]*")
_SAFE_IN_PATHS = "!$&'()*+,;=:@/%"


def upper_case_escapes(text: str) -> str:
    return _ESCAPE.sub(lambda found: found[0].upper(), text) if "%" in text else text


def decode_unreserved(text: str) -> str:
    if "%" not in text:
        return text
    text = _PERCENT_BEFORE_ESCAPED_DIGIT.sub("%25", text)
    return _ESCAPE.sub(lambda found: _UNRESERVED.get(found[0].upper(), found[0]), text)


def escape_stray_percents(text: str) -> str:
    return _STRAY_PERCENT.sub("%25", text) if "%" in text else text


def encode_path(path: str, also_safe: str = "") -> str:
    """Escapes what a path may not hold. Escapes that are there stay."""
    return quote(escape_stray_percents(path).encode("utf-8", "replace"), _SAFE_IN_PATHS + also_safe)


def encode_query(query: str) -> str:
    """The query as a form would send it, with each name's values side by side. A name without `=` gets none."""
    by_name: dict[str, list[str]] = {}
    for parameter in query.split("&"):
        if parameter.strip():
            name, equals, value = parameter.partition("=")
            name = _encode_form_text(name)
            by_name.setdefault(name, []).append(name + equals + _encode_form_text(value))
    return "&".join([parameter for parameters in by_name.values() for parameter in parameters])


def _encode_form_text(text: str) -> str:
    if _PLAIN_IN_FORMS.fullmatch(text):
        return text
    # By bytes, so that escapes in a charset other than UTF-8 survive.
    data = unquote_to_bytes(text.replace("+", " ").encode("utf-8", "replace"))
    return quote_plus(data, "*").replace("~", "%7E")
