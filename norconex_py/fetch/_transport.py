"""One request on the wire, within its limits of time and size."""

import http.client
import socket
import ssl
import threading
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

import urllib3
from requests import RequestException
from urllib3 import exceptions

from norconex_py.fetch._adapter import Adapter, Outgoing
from norconex_py.fetch.flights import Flights, NoRoomError
from norconex_py.fetch.guard import AddressGuard, AddressRefusedError
from norconex_py.fetch.options import ConnectionOptions, seconds
from norconex_py.model.body import CHUNK, Body
from norconex_py.model.http import Headers, InterruptedFetchError, Response
from norconex_py.model.secrets import mask_secrets
from norconex_py.model.verdict import State

__all__ = ["Outgoing", "StaleConnectionError", "Transport"]

_RATIO_COUNTS_ABOVE = 32 * 1024**2
_IO = ("java.io.IOException",)
_SOCKET = ("java.net.SocketException", *_IO)
_INTERRUPTED = ("java.io.InterruptedIOException", *_IO)
_TLS = ("javax.net.ssl.SSLHandshakeException", "javax.net.ssl.SSLException", *_IO)
_NO_ANSWER = "the server closed the connection without an answer"
# On a kept connection, what is not HTTP is most likely the rest of the answer before, such as a body after a 304.
_SPOILT = (ConnectionError, http.client.BadStatusLine)

# The first kind that is among a failure's causes describes it. None stands for the cause's own words.
_FAILURES: tuple[tuple[type[BaseException], str | None, tuple[str, ...]], ...] = (
    (socket.gaierror, "the host's name was not found", ("java.net.UnknownHostException", *_IO)),
    (
        ConnectionRefusedError,
        "the connection was refused",
        ("org.apache.http.conn.HttpHostConnectException", "java.net.ConnectException", *_SOCKET),
    ),
    (exceptions.NewConnectionError, None, ("java.net.ConnectException", *_SOCKET)),
    (
        exceptions.ConnectTimeoutError,
        "no connection within connectionTimeout",
        ("org.apache.http.conn.ConnectTimeoutException", *_INTERRUPTED),
    ),
    (TimeoutError, "the server was silent for too long", ("java.net.SocketTimeoutException", *_INTERRUPTED)),
    (ssl.SSLError, None, _TLS),
    (exceptions.SSLError, None, _TLS),
    (http.client.RemoteDisconnected, _NO_ANSWER, ("org.apache.http.NoHttpResponseException", *_IO)),
    (http.client.IncompleteRead, "the body was cut short", ("org.apache.http.ConnectionClosedException", *_IO)),
    (exceptions.DecodeError, "the body is not compressed as its headers say", ("java.util.zip.ZipException", *_IO)),
    (http.client.BadStatusLine, "the answer is not HTTP", ("org.apache.http.client.ClientProtocolException", *_IO)),
    (ConnectionError, "the connection was reset", _SOCKET),
)


class _LimitError(Exception):
    pass


class StaleConnectionError(Exception):
    """A kept connection turned out to be closed, or out of step. The request deserves another try."""

    def __init__(self, response: Response) -> None:
        self.response = response


