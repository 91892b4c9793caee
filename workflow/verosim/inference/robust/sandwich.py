"""Sandwich variances that keep their level with few rows or clusters.

Each unit's score is stretched by (I - H)^(-1/2), where H is its share of the information: HC2 for rows, and CR2 for
clusters (Bell and McCaffrey, Survey Methodology 28, 2002). The degrees of freedom are Satterthwaite's. For rows, many
clusters and joint tests they are approximated from how evenly the units bear on the target, which errs on the low side.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.inference.robust.residuals import EXACT_FIT, Partition, Residuals, Whitened, stretch, summed_squares

_VALUES = 1 << 21
"""Handled at once."""
_UNITS_A_COEFFICIENT = 10
"""A thinned set of units keeps at least so many, so that some bear on every level of a factor."""
_MOST_PAIRED = 50
"""Up to so many clusters get their exact degrees of freedom, whose work grows with the number of pairs."""
_CLUSTER_COST = 5
"""Against a row: a cluster's information has to be decomposed."""


class Variance(NamedTuple):
    """An entry for each set of directions, summed over the set."""

    value: Floats
    share: Floats
    """Of the model's own variance that it replaces. The rest is from entries that it cannot judge."""
    degrees: Floats
    evenness: Floats | float = 1.0
    """From 1, where all of a set's directions have one variance, towards 0, where one has it all."""


class _Axes(NamedTuple):
    """One predictor's information in each unit: (members, units, axes, coordinates), and its size along each axis."""

    at: slice
    roots: Floats
    leverages: Floats


@dataclass(frozen=True, eq=False)
class Sandwich:
    meat: Floats
    """The sum of squares of all units' scores, before they are stretched."""
    weights: Floats
    """(members, units), as are the following. Of very many units, some stand for all in the small-sample terms."""
    scores: Floats
    stretched: Floats
    axes: list[_Axes]
    share_missed: Floats | None
    """The information of the entries that are in no unit, if there are any."""
    is_of_clusters: bool = False

    @staticmethod
    def of_rows(residuals: Residuals, most: float) -> "Sandwich":
        counts, predictors = residuals.row_counts, residuals.predictors
        scores = np.empty((len(counts), predictors[-1].at.stop, counts.shape[1]))
        for each in predictors:
            np.multiply(each.design, each.slopes[:, None], out=scores[:, each.at])
        meat = summed_squares(scores, counts)
        kept, weights = _thinned(counts, residuals.leverages, scores.mT, most)
        scores, axes = scores[:, :, kept].mT, []
        stretched = scores.copy()
        for each in predictors:
            roots = each.design[:, :, kept] * np.sqrt(each.curvatures[:, None, kept])
            axes.append(_Axes(each.at, roots.mT[:, :, None], each.leverages[:, kept, None]))
            stretched[:, :, each.at] *= stretch(axes[-1].leverages)
        return Sandwich(meat, weights, scores, stretched, axes, _missed(residuals, counts))

    @staticmethod
    def of_clusters(residuals: Residuals, partition: Partition, most: float) -> "Sandwich":
        predictors = residuals.predictors
        scores = np.concatenate([partition.design_sums(each.design, each.slopes) for each in predictors], axis=2)
        meat, leverages = scores.mT @ scores, partition.sums(residuals.leverages)
        kept, weights = _thinned(1.0 * (partition.sizes > 0), leverages, scores, most / _CLUSTER_COST)
        scores, axes = scores[:, kept], _decomposed(predictors, partition, kept)
        stretched = scores.copy()
        for at, roots, sizes in axes:
            excess = np.where(sizes > 1 - EXACT_FIT, (stretch(sizes) - 1) / sizes, 0)
            along = np.vecdot(roots, scores[:, :, None, at])
            stretched[:, :, at] += np.einsum("mua,muac->muc", along * excess, roots)
        return Sandwich(meat, weights, scores, stretched, axes, _missed(residuals, partition.counts), True)

    def variance(self, members: Integers, directions: Floats) -> Variance:
        """`directions` are (sets, width, coordinates)."""
        size = sum(each.leverages[0].size for each in self.axes) * directions.shape[1]
        step = max(_VALUES // (size * (directions.shape[2] if len(self.meat) > 1 else 1)), 1)
        parts = [
            self._variance(members[first : first + step], directions[first : first + step])
            for first in range(0, len(members), step)
        ]
        return Variance(*map(np.concatenate, zip(*parts, strict=True)))

    def _variance(self, members: Integers, directions: Floats) -> Variance:
        weights = of_members(self.weights, members)
        before, after = (
            np.vecdot(weights, _squares(each, members, directions)) for each in (self.scores, self.stretched)
        )
        meat = times(directions, self.meat, members) @ directions.mT
        # By set and unit: its share of the model's variance, and the part of that which fitting leaves in its score.
        shares = left = np.zeros(1)
        for at, roots, leverages in self.axes:
            squares, leverages = _squares(roots, members, directions[:, :, at]), of_members(leverages, members)
            squares *= leverages < EXACT_FIT
            shares, left = shares + squares.sum(axis=2), left + np.vecdot(squares, 1 - leverages)
        degrees = np.vecdot(weights, shares) ** 2 / np.vecdot(weights, np.where(left > 0, shares**3 / left, 0))
        if self.is_of_clusters and directions.shape[1] == 1 and weights.shape[1] <= _MOST_PAIRED:
            degrees = shares.sum(axis=1) ** 2 / (np.vecdot(shares, shares) + self._overlaps(members, directions))
        share = np.ones(len(members))
        if self.share_missed is not None:
            missed = np.vecdot(times(directions, self.share_missed, members), directions).sum(axis=1)
            share -= missed / (directions**2).sum(axis=(1, 2))
        total = np.linalg.trace(meat)
        # Chance alone makes the directions' variances differ by about 1 / degrees.
        unevenness = np.maximum((meat**2).sum(axis=(1, 2)) / total**2 - 1 / degrees, 0) * directions.any(axis=2).sum(
            axis=1
        )
        return Variance(total * after / before, share, degrees, 1 / np.fmax(unevenness, 1))

    def _overlaps(self, members: Integers, directions: Floats) -> Floats:
        """The squared covariances that fitting leaves between the units' stretched scores, summed over all pairs."""
        covariances = np.zeros(1)
        for at, roots, leverages in self.axes:
            roots = of_members(roots, members)
            along = np.vecdot(roots, directions[:, None, :, at]) * stretch(of_members(leverages, members))
            pulls = (along[:, :, None] @ roots)[:, :, 0]
            covariances = covariances + pulls @ pulls.mT
        return np.asarray((np.triu(covariances, 1) ** 2).sum(axis=(1, 2)) * 2)


def of_members(array: Floats, members: Integers) -> Floats:
    """A lone member's is not copied for each."""
    return array if len(array) == 1 else array[members]


def times(directions: Floats, matrices: Floats, members: Integers) -> Floats:
    """Each set of directions times its member's matrix."""
    return np.tensordot(directions, matrices[0], 1) if len(matrices) == 1 else directions @ matrices[members]


def _squares(vectors: Floats, members: Integers, directions: Floats) -> Floats:
    """Of each vector's products with a set's directions, summed over the set."""
    products = times(directions, vectors.reshape(len(vectors), -1, vectors.shape[-1]).mT, members)
    return np.asarray((products**2).sum(axis=1).reshape(len(members), *vectors.shape[1:-1]))


def _missed(residuals: Residuals, counts: Floats) -> Floats | None:
    """The information of the entries in no unit, and of rows that are fitted exactly."""
    size = residuals.turn.shape[2]
    found = np.zeros((len(counts), size, size))
    for each in residuals.predictors:
        missed = (residuals.scores.counts - counts * (each.leverages < EXACT_FIT)) * each.curvatures
        design = each.design[:, :, entries := missed.any(axis=0)]
        found[:, each.at, each.at] = (design * missed[:, None, entries]) @ design.mT
    return found if found.any() else None


def _thinned(counts: Floats, leverages: Floats, scores: Floats, most: float) -> tuple[Integers, Floats]:
    """Units at even steps of their summed leverage, with how many each stands for. They are taken in the order of their
    scores' lengths, which the order of the rows does not change."""
    most = max(most, _UNITS_A_COEFFICIENT * scores.shape[2])
    if len(counts) > 1 or counts.shape[1] <= most:
        return np.arange(counts.shape[1]), counts
    order = np.argsort(np.einsum("uc,uc->u", scores[0], scores[0]))
    chances = (counts * leverages)[0, order]
    chances *= most / chances.sum()
    picks = np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0)
    chosen = np.flatnonzero(picks)
    return order[chosen], counts[:, order[chosen]] / np.minimum(chances[chosen], 1)


