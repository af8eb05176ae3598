"""requests and urllib3, cut down to what a crawl needs. Importing them is slow, so this is loaded on first use."""

import http.client
import socket
import sys
import threading
import time
import warnings
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import urllib3
from requests import PreparedRequest
from requests.adapters import HTTPAdapter
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import ConnectTimeoutError, InsecureRequestWarning, NewConnectionError

from norconex_py.fetch._tls import tls_context
from norconex_py.fetch.flights import Flight
from norconex_py.fetch.guard import AddressGuard, system_resolver
from norconex_py.fetch.options import ConnectionOptions, seconds
from norconex_py.fetch.target import Origin
from norconex_py.model.credentials import basic_authorization

MAX_HEADER_BYTES = 256 * 1024
_FRAMING = frozenset({"content-length", "content-encoding", "transfer-encoding", "connection"})
_BLANKS = " \t\r\n"
_sending = threading.local()


class Outgoing(PreparedRequest):
    """A request that needs no preparing, with what its connection must know."""

    def __init__(
        self, method: str, origin: Origin, path: str, headers: dict[str, str], body: bytes | None, referrer: str | None
    ) -> None:
        self.method, self.url, self.body = method, origin.site + path, body
        self.headers = headers  # type: ignore[assignment]
        self.origin, self.path, self.referrer = origin, path, referrer
        self.flight: Flight
        self.on_sending: Callable[[], None] = lambda: None
        self.reused = False
        self.certificates: list[bytes] | None = None


class Answer(http.client.HTTPResponse):
    """Reads headers without the e-mail parser, which is slow and drops all that follows a malformed line."""

    lines: list[tuple[str, str]]

    def __init__(self, sock: socket.socket, *args: Any, **options: Any) -> None:
        super().__init__(sock, *args, **options)
        self._budget = MAX_HEADER_BYTES

    def begin(self) -> None:
        while True:
            version, self.status, reason = self._read_status()  # type: ignore[attr-defined]
            self.lines = self._read_lines()
            if self.status >= 200 or self.status == 101:
                break
        self.code, self.reason, self.version = self.status, reason.strip(), 10 if version == "HTTP/1.0" else 11
        framing: dict[str, str] = {}
        for name, value in self.lines:
            if (key := name.lower()) in _FRAMING:
                framing[key] = f"{framing[key]}, {value}" if key in framing else value
        # urllib3 needs only the headers that frame the body.
        self.headers = self.msg = http.client.HTTPMessage()
        for name, value in framing.items():
            self.msg.set_raw(name, value)
        self._frame(framing)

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
        length = framing.get("content-length", "").partition(",")[0]
        self.length = int(length) if length.isdecimal() and len(length) < 20 and not self.chunked else None
        if self.status in (101, 204, 304) or self._method == "HEAD":  # type: ignore[attr-defined]
            self.length, self.chunked = 0, False
        wish = framing.get("connection", "").lower()
        persistent = "close" not in wish if self.version == 11 else "keep-alive" in wish
        self.will_close = not persistent or self.status == 101 or (self.length is None and not self.chunked)


def _shut(sock: Any) -> None:
    # On the plain socket: TLS sockets are not made for being shut from another thread.
    socket.socket.shutdown(getattr(sock, "socket", sock), socket.SHUT_RDWR)


class _Socket(socket.socket):
    def settimeout(self, value: float | None) -> None:
        # urllib3 sets it twice a request, and each system call hands the interpreter to another thread.
        if value != self.gettimeout():
            super().settimeout(value)