class Transport:
    def __init__(self, options: ConnectionOptions, guard: AddressGuard, temp_dir: Path | None, *, pinned: bool) -> None:
        """With `pinned`, each thread keeps connections of its own, as NTLM logs in a connection."""
        self._options, self._guard, self._temp_dir, self._pinned = options, guard, temp_dir, pinned
        self._adapters: dict[int, Adapter] = {}
        self._time_limit = seconds(options.total_timeout)
        self._flights = Flights(
            options.max_connections if options.max_connections > 0 else 200,
            options.max_connections_per_route if options.max_connections_per_route > 0 else 20,
            seconds(options.connection_request_timeout),
        )

    def send(self, url: str, request: Outgoing, truncate_at: int | None, *, last_try: bool) -> Response:
        """An answer has its status and the state BAD_STATUS, for the caller to judge."""
        response = Response(url, State.BAD_STATUS, request.method or "GET")
        try:
            flight = request.flight = self._flights.begin(request.origin.authority, self._time_limit)
        except NoRoomError:
            return _failed(response, State.FAILED, "no connection came free within connectionRequestTimeout")
        began = time.monotonic()
        try:
            self._receive(request, response, truncate_at)
        except AddressRefusedError as error:
            _failed(response, State.REJECTED, str(error))
        except _LimitError as error:
            _failed(response, State.FAILED, str(error))
        except (RequestException, exceptions.HTTPError, http.client.HTTPException, zlib.error, ValueError) as error:
            causes = list(_causes(error))
            stale = request.reused and not response.status and any(isinstance(c, _SPOILT) for c in causes)
            _failed(response, State.ERROR, *_explain(causes))
            if stale and not last_try and not flight.cut_off:
                raise StaleConnectionError(response) from None
        finally:
            self._flights.end(flight)
        response.elapsed = time.monotonic() - began
        if flight.cut_off:
            # A body of no stated length seems complete when it is cut off.
            _failed(response, State.FAILED, f"it took longer than totalTimeout ({self._time_limit or 0:g} s)")
            if self._flights.closed:
                raise InterruptedFetchError
        return response

    def close(self) -> None:
        self._flights.close()
        for adapter in list(self._adapters.values()):
            adapter.close()

    def _receive(self, request: Outgoing, response: Response, truncate_at: int | None) -> None:
        lane = threading.get_ident() if self._pinned else 0
        adapter = self._adapters.get(lane) or self._adapters.setdefault(
            lane, Adapter(self._options, self._guard, keep_idle=self._pinned)
        )
        answer = adapter.open(request)
        try:
            response.status, response.reason = answer.status, answer.reason or ""
            response.headers = Headers(answer._original_response.lines)  # type: ignore[union-attr]
            response.body = Body.spool(self._chunks(answer, truncate_at), self._temp_dir)
        finally:
            # Only a body that was read to its end has given its connection back.
            if answer.connection is not None:
                answer.close()
                answer.release_conn()

    def _chunks(self, answer: urllib3.HTTPResponse, truncate_at: int | None) -> Iterator[bytes]:
        limit, ratio = self._options.max_body_size, self._options.max_compression_ratio
        limited = truncate_at is None and limit > 0
        size = 0
        too_large = f"its body is larger than maxBodySize ({limit:,} bytes)"
        if limited and (answer.length_remaining or 0) > limit:
            raise _LimitError(too_large)
        compressed = "content-encoding" in answer.headers and answer.length_remaining != 0
        while chunk := answer.read(CHUNK if truncate_at is None else min(CHUNK, truncate_at - size), compressed):
            size += len(chunk)
            if limited and size > limit:
                raise _LimitError(too_large)
            if size > _RATIO_COUNTS_ABOVE and 0 < ratio < size / answer.tell():
                raise _LimitError(f"its body unpacks to over maxCompressionRatio ({ratio}) times its size")
            yield chunk
            if size == truncate_at or (not compressed and answer.length_remaining == 0):
                return


def _failed(response: Response, state: State, reason: str, error_types: tuple[str, ...] = ()) -> Response:
    response.body.discard()
    response.state, response.status, response.body = state, 0, Body()
    response.reason, response.error_types = mask_secrets(reason), error_types
    return response


def _causes(error: BaseException) -> Iterator[BaseException]:
    """A failure and those that it wraps, outermost first."""
    found = [error]
    for cause in found:
        yield cause
        inner = (cause.__cause__, cause.__context__, *cause.args)
        found += [each for each in dict.fromkeys(e for e in inner if isinstance(e, BaseException)) if each not in found]


def _explain(causes: list[BaseException]) -> tuple[str, tuple[str, ...]]:
    innermost = causes[-1]
    words = getattr(innermost, "strerror", None) or str(innermost) or type(innermost).__name__
    if isinstance(innermost, ssl.SSLCertVerificationError):
        words = f"its certificate is not trusted ({innermost.verify_message}); see trustedCertificates"
    place = "at the proxy: " if any(isinstance(cause, exceptions.ProxyError) for cause in causes) else ""
    for kind, reason, java_names in _FAILURES:
        if any(isinstance(cause, kind) for cause in causes):
            return place + (reason or words), java_names
    return place + words, _IO
