"""One site's answer to "may we fetch this URL?"."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from norconex_py.model.slots import RobotRules
from norconex_py.politeness.robots_file import RobotsFile


@dataclass(frozen=True)
class SiteRules(RobotRules):
    """One site's robots.txt, or what stands in for it."""

    source: str
    """Where the rules come from, or why there are none."""
    file: RobotsFile | None = None
    sitemaps: Sequence[str] = ()
    ban: str | None = None
    """Why nothing on the site may be fetched, whatever the file says."""
    unreachable: str | None = None
    expires_at: float | None = None
    """By `time.monotonic`."""
    failures: int = 0
    """Failed attempts in a row."""

    @property
    def crawl_delay(self) -> float | None:
        return self.file.crawl_delay if self.file and not self.ban else None

    @property
    def ask_again_in(self) -> float | None:
        return None if self.expires_at is None else max(0.0, self.expires_at - time.monotonic())

    def refusal(self, url: str) -> str | None:
        if self.file is None or self.ban:
            return self.ban or self.unreachable
        rule = self.file.refusal(url)
        return None if rule is None else f"Disallow: {rule.pattern} (line {rule.line} of {self.source})"

    def is_allowed(self, url: str) -> bool:
        return self.refusal(url) is None

    def explain(self, url: str) -> str:
        """What decides on the URL, whichever way."""
        if self.file is None or self.ban:
            return self.refusal(url) or self.source
        return str(self.file.deciding_rule(url) or "no rule matches")
