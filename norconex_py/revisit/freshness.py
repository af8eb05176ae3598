"""The mathematics of freshness, for pages that change at random moments (a Poisson process).

After Cho and Garcia-Molina: "Effective Page Refresh Policies for Web Crawlers" and "Estimating Frequency of Change".
Rates are changes a second.
"""

import math

from norconex_py.model.history import History


def estimated_rate(history: History, usual_interval: float) -> float:
    """How often a page changes, allowing for the changes that one visit cannot tell apart.

    A visit finds no change with a chance of exp(-rate * gap), so the share of such visits gives the rate. One made-up
    visit, after the usual interval and with even odds, keeps the estimate above 0 and finite on a short history.
    """
    visits = history.revisits + 1
    unchanged = max(history.revisits - history.changes, 0) + 0.5
    changes_a_gap = -math.log(unchanged / visits)
    if history.changes >= history.revisits:
        # For a page never yet found unchanged this is only a lower bound, and most such pages lie far above it. Taken
        # at its word, it would have the optimal policy spend its budget on pages that cannot be kept fresh.
        changes_a_gap += history.revisits
    return changes_a_gap * visits / (history.watched + usual_interval)


def optimal_interval(rate: float, price: float) -> float:
    """The interval at which one more fetch a second would add `price` to a page's freshness; infinite if none would.

    With r changes an interval, freshness is (1 - exp(-r)) / r, whose slope is (1 - (1 + r) * exp(-r)) / rate.
    """
    if price * rate >= 1:
        return math.inf
    # Newton's method on r - log(1 + r) = goal, which is convex; it starts above the root and so closes in steadily.
    goal = -math.log1p(-price * rate)
    r = goal + math.sqrt(2 * goal)
    for _ in range(4 if r > 1e-6 else 0):
        r -= (r - math.log1p(r) - goal) * (1 + r) / r
    return r / rate
