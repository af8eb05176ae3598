"""HTTP/1.1 heads, written and read. The libraries' way, through the e-mail parser, doubles the cost of a request."""

import http.client
import re
from collections.abc import Mapping

import urllib3

MAX_HEADER_BYTES = 256 * 1024
_LENGTHS = frozenset({"content-length", "transfer-encoding"})
_FRAMING = _LENGTHS | {"content-encoding", "connection"}
_STATUS_LINE = re.compile(r"\s*(HTTP/\S*)\s+([1-9][0-9][0-9])(?:\s|$)(.*)", re.DOTALL)
_BLANKS = " \t\r\n"


def request_bytes(method: str, target: str, headers: Mapping[str, str], body: bytes | None) -> bytes:
    """ValueError if a header would break out of its line. urllib3 has escaped the target."""
    if body or method == "POST":
        # A length from the config would leave the server waiting, or make the body's rest its next request.
        headers = {name: value for name, value in headers.items() if name.lower() not in _LENGTHS}
        headers["Content-Length"] = str(len(body or b""))
    lines = [f"{method} {target} HTTP/1.1", *map(": ".join, headers.items())]
    run_together = "".join(lines)
    if "\r" in run_together or "\n" in run_together:
        raise ValueError("a request header holds a line break")
    return "\r\n".join([*lines, "", ""]).encode("latin-1") + (body or b"")


class Answer(http.client.HTTPResponse):
    """Keeps the headers that follow a malformed line, as browsers do."""

    lines: list[tuple[str, str]]
    _method: str

    def begin(self) -> None:
        self._budget = MAX_HEADER_BYTES
        while True:
            version, self.status, reason = self._read_status()
            self.lines = self._read_lines()
            if self.status >= 200 or self.status == 101:
                break
        self.reason, self.version = reason.strip(), 10 if version == "HTTP/1.0" else 11
        framing: dict[str, str] = {}
        for name, value in self.lines:
            if (key := name.lower()) in _FRAMING:
                framing[key] = f"{framing[key]}, {value}" if key in framing else value
        self._frame(framing)

    def for_urllib3(self) -> urllib3.HTTPResponse:
        """What undoes the compression, checks the length and gives the connection back."""
        return urllib3.HTTPResponse(
            self,
            self._framing,
            self.status,
            self.version,
            reason=self.reason,
            preload_content=False,
            decode_content=False,
            original_response=self,
            request_method=self._method,
        )

    def _read_status(self) -> tuple[str, int, str]:
        """Blank lines before it are passed over: some servers end each body with one."""
        while (raw := self.fp.readline(self._budget)).isspace() and self._budget > len(raw) + 64:
            self._budget -= len(raw) + 64
        if not raw:
            raise http.client.RemoteDisconnected("the connection was closed")
        if not (found := _STATUS_LINE.match(raw.decode("latin-1"))):
            raise http.client.BadStatusLine(repr(raw[:80]))
        self._budget = max(self._budget - len(raw), 1)
        return found[1], int(found[2]), found[3]

    def _read_next_chunk_size(self) -> int:
        size: int = super()._read_next_chunk_size()  # type: ignore[misc]
        if size < 0:  # http.client would read all that the server sends into memory, past every limit of size.
            raise ValueError("a chunk's size is negative")
        return size

    def _read_lines(self) -> list[tuple[str, str]]:
        lines: list[tuple[str, str]] = []
        while True:
            raw = self.fp.readline(self._budget)
            # Counting a line as at least 64 bytes also bounds their number.
            self._budget -= len(raw) + 64
            if self._budget <= 0:
                raise http.client.HTTPException(f"its headers are longer than {MAX_HEADER_BYTES:,} bytes")
            if not raw:
                raise http.client.HTTPException("the connection was closed in the middle of the headers")
            if raw in (b"\r\n", b"\n"):
                return lines
            line = raw.decode("latin-1")
            if line[0] in " \t" and lines:
                lines[-1] = (lines[-1][0], f"{lines[-1][1]} {line.strip(_BLANKS)}".strip(_BLANKS))
                continue
            name, colon, value = line.partition(":")
            if colon and name:
                lines.append((name.strip(_BLANKS), value.strip(_BLANKS)))

    def _frame(self, framing: dict[str, str]) -> None:
        """RFC 9112, section 6.3."""
        self.chunked, self.chunk_left = framing.get("transfer-encoding", "").lower().endswith("chunked"), None
        length = framing.get("content-length", "").partition(",")[0].rstrip()
        self.length = int(length) if length.isdecimal() and len(length) < 20 and not self.chunked else None
        if self.status in (101, 204, 304) or self._method == "HEAD":
            self.length, self.chunked = 0, False
        wish = framing.pop("connection", "").lower()
        persistent = "close" not in wish if self.version == 11 else "keep-alive" in wish
        self.will_close = not persistent or self.status == 101 or (self.length is None and not self.chunked)
        # urllib3 needs only the headers that frame the body.
        self._framing = urllib3.HTTPHeaderDict()
        for name, value in framing.items():
            self._framing[name] = value
