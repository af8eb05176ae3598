"""A fetcher that makes up its answers, so that a crawl of very many hosts needs no network."""

from norconex_py.model.body import Body
from norconex_py.model.http import Purpose, Request, Response
from norconex_py.model.slots import Fetcher
from norconex_py.model.verdict import State

_ROBOTS_TXT = Body(b"User-agent: *\nDisallow: /private/\nDisallow: /search\nAllow: /private/open\n")
_PAGE = Body(b"<title>A site</title><p>It has one page.</p>")


class MadeUpFetcher(Fetcher):
    def fetch(self, request: Request) -> Response:
        request.turn.wait(request.url)
        body, kind = (_ROBOTS_TXT, "text/plain") if request.purpose is Purpose.ROBOTS_TXT else (_PAGE, "text/html")
        response = Response(request.url, State.NEW, status=200, body=body, content_type=kind, charset="UTF-8")
        request.turn.report(response)
        return response
