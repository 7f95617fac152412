"""95% intervals for rates whose trials come in clusters, as one user's lists do.

With x successes in n trials for each of U clusters, the rate is r = Σx / Σn, and by the delta
method its variance is U / (U − 1) · Σ(x − r n)² / (Σn)². So they are worth r (1 − r) / variance
independent trials, and the interval is Wilson's for that many, with Student's t. It stays within
0 to 1, and is wide when there are few clusters or no successes.
"""

import math
from typing import NamedTuple

from scipy.special import stdtrit

from flaneur.models.messages.report import Difference, Rate


class Sums(NamedTuple):
    """Sums over clusters of 1, n, n², x, x² and x n."""

    clusters: int
    trials: int
    trials_squared: int
    successes: int
    successes_squared: int
    products: int


def rate_of(sums: Sums) -> Rate:
    clusters, n, nn, x, xx, xn = sums
    if not 0 <= x <= n or not n:
        return Rate(count=max(x, 0), rate=None, low=None, high=None)
    rate = x / n
    if clusters < 2:
        return Rate(count=x, rate=rate, low=0, high=1)
    variance = clusters / (clusters - 1) * (xx * n * n - 2 * x * n * xn + x * x * nn) / n**4
    # With no spread to go by, a cluster counts as a single trial.
    size = min(rate * (1 - rate) / variance, n) if variance > 0 and 0 < x < n else clusters
    shrink = float(stdtrit(clusters - 1, 0.975)) ** 2 / size
    middle = (rate + shrink / 2) / (1 + shrink)
    half = math.sqrt(shrink * rate * (1 - rate) + shrink**2 / 4) / (1 + shrink)
    low, high = middle - half if x else 0, middle + half if x < n else 1
    return Rate(count=x, rate=rate, low=low, high=high)


def difference_of(variant: Rate, baseline: Rate) -> Difference:
    """Newcombe's interval for rates from different clusters, made from their own intervals."""
    (rate, below, above), (base, base_below, base_above) = _margins(variant), _margins(baseline)
    if math.isnan(difference := rate - base):
        return Difference(difference=None, low=None, high=None, lift=None, significant=False)
    low = difference - math.hypot(below, base_above)
    high = difference + math.hypot(above, base_below)
    return Difference(
        difference=difference,
        low=low,
        high=high,
        lift=difference / base if base else None,
        significant=not low <= 0 <= high,
    )


def _margins(found: Rate) -> tuple[float, float, float]:
    if found.rate is None or found.low is None or found.high is None:
        return math.nan, math.nan, math.nan
    return found.rate, found.rate - found.low, found.high - found.rate
