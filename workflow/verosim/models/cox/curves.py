"""Survival, its quantiles and restricted means, from the baseline hazard: S(t) = exp(-risk × H(t)).

Each comes with its gradient by the coordinates and by the errors of the baseline's jumps, which are independent of
each other and of the coordinates (Tsiatis, Annals of Statistics 9, 1981).
"""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.families.base import Eta
from verosim.families.cox import Cox
from verosim.models.cox.risk_sets import Hazards
from verosim.models.quantities import Chance, Quantile, Quantity

_MOST_STEPS = 400
"""An area under a curve of more steps is summed over so many runs of them, each at its middle."""
_ROWS_AT_ONCE = 2000
_SECANT = 2.0
"""A quantile's error is that of the cumulative hazard, over its slope within so many standard errors."""


class Local(NamedTuple):
    """A quantity for some rows of one stratum, summed with their shares."""

    value: float
    by_logs: Floats
    """Its derivatives by each row's log-risk."""
    by_jumps: Floats


class Curve:
    """The baseline of one stratum."""

    def __init__(self, hazards: Hazards, stratum: int) -> None:
        sets = hazards.sets
        self.at = slice(*np.searchsorted(sets.strata, [stratum, stratum + 1]))
        self.times, self.known_until = sets.times[self.at], sets.known_until[stratum]
        self.cumulative = np.append(0, np.cumsum(hazards.jumps[self.at]))
        self._variances = hazards.jump_variances[self.at]

    def local(self, quantity: Quantity, horizon: float, risks: Floats, shares: Floats) -> Local:
        """A chance or a restricted mean as it is, and a quantile as its logarithm. NaN beyond the follow-up."""
        if isinstance(quantity, Quantile):
            return self._quantile(quantity.share, risks, shares)
        if isinstance(quantity, Chance):
            event = quantity.event
            ends = [(event.lower, event.lower_closed, 1.0), (event.upper, not event.upper_closed, -1.0)]
            steps = [np.searchsorted(self.times, end, "left" if is_before else "right") for end, is_before, _ in ends]
            signs = [sign * (end < np.inf) for end, _, sign in ends]
            last = event.upper if event.upper < np.inf else event.lower
            return self._sum(np.array(steps), np.array(signs), last, risks, shares)
        widths = np.diff([0, *self.times[self.times < horizon], horizon])
        edges = np.unique(np.linspace(0, len(widths), _MOST_STEPS + 1).round().astype(np.intp))
        reached = np.append(0, np.cumsum(widths))
        middles = np.searchsorted(reached, (reached[edges[:-1]] + reached[edges[1:]]) / 2, "right") - 1
        return self._sum(middles, np.diff(reached[edges]), horizon, risks, shares)

    def _sum(self, steps: Integers, weights: Floats, last: float, risks: Floats, shares: Floats) -> Local:
        """Of the survival after each of these numbers of jumps, times its weight."""
        value, by_logs, by_steps = 0.0, np.zeros(len(risks)), np.zeros(len(steps))
        for first in range(0, len(risks), _ROWS_AT_ONCE):
            at = slice(first, first + _ROWS_AT_ONCE)
            terms = np.exp(-np.outer(risks[at], self.cumulative[steps])) * np.outer(shares[at], weights)
            value += terms.sum()
            by_logs[at] = -risks[at] * (terms @ self.cumulative[steps])
            by_steps -= risks[at] @ terms
        by_jumps = np.cumsum(np.bincount(steps, by_steps, len(self.cumulative))[::-1])[-2::-1]
        return Local(value if last <= self.known_until else np.nan, by_logs, by_jumps[: len(self.times)])

    def _quantile(self, share: float, risks: Floats, shares: Floats) -> Local:
        steps = bisect_left(self.cumulative, share, key=lambda reached: shares @ -np.expm1(-risks * reached))
        if steps > len(self.times) or self.known_until < 0:
            return Local(np.nan, 0 * risks, 0 * self.times)
        reached, is_later = self.cumulative[steps], self.times > 0
        logs, slope = np.log(self.cumulative[1:][is_later]), np.nan
        if len(logs) > 1:
            reach = _SECANT * np.sqrt(self._variances[:steps].sum()) / reached
            ends = np.clip(np.log(reached) + np.array([-reach, reach]), logs[0], logs[-1])
            slope = -np.ptp(np.interp(ends, logs, np.log(self.times[is_later]))) / np.ptp(ends)
        by_jumps = (np.arange(len(self.times)) < steps) * slope / reached
        densities = shares * risks * np.exp(-risks * reached)
        return Local(np.log(self.times[steps - 1]), slope * densities / densities.sum(), by_jumps)

    def draw(self, rng: np.random.Generator, risks: Floats, entries: Floats, count: int) -> Floats:
        """By draw and row, with each jump spread evenly since the last. Infinite for a row that outlasts them all."""
        times = np.append(0, self.times)
        wanted = np.interp(entries, times, self.cumulative) + rng.standard_exponential((count, len(entries))) / risks
        return np.asarray(np.interp(wanted, self.cumulative, times, right=np.inf))


class Estimated(Cox):
    """The distributions of a fit. `eta` is a row's log-risk, about its stratum's mean, and then its stratum."""

    def __init__(self, hazards: Hazards) -> None:
        super().__init__()
        self._hazards = hazards

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        y, logs, strata = np.broadcast_arrays(y, *eta)
        above = np.empty(y.shape)
        for stratum in np.unique(eta[1]):
            curve, own = Curve(self._hazards, int(stratum)), strata == stratum
            cumulative = curve.cumulative[np.searchsorted(curve.times, y[own], "right")]
            above[own] = -cumulative * np.exp(logs[own] - self._hazards.highest)
        return np.log(-np.expm1(above)), above