class _Connection(HTTPConnection):
    """Connects only where the guard allows, and lets its request's flight cut it off."""

    response_class = Answer
    _address = ""
    _handle: socket.socket | None = None
    used_at = 0.0

    def connect(self) -> None:
        try:
            super().connect()
        finally:
            _sending.request.flight.abort_by(None)
            if self._handle:
                self._handle.close()

    def _new_conn(self) -> socket.socket:
        request: Outgoing = _sending.request
        try:
            if self.proxy:
                addresses = system_resolver(self.host.strip("[]"))
            else:
                addresses = _sending.guard.addresses(request.origin, request.referrer)
            for address in addresses[:-1]:
                try:
                    return self._open(address, request.flight)
                except OSError:
                    continue
            return self._open(addresses[-1], request.flight)
        except TimeoutError as error:
            raise ConnectTimeoutError(self, "no connection within connectionTimeout") from error
        except OSError as error:
            raise NewConnectionError(self, str(error)) from error

    def _open(self, address: str, flight: Flight) -> socket.socket:
        if flight.cut_off:
            raise ConnectionAbortedError
        sock = _Socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
        try:
            if self._handle:
                self._handle.close()
            # TLS takes the socket over, so a second handle is needed to break off a handshake.
            self._handle = sock.dup()
            flight.abort_by(partial(_shut, self._handle))
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            sock.settimeout(self.timeout)
            if self.source_address:
                sock.bind(self.source_address)
            sock.connect((address, self.port))
        except OSError:
            sock.close()
            raise
        self._address, self.used_at = address, 0.0
        return sock

    def may_carry(self, request: Outgoing) -> bool:
        """Whether this open connection may be used again for a request."""
        if time.monotonic() - self.used_at > _sending.max_idle:
            return False
        return bool(self.proxy or _sending.guard.allows(request.origin, self._address, request.referrer))

    def request(self, *args: Any, **options: Any) -> None:
        if self.sock is None:
            self.connect()
        request: Outgoing = _sending.request
        request.reused = bool(self.used_at)
        request.flight.abort_by(partial(_shut, self.sock))
        if request.certificates is not None and request.origin.scheme == "https":
            request.certificates.append(self.sock.getpeercert(True))  # type: ignore[union-attr]
        request.on_sending()
        super().request(*args, **options)


class _SecureConnection(_Connection, HTTPSConnection):
    pass


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls = _Connection

    def _get_conn(self, timeout: float | None = None) -> Any:
        connection: Any = super()._get_conn(timeout)
        if connection.sock is not None and not connection.may_carry(_sending.request):
            connection.close()
        return connection

    def _put_conn(self, conn: Any) -> None:
        if conn is not None:
            conn.used_at = time.monotonic()
            _sending.request.flight.abort_by(None)
        super()._put_conn(conn)


class _SecurePool(_Pool, urllib3.HTTPSConnectionPool):
    ConnectionCls = _SecureConnection


class Adapter(HTTPAdapter):
    """Keeps connections to the hosts last used. Reads nothing from the environment, `.netrc` included."""

    def __init__(self, options: ConnectionOptions, guard: AddressGuard, *, keep_idle: bool = False) -> None:
        super().__init__()
        self._options, self._guard, self._proxy = options, guard, options.proxy_url
        self._max_idle = (not keep_idle and seconds(options.max_connection_idle_time)) or sys.float_info.max
        self._timeout = urllib3.Timeout(
            connect=seconds(options.connection_timeout), read=seconds(options.socket_timeout)
        )
        self._tls = lru_cache(maxsize=1)(partial(tls_context, options))
        self._pools = lru_cache(maxsize=max(options.max_connections, 1))(self._new_pool)
        if options.trust_all_ssl_certificates:
            warnings.filterwarnings("ignore", category=InsecureRequestWarning)

    def open(self, request: Outgoing) -> urllib3.HTTPResponse:
        """Send a request, and return once the headers of its answer are in."""
        _sending.request, _sending.guard, _sending.max_idle = request, self._guard, self._max_idle
        return self.send(request, stream=True, timeout=self._timeout)  # type: ignore[arg-type,return-value]

    def close(self) -> None:
        # A pool closes its connections when it is dropped.
        self._pools.cache_clear()

    def _new_pool(self, scheme: str, host: str, port: int) -> urllib3.HTTPConnectionPool:
        options = self._options
        extras: dict[str, Any] = {"maxsize": options.max_connections_per_route or 20}
        if options.local_address:
            extras["source_address"] = (options.local_address, 0)
        if scheme == "https" or (self._proxy or "").startswith("https"):
            extras |= {"ssl_context": self._tls(), "cert_reqs": self._tls().verify_mode}
        if self._proxy and options.proxy_settings:
            login = options.proxy_settings.credentials
            if login and login.is_set:
                extras["proxy_headers"] = {"Proxy-Authorization": basic_authorization(login)}
            manager: urllib3.PoolManager = urllib3.ProxyManager(
                self._proxy, proxy_ssl_context=extras.get("ssl_context"), **extras
            )
        else:
            manager = urllib3.PoolManager(**extras)
        manager.pool_classes_by_scheme = {"http": _Pool, "https": _SecurePool}
        return manager.connection_from_host(f"[{host}]" if ":" in host else host, port, scheme)

    def get_connection_with_tls_context(self, request: Any, *_: Any, **__: Any) -> urllib3.HTTPConnectionPool:
        return self._pools(*request.origin[:3])

    def cert_verify(self, *_: Any) -> None:
        """The pool's TLS context has settled this."""

    def request_url(self, request: Any, proxies: Any) -> str:
        return str(request.url if self._proxy and request.origin.scheme == "http" else request.path)

    def build_response(self, req: Any, resp: Any) -> Any:
        return resp
