"""What is asked of the states and their switching, as smooth functions of the coordinates."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.families.base import Eta, Family
from verosim.models.quantities import Points, Quantity
from verosim.models.states import chances
from verosim.models.states.forward import Composition
from verosim.numerics.links import LINKS, Link
from verosim.numerics.objective import Evaluation, Target


class Chance(NamedTuple):
    """Of entering `state` from `origin`, or with no origin of being in it in the long run."""

    state: int
    origin: int = -1
    column: int = 0
    """Which column of the inputs holds its covariates."""


class StandardDeviation(Quantity):
    """What tells apart states of the same centre."""

    def link(self, family: Family) -> Link:
        return LINKS["log"]

    def near(self, family: Family, centre: Eta, trials: Floats) -> Callable[[Eta], Floats]:
        return lambda eta: np.asarray(np.log(family.moments(eta, trials)[1]) / 2)

    def stacks(self, family: Family) -> bool:
        return True

    def applies_to(self, family: Family) -> bool:
        return family.has_moments


def _embedded(target: Target, places: Integers) -> Target:
    """Function i is the target's, of the coordinates `places[i]` alone."""

    def whole(theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
        points, at = np.arange(len(theta))[:, None], places[which]
        own = target(theta[points, at], which, order=order)
        gradient, hessian = np.zeros(theta.shape), np.zeros((*theta.shape, theta.shape[1]))
        gradient[points, at], hessian[points[..., None], at[..., None], at[:, None]] = own.gradient, own.hessian
        return Evaluation(own.value, gradient, hessian)

    return whole


def in_each_state(composition: Composition, response: int, quantity: Quantity, point: Points) -> Target:
    """A response's quantity on its link scale, at one point: a function for each state."""
    own = composition.emissions[response].pooled.target(quantity, point, np.zeros(composition.states, np.intp))
    places = np.arange(composition.size)[composition.of_response(response)]
    return composition.cuts.target(_embedded(own, places.reshape(composition.states, -1)))


def log_odds(composition: Composition, wanted: Sequence[Chance], inputs: Floats) -> Target:
    """The logit of each chance. `inputs` are switching's, by term and column."""
    switching, size = composition.switching, len(composition.switching.moves)
    states, origins, columns = np.array(wanted, np.intp).T
    others = np.array([np.delete(np.arange(composition.states), each) for each in states])

    def target(theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
        x, points, order = inputs.T[columns[which]], np.arange(len(which)), max(order, 1)
        odds = np.einsum("plq,pq->pl", theta.reshape(len(theta), size, len(inputs)), x)
        if switching.is_chain:
            logs = chances.log_transitions(odds, composition.states, order)[origins[which], :, points]
            if (is_long_run := origins[which] < 0).any():
                logs[is_long_run] = chances.log_stationary(odds[is_long_run], composition.states, order).swapaxes(0, 1)
        else:
            logs = chances.log_shares(odds, order).swapaxes(0, 1)
        rest = chances.log_sum(logs[points, others[which].T], size)
        value, gradient, hessian = chances.unpacked(logs[points, states[which]] - rest, size)
        by_term = np.zeros((len(theta), switching.size, switching.size))
        if order > 1:
            by_term = np.einsum("plm,pq,pr->plqmr", hessian, x, x).reshape(by_term.shape)
        return Evaluation(value, (gradient[:, :, None] * x[:, None]).reshape(theta.shape), by_term)

    return _embedded(target, np.tile(np.arange(composition.size)[composition.of_switching], (len(wanted), 1)))
