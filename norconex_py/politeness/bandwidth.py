"""A cap on the bytes that a crawler downloads each second."""

import threading
import time

from norconex_py.model.http import Response


class BandwidthCap:
    """Holds each fetching thread back until the bytes received so far are paid for, over all sites."""

    def __init__(self, bytes_per_second: int, stopping: threading.Event) -> None:
        self._rate = bytes_per_second
        self._stopping = stopping
        self._paid_at = float("-inf")
        self._lock = threading.Lock()

    def pay_for(self, response: Response) -> None:
        with self._lock:
            now = time.monotonic()
            self._paid_at = max(self._paid_at, now - response.elapsed) + _bytes_received(response) / self._rate
            wait = self._paid_at - now
        if wait > 0:
            self._stopping.wait(wait)


def _bytes_received(response: Response) -> int:
    # The body has had its compression undone; Content-Length is what travelled.
    declared = (response.headers.get("Content-Length") or "").strip()
    size = response.body.size
    return min(size, int(declared)) if declared.isdecimal() and len(declared) < 20 else size
