"""A fetcher's memory between requests: connections, cookies and HSTS."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path

from norconex_py.fetch.cookies import CookieJar
from norconex_py.fetch.guard import AddressGuard, AddressRefusedError
from norconex_py.fetch.hsts import StrictHosts
from norconex_py.fetch.logins.scope import LoginScope
from norconex_py.fetch.options import LOGIN_HEADERS, SECRET_NAME, ConnectionOptions, CookieSpec
from norconex_py.fetch.target import Origin, split_url
from norconex_py.model.charsets import codec_for, java_name
from norconex_py.model.http import DEFAULT_USER_AGENT, Headers, Request, Response
from norconex_py.model.secrets import MASK
from norconex_py.model.verdict import State

_CHARSET = re.compile(r"""[;,\s]charset\s*=\s*["']?([\w.:+-]+)""", re.IGNORECASE | re.ASCII)
_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+", re.ASCII)


class Client:
    """Makes single requests. It follows no redirect and answers no challenge."""

    def __init__(
        self,
        options: ConnectionOptions,
        guard: AddressGuard,
        scope: LoginScope,
        judge: Callable[[Request, Response], None],
        temp_dir: Path | None,
        *,
        pinned: bool = False,
    ) -> None:
        from norconex_py.fetch import _transport

        self._wire = _transport
        self._transport = _transport.Transport(options, guard, temp_dir, pinned=pinned)
        self.guard, self.scope, self._judge = guard, scope, judge
        self.cookies = None if options.cookie_spec is CookieSpec.IGNORE_COOKIES else CookieJar()
        self.strict_hosts = None if options.disable_hsts else StrictHosts()
        self._behind_proxy = options.proxy_url is not None
        self._codec = codec_for(charset) if (charset := java_name(options.connection_charset)) else None
        headers = {"user-agent": ("User-Agent", options.user_agent or DEFAULT_USER_AGENT)}
        headers["accept-encoding"] = ("Accept-Encoding", "gzip, deflate, br")
        for header in options.headers:
            key = header.name.strip().lower()
            headers[key] = (key.title() if key in LOGIN_HEADERS else header.name.strip(), header.value)
        spelled = {name: self._for_the_wire(value) for name, value in headers.values()}
        self.public_headers = {name: value for name, value in spelled.items() if name.lower() not in LOGIN_HEADERS}
        self.login_headers = {name: value for name, value in spelled.items() if name.lower() in LOGIN_HEADERS}
        self._masked = {"Authorization", "Cookie", *filter(SECRET_NAME.search, spelled)}
        self._names_host = "host" in headers

    def send(
        self,
        request: Request,
        more: Mapping[str, str] | None = None,
        body: bytes | None = None,
        certificates: list[bytes] | None = None,
    ) -> Response:
        """Take a turn and make the request, with `more` headers. The server's certificate goes into `certificates`."""
        origin, path = split_url(request.url)
        if self._behind_proxy:
            try:
                self.guard.addresses(origin, request.referrer)
            except AddressRefusedError as error:
                return Response(request.url, State.REJECTED, request.method, reason=str(error))
        response = None
        for last_try in (False, True):
            request.turn.wait(request.url)
            headers = self._headers(request, origin, path, more)
            outgoing = self._wire.Outgoing(request.method, origin, path, headers, body, request.referrer)
            outgoing.certificates, outgoing.on_sending = certificates, request.turn.sending
            try:
                response = self._transport.send(request.url, outgoing, request.truncate_at, last_try=last_try)
                break
            except self._wire.StaleConnectionError as stale:
                request.turn.report(stale.response)
        assert response is not None
        response.request_headers = Headers([(k, MASK if k in self._masked else v) for k, v in headers.items()])
        if response.status:
            self._learn(origin, path, response)
            self._judge(request, response)
        request.turn.report(response)
        return response

    def close(self) -> None:
        self._transport.close()

    def _headers(self, request: Request, origin: Origin, path: str, more: Mapping[str, str] | None) -> dict[str, str]:
        headers = {} if self._names_host else {"Host": origin.authority}
        headers.update(self.public_headers)
        if self.login_headers and self.scope.covers(origin, request.referrer):
            headers.update(self.login_headers)
        if self.cookies is not None and (kept := self.cookies.header(origin, path)):
            headers["Cookie"] = _merge_cookies(headers["Cookie"], kept) if "Cookie" in headers else kept
        if more:
            headers.update(more)
        return headers

    def _learn(self, origin: Origin, path: str, response: Response) -> None:
        lines = response.headers.lines
        for name, value in lines:
            match name.lower():
                case "content-type":
                    response.content_type, response.charset = read_content_type(value[:200])
                case "set-cookie" if self.cookies is not None:
                    self.cookies.receive(origin, path, value)
                case "strict-transport-security" if self.strict_hosts is not None and origin.scheme == "https":
                    self.strict_hosts.learn(origin, value)
        if self._codec:
            lines[:] = [(name, value.encode("latin-1").decode(self._codec, "replace")) for name, value in lines]

    def _for_the_wire(self, value: str) -> str:
        """On one line, however it was laid out in the config, and with one character a byte."""
        value = re.sub(r"\s*[\r\n]\s*", " ", value.strip())
        codec = self._codec or ("latin-1" if max(value, default="") <= "\xff" else "utf-8")
        return value.encode(codec, "replace").decode("latin-1")


@lru_cache(maxsize=256)
def read_content_type(header: str) -> tuple[str | None, str | None]:
    """The media type, and the charset if it is one that we know."""
    media_type, charset = _MEDIA_TYPE.match(header), _CHARSET.search(header)
    return media_type[0].lower() if media_type else None, java_name(charset[1]) if charset else None


def _merge_cookies(configured: str, kept: str) -> str:
    """The server's newer value replaces a configured cookie of the same name."""
    renewed = {pair.partition("=")[0] for pair in kept.split("; ")}
    pairs = [pair.strip() for pair in configured.split(";")]
    return "; ".join([*(pair for pair in pairs if pair and pair.partition("=")[0] not in renewed), kept])
