"""Adaptive Gauss-Hermite quadrature over each cluster of the main factor, with any other effects held at their mode.

The nodes are centred on the mode and scaled by the curvature there (Liu and Pierce, Biometrika 81, 1994). A cluster's
score is then the mean over its nodes of the score given the effects, and its Hessian is the mean Hessian plus the
variance of that score (Louis, JRSS B 44, 1982).
"""

from collections.abc import Sequence
from functools import cache
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np

from verosim.arrays import Floats
from verosim.models.mixed.covariance import Covariance
from verosim.models.mixed.expansion import bend_of
from verosim.models.mixed.mode import Mode, ModeSearch
from verosim.models.mixed.turns import Images
from verosim.models.rows import ONE
from verosim.numerics.jet import Jet
from verosim.numerics.quadrature import Rule
from verosim.numerics.small_matrices import times


class Moments(NamedTuple):
    """Means over the nodes, which stand in for the main factor's values at the mode in Laplace's gradient."""

    effects: Floats
    """E[uu'], by effect, effect, point and cluster."""
    slopes: dict[int, Floats]
    """Of each row's term by each predictor: by point and row."""

    @staticmethod
    def joined(parts: Sequence["Moments"]) -> "Moments":
        """From those of consecutive runs of points."""
        slopes = {number: np.concatenate([part.slopes[number] for part in parts]) for number in parts[0].slopes}
        return Moments(np.concatenate([part.effects for part in parts], axis=2), slopes)


