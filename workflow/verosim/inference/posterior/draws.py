"""Weighted draws from a posterior, and what they say of any quantity."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.inference.posterior.diagnostics import effective_size

_MOST_VARIANCE_ERROR = 0.15
"""As a share of the variance. A larger Monte Carlo error shows a tail so heavy that the moments may not exist."""
_MOST_UNDEFINED = 1e-3
"""A share of the posterior that moves a 95% limit by less than its Monte Carlo error."""
_NEGLIGIBLE_WEIGHT = 1e-9


class Summary(NamedTuple):
    """One entry a quantity. The mean, the sd and the mcse are NaN where the tails are too heavy for them."""

    mean: Floats
    sd: Floats
    median: Floats
    lower: Floats
    upper: Floats
    mcse: Floats
    """The Monte Carlo standard error of the mean."""
    ess: Floats
    """The least of the effective sample sizes of the mean, the median and the two limits."""


@dataclass(frozen=True)
class Draws:
    points: Floats
    weights: Floats
    """They sum to 1."""
    chains: int = 0
    """0 for independent draws. Otherwise draw i belongs to chain i % chains, and the weights are equal."""

    def resampled(self, rng: np.random.Generator, count: int) -> Integers:
        """The places of `count` draws that need no weights, by systematic resampling."""
        places = np.searchsorted(np.cumsum(self.weights), (np.arange(count) + rng.random()) / count)
        return rng.permutation(np.minimum(places, len(self.weights) - 1))

    def by_chain(self, values: Floats) -> Floats:
        return values.reshape(-1, self.chains).T

    @np.errstate(all="ignore")
    def summary(self, values: Floats, level: float) -> Summary:
        """`values` has a row for each draw and a column for each quantity. One that is undefined has no summary."""
        shares = np.array([0.5, (1 - level) / 2, (1 + level) / 2])
        found = np.full((values.shape[1], len(Summary._fields)), np.nan)
        for place, column in enumerate(values.T):
            if (column := self.defined(column)) is None:
                continue
            order = np.argsort(column)
            quantiles = column[order[np.searchsorted(np.cumsum(self.weights[order]), shares)]]
            mean, sd, size = self.moments(column)
            _, spread, precise = self.moments(((column - mean) / (sd or 1)) ** 2)
            if not spread / np.sqrt(precise) < _MOST_VARIANCE_ERROR:
                mean = sd = size = np.nan
            sizes = [size, *(self.moments(1.0 * (column <= each))[2] for each in quantiles)]
            found[place] = mean, sd, *quantiles, sd / np.sqrt(size), np.fmin.reduce(sizes)
        return Summary(*found.T)

    def defined(self, values: Floats) -> Floats | None:
        """With the median for a negligible share of NaN, as far-out draws give. None for a larger share."""
        is_lost = np.isnan(values) | (np.isinf(values) & (self.weights < _NEGLIGIBLE_WEIGHT))
        if not is_lost.any():
            return values
        if self.weights @ is_lost > _MOST_UNDEFINED:
            return None
        return np.where(is_lost, np.median(values[~is_lost]), values)

    def chance(self, holds: Floats) -> tuple[float, float]:
        """The probability of a condition that is 1, 0 or NaN at each draw, and its Monte Carlo standard error."""
        if (known := self.defined(holds)) is None:
            return np.nan, np.nan
        mean, sd, size = self.moments(known)
        return min(mean, 1.0), sd / np.sqrt(size)

    def moments(self, values: Floats) -> tuple[float, float, float]:
        """The mean, the sd, and the number of independent draws from the posterior that give as precise a mean."""
        mean = float(self.weights @ values)
        squares = (values - mean) ** 2
        variance = self.weights @ squares
        if not np.isfinite(variance):
            return mean, np.nan, np.nan
        if np.ptp(values[self.weights > 0]) == 0:
            return mean, 0.0, 1 / (self.weights @ self.weights)
        if self.chains:
            size = effective_size(self.by_chain(values - mean) / np.sqrt(variance))
        else:
            size = variance / (self.weights**2 @ squares)
        return mean, float(np.sqrt(variance)), float(size)
