"""Adaptive Gauss-Hermite quadrature over each cluster of the main factor, with any other effects held at their mode.

The nodes are centred on the mode and scaled by the curvature there (Liu and Pierce, Biometrika 81, 1994). A cluster's
score is then the mean over its nodes of the score given the effects, and its Hessian is the mean Hessian plus the
variance of that score (Louis, JRSS B 44, 1982).
"""

from typing import Any

import numpy as np

from verosim.arrays import Floats
from verosim.models.mixed.covariance import Covariance
from verosim.models.mixed.mode import Mode, ModeSearch
from verosim.models.mixed.turns import Images
from verosim.models.rows import ONE
from verosim.numerics.jet import Jet
from verosim.numerics.quadrature import Rule
from verosim.numerics.small_matrices import times


class Nodes:
    """Arrays end in the axes (node, point, main cluster), or have rows in place of clusters."""

    def __init__(
        self, search: ModeSearch, mode: Mode, rule: Rule, derivatives: bool, images: Images | None = None
    ) -> None:
        self.piece, sparsity = search.piece, search.sparsity
        self.clusters, width = sparsity.rows_by_cluster, sparsity.width
        nodes, log_weights = rule.nodes[:, :, None, None], rule.log_weights + (rule.nodes**2).sum(axis=0) / 2
        log_weights = log_weights[:, None, None]
        if images and len(images.log_weights) > 1:
            nodes, log_shares = images.nodes(rule)
            log_weights = np.tile(log_weights, (len(images.log_weights), 1, 1)) + log_shares
        steps = times(mode.precision.root[:, :, None], nodes)
        self.effects = sparsity.split(mode.effects)[0][:, None] + steps
        shifts = sparsity.main.spread(times(search.factor[:width, :width, None], steps))
        self.rows = self.piece.terms(
            self.piece.shifted(mode.linear, shifts), search.members, derivatives, search.barrier
        )
        logs = self.clusters(self.rows.value) - (self.effects**2).sum(axis=0) / 2 + log_weights
        # A far node may put a parameter out of its range, where the density is 0.
        logs = np.where(np.isnan(logs), -np.inf, logs)
        self.weights = np.exp(logs - (top := logs.max(axis=0)))
        total = self.weights.sum(axis=0)
        self.log_integrals = top + np.log(total) - mode.precision.main_log_determinant / 2
        """By point and cluster."""
        self.weights /= total
        self._row_weights = self.clusters.spread(self.weights) if derivatives else self.weights
        if derivatives and (self.weights == 0).any():
            self.rows = self.rows.where(self._row_weights > 0, Jet(0.0))

    def mean(self, values: Any) -> Floats:
        """Of each row's values over its cluster's nodes."""
        return np.asarray(
            np.einsum("k...,k...->...", self._row_weights, np.broadcast_to(values, self._row_weights.shape))
        )

    def second_moments(self) -> Floats:
        """E[uu'] for each point and cluster."""
        return np.asarray(np.einsum("ak...,bk...->ab...", self.effects * self.weights, self.effects))

    def derivatives(self, covariance: Covariance, coordinates: Floats, order: int) -> tuple[Floats, Floats]:
        """For a model of one factor: by its coefficients before their units, then by the covariance's coordinates."""
        piece, first = self.piece, len(self.piece.structure.slices)
        predictors = [Jet.variable(ONE, number) for number in range(first)]
        slopes = covariance.slopes(coordinates).T[:, :, None]
        for number, (row, column, slope) in enumerate(zip(*covariance.entries, slopes, strict=True), first):
            moved = predictors[piece.predictors[row]]
            moved.first[number] = self.clusters.spread(slope * self.effects[column]) * piece.loadings[row]
            if row == column and order > 1:
                moved.second[number, number] = moved.first[number]
        rows = Jet(None, self.rows.first, self.rows.second if order > 1 else {}).compose(predictors)
        inputs, slices = piece.inputs.with_constants(piece.structure.slices, len(covariance))
        size = slices[-1].stop
        gradient, hessian = np.zeros((len(coordinates), size)), np.zeros((len(coordinates), size, size))
        means = Jet(None, {i: self.mean(each) for i, each in rows.first.items()})
        means.second = {pair: self.mean(each) for pair, each in rows.second.items()}
        inputs.accumulate(slices, means, ONE, gradient, hessian)
        if order < 2:
            return gradient, hessian
        scores = np.zeros((size, *self.weights.shape))
        for number, slope in rows.first.items():
            centred, design = slope - means.first[number], inputs.designs[number]
            for place, column in enumerate([None] if design is None else design[0], slices[number].start):
                scores[place] = self.clusters(centred if column is None else centred * column)
        scores = np.moveaxis(scores * np.sqrt(self.weights), 2, 0).reshape(len(coordinates), size, -1)
        return gradient, hessian + scores @ scores.swapaxes(1, 2)
