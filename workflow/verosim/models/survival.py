"""The distribution of censored values, estimated without any family."""

import numpy as np

from verosim.arrays import Flags, Floats, Integers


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
