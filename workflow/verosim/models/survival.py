"""The distribution of censored values, estimated without any family."""

import numpy as np
from statsmodels.duration.survfunc import SurvfuncRight

from verosim.arrays import Flags, Floats, Integers


def kaplan_meier(
    values: Floats, is_event: Flags, weights: Floats, entries: Floats | None = None
) -> tuple[Floats, Floats]:
    """The distinct event values, and the chance of exceeding each. A row is at risk only after its entry."""
    # statsmodels refuses a row that is never at risk, so an event at its own entry enters just before.
    entries = None if entries is None else np.minimum(entries, np.nextafter(values, -np.inf))
    with np.errstate(divide="ignore", invalid="ignore"):
        curve = SurvfuncRight(values, is_event, entry=entries, freq_weights=weights)
    return curve.surv_times, curve.surv_prob


def turnbull(
    lower: Floats, upper: Floats, weights: Floats, above: Floats | None = None, below: Floats | None = None
) -> tuple[Floats, Floats]:
    """The cdf at each upper limit, for values in lower <= Y <= upper that are seen only if above < Y < below."""
    after = np.full(len(lower), -np.inf) if above is None else above
    until = np.full(len(lower), np.inf) if below is None else np.nextafter(below, -np.inf)
    lower, upper = np.maximum(lower, np.nextafter(after, np.inf)), np.minimum(upper, until)
    points = np.unique(upper)
    known = np.searchsorted(points, lower), np.searchsorted(points, upper, side="right")
    seen = np.searchsorted(points, after, side="right"), np.searchsorted(points, until, side="right")
    mass = np.full(len(points), 1 / len(points))

    def pull(first: Integers, last: Integers) -> Floats:
        """For each point, the sum of weight over probability among the ranges that hold it."""
        reached = np.append(0, np.cumsum(mass))
        shares = weights / np.maximum(reached[last] - reached[first], 1e-12)
        return np.cumsum(np.bincount(first, shares, len(reached)) - np.bincount(last, shares, len(reached)))[:-1]

    for _ in range(2000):
        factor = np.maximum(pull(*known), 0) / pull(*seen)
        mass *= factor / (mass @ factor)
        if factor.max() < 1 + 1e-6:
            break
    return points, np.cumsum(mass)
