"""HTTP as bytes on a socket: what frames an answer, and when a connection is used again."""

import socket
import threading
from contextlib import suppress

import pytest

from norconex_py.model.http import Request
from tests.support.fetching import certificate

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
FIRST = b"Content-Length: 5\r\n\r\nfirst"
SECOND = OK + b"Content-Length: 6\r\n\r\nsecond"
FORGED = OK + b"Content-Length: 6\r\n\r\nforged"
TRUST_ALL = "<trustAllSSLCertificates>true</trustAllSSLCertificates>"


class Wire:
    """Gives `first` to the first request and SECOND to the others. It leaves it to the client to close.

    `late` is what the first answer had left to send when the next request came on its connection.
    """

    def __init__(self, first, late=b"", tls=None):
        self.first, self.late, self.tls = first, late, tls
        self.requests, self.connections = [], []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                thread = threading.Thread(target=self._talk, args=[self.listener.accept()[0]], daemon=True)
                self.connections.append(thread)
                thread.start()

    def _talk(self, sock):
        left = b""
        with suppress(OSError), self.tls.wrap_socket(sock, server_side=True) if self.tls else sock as sock:
            while request := sock.recv(65536):
                self.requests.append(request)
                is_first = len(self.requests) == 1
                sock.sendall(self.first if is_first else left + SECOND)
                left = self.late if is_first else b""


@pytest.fixture
def wire(fetcher):
    """A server, and a client for it."""
    servers = []

    def start(*args, options="", **more):
        servers.append(server := Wire(*args, **more))
        client = fetcher(f"{TRUST_ALL}<socketTimeout>2 seconds</socketTimeout>{options}", server).fetchers[0].client
        return server, client

    yield start
    for server in servers:
        with server.listener, suppress(OSError):
            server.listener.shutdown(socket.SHUT_RDWR)


def send(client, server, method="GET", **more):
    response = client.send(Request(server.origin + "/", method), **more)
    return response.body.read() if response.status else response.reason


@pytest.mark.parametrize(
    ("method", "answer", "body", "connections"),
    [
        ("GET", OK + FIRST, b"first", 1),
        ("GET", OK + b"Connection: Close\r\n" + FIRST, b"first", 2),
        ("GET", b"HTTP/1.0 200 OK\r\n" + FIRST, b"first", 2),
        ("GET", b"HTTP/1.0 200 OK\r\nConnection: Keep-Alive\r\n" + FIRST, b"first", 1),
        ("GET", b"HTTP/1.1 100 Go on\r\n\r\nHTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\n" + OK + FIRST, b"first", 1),
        ("GET", b"HTTP/1.1 101 Switching\r\n\r\n", b"", 2),
        ("GET", b"\r\n\n" + OK + FIRST, b"first", 1),
        ("GET", OK + b"Content-Length: 5\r\n" + FIRST, b"first", 1),
        ("GET", OK + b"Content-Length: 5 , 5\r\n\r\nfirst", b"first", 1),
        ("GET", CHUNKED + b"2;a=b\r\nfi\r\n3\r\nrst\r\n0\r\nDigest: x\r\n\r\n", b"first", 1),
        ("GET", OK + b"Content-Length: 2\r\n" + CHUNKED[len(OK) :] + b"5\r\nfirst\r\n0\r\n\r\n", b"first", 1),
        ("GET", b"HTTP/1.1 204 None\r\nContent-Length: 0\r\n\r\n", b"", 1),
        ("GET", b"HTTP/1.1 304 Same\r\nContent-Length: 5\r\nContent-Encoding: gzip\r\n\r\n", b"", 1),
        ("GET", b"HTTP/1.1 304 Same\r\nTransfer-Encoding: chunked\r\n\r\n", b"", 1),
        ("HEAD", OK + b"Content-Length: 5\r\n\r\n", b"", 1),
        ("HEAD", CHUNKED, b"", 1),
    ],
)
def test_where_an_answer_ends(wire, method, answer, body, connections):
    server, client = wire(answer)
    assert (send(client, server, method), send(client, server)) == (body, b"second")
    assert len(server.connections) == connections


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (OK + b"Content-Length: 4\r\n" + FIRST, "Content-Length"),
        (CHUNKED + b"-1\r\nwould be read into memory until the server stops", "cut short"),
        (b"HTTP/1.1 100 Go on\r\n\r\n" * 5000, "headers are longer"),
        (b"\r\n" * 5000, "not HTTP"),
    ],
    ids=["two lengths", "negative chunk", "endless 100", "endless blank lines"],
)
def test_an_answer_without_a_clear_end_costs_its_connection(wire, answer, words):
    server, client = wire(answer)
    assert words in send(client, server)
    assert send(client, server) == b"second"
    assert len(server.requests) == 2
    server.connections[0].join(10)
    assert not server.connections[0].is_alive()


@pytest.mark.parametrize("secure", [False, True])
@pytest.mark.parametrize("size", [0, 8192, 16384])
def test_bytes_after_a_body_are_not_the_next_answer(wire, tmp_path, secure, size):
    """With `size`, they begin just where a buffer or a TLS record ends."""
    tls = certificate(tmp_path / "site.pem", "127.0.0.1") if secure else None
    server, client = wire((OK + FIRST).ljust(size) + FORGED, tls=tls)
    assert (send(client, server), send(client, server)) == (b"first", b"second")


@pytest.mark.parametrize(
    ("method", "answer", "late"),
    [
        ("GET", OK + FIRST, b"\r\n"),
        ("GET", OK + FIRST, b"</html>"),
        ("GET", b"HTTP/1.1 304 Same\r\nContent-Length: 5\r\n\r\n", b"first"),
        ("GET", b"HTTP/1.1 204 None\r\nTransfer-Encoding: chunked\r\n\r\n", b"0\r\n\r\n"),
        ("HEAD", OK + b"Content-Length: 5\r\n\r\n", b"first"),
    ],
)
def test_bytes_that_come_late_do_not_cost_the_next_page(wire, method, answer, late):
    server, client = wire(answer, late)
    send(client, server, method)
    assert send(client, server) == b"second"


@pytest.mark.parametrize("body", [None, b"a=%C3%A9"])
@pytest.mark.parametrize("name", ["X-Other", "Content-Length", "content-length", "Transfer-Encoding"])
def test_a_request_states_its_own_length(wire, name, body):
    """Headers are often copied into a config from a browser's request."""
    server, client = wire(OK + FIRST, options=f'<headers><header name="{name}">99</header></headers>')
    send(client, server, "POST", body=body)
    head, _, sent = server.requests[0].lower().partition(b"\r\n\r\n")
    framing = [line for line in head.split(b"\r\n") if line.startswith((b"content-length", b"transfer-encoding"))]
    assert (framing, sent) == ([b"content-length: %d" % len(sent)], (body or b"").lower())


@pytest.mark.parametrize(
    ("path", "sent"),
    [("/50%-off/a%20b?c=%&d=%26", "/50%25-off/a%20b?c=%25&d=%26"), ("//a:b/", "//a:b/"), ("/a\r\nb", "/a%0D%0Ab")],
)
def test_odd_targets(wire, path, sent):
    server, client = wire(OK + FIRST)
    client.send(Request(server.origin + path))
    assert server.requests[0].startswith(f"GET {sent} HTTP/1.1\r\n".encode())
