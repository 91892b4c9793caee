"""Among peaks that are the same curve under other names, the one that the user's starts describe.

A width may change sign, two parts may change places and a phase may move by a period, all with the same likelihood.
Each such *move* is tried where it would bring the peak nearer the starts. The other coefficients are refitted, and the
move is kept only if the peak is as high as before, so a move that merely looks like a symmetry does no harm.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.models.interface import Model
from verosim.numerics.curvature import Curvature
from verosim.numerics.newton import climb
from verosim.numerics.objective import Objective, Obstacles, holding, renumbered
from verosim.numerics.optimum import Ending, Optimum

EQUAL_HEIGHT = 1e-4
"""Peaks that differ by less in log-likelihood are images of each other."""
_MOST_ROUNDS = 4
"""Of all moves. One may call for another, as when three parts are put in order."""
_ROUGH, _ROUGH_ITERATIONS = 1e-2, 25
_NEARER = 1e-3
"""A smaller fall in a move's distance is the searches' imprecision."""


class _Move(NamedTuple):
    """Values are the reported coefficients, by member."""

    proposal: Floats
    distance: Callable[[Floats], Floats]
    """From the starts, in the one respect that this move changes."""


class EqualPeaks:
    """`optimum` has an entry for each of `members`, and `objective` a function for each member of the model."""

    def __init__(self, model: Model, objective: Objective, optimum: Optimum, members: Integers) -> None:
        self.model, self.objective, self.optimum, self.members = model, objective, optimum, members
        self.starts = self._values(model.starts[0][members])
        places = np.arange(len(model.coefficients))
        self.is_curved = np.isin(places, model.geometry.curved)
        self.is_phase = np.isin(places, [place for phase in model.geometry.phases for place in phase])
        self.signs = np.sign(self.starts) * (np.isin(places, model.geometry.signed) & ~self.is_phase)

    def move_to_nearest(self) -> None:
        """Changes the optimum."""
        geometry = self.model.geometry
        moves = [partial(self._unflipped, np.array(places)) for places in geometry.curved_unknowns]
        moves += [partial(self._exchanged, np.array(pairs)) for pairs in geometry.exchanges]
        moves += [partial(self._turned, places, half) for places in _subsets(geometry.phases) for half in (0.0, 0.5)]
        for _ in range(_MOST_ROUNDS):
            if not sum(self._try(move()) for move in moves):
                return

    def kept_orders(self) -> Integers:
        """By member and exchange: the greater and the lesser of the two coefficients that tell the peak from its image.

        Both are 0 where the exchange is no symmetry.
        """
        orders = np.zeros((len(self.members), len(self.model.geometry.exchanges), 2), np.intp)
        everyone, values = np.arange(len(self.members)), self._values(self.optimum.theta)
        for number, pairs in enumerate(map(np.array, self.model.geometry.exchanges)):
            separation = self._separation(pairs) * self.is_curved[pairs[:, 0]]
            pair = pairs[separation.argmax(axis=1)]
            pair = np.where(_difference(values, pair)[:, None] > 0, pair, pair[:, ::-1])
            image, is_equal = self._refitted(self._exchanged(pairs).proposal, everyone)
            orders[:, number] = pair * (is_equal & (_difference(self._values(image.theta), pair) < 0))[:, None]
        return orders

    # The moves.

    def _unflipped(self, places: Integers) -> _Move:
        """With the sign that its start gave an unknown, such as a width."""
        values, signs = self._values(self.optimum.theta), self.signs[:, places]
        values[:, places] *= np.where(values[:, places] * signs < 0, -1, 1)
        return _Move(values, lambda values: (values[:, places] * signs < 0).sum(axis=1))

    def _exchanged(self, pairs: Integers) -> _Move:
        """With two parts in the order of their starts: by place or shape before size, and then by what differs most."""
        values, (one, other) = self._values(self.optimum.theta), pairs.T
        values[:, one], values[:, other] = values[:, other], values[:, one]
        has_order = self.starts[:, one] != self.starts[:, other]
        priority = np.broadcast_arrays(self._separation(pairs), self.is_curved[one], has_order)
        pair = pairs[np.lexsort(priority)[:, -1]]
        return _Move(values, lambda values: 1.0 * (_difference(values, pair) * _difference(self.starts, pair) < 0))

    def _turned(self, places: Integers, shift: float) -> _Move:
        """With a phase moved by whole periods and a `shift` of one. Half a period reverses the sign of an amplitude."""
        values = self._values(self.optimum.theta)
        periods = self.model.periods(values)[:, places]

        def turns(values: Floats) -> Floats:
            return np.asarray((values[:, places] - self.starts[:, places]) / periods)

        values[:, places] -= periods * (np.round(turns(values) - shift) + shift)
        if shift:
            values = np.where((values * self.signs < 0) & ~self.is_curved, -values, values)
        return _Move(values, lambda values: (values * self.signs < 0).sum(axis=1) + np.abs(turns(values)).mean(axis=1))

    # Trying them.

    def _try(self, move: _Move) -> int:
        """How many members it brought nearer."""
        bar = move.distance(self._values(self.optimum.theta)) - _NEARER
        if not len(active := np.flatnonzero((move.distance(move.proposal) < bar) & np.isfinite(self.optimum.value))):
            return 0
        theta = self.optimum.theta.copy()
        image, is_equal = self._refitted(move.proposal, active)
        theta[active] = image.theta
        nearer = np.flatnonzero(is_equal & (move.distance(self._values(theta)) < bar)[active])
        self.optimum.put(active[nearer], image.take(nearer))
        return len(nearer)

    def _refitted(self, proposal: Floats, active: Integers) -> tuple[Optimum, Flags]:
        """The peak near each proposal, and whether it is as high and as sound as the present one."""
        coefficients, present, members = self.model.coefficients, self.optimum.take(active), self.members[active]
        is_moved = (proposal != self._values(self.optimum.theta))[active]
        # An unknown's coordinate is its free coefficient, in some unit.
        units = coefficients.jacobian(present.theta, members).diagonal(axis1=1, axis2=2)
        theta = np.where(is_moved, coefficients.from_reported(proposal[active]) / units, present.theta)
        objective = renumbered(self.objective, members)
        for is_held in (self.is_curved | self.is_phase, is_moved.any(axis=0) & self.is_curved):
            theta = with_others_fitted(objective, theta, is_held)
        image = climb(objective, theta, self.model.geometry.obstacles)
        is_sound = image.ending <= np.maximum(present.ending, Ending.CONSTRAINT)
        return image, is_sound & (np.abs(image.value - present.value) < EQUAL_HEIGHT)

    def _values(self, theta: Floats) -> Floats:
        return self.model.coefficients.reported(self.model.coefficients.free(theta, self.members))

    def _separation(self, pairs: Integers) -> Floats:
        """By member and pair: how many standard errors lie between the two coefficients."""
        coefficients, theta, (one, other) = self.model.coefficients, self.optimum.theta, pairs.T
        slopes = coefficients.slopes(coefficients.free(theta, self.members))[0]
        variances = Curvature.of(np.nan_to_num(self.optimum.hessian)).inverse().diagonal(axis1=1, axis2=2) * slopes**2
        values = self._values(theta)
        gaps: Floats = np.abs(values[:, one] - values[:, other]) / np.sqrt(variances[:, one] + variances[:, other])
        return np.nan_to_num(gaps)


def with_others_fitted(objective: Objective, theta: Floats, is_held: Flags) -> Floats:
    """Roughly. Otherwise a search spends a curve's shape on making up for its level, and loses the shape to try."""
    held = holding(objective, is_held)
    return climb(held, theta, Obstacles(), _ROUGH, iterations=_ROUGH_ITERATIONS, value_only=True).theta


def _difference(values: Floats, pair: Integers) -> Floats:
    """Of each member's own pair of coefficients."""
    return np.asarray(np.subtract(*np.take_along_axis(values, pair, axis=1).T))


def _subsets(unknowns: tuple[tuple[int, ...], ...]) -> Iterator[Integers]:
    """An unknown with a value for each level may move in all of them, or in one."""
    for places in unknowns:
        yield np.array(places)
        if len(places) > 1:
            yield from np.array(places)[:, None]
