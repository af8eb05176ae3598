"""A run's pace, as the bars of a chart."""

import math
import time
from typing import NamedTuple

from norconex_py.model.verdict import State
from norconex_py.store.database import Database
from norconex_py.store.runs import Run

SERIES = ("good", "rejected", "failed")
_FEWEST_BARS, _MOST_BARS = 40, 80
_STEPS = (1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14400, 21600, 43200, 86400)
ERRORS = (State.ERROR, State.BAD_STATUS, State.FAILED)


class Chart(NamedTuple):
    start: float
    step: int
    """The seconds that a bar stands for."""
    bars: list[dict[str, int]]
    top: int
    """A round number that no bar exceeds."""


def _round_up(count: int) -> int:
    """Its half is whole too."""
    scale = int(10 ** max(len(str(count)) - 2, 0))
    return next(top * scale for top in (4, 10, 12, 16, 20, 30, 40, 50, 60, 80, 100) if top * scale >= count)


def chart_of(db: Database, run: Run, *, running: bool) -> Chart:
    decided = "FROM urls WHERE run = ? AND decided_at >= ? AND state NOT IN ('QUEUED', 'DEFERRED')"
    since = run.id, run.started_at
    end = time.time() if running else run.ended_at or db.query(f"SELECT MAX(decided_at) {decided}", since)[0][0]
    span = max((end or 0) - run.started_at, 0)
    step = next((step for step in _STEPS if span < step * _MOST_BARS), math.ceil(span / _MOST_BARS / 86400) * 86400)
    bars = [dict.fromkeys(SERIES, 0) for _ in range(max(math.ceil((span / step + 0.01) / 20) * 20, _FEWEST_BARS))]
    # A cast to a whole number cuts in SQLite and rounds in PostgreSQL.
    sql = f"SELECT ROUND((decided_at - ?) / {step} - 0.5), state, COUNT(*) {decided} GROUP BY 1, 2"
    for number, state, count in db.query(sql, (run.started_at, *since)):
        series = "good" if State(state).good else "failed" if state in ERRORS else "rejected"
        bars[min(max(int(number), 0), len(bars) - 1)][series] += count
    return Chart(run.started_at, step, bars, _round_up(max(sum(bar.values()) for bar in bars)))
