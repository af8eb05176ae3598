"""Runs the real revisit policies on simulated pages, prints their freshness and plots it against the budget.

    python scripts/simulate_revisits.py --plot docs/revisit-policies.svg

Each page changes at random moments, at a rate of its own. The crawler runs continuously and plans once a week.
Freshness is the share of the time for which the index holds a page's current version, averaged over the pages.
"""

import argparse
import math
import random
from datetime import timedelta
from pathlib import Path

from norconex_py.model.history import History, Visit
from norconex_py.revisit.budgets import OptimalRevisitPolicy, Order, ProportionalRevisitPolicy, UniformRevisitPolicy

DAY = 86_400
WEEK = 7 * DAY
BUDGETS = (1 / 30, 1 / 14, 1 / 7, 1 / 3, 1)
"""Fetches a page a day."""
RUNS = (
    # Label, policy, order, whether it is told the true rates, colour.
    ("optimal, known rates", OptimalRevisitPolicy, Order.FIXED, True, "#1b7837"),
    ("optimal, estimated rates", OptimalRevisitPolicy, Order.FIXED, False, "#1b7837"),
    ("uniform", UniformRevisitPolicy, Order.FIXED, True, "#2166ac"),
    ("uniform, random order", UniformRevisitPolicy, Order.RANDOM, True, None),
    ("proportional, known rates", ProportionalRevisitPolicy, Order.FIXED, True, "#b2182b"),
    ("proportional, estimated rates", ProportionalRevisitPolicy, Order.FIXED, False, "#b2182b"),
    ("proportional, known rates, random order", ProportionalRevisitPolicy, Order.RANDOM, True, None),
)


def mixed_rates(count, seed):
    """Changes a second by URL, spread evenly on a log scale from once a year to ten times a day."""
    draw = random.Random(seed).uniform
    return {f"https://example.com/{n}": math.exp(draw(math.log(1 / 365), math.log(10))) / DAY for n in range(count)}


def make_policy(kind, order, budget, known_rates=None):
    policy = kind(interval=timedelta(days=1 / budget), order=order)
    if known_rates:
        policy.change_rate = lambda url, history: known_rates[url]
    return policy


def simulate(policy, rates, days, seed):
    """The freshness, and the fetches a page a day, over the second half of the time."""
    chance = random.Random(seed)
    start, end = days * DAY / 2, days * DAY
    pages = [(url, History(fetched_at=0.0, changed_at=0.0, committed_at=0.0), None) for url in rates]
    stale_from = {url: chance.expovariate(rate) for url, rate in rates.items()}
    fresh = fetches = 0
    for monday in range(0, end, WEEK):
        policy.plan(pages)
        for url, history, _ in pages:
            while (now := max(policy.next_visit(url, history, None), monday)) < min(monday + WEEK, end):
                fresh += max(min(stale_from[url], now) - max(history.fetched_at, start), 0)
                fetches += now >= start
                changed = stale_from[url] <= now
                history.revisits += 1
                history.changes += changed
                history.watched += now - history.fetched_at
                history.fetched_at = now
                if changed:
                    history.changed_at, stale_from[url] = now, now + chance.expovariate(rates[url])
                policy.visited(url, history, Visit.CHANGED if changed else Visit.UNCHANGED, now)
    fresh += sum(max(min(stale_from[url], end) - max(history.fetched_at, start), 0) for url, history, _ in pages)
    return fresh / len(pages) / (end - start), fetches / len(pages) / (days / 2)


def plot(results):
    """An SVG of freshness against the fetches that were really made."""

    def x(fetches):
        return 70 + 400 * math.log(fetches / BUDGETS[0]) / math.log(BUDGETS[-1] / BUDGETS[0])

    def y(freshness):
        return 320 - 300 * freshness

    def label(left, top, words, anchor="middle"):
        return f'<text x="{left:.0f}" y="{top:.0f}" text-anchor="{anchor}">{words}</text>'

    parts = ['<rect width="720" height="370" fill="white"/>', label(270, 360, "Days a fetch, for the average page")]
    parts.append(f'<g transform="rotate(-90)">{label(-170, 16, "Freshness")}</g>')
    for percent in range(0, 101, 20):
        top = y(percent / 100)
        parts += [f'<path d="M60 {top:.0f}H480" stroke="#ddd"/>', label(55, top + 4, f"{percent}%", "end")]
    parts += [label(x(budget), 338, round(1 / budget)) for budget in BUDGETS]
    for row, (name, _, _, known, colour) in enumerate(run for run in RUNS if run[-1]):
        pen = f'fill="none" stroke="{colour}" stroke-width="2"' + ("" if known else ' stroke-dasharray="5 4"')
        points = " ".join(f"{x(fetches):.1f},{y(freshness):.1f}" for freshness, fetches in results[name])
        parts += [f'<polyline points="{points}" {pen}/>', f'<path d="M495 {60 + 22 * row}h24" {pen}/>']
        parts.append(label(525, 64 + 22 * row, name, "start"))
    head = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 370" font-family="sans-serif" font-size="13">'
    return "\n".join([head, *parts, "</svg>\n"])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pages", type=int, default=500)
    parser.add_argument("--days", type=int, default=730)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--plot", type=Path, metavar="FILE.svg")
    args = parser.parse_args()
    rates = mixed_rates(args.pages, args.seed)
    print("Freshness, and in brackets the share of the budget that was spent, by days a fetch:\n")
    print(
        "| Policy | " + " | ".join(str(round(1 / budget)) for budget in BUDGETS) + " |\n|---|" + "--:|" * len(BUDGETS)
    )
    results = {}
    for name, kind, order, known, _ in RUNS:
        policies = [make_policy(kind, order, budget, rates if known else None) for budget in BUDGETS]
        results[name] = [simulate(policy, rates, args.days, args.seed) for policy in policies]
        cells = [
            f"{fresh:.1%} ({spent / budget:.0%})" for (fresh, spent), budget in zip(results[name], BUDGETS, strict=True)
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    if args.plot:
        args.plot.write_text(plot(results), encoding="utf-8")


if __name__ == "__main__":
    main()
