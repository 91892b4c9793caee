"""The coordinates of a state's cut points: the log-odds of each of its classes against the first.

A state may well lack a class that the others have. Two of its cuts then meet, and a search in the cuts themselves would
stall against their order. In these coordinates that is an asymptote like any other.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from verosim.arrays import Floats, Integers
from verosim.models.coefficients import Coefficients
from verosim.numerics.objective import Evaluation, Target
from verosim.numerics.shares import Shares


@dataclass(frozen=True)
class Cuts:
    sets: list[Integers]
    """For each response, the places of its cuts among a model's coordinates, by state and cut. Their unit is 1."""

    def plain(self, theta: Floats) -> Floats:
        """The same points with the cuts themselves in those places, as a model of one state has them."""
        plain = theta.copy()
        for at in self.sets:
            _, below, above = _log_sums(theta[:, at])
            plain[:, at] = below - above
        return plain

    def coordinates(self, plain: Floats) -> Floats:
        theta = plain.copy()
        for at in self.sets:
            shares = np.diff(special.expit(plain[:, at]), prepend=0, append=1)
            logs = np.log(np.maximum(shares, np.finfo(float).tiny))
            theta[:, at] = logs[..., 1:] - logs[..., :1]
        return theta

    def jacobian(self, theta: Floats) -> Floats:
        jacobian = np.tile(np.eye(theta.shape[1]), (len(theta), 1, 1))
        for at in self.sets:
            jacobian[:, at[:, :, None], at[:, None]] = np.subtract(*_shares(theta[:, at]))
        return jacobian

    def chained(self, theta: Floats, plain: Evaluation, order: int) -> Evaluation:
        """A function that was evaluated at `plain(theta)`, with its derivatives by `theta`."""
        if not (self.sets and order):
            return plain
        jacobian = self.jacobian(theta)
        gradient = (plain.gradient[:, None] @ jacobian)[:, 0]
        if order < 2:
            return Evaluation(plain.value, gradient, plain.hessian)
        hessian = jacobian.swapaxes(1, 2) @ np.broadcast_to(plain.hessian, jacobian.shape) @ jacobian
        for at in self.sets:
            slopes = plain.gradient[:, at, None]
            below, above = (shares.swapaxes(2, 3) @ (shares * slopes) for shares in _shares(theta[:, at]))
            hessian[:, at[:, :, None], at[:, None]] += gradient[:, at, None] * np.eye(at.shape[1]) + above - below
        return Evaluation(plain.value, gradient, hessian)

    def target(self, of_plain: Target) -> Target:
        def target(theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
            return self.chained(theta, of_plain(self.plain(theta), which, order=order), order)

        return target


@dataclass(frozen=True)
class StatesCoefficients(Coefficients):
    """`matrix` applies to the plain coordinates."""

    cuts: Cuts
    shares: Shares | None

    @property
    def folds(self) -> Shares | None:
        return self.shares

    def free(self, theta: Floats, members: Integers) -> Floats:
        return np.asarray(self.cuts.plain(theta) @ self.matrix[0].T)

    def jacobian(self, theta: Floats, members: Integers) -> Floats:
        return self.matrix @ self.cuts.jacobian(theta)

    def coordinates(self, free: Floats, member: int = 0) -> Floats:
        return self.cuts.coordinates(super().coordinates(free, member))

    def target(self, members: Integers, places: Integers) -> Target:
        return self.cuts.target(super().target(members, places))


def _log_sums(odds: Floats) -> tuple[Floats, Floats, Floats]:
    """The log-odds of all classes, and the logs of their sums below and above each cut."""
    logs = np.concatenate([np.zeros((*odds.shape[:2], 1)), odds], axis=2)
    below, above = (np.logaddexp.accumulate(each, axis=2)[..., :-1] for each in (logs, logs[..., ::-1]))
    return logs, below, above[..., ::-1]


def _shares(odds: Floats) -> tuple[Floats, Floats]:
    """By point, state, cut and class after the first: its share of the classes below the cut, and of those above."""
    logs, below, above = _log_sums(odds)
    is_below = np.tri(odds.shape[2], k=-1, dtype=bool)
    shares = np.exp(logs[:, :, None, 1:] - np.where(is_below, below[..., None], above[..., None]))
    return shares * is_below, shares * ~is_below
