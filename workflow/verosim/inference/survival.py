"""The distribution of censored values, estimated without any family."""

import numpy as np

from verosim.arrays import Flags, Floats


def kaplan_meier(
    values: Floats, is_event: Flags, weights: Floats, entries: Floats | None = None
) -> tuple[Floats, Floats]:
    """The distinct event values, and the chance of exceeding each. A row is at risk only after its entry."""
    times, place = np.unique(values[is_event], return_inverse=True)

    def reaching(ends: Floats) -> Floats:
        passed = np.bincount(np.searchsorted(times, ends, side="right"), weights, len(times) + 1)
        return np.cumsum(passed[::-1])[::-1][1:]

    at_risk = reaching(values) - (0 if entries is None else reaching(entries))
    events = np.bincount(place, weights[is_event], len(times))
    return times, np.cumprod(1 - events / np.maximum(at_risk, events))


def turnbull(lower: Floats, upper: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The cdf at each distinct upper limit, by self-consistency, for values in lower <= Y <= upper."""
    points = np.unique(upper)
    first, last = np.searchsorted(points, lower), np.searchsorted(points, upper) + 1
    mass = np.full(len(points), 1 / len(points))
    for _ in range(2000):
        below = np.append(0, np.cumsum(mass))
        shares = weights / np.maximum(below[last] - below[first], 1e-300) / weights.sum()
        factor = np.cumsum(np.bincount(first, shares, len(below)) - np.bincount(last, shares, len(below)))[:-1]
        mass = mass * factor
        if factor.max() < 1 + 1e-6:
            break
    return points, np.cumsum(mass)
