"""Score tests of what a model assumes of its noise. Their p-values are in closed form: no seed moves them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from verosim.arrays import Flags, Floats
from verosim.inference.robust.residuals import Partition, Residuals

IGNORED, HEEDED = 0.2, 0.02
"""The p-values at which an allowance starts, and at which it is whole. benchmarks/calibration.py measures the trade."""
LEAST_DEGREES = 0.5
"""With fewer, the model's own terms have used up the clusters."""


class Test(NamedTuple):
    """An entry for each member. The p-value is 1 where there is nothing to test."""

    statistic: Floats
    p_value: Floats


def _test(statistic: Floats, p_value: Floats) -> Test:
    return Test(statistic, np.nan_to_num(p_value, nan=1))


def weight_of(p_value: Floats) -> Floats:
    """How much of an allowance is made: from 0 to 1, evenly in the logarithm of the p-value."""
    return np.asarray(np.clip(np.log(IGNORED / p_value) / np.log(IGNORED / HEEDED), 0, 1))


def excess_chance(ratio: Floats, degrees: Floats) -> Floats:
    """That a variance on so many degrees of freedom is so many times its expectation."""
    return np.asarray(np.nan_to_num(special.chdtrc(degrees, degrees * ratio), nan=1))


def overdispersion(residuals: Residuals) -> Test:
    """Dean and Lawless's test, for any family."""
    ratio, degrees = residuals.dispersion
    return _test(ratio, excess_chance(ratio, degrees))


def unequal_spread(residuals: Residuals, covariate: pd.Series) -> Test:
    """Koenker's test: whether the squared scores differ between levels, or follow a number or its square.

    The statistic is the ratio of the highest spread to the lowest: among the levels, or the thirds of the range.
    """
    counts, squares, variances = residuals.squares
    source, expected = residuals.scores.source, residuals.dispersion[0][:, None] * variances
    excess, weights = squares - expected, counts * variances
    noise = np.vecdot(counts, excess**2) / np.vecdot(weights, variances)
    if isinstance(covariate.dtype, pd.CategoricalDtype):
        levels = Partition.of(covariate.array.codes.astype(np.intp)[source], counts > 0, counts)
        deviance = np.nansum(levels.sums(excess) ** 2 / levels.sums(variances**2), axis=1) / noise
        p_value = special.chdtrc(levels.clusters - 1, deviance)
    else:

        def centred(values: Floats) -> Floats:
            return np.asarray(values - (np.vecdot(weights, values) / weights.sum(axis=1))[:, None])

        line = centred(covariate.to_numpy()[source])
        deviances = [
            np.vecdot(counts * each, excess) ** 2 / np.vecdot(weights * variances, each**2) / noise
            for each in (line, centred(line**2))
        ]
        p_value = np.minimum(2 * special.chdtrc(1, np.fmax(*np.nan_to_num(deviances, posinf=0))), 1)
        third = special.ndtri(2 / 3) * np.sqrt(np.vecdot(weights, line**2) / weights.sum(axis=1))[:, None]
        levels = Partition(1 + (line > third) - (line < -third), counts, 3)
    spreads = np.sqrt(levels.sums(squares) / levels.sums(variances))
    return _test(np.fmax.reduce(spreads, axis=1) / np.fmin.reduce(spreads, axis=1), p_value)


@dataclass(frozen=True, eq=False)
class Totals:
    """What each cluster says of an intercept of its own. Arrays are (members, clusters)."""

    residuals: Residuals
    partition: Partition
    scores: Floats
    information: Floats
    overlaps: Floats
    """With each coordinate of the first predictor, along a last axis."""

    @staticmethod
    def of(residuals: Residuals, partition: Partition) -> "Totals":
        lead, shifts = residuals.lead, residuals.scores.shifts
        assert shifts is not None
        weights = shifts * lead.curvatures
        sums = partition.sums(shifts * lead.slopes), partition.sums(shifts * weights)
        return Totals(residuals, partition, *sums, partition.design_sums(lead.design, weights))

    @cached_property
    def variances(self) -> Floats:
        """Of the scores under the model, once it has been fitted."""
        return np.asarray(np.maximum(self.information - np.vecdot(self.overlaps, self.overlaps), 0))

    @cached_property
    def dispersion(self) -> tuple[Floats, Floats]:
        """As that of the rows."""
        total = self.variances.sum(axis=1)
        return np.vecdot(self.scores, self.scores) / total, total**2 / np.vecdot(self.variances, self.information)

    def alike(self) -> Test:
        """An analysis of variance. The statistic is the correlation of two rows of one cluster."""
        (between, degrees), (overall, most) = self.dispersion, self.residuals.dispersion
        # Rows of very uneven information can leave fewer degrees than their clusters have.
        within = np.maximum(
            most - degrees, degrees * (self.partition.sizes.sum(axis=1) / self.partition.clusters - 1) / 2
        )
        share = np.minimum(between / overall * degrees / (degrees + within), 1)
        p_value = np.where(degrees > LEAST_DEGREES, special.betaincc(degrees / 2, within / 2, share), 1)
        ratio, sizes = share / degrees / np.maximum((1 - share) / within, 1e-300), self.partition.sizes
        return _test(np.maximum((ratio - 1) / (ratio - 1 + np.vecdot(sizes, sizes) / sizes.sum(axis=1)), 0), p_value)

    def beyond(self, finer: "Totals") -> Floats:
        """The p-value of these clusters' differing more than the finer ones within them explain."""
        (own, degrees), (every, all_degrees) = self.dispersion, finer.dispersion
        share = np.minimum(own * degrees / (every * all_degrees), 1)
        return np.asarray(np.nan_to_num(special.betaincc(degrees / 2, (all_degrees - degrees) / 2, share)))

    def neighbours_alike(self, is_linked: Flags) -> Test:
        """The correlation of each cluster with the next, where they are linked, against its mean and variance under the
        model (as in Durbin and Watson's test, and Moran's)."""

        def lagged(values: Floats) -> Floats:
            return np.asarray(np.vecdot(values[:, 1:] * is_linked, values[:, :-1]))

        scale, degrees = self.dispersion
        bias = np.vecdot(np.vecdot(self.overlaps[:, 1:], self.overlaps[:, :-1]), 1.0 * is_linked)
        excess = lagged(self.scores) / scale + bias
        variance = np.maximum(lagged(self.variances), lagged(self.information) * degrees / (degrees + 6))
        return _test(excess / lagged(np.sqrt(self.information)), special.ndtr(-excess / np.sqrt(variance)))
