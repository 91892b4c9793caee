"""The functions that an optimiser, a profile or a sampler sees. Each is evaluated at many points in one call."""

from typing import NamedTuple, Protocol

import numpy as np

from verosim.arrays import Flags, Floats, Integers

_RETRACTIONS = 6
_NEAR_VALLEY = 0.01
"""Of a step. So short a way back is the last, as it squares the error."""


class Evaluation(NamedTuple):
    """One entry a point. Derivatives past the order that was asked for may hold anything."""

    value: Floats
    gradient: Floats
    hessian: Floats

    @property
    def is_finite(self) -> Flags:
        return np.asarray(np.isfinite(self.value + self.gradient.sum(1) + self.hessian.sum((1, 2))))

    def through(self, value: Floats, slope: Floats, curvature: Floats) -> "Evaluation":
        """A function of this one, given that function's own value and two derivatives."""
        outer = self.gradient[:, :, None] * self.gradient[:, None, :]
        hessian = slope[:, None, None] * self.hessian + curvature[:, None, None] * outer
        return Evaluation(value, slope[:, None] * self.gradient, hessian)


class Objective(Protocol):
    """Several functions to maximise. `theta` has a point in each row, and `which` numbers the function for each.

    A positive `barrier` rounds off corners, and adds a term that falls to -inf where a constraint is reached.
    """

    def __call__(self, theta: Floats, which: Integers, *, order: int = 2, barrier: float = 0.0) -> Evaluation: ...


class Target(Protocol):
    """Several smooth functions that range over the whole real axis, such as the logarithm of a mean."""

    def __call__(self, theta: Floats, which: Integers, *, order: int = 2) -> Evaluation: ...


class Obstacles(NamedTuple):
    """What can stop Newton's method short of a maximum."""

    constraints: bool = False
    """Some points have no finite value, and the maximum may lie against them."""
    corners: bool = False
    """The gradient jumps in places."""
    noise: float = 0.0
    """How far the value may disagree with its derivatives, where both come from a numerical integral."""
    steepening: tuple[int, ...] = ()
    """Coordinates whose growth, either way, turns the fall beside some rows into a wall."""

    def without_barrier(self) -> "Obstacles":
        return self._replace(constraints=False, corners=False)


class Penalty(NamedTuple):
    """The arguments of `penalised`."""

    target: Target
    aim: Floats
    stiffness: Floats


def renumbered(objective: Objective, numbers: Integers) -> Objective:
    """The objective whose function i is the given one's function `numbers[i]`."""

    def chosen(theta: Floats, which: Integers, *, order: int = 2, barrier: float = 0.0) -> Evaluation:
        return objective(theta, numbers[which], order=order, barrier=barrier)

    return chosen


def remembering(objective: Objective) -> Objective:
    """The objective with each function's last Hessian kept, since a search often starts where the one before ended."""
    last: dict[int, tuple[Floats, Evaluation]] = {}

    def evaluate(theta: Floats, which: Integers, *, order: int = 2, barrier: float = 0.0) -> Evaluation:
        if order < 2 or barrier:
            return objective(theta, which, order=order, barrier=barrier)
        known = [last.get(number) for number in which]
        new = [place for place, each in enumerate(known) if not (each and np.array_equal(each[0], theta[place]))]
        for place, *parts in zip(new, *objective(theta[new], which[new]), strict=True) if new else ():
            known[place] = last[which[place]] = theta[place].copy(), Evaluation(*parts)
        return Evaluation(*map(np.array, zip(*(each[1] for each in known if each), strict=True)))

    return evaluate


def selected(target: Target, numbers: Integers) -> Target:
    """The target whose function i is the given one's function `numbers[i]`."""

    def chosen(theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
        return target(theta, numbers[which], order=order)

    return chosen


def holding(objective: Objective, is_held: Flags) -> Objective:
    """The objective with no slope along these coordinates, so that a search leaves them where they start."""

    def evaluate(theta: Floats, which: Integers, *, order: int = 2, barrier: float = 0.0) -> Evaluation:
        value, gradient, hessian = objective(theta, which, barrier=barrier)
        return Evaluation(value, gradient * ~is_held, hessian * np.outer(~is_held, ~is_held) - np.diag(1.0 * is_held))

    return evaluate


def penalised(objective: Objective, target: Target, aim: Floats, stiffness: Floats) -> Objective:
    """The objective minus a quadratic penalty on each target's distance from its aim.

    In the Hessian, the target's curvature is weighted by the penalty's slope as it will be after a step, as in
    sequential quadratic programming (Nocedal and Wright, 2006, chapter 18). At a maximum that is the exact Hessian.
    Away from it the present slope is far larger, and would keep every step short where the target is curved.
    """

    def evaluate(theta: Floats, which: Integers, *, order: int = 2, barrier: float = 0.0) -> Evaluation:
        order = order and 2
        at, goal = objective(theta, which, order=order, barrier=barrier), target(theta, which, order=order)
        miss, strength = goal.value - aim[which], stiffness[which]
        if not order:
            return at._replace(value=at.value - strength * miss**2 / 2)
        step = goal.gradient / (np.abs(at.hessian.diagonal(axis1=1, axis2=2)) + 1)
        multiplier = (miss + np.vecdot(step, at.gradient)) / (1 / strength + np.vecdot(step, goal.gradient))
        penalty = goal.through(strength * miss**2 / 2, multiplier, strength)
        penalty = penalty._replace(gradient=(strength * miss)[:, None] * goal.gradient)
        return Evaluation(*(each - part for each, part in zip(at, penalty, strict=True)))

    return evaluate


def retracted(target: Target, theta: Floats, step: Floats, which: Integers) -> Floats:
    """The end of each step, moved back to where the target has the value that its tangent promised.

    A straight step leaves the narrow valley of a penalty on a curved target. This one follows it, and costs no
    likelihood (a retraction: Absil, Mahony and Sepulchre, Optimization Algorithms on Matrix Manifolds, 2008).
    """
    value, gradient, _ = target(theta, which, order=1)
    promised, reach = value + np.vecdot(gradient, step), np.linalg.norm(step, axis=1)
    best, least, own, point = theta + step, np.full(len(theta), np.inf), np.arange(len(theta)), theta + step
    for _ in range(_RETRACTIONS):
        value, gradient, _ = target(point, which[own], order=1)
        miss, slope = promised[own] - value, np.linalg.norm(gradient, axis=1)
        is_nearer = np.abs(miss) < least[own]
        best[own[is_nearer]], least[own[is_nearer]] = point[is_nearer], np.abs(miss[is_nearer])
        distance = np.clip(miss / slope, -reach[own] / 2, reach[own] / 2)
        point = point + gradient * (distance / slope)[:, None]
        is_last = is_nearer & (np.abs(distance) < _NEAR_VALLEY * reach[own])
        best[own[is_last]] = point[is_last]
        own, point = own[is_nearer & ~is_last], point[is_nearer & ~is_last]
        if not len(own):
            break
    return best


def linear_target(directions: Floats) -> Target:
    """One weighted sum of the coordinates for each row of `directions`. Any further coordinates have no weight."""
    no_curvature = np.zeros((1, 1, 1))

    def target(theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
        own = directions[which]
        if further := theta.shape[1] - own.shape[1]:
            own = np.pad(own, [(0, 0), (0, further)])
        return Evaluation(np.vecdot(theta, own), own, no_curvature)

    return target
