"""Searches in which a share of 0 lies at a finite point.

Shares that sum to 1 are usually searched as log-odds, where one that vanishes is an asymptote: a search creeps towards
it, and finds no slope to bring it back. Here each is the square of a root, over the sum of the squares. The roots lie
on a plane that touches the unit sphere where all are equal, so no share is the reference of the others (the gnomonic
chart of the simplex with Fisher's metric: Amari and Nagaoka, Methods of Information Geometry, 2000, section 2.2).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from verosim.arrays import Flags, Floats, Integers
from verosim.numerics.objective import Evaluation, Objective, Target
from verosim.numerics.optimum import Ending, Optimum

_SCALE = 0.1
"""A change of a root that is small but noticeable."""
_LEAST_START = 0.01
"""Of a root. At 0 there is no slope, even where the share should rise."""
_FLOOR = 1e-6
"""It rounds off a root of 0, whose logarithm has no derivatives."""
_VANISHED = 1e-3
"""Of a root. A search that has converged knows it no better."""
_TINY_SHARE = np.exp(-10)
"""A target that rests on a smaller share is too curved in the roots, so that set is searched as log-odds."""


@dataclass(frozen=True, eq=False)
class Shares:
    """`Folds` for sets of coordinates, each the log-odds of some shares against one more."""

    sets: list[Integers]
    size: int

    @cached_property
    def set_of_root(self) -> Integers:
        return np.repeat(np.arange(len(self.sets)), [len(places) + 1 for places in self.sets])

    @cached_property
    def to_roots(self) -> Floats:
        """By coordinate and root: an orthonormal basis of each set's plane."""
        return self._by_coordinate([linalg.helmert(len(places) + 1) for places in self.sets])

    @cached_property
    def to_odds(self) -> Floats:
        """By root and coordinate: from the logarithms of the shares to their log-odds."""
        return self._by_coordinate([np.insert(np.eye(len(places)), 0, -1, axis=1) for places in self.sets]).T

    @cached_property
    def same_set(self) -> Flags:
        return np.asarray(self.set_of_root[:, None] == self.set_of_root)

    def _by_coordinate(self, blocks: list[Floats]) -> Floats:
        matrix = np.zeros((self.size, len(self.set_of_root)))
        matrix[np.concatenate(self.sets)] = linalg.block_diag(*blocks)
        return matrix

    def at(self, theta: Floats) -> Floats:
        """The shares themselves, by point and root."""
        logs = theta @ (self.to_odds > 0).T
        weights = np.exp(logs - np.where(self.same_set, logs[:, None], -np.inf).max(axis=2))
        return np.asarray(weights / (weights @ self.same_set))

    def unfolding(self, start: Floats, held: Target | None, depths: Floats | float) -> "Roots":
        slopes = held(start, np.arange(len(start)), order=1).gradient @ self.to_odds.T if held else 0.0
        is_tiny = self.at(start) < _TINY_SHARE * np.abs(slopes)
        return Roots(self, ~(is_tiny @ self.same_set), bool(np.any(slopes)))


@dataclass(frozen=True)
class Roots:
    """An `Unfolding` of shares."""

    shares: Shares
    is_used: Flags
    """By search and root."""
    bends_target: bool

    @cached_property
    def _is_kept(self) -> Flags:
        """By search and coordinate: whether it stays as it is."""
        return np.asarray(~(self.is_used @ (self.shares.to_odds != 0)))

    @cached_property
    def _centre(self) -> Floats:
        return np.asarray(self.shares.same_set.sum(axis=0) ** -0.5)

    def start(self, theta: Floats) -> Floats:
        roots = np.maximum(np.sqrt(self.shares.at(theta)), _LEAST_START)
        roots /= (roots * self._centre) @ self.shares.same_set
        return np.where(self._is_kept, theta, roots @ self.shares.to_roots.T / _SCALE)

    def objective(self, folded: Objective | Target) -> Objective:
        to_roots, to_odds = self.shares.to_roots * _SCALE, self.shares.to_odds

        def evaluate(theta: Floats, which: Integers, *, order: int = 2, **options: Any) -> Evaluation:
            point, roots, squares = self._folded(theta, which)
            value, gradient, hessian = folded(point, which, order=order, **options)
            if not order:
                return Evaluation(value, gradient, hessian)
            is_used, is_kept, by_log = self.is_used[which], self._is_kept[which], gradient @ to_odds.T
            slopes = 2 * roots / squares * is_used
            if order > 1:
                jacobian = (to_roots * slopes[:, None]) @ to_odds + is_kept[:, None] * np.eye(len(to_roots))
                bends = by_log * (2 / squares * is_used - slopes**2)
                hessian = jacobian @ np.broadcast_to(hessian, jacobian.shape) @ jacobian.mT
                hessian += (to_roots * bends[:, None]) @ to_roots.T
            return Evaluation(value, (by_log * slopes) @ to_roots.T + gradient * is_kept, hessian)

        return evaluate

    def optimum(self, found: Optimum) -> Optimum:
        """In the original coordinates, where a peak at which a share has vanished is an asymptote. No derivatives."""
        theta, roots, _ = self._folded(found.theta, np.arange(len(found.theta)))
        is_gone = ((np.abs(roots) < _VANISHED) & self.is_used).any(axis=1) & (found.ending == Ending.PEAK)
        ending = np.where(is_gone, Ending.ASYMPTOTE, found.ending)
        return replace(Optimum.impossible(theta), value=found.value, ending=ending, decrement=found.decrement)

    def _folded(self, phi: Floats, which: Integers) -> tuple[Floats, Floats, Floats]:
        """The original coordinates, the roots and their squares."""
        roots = self._centre + _SCALE * phi @ self.shares.to_roots
        squares = roots**2 + _FLOOR**2
        return np.where(self._is_kept[which], phi, np.log(squares) @ self.shares.to_odds), roots, squares
