"""The plain HTTP fetcher."""

from email.message import Message
from urllib.parse import urljoin

from norconex_py.model.body import CHUNK, Body
from norconex_py.model.declare import HTTP, component
from norconex_py.model.http import DEFAULT_USER_AGENT, Headers, Request, Response
from norconex_py.model.slots import Fetcher
from norconex_py.model.verdict import State

_STATES = {200: State.NEW, 404: State.NOT_FOUND} | dict.fromkeys((301, 302, 303, 307, 308), State.REDIRECT)


@component(HTTP + "fetch.impl.GenericHttpFetcher")
class GenericHttpFetcher(Fetcher):
    """Fetches over HTTP and HTTPS."""

    def fetch(self, request: Request) -> Response:
        import requests

        request.turn.wait(request.url)
        try:
            prepared = requests.Request(request.method, request.url, {"User-Agent": DEFAULT_USER_AGENT}).prepare()
            answer = requests.adapters.HTTPAdapter().send(prepared, timeout=30)
            body = Body.spool(answer.iter_content(CHUNK))
        except requests.RequestException as error:
            response = Response(request.url, State.ERROR, request.method, reason=str(error))
        else:
            state, headers = _STATES.get(answer.status_code, State.BAD_STATUS), Headers(answer.raw.headers.items())
            response = Response(request.url, state, request.method, answer.status_code, answer.reason, headers, body)
            response.fields = list(headers)
            if state is State.REDIRECT:
                response.redirect = urljoin(request.url, headers.get("Location"))
            if declared := headers.get("Content-Type"):
                message = Message()
                message["Content-Type"] = declared
                response.content_type = message.get_content_type()
                response.charset = (message.get_content_charset() or "").upper() or None
        request.turn.report(response)
        return response