class Nodes:
    """At a run of the mode's `points`. Arrays end in the axes (node, point, main cluster), or (node, point, row)."""

    def __init__(
        self, search: ModeSearch, mode: Mode, points: slice, rule: Rule, derivatives: bool, images: Images | None
    ) -> None:
        self.piece, self.points, sparsity = search.piece, points, search.sparsity
        self.clusters, width = sparsity.rows_by_cluster, sparsity.width
        nodes, log_weights = rule.nodes, (rule.log_weights + (rule.nodes**2).sum(axis=0) / 2)[:, None, None]
        # By effect, then by what multiplies it: each dimension of the rule, and each image around a circle.
        steps = mode.precision.root[:, :, points]
        if images and (count := len(images.log_weights)) > 1:
            log_weights = np.tile(log_weights, (count, 1, 1)) + images.log_shares(rule, points)
            nodes = np.vstack([np.tile(nodes, count), np.eye(count).repeat(nodes.shape[1], axis=1)])
            steps = np.hstack([steps, times(steps[:, :, None], images.offsets[:, :, points])])
        self.effects = np.stack(
            [_at_nodes(*each, nodes) for each in zip(sparsity.split(mode.effects[points])[0], steps, strict=True)]
        )
        shifts = sparsity.main.spread(times(search.factor[:width, :width, None, points], steps))
        moves = self.piece.shifted([np.zeros(())] * len(mode.linear), shifts)
        linear = [
            _at_nodes(own[points], move, nodes) if move.ndim else own[points]
            for own, move in zip(mode.linear, moves, strict=True)
        ]
        self.rows = self.piece.terms(linear, search.members[points], derivatives, search.barrier)
        logs = self.clusters(self.rows.value) - (self.effects**2).sum(axis=0) / 2 + log_weights
        # A far node may put a parameter out of its range, where the density is 0.
        logs = np.where(np.isnan(logs), -np.inf, logs)
        self.weights = np.exp(logs - (top := logs.max(axis=0)))
        total = self.weights.sum(axis=0)
        self.log_integrals = top + np.log(total) - mode.precision.main_log_determinant[points] / 2
        """By point and cluster."""
        self.weights /= total
        self._row_weights: dict[tuple[int, ...], Floats] = {}
        if derivatives and (self.weights == 0).any():
            self.rows = self.rows.where(self._weights_times(()) > 0, Jet(0.0))

    def _weights_times(self, effects: tuple[int, ...]) -> Floats:
        if effects not in self._row_weights:
            product = self.weights
            for effect in effects:
                product = product * self.effects[effect]
            self._row_weights[effects] = self.clusters.spread(product)
        return self._row_weights[effects]

    def _mean(self, values: Any, *effects: int) -> Floats:
        """Of each row's values, times these effects, over its cluster's nodes."""
        weights = self._weights_times(effects)
        return np.asarray(np.einsum("k...,k...->...", weights, np.broadcast_to(values, weights.shape)))

    def moments(self) -> Moments:
        products = np.einsum("ak...,bk...->ab...", self.effects * self.weights, self.effects)
        return Moments(products, {number: self._mean(each) for number, each in self.rows.first.items()})

    def derivatives(self, covariance: Covariance, coordinates: Floats, order: int) -> tuple[Floats, Floats]:
        """For a model of one factor: by its coefficients before their units, then by the covariance's coordinates."""
        piece, slopes = self.piece, covariance.slopes(coordinates).T[:, :, None]
        inputs, slices = piece.inputs.with_constants(piece.structure.slices, len(covariance))
        count, size = len(coordinates), slices[-1].stop
        gradient, hessian = np.zeros((count, size)), np.zeros((count, size, size))
        inputs.accumulate(slices, self._mean_derivatives(covariance, slopes, order), ONE, gradient, hessian)
        if order < 2:
            return gradient, hessian
        scores = self._scores(covariance, slopes)
        scores -= np.einsum("psk...,kp...->ps...", scores, self.weights)[:, :, None]
        scores = (scores * np.sqrt(self.weights).swapaxes(0, 1)[:, None]).reshape(count, size, -1)
        return gradient, hessian + scores @ scores.mT

    def _mean_derivatives(self, covariance: Covariance, slopes: Floats, order: int) -> Jet:
        """Of each row's term, by the predictors and then the covariance's coordinates, which have these `slopes`."""
        piece, rows, count = self.piece, self.rows, len(self.piece.structure.slices)
        # Each variable moves one predictor, by an amount times a product of standardised effects.
        moves: list[tuple[int, Any, tuple[int, ...]]] = [(number, 1.0, ()) for number in range(count)]
        for row, column, slope in zip(*covariance.entries, slopes, strict=True):
            moves.append((piece.predictors[row], slope * piece.loadings[row], (column,)))

        @cache
        def mean(predictors: tuple[int, ...], effects: tuple[int, ...]) -> Floats:
            values = rows.first[predictors[0]] if len(predictors) == 1 else bend_of(rows.second, *predictors)
            return self._mean(values, *effects)

        means = Jet(None)
        for number, (predictor, amount, effects) in enumerate(moves):
            if predictor in rows.first:
                means.first[number] = amount * mean((predictor,), effects)
        for i, j in combinations_with_replacement(range(len(moves) if order > 1 else 0), 2):
            (one, amount, effects), (other, other_amount, other_effects) = moves[i], moves[j]
            means.second[i, j] = amount * other_amount * mean((one, other), tuple(sorted(effects + other_effects)))
        for number in (count + np.flatnonzero(covariance.is_diagonal)).tolist() if order > 1 else ():
            means.second[number, number] += means.first.get(number, 0.0)
        return means

    def _scores(self, covariance: Covariance, slopes: Floats) -> Floats:
        """Of each cluster given its effects: by point, coordinate, node and cluster."""
        piece, first, (nodes, points, clusters) = self.piece, self.rows.first, self.weights.shape
        scores = np.zeros((points, piece.structure.size + len(covariance), nodes, clusters))
        by_coordinate = scores.transpose(1, 2, 0, 3)
        for number, slope in first.items():
            design = piece.inputs.designs[number]
            for place, column in enumerate(
                [None] if design is None else design[0], piece.structure.slices[number].start
            ):
                by_coordinate[place] = self.clusters(slope if column is None else slope * column)
        by_effect = [
            self.clusters(first.get(predictor, 0.0) * loading)
            for predictor, loading in zip(piece.predictors, piece.loadings, strict=True)
        ]
        for own, row, column, slope in zip(
            by_coordinate[piece.structure.size :], *covariance.entries, slopes, strict=True
        ):
            own[:] = slope * by_effect[row] * self.effects[column]
        return scores


def spans_of(search: ModeSearch, mode: Mode, units: Floats) -> Floats:
    """The most that a step along each dimension moves a row, in its predictor's `units`: by dimension and point."""
    sizes = [np.abs(loading).max() for loading in search.piece.loadings] / units[search.piece.predictors]
    shifts = np.abs(times(search.factor[:, :, None], mode.precision.root))
    return np.asarray(np.tensordot(sizes, shifts, 1).max(axis=-1))


def _at_nodes(centre: Floats, steps: Floats, nodes: Floats) -> Floats:
    """The centre plus each node's sum of the steps. One matrix product is far quicker than a pass for each step."""
    terms = np.concatenate([steps, np.broadcast_to(centre, steps.shape[1:])[None]])
    return np.tensordot(np.vstack([nodes, np.ones(nodes.shape[1])]), terms, (0, 0))
