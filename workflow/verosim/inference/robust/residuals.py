"""A batch's scores, in coordinates where each predictor's information is the identity."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.models.scores import Predictor, Scores
from verosim.numerics.ranks import dense_ranks
from verosim.numerics.sums import shared_within, weighted_squares

_DEPENDENT = 1e-12
"""A direction with less than this share of the most information has none: it is aliased, or on a boundary."""
_AT_A_LIMIT = 1e-7
"""A row with less than this share of the usual information is fitted perfectly, as a level of all zeros is."""
EXACT_FIT = 1 - 1e-8
"""The leverage past which a residual is rounding, and says nothing of the noise."""


class Whitened(NamedTuple):
    """A predictor in the new coordinates."""

    at: slice
    design: Floats
    slopes: Floats
    curvatures: Floats
    """With 0 for a negative one, so that they can be weights."""
    leverages: Floats


@dataclass(frozen=True, eq=False)
class Residuals:
    """Arrays are (members, entries), unless told."""

    scores: Scores
    predictors: list[Whitened]
    turn: Floats
    """A target's gradient times this is its *direction*: the weights of the scores in its estimate's error."""
    scored_covariance: Floats
    """The part of the coordinates' covariance that the scores account for."""

    @staticmethod
    def of(scores: Scores, covariance: Floats) -> "Residuals":
        predictors, turns, first = [], [], 0
        for each in scores.predictors:
            whitened, whitening, colouring = _whitened(each, scores, first)
            predictors.append(whitened)
            first = whitened.at.stop
            if scores.effects:
                # The scores are those of an approximation, so its own information goes with them.
                moves = np.eye(covariance.shape[1])
                moves[list(scores.cuts), min(scores.cuts, default=0)] = list(scores.cuts.values())
                turns.append(moves[:, each.places] @ whitening)
            else:
                turns.append(covariance[:, :, each.places] @ colouring)
        turn = np.concatenate(turns, axis=2)
        return Residuals(scores, predictors, turn, turn @ turn.mT if scores.effects else covariance)

    @property
    def lead(self) -> Whitened:
        return self.predictors[0]

    @cached_property
    def leverages(self) -> Floats:
        return np.asarray(sum(each.leverages for each in self.predictors))

    @cached_property
    def row_counts(self) -> Floats:
        """0 for a random effect."""
        counts = np.array(self.scores.counts)
        for each in self.scores.effects:
            counts[:, each.entries] = 0
        return counts

    @cached_property
    def squares(self) -> tuple[Floats, Floats, Floats]:
        """Of the first predictor in each row that has a residual: how often it counts, its squared slope, corrected for
        its leverage, and the variance that the model gives that slope."""
        lead, variances = self.lead, _finite(self.scores.predictors[0].curvatures)
        sizes = np.abs(variances) + lead.slopes**2
        has_residual = (lead.leverages < EXACT_FIT) & (sizes > _AT_A_LIMIT * sizes.mean(axis=1, keepdims=True))
        return self.row_counts * has_residual, (lead.slopes * stretch(lead.leverages)) ** 2, variances

    @cached_property
    def dispersion(self) -> tuple[Floats, Floats]:
        """For each member, how many times the model's variance its rows have, and that ratio's degrees of freedom."""
        counts, squares, variances = self.squares
        total = np.vecdot(counts, variances)
        spread = np.vecdot(counts, (variances * stretch(self.lead.leverages)) ** 2)
        return np.vecdot(counts, squares) / total, total**2 / spread

    def is_effect(self, directions: Floats) -> Flags:
        """False for a set of targets that is mostly about a constant spread or shape. That may well differ between
        clusters which have no effect of their own."""
        squares = (directions**2).sum(axis=1)
        constant = [each.at.start for each in self.predictors[1:] if each.at.stop == each.at.start + 1]
        return np.asarray(2 * squares[:, constant].sum(axis=1) < squares.sum(axis=1))

    def partition(self, values: Integers | Floats) -> "Partition":
        """By a value for each row of the sample, where a negative one is missing. A random effect goes with its rows
        if they stay together, and is otherwise left out."""
        scores = self.scores
        own = values[scores.source]
        is_in = (scores.counts > 0) & (own >= 0)
        for each in scores.effects:
            is_in[:, each.entries] &= shared_within(each.clusters, values) is not None
        return Partition.of(own, is_in, scores.counts)