def _decomposed(predictors: list[Whitened], partition: Partition, kept: Integers) -> list[_Axes]:
    members = len(partition.codes)
    places = np.full((members, partition.width), -1)
    places[:, kept] = np.arange(members * len(kept)).reshape(members, -1)
    owners = places.ravel()[partition.numbers]
    entries = np.flatnonzero((owners >= 0) & (partition.counts.ravel() > 0))
    owners = owners[entries]
    entries = entries[np.argsort(owners.astype(np.min_scalar_type(places.max())), kind="stable")]
    sizes = np.bincount(owners, minlength=members * len(kept))
    return [_axes_of(each, partition.counts, entries, sizes) for each in predictors]


def _axes_of(predictor: Whitened, counts: Floats, entries: Integers, sizes: Integers) -> _Axes:
    """`entries` come cluster by cluster, and `sizes` counts them."""
    members, columns, _ = predictor.design.shape
    starts, rank = np.cumsum(sizes) - sizes, min(sizes.max(), columns)
    design = predictor.design.swapaxes(0, 1).reshape(columns, -1)
    weights = (counts * predictor.curvatures).ravel()
    roots, leverages = np.zeros((len(sizes), rank, columns)), np.zeros((len(sizes), rank))
    # Clusters of like size are padded to one, and decomposed together on whichever side is the shorter.
    classes = np.frexp(sizes)[1]
    for size_class in np.unique(classes[sizes > 0]):
        own = np.flatnonzero(classes == size_class)
        steps = np.arange(sizes[own].max())
        taken = entries[starts[own, None] + np.minimum(steps, sizes[own, None] - 1)]
        rows = np.moveaxis(np.take(design, taken, axis=1), 0, 2)
        rows *= (np.sqrt(weights[taken]) * (steps < sizes[own, None]))[:, :, None]
        if len(steps) < columns:
            values, vectors = np.linalg.eigh(rows @ rows.mT)
            found = vectors.mT @ rows
        else:
            values, vectors = np.linalg.eigh(rows.mT @ rows)
            found = vectors.mT * np.sqrt(np.abs(values))[:, :, None]
        roots[own, : values.shape[1]], leverages[own, : values.shape[1]] = found, values
    return _Axes(predictor.at, roots.reshape(members, -1, rank, columns), leverages.reshape(members, -1, rank))
