"""Score tests of what a model assumes of its noise. Their p-values are in closed form: no seed moves them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from verosim.arrays import Flags, Floats, Integers
from verosim.inference.robust.residuals import Partition, Residuals
from verosim.inference.robust.sandwich import times

IGNORED, HEEDED = 0.2, 0.02
"""The p-values at which an allowance starts, and at which it is whole. benchmarks/calibration.py measures the trade."""
LEAST_DEGREES = 0.5
"""With fewer, the model's own terms have used up the clusters."""
NOTABLE_INFLATION = 1.2
"""Of a variance: an interval that ignores it is a tenth too narrow."""
_CLEAR, _CLEARER = 0.02, 4
"""A p-value, and a ratio of two. To take tanks for blocks claims too much, and the reverse only too little."""
_BEYOND_ROUNDING = 1e6
"""A spread that is so many times smaller than another is that of equal values, about a mean that was searched for."""
_LAG_WEIGHTS = 0.6 ** np.arange(4)
"""The most powerful against a correlation that falls by this factor at each step, under any amount of other noise."""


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
    spreads = np.sqrt(levels.sums(squares) / levels.sums(np.abs(variances)))
    ratio = np.fmax.reduce(spreads, axis=1) / np.fmin.reduce(spreads, axis=1)
    return _test(np.where(ratio > _BEYOND_ROUNDING, np.inf, ratio), p_value)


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

    @cached_property
    def _squares(self) -> tuple[Floats, Floats, Floats, Floats]:
        """An analysis of variance: the sum of squares between the clusters and its degrees, then those within."""
        (between, degrees), (overall, most) = self.dispersion, self.residuals.dispersion
        # Rows of very uneven information can leave fewer degrees than their clusters have.
        within = np.maximum(
            most - degrees, degrees * (self.partition.sizes.sum(axis=1) / self.partition.clusters - 1) / 2
        )
        return between * degrees, degrees, np.maximum(overall * (degrees + within) - between * degrees, 1e-300), within

    @property
    def typical_size(self) -> Floats:
        """Of a row's cluster."""
        return np.asarray(np.vecdot(self.partition.sizes, self.partition.sizes) / self.partition.sizes.sum(axis=1))

    def alike(self) -> Test:
        """The statistic is the correlation of two rows of one cluster."""
        between, degrees, within, spare = self._squares
        ratio = between / degrees / (within / spare)
        correlation = np.maximum((ratio - 1) / (ratio - 1 + self.typical_size), 0)
        return _test(correlation, np.where(degrees > LEAST_DEGREES, special.fdtrc(degrees, spare, ratio), 1))

    def relevance(self, members: Integers, directions: Floats) -> Floats:
        """From 0 to 1: how far the clusters' own intercepts would add to each set's variance. A comparison that is made
        within every cluster loses nothing to them."""
        (between, degrees, within, spare), share = self._squares, self.share_between(members, directions)
        overall = (between + within) / (degrees + spare)
        inflation = ((between / degrees)[members] * share + (within / spare)[members] * (1 - share)) / overall[members]
        return np.asarray(np.clip((inflation - 1) / (NOTABLE_INFLATION - 1), 0, 1))

    def share_between(self, members: Integers, directions: Floats) -> Floats:
        """Of each set's variance under the model, the share that comes from comparing clusters."""
        lead = directions[:, :, self.residuals.lead.at]
        between = np.vecdot(times(lead, self._between, members), lead).sum(axis=1)
        return np.asarray(between / (directions**2).sum(axis=(1, 2)))

    @cached_property
    def _between(self) -> Floats:
        """The first predictor's information that lies between the clusters."""
        return np.asarray(self.overlaps.mT @ np.nan_to_num(self.overlaps / self.information[:, :, None]))

    def are_shared(self, cells: "Totals") -> Flags:
        """Whether a label means one cluster in all of its `cells`, as a block does, and is not used afresh in each.

        It does if the labels clearly differ more than their cells explain, or more clearly than cells differ at all.
        """
        (own, degrees, _, _), (every, all_degrees, within, spare) = self._squares, cells._squares
        rest, others = np.maximum(every - own, 1e-300) / (all_degrees - degrees), all_degrees - degrees
        of_cells = special.fdtrc(others, spare, rest / (within / spare))
        return np.asarray(
            ~(special.fdtrc(degrees, others, own / degrees / rest) > np.maximum(of_cells / _CLEARER, _CLEAR))
        )

    def neighbours_alike(self, sequences: Floats) -> Test:
        """The correlation of each cluster with the next few of its sequence, against its mean and variance under the
        model (as in Durbin and Watson's test, and Moran's). The statistic is that with the very next."""
        scale, degrees = self.dispersion
        excesses, variances, sizes = [], [], []
        for lag in range(1, len(_LAG_WEIGHTS) + 1):
            is_linked = sequences[:, lag:] == sequences[:, :-lag]
            scores, fitted, left, whole, size = (
                np.einsum("mc,mc...,mc...->m...", is_linked, each[:, lag:], each[:, :-lag])
                for each in (self.scores, self.overlaps, self.variances, self.information, np.sqrt(self.information))
            )
            excesses.append(scores / scale + fitted.sum(axis=1))
            variances.append(np.maximum(left, whole * degrees / (degrees + 6)))
            sizes.append(size)
        z = _LAG_WEIGHTS @ np.array(excesses) / np.sqrt(_LAG_WEIGHTS**2 @ np.array(variances))
        is_free = degrees > LEAST_DEGREES
        return _test(np.where(is_free, excesses[0] / sizes[0], np.nan), np.where(is_free, special.ndtr(-z), 1))
