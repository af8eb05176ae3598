"""Where credentials may go."""

from norconex_py.fetch.options import Host
from norconex_py.fetch.sites import StartSites
from norconex_py.fetch.target import DEFAULT_PORTS, Origin, origin_or_none


class LoginScope:
    """The configured host, else the start URLs' sites; and never from https down to http."""

    def __init__(self, host: Host | None, start: StartSites) -> None:
        self._start = start
        self._host = origin_or_none(host.url("http")) if host and host.name else None
        self._any_port = host is None or (host.port <= 0 and (host.name or "").count(":") != 1)

    def covers(self, origin: Origin, referrer: str | None) -> bool:
        if self._host is None:
            upgraded = origin.scheme == "https" and origin.port == DEFAULT_PORTS["https"]
            return origin in self._start or (upgraded and self._start.has_default_port("http", origin))
        if origin.host != self._host.host or not (self._any_port or origin.port == self._host.port):
            return False
        if origin.scheme == "https" or origin in self._start:
            return True
        return not ((referrer or "").lower().startswith("https:") or self._starts_secure(origin))

    def _starts_secure(self, origin: Origin) -> bool:
        same_host = (other for other in self._start.sample(100) if other.host == origin.host)
        return self._start.has_default_port("https", origin) or any(other.scheme == "https" for other in same_host)
