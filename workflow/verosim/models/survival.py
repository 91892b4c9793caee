"""The distribution of censored values, estimated without any family."""

from typing import Literal

import numpy as np
from scipy import special
from statsmodels.duration.survfunc import SurvfuncRight

from verosim.arrays import Flags, Floats, Integers


def kaplan_meier(
    values: Floats, is_event: Flags, weights: Floats, entries: Floats | None = None
) -> tuple[Floats, Floats]:
    """The distinct event values, and the chance of exceeding each. A row is at risk only after its entry."""
    curve = _estimated(values, is_event, weights, entries)
    return curve.surv_times, curve.surv_prob


@np.errstate(divide="ignore", invalid="ignore")
def _estimated(values: Floats, is_event: Flags, weights: Floats, entries: Floats | None) -> SurvfuncRight:
    # statsmodels refuses a row that is never at risk, so an event at its own entry enters just before.
    entries = None if entries is None else np.minimum(entries, np.nextafter(values, -np.inf))
    return SurvfuncRight(values, is_event, entry=entries, freq_weights=weights)


@np.errstate(divide="ignore", invalid="ignore")
def life_table(
    values: Floats, is_event: Flags, weights: Floats, entries: Floats | None, times: Floats, level: float
) -> Floats:
    """At these times: the number at risk, Kaplan and Meier's estimate, and its lower and upper limits.

    The limits take Greenwood's variance to the log(-log) scale, and so stay between 0 and 1.
    """

    def weight_before(limits: Floats, side: Literal["left", "right"]) -> Floats:
        order = np.argsort(limits)
        return np.append(0, np.cumsum(weights[order]))[np.searchsorted(limits[order], times, side)]

    curve = _estimated(values, is_event, weights, entries)
    last = np.searchsorted(curve.surv_times, times, "right")
    greenwood = np.cumsum(curve.n_events / (curve.n_risk * (curve.n_risk - curve.n_events)))
    survival, error = np.append(1.0, curve.surv_prob)[last], np.sqrt(np.append(0.0, greenwood))[last]
    spread = np.nan_to_num(special.ndtri((1 + level) / 2) * error / np.abs(np.log(survival)))
    entered = weights.sum() if entries is None else weight_before(entries, "right")
    at_risk = entered - weight_before(values, "left")
    return np.stack([at_risk, survival, survival ** np.exp(spread), survival ** np.exp(-spread)])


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
