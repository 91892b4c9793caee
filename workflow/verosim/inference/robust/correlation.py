"""The variance of the user's own estimator, if residuals are correlated as share × exp(-distance / range).

Share and range are weighed over a grid by their restricted likelihood, times a prior that is about even in the
correlation of two neighbours. Without it the long ranges, which no data can tell apart, would take most of the weight.
The mixture of normal errors over the grid is then matched by a Student's t.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from verosim.arrays import Flags, Floats, Integers
from verosim.inference.robust.evidence import Totals
from verosim.inference.robust.sandwich import Variance, of_members, times

_SHARES = np.array([0.1, 0.3, 0.5, 0.7, 0.9, 1 - 1e-6])
_RANGES = 8
"""Evenly spaced in their logarithm, from a part of the distance between neighbours to a part of the whole extent."""
_SHORTEST, _LONGEST = 0.5, 0.5
_RIDGE = 1e-9


@dataclass(frozen=True, eq=False)
class Correlation:
    """Arrays start with the axis of the members that it was fitted to."""

    numbers: Integers
    """Each member's place among those."""
    at: slice
    turn: Floats
    """From the first predictor's coordinates to the combinations that differ between the cells."""
    between: Floats
    """The share of each combination's information that lies between cells."""
    forms: Floats
    """The quadratic forms of a target's variance: without correlation, then for each range."""
    scales: Floats
    """(members, ranges, shares), as are the weights."""
    weights: Floats
    degrees: Floats

    @staticmethod
    def of(cells: Totals, centres: Floats, is_wanted: Flags) -> "Correlation":
        """`centres` has each cell's sequence, then its position."""
        scores, information, overlaps = (each[is_wanted] for each in (cells.scores, cells.information, cells.overlaps))
        is_real, count = information > 0, (information > 0).sum(axis=1)
        spreads = _spreads(scores, information)
        inverse = np.where(is_real, 1 / information, 0)
        _, sizes, turn = np.linalg.svd(overlaps * np.sqrt(inverse)[:, :, None], full_matrices=False)
        design, values = overlaps @ turn.mT * (spreads * inverse)[:, :, None], scores / spreads
        unit = np.vecdot(scores, scores) / information.sum(axis=1) / (np.vecdot(values, values) / count)
        between = np.minimum(sizes**2, 1)
        degrees, ridge = count - between.sum(axis=1), np.eye(between.shape[1]) * (1 - between + _RIDGE)[:, None]

        # Groups that share their times share the costly part.
        layouts, which = np.unique(
            np.where(is_real, centres[:, is_wanted], -1).swapaxes(0, 1), axis=0, return_inverse=True
        )
        distances, ranges = _distances(layouts)
        forms, squares, logliks = [design.mT @ design], [], []
        for reach in ranges:
            sizes, axes = (each[which] for each in np.linalg.eigh(np.exp(-distances / reach[:, None, None])))
            x, y = axes.mT @ design, np.vecdot(axes.mT, values[:, None])
            forms.append(x.mT @ (x * sizes[:, :, None]))
            variances = 1 + _SHARES[:, None, None] * (sizes - 1)
            weighted = x.mT / variances[:, :, None]
            precision, pull = weighted @ x + ridge, np.vecdot(weighted, y[:, None])
            explained = np.vecdot(pull, np.linalg.solve(precision, pull[..., None])[..., 0])
            squares.append((y**2 / variances).sum(axis=2) - explained)
            determinants = np.log(variances).sum(axis=2) + np.linalg.slogdet(precision)[1]
            prior = -np.log(reach + ranges[0] / _SHORTEST)[which]
            logliks.append(prior - (determinants + degrees * np.log(squares[-1])) / 2)
        scales = np.moveaxis(np.array(squares) * unit / degrees, 2, 0)
        weights = special.softmax(np.moveaxis(np.array(logliks), 2, 0), axis=(1, 2))
        numbers = np.maximum(np.cumsum(is_wanted) - 1, 0)
        at = cells.residuals.lead.at
        return Correlation(numbers, at, turn.mT, between, np.stack(forms), scales, weights, degrees)

    def variance(self, members: Integers, directions: Floats, total: Floats) -> Variance:
        """`total` is each set's variance under the model."""
        members = self.numbers[members]
        turned = times(directions[:, :, self.at], self.turn, members)
        own = np.vecdot((turned**2).sum(axis=1), of_members(self.between, members))
        plain, *correlated = (np.vecdot(times(turned, each, members), turned).sum(axis=1) for each in self.forms)
        inflation = 1 + _SHARES * ((np.array(correlated) / plain).T[:, :, None] - 1)
        rest = np.maximum(total - own, 0)
        logs = np.log(rest[:, None, None] + own[:, None, None] * inflation * of_members(self.scales, members))
        weights = of_members(self.weights, members)
        mean = (weights * logs).sum(axis=(1, 2))
        spread = (weights * (logs - mean[:, None, None]) ** 2).sum(axis=(1, 2))
        variance = 1 / (weights * np.exp(-logs)).sum(axis=(1, 2))
        spread += 2 * (1 - rest / variance) ** 2 / self.degrees[members]
        # The logarithm of a chi-square on d degrees has a variance of about 2 / d + 2 / d².
        return Variance(variance - rest, 1 - rest / total, (1 + np.sqrt(1 + 2 * spread)) / spread)


def _spreads(scores: Floats, information: Floats) -> Floats:
    """Of the cells' scores, up to a factor. The observed information of a skewed family rises with the score, so that
    part is taken out. The rest is drawn halfway to its mean, as a cell's own effect would even it out."""
    mean = information.sum(axis=1, keepdims=True) / (information > 0).sum(axis=1, keepdims=True)
    slope = np.vecdot(information, scores) / np.vecdot(scores, scores)
    return np.asarray(np.sqrt((np.maximum(information - slope[:, None] * scores, 0) + mean) / 2))


def _distances(layouts: Floats) -> tuple[Floats, Floats]:
    """Between the cells of each layout, where a sequence of -1 is padding; and the ranges to try, for each."""
    sequences, positions = layouts[:, 0], layouts[:, 1:]
    is_related = (sequences[:, :, None] == sequences[:, None]) & (sequences[:, None] >= 0)
    is_self = np.eye(sequences.shape[1], dtype=bool)
    distances = np.linalg.norm(positions[..., None] - positions[:, :, None], axis=1)
    extent = distances.max(axis=(1, 2), initial=0, where=is_related)
    distances = np.where(is_related & ~is_self, distances, np.inf)
    gaps = distances.min(axis=2)
    nearest = pd.DataFrame(np.where(np.isfinite(gaps) & (gaps > 0), gaps, np.nan)).median(axis=1).fillna(1).to_numpy()
    ranges = np.geomspace(_SHORTEST * nearest, np.maximum(_LONGEST * extent, 4 * nearest), _RANGES)
    return np.where(is_self, 0, distances), ranges