@dataclass(frozen=True, eq=False)
class Partition:
    """Each member's entries, in clusters that are numbered from 0 in the order of their values."""

    codes: Integers
    counts: Floats
    """Of each entry: 0 if it is in no cluster."""
    width: int

    @staticmethod
    def of(values: Integers | Floats, is_in: Flags, counts: Floats) -> "Partition":
        if not is_in.all():
            values = np.where(is_in, values, values.max(axis=1, keepdims=True, initial=0, where=is_in))
            counts = counts * is_in
        if len(values) == 1:
            codes = dense_ranks(values[0])[0][None]
        else:
            order, codes = np.argsort(values, axis=1), np.empty(values.shape, np.intp)
            ordered = np.take_along_axis(values, order, axis=1)
            np.put_along_axis(codes, order, np.cumsum(np.diff(ordered, prepend=ordered[:, :1]) > 0, axis=1), axis=1)
        return Partition(codes, counts, int(codes.max()) + 1)

    def merged(self, owners: Integers) -> "Partition":
        """With the clusters of each member that have one owner as one."""
        return Partition.of(np.take_along_axis(owners, self.codes, axis=1), self.counts > 0, self.counts)

    @cached_property
    def numbers(self) -> Integers:
        """Each entry's cluster among those of all members."""
        return (
            self.codes[0]
            if len(self.codes) == 1
            else (self.codes + self.width * np.arange(len(self.codes))[:, None]).ravel()
        )

    def _totals(self, counted: Floats) -> Floats:
        return np.bincount(self.numbers, counted.ravel(), len(self.codes) * self.width).reshape(-1, self.width)

    def sums(self, values: Floats) -> Floats:
        """By member and cluster."""
        return self._totals(values * self.counts)

    def design_sums(self, design: Floats, weights: Floats) -> Floats:
        """By member, cluster and column."""
        counted = weights * self.counts
        return np.stack([self._totals(column * counted) for column in design.swapaxes(0, 1)], axis=2)

    @cached_property
    def sizes(self) -> Floats:
        return self._totals(self.counts)

    @property
    def clusters(self) -> Integers:
        """Their number, in each member."""
        return np.asarray((self.sizes > 0).sum(axis=1))


def stretch(leverages: Floats) -> Floats:
    """What restores the spread that fitting has taken from a residual."""
    return np.where(leverages < EXACT_FIT, 1 / np.sqrt(np.abs(1 - leverages)), 0)


def summed_squares(design: Floats, weights: Floats) -> Floats:
    """For each member, the weighted sum of its entries' products with themselves. A lone one may be long."""
    if len(design) == len(weights) == 1:
        return weighted_squares(design[0].T, weights[0])[None]
    return np.asarray((design * weights[:, None]) @ design.mT)


def _finite(values: Floats) -> Floats:
    return values if np.isfinite(values.sum()) else np.nan_to_num(values, posinf=0, neginf=0)


def _whitened(predictor: Predictor, scores: Scores, first: int) -> tuple[Whitened, Floats, Floats]:
    """With the matrices that lead to the new coordinates, and back."""
    design, slopes, curvatures = map(_finite, predictor[1:])
    curvatures = np.maximum(curvatures, 0)
    sizes, axes = np.linalg.eigh(summed_squares(design, scores.counts * curvatures))
    is_real = sizes > _DEPENDENT * sizes[:, -1:]
    roots = np.sqrt(np.where(is_real, sizes, 1))
    whitening = axes * (is_real / roots)[:, None]
    design = whitening.mT @ design
    if scores.effects:
        # At the modes of the effects, the scores only nearly sum to 0.
        slopes = slopes - curvatures * ((scores.counts * slopes)[:, None] @ design.mT @ design)[:, 0]
    leverages = curvatures * np.einsum("mce,mce->me", design, design) + scores.absorbed
    at = slice(first, first + len(predictor.places))
    return Whitened(at, design, slopes, curvatures, leverages), whitening, axes * (is_real * roots)[:, None]
