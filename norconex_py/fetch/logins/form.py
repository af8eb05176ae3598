"""Logging in through a form, and again when the session has run out."""

import logging
import re
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import urlencode

from norconex_py.fetch.client import Client
from norconex_py.fetch.logins.options import Authentication
from norconex_py.fetch.redirects import REDIRECT_STATUSES
from norconex_py.fetch.target import join_url, origin_or_none, split_url
from norconex_py.java.dom import Element, parse
from norconex_py.model.charsets import codec_for, decode
from norconex_py.model.http import Purpose, Request, Response
from norconex_py.model.secrets import Secret, mask_secrets
from norconex_py.model.verdict import State

log = logging.getLogger(__name__)

_LOGIN_PAGE_BYTES = 2 * 1024**2
_QUIET_SECONDS = 60.0
_LOGIN_PATH = re.compile(r"\b(log|sign)[_-]?(in|on)\b[^/]*/?$", re.IGNORECASE)
_URL_ENCODED = "application/x-www-form-urlencoded"


class LoginError(Exception):
    pass


class Submission(NamedTuple):
    url: str
    fields: list[tuple[str, str]]
    method: str = "POST"
    encoding: str = _URL_ENCODED


class FormLogin:
    def __init__(self, options: Authentication, client: Client, max_redirects: int) -> None:
        self._options, self._client, self._max_redirects = options, client, max_redirects
        self._url = options.url or ""
        self._codec = codec_for(options.form_charset or "UTF-8")
        self._fields = {
            name: value
            for name, value in (
                (options.form_username_field, options.credentials.username or ""),
                (options.form_password_field, options.credentials.reveal_password()),
                *((param.name, param.value) for param in options.form_params),
            )
            if name
        }
        name = re.escape((options.form_password_field or "").encode())
        self._password_input = re.compile(rb"""\bname\s*=\s*["']?%b["'\s/>]""" % name) if name else None
        self._login_pages = {_page(self._url)}
        self._lock = threading.Lock()
        self._logins = 0
        self._quiet_until: dict[int, float] = {}

    def send(self, request: Request, headers: Mapping[str, str]) -> Response:
        try:
            # robots.txt comes before all else, unless it turns out to be behind the login itself.
            if not self._logins and request.purpose is not Purpose.ROBOTS_TXT:
                if self._lock.locked():
                    # The turn that this request came with will be long past once the other thread has logged in.
                    request.turn.wait(request.url)
                self._log_in(request, 0)
            session = self._logins
            response = self._client.send(request, headers)
            if not self._is_logged_out(request, response):
                return response
            if session == self._logins and time.monotonic() < self._quiet_until.get(response.status, 0.0):
                return response
            response.body.discard()
            self._log_in(request, session)
        except LoginError as error:
            # Guests' pages must not replace the members' in the index.
            return Response(request.url, State.FAILED, request.method, reason=mask_secrets(f"no login: {error}"))
        response = self._client.send(request, headers)
        if self._is_logged_out(request, response):
            # Either the password is wrong or this user may not see the page. Many more tries could lock the account.
            self._quiet_until[response.status] = time.monotonic() + _QUIET_SECONDS
            log.warning("%s still asks for a login right after logging in. Check the credentials.", request.url)
        return response

    def _is_logged_out(self, request: Request, response: Response) -> bool:
        origin = split_url(request.url)[0]
        ours = origin.site == split_url(self._url)[0].site or self._client.scope.covers(origin, request.referrer)
        if not ours or _page(request.url) in self._login_pages:
            return False
        if response.redirect:
            target = _page(response.redirect)
            return target in self._login_pages or bool(_LOGIN_PATH.search(target))
        if response.status in (401, 403):
            return True
        page = response.body.data if response.content_type == "text/html" else b""
        return bool(self._password_input and self._password_input.search(page))

    def _log_in(self, cause: Request, session: int) -> None:
        with self._lock:
            if self._logins != session:
                return
            request = Request(self._url, truncate_at=_LOGIN_PAGE_BYTES, turn=cause.turn)
            if self._options.form_selector:
                submission = self._read_form(self._follow(request, self._client.send(request)))
            else:
                submission = Submission(self._url, list(self._fields.items()))
            answer = self._submit(request, submission)
            self._logins += 1
            if answer.status >= 400:
                log.warning("The login at %s was answered with %s %s.", self._url, answer.status, answer.reason)
            else:
                log.info("Sent the login form to %s.", _page(submission.url))

    def _follow(self, request: Request, response: Response) -> Response:
        for _ in range(min(self._max_redirects, 20)):
            target = _location(response)
            if target is None or origin_or_none(target) is None:
                break
            response.body.discard()
            response = self._client.send(replace(request, url=target, referrer=response.url))
        if not response.status:
            raise LoginError(f"{_page(response.url)} failed: {response.reason}")
        return response

    def _read_form(self, page: Response) -> Submission:
        assert self._options.form_selector is not None
        self._login_pages.add(_page(page.url))
        tree = parse(decode(page.body.read(), page.charset), url=page.url)
        page.body.discard()
        form = self._options.form_selector.first(tree)
        if form is None:
            raise LoginError(f"nothing in {_page(page.url)} (status {page.status}) matches formSelector")
        fields = dict(_controls(form)) | self._fields
        action = (form.attr("action").strip() and form.attr("abs:action")) or page.url
        target = origin_or_none(action)
        home = split_url(self._url)[0]
        secured = target is not None and target.scheme == "https" and target.host == home.host
        if target is None or not (target.site == home.site or secured or self._client.scope.covers(target, self._url)):
            raise LoginError(f"the form would send the password to {_page(action)}; name that host in <host> or <url>")
        if target.scheme == "http" and home.scheme == "https":
            raise LoginError(f"the form would send the password from https down to {_page(action)}")
        method = "POST" if form.attr("method").strip().upper() == "POST" else "GET"
        return Submission(action, list(fields.items()), method, form.attr("enctype").strip().lower())

    def _submit(self, request: Request, submission: Submission) -> Response:
        content_type, body = _encode(submission, self._codec)
        if submission.method == "GET":
            query = urlencode(submission.fields, encoding=self._codec, errors="xmlcharrefreplace")
            Secret(query)  # It is about to stand in a URL.
            answer = self._client.send(replace(request, url=f"{_page(submission.url)}?{query}"))
        else:
            headers = {"Content-Type": content_type, "Content-Length": str(len(body))}
            if self._options.form_selector:
                # Django and others refuse a form over https that does not say where it came from.
                headers["Referer"] = self._url
            answer = self._client.send(replace(request, url=submission.url, method="POST"), headers, body)
        # With a cookie in hand the login is done; without, the redirects lead to it.
        if answer.status == 303 or not answer.headers.get("Set-Cookie"):
            answer = self._follow(request, answer)
        answer.body.discard()
        return answer


def _page(url: str) -> str:
    return re.split(r"[?#;]", url, maxsplit=1)[0]


def _controls(form: Element) -> Iterator[tuple[str, str]]:
    """What a browser would send on Enter: no unticked box, and only the first button."""
    pressed = False
    for control in form.walk():
        name, value = control.attr("name"), control.attr("value")
        kind = control.attr("type").lower() or ("submit" if control.name == "button" else control.name)
        if control.name not in ("input", "button", "select", "textarea") or control.get("disabled") is not None:
            continue
        if kind in ("checkbox", "radio"):
            name, value = name if control.get("checked") is not None else "", value or "on"
        elif kind in ("submit", "image"):
            name, pressed = "" if pressed else name, True
        elif kind == "textarea":
            value = "".join(child for child in control.children if isinstance(child, str))
        elif kind == "select":
            choices = [each for each in control.walk() if each.name == "option"]
            choices = [each for each in choices if each.get("selected") is not None] or choices
            value = next((each.text() if each.get("value") is None else each.attr("value") for each in choices), "")
        if name and kind not in ("reset", "button", "file"):
            yield name, value


def _location(response: Response) -> str | None:
    location = response.headers.get("Location") if response.status in REDIRECT_STATUSES else None
    return join_url(response.url, location) if location else None


def _encode(submission: Submission, codec: str) -> tuple[str, bytes]:
    if submission.encoding == "multipart/form-data":
        from urllib3 import encode_multipart_formdata

        parts = [(name, value.encode(codec, "xmlcharrefreplace")) for name, value in submission.fields]
        body, content_type = encode_multipart_formdata(parts)
        return content_type, body
    if submission.encoding == "text/plain":
        lines = "".join(f"{name}={value}\r\n" for name, value in submission.fields)
        return "text/plain", lines.encode(codec, "xmlcharrefreplace")
    return _URL_ENCODED, urlencode(submission.fields, safe="*", encoding=codec, errors="xmlcharrefreplace").encode()
