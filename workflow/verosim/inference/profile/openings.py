"""Profiles that end where a random effect vanishes or is spread evenly around a circle, or a mean becomes infinite.

As a standard deviation goes to 0 its logarithm leaves every bound, and its correlations may take any value. Following
such a profile step by step is slow and unsure. One fit with that standard deviation held at 0 settles them all: if it
lies inside the interval, those sides are open.
"""

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.inference.profile.sides import Sides
from verosim.models.interface import Edge
from verosim.numerics.curvature import Curvature
from verosim.numerics.newton import climb
from verosim.numerics.objective import Evaluation, Obstacles, holding, penalised, renumbered

_STIFFNESS = 1e4
"""Of the penalty on a standard deviation, as a share of its start. The deviance is then right to about 1e-3."""
_TOLERANCE = 1e-6
_UNBOUNDED = 4.0
"""In its own units from its start: a target that gets so far as an effect vanishes has no bound."""
_UNIFORM_ITERATIONS = 10
_ANY_DIRECTION = 100.0
"""A variance, in coordinates, that spans the circle. The integral's error keeps a flat one from being infinite."""
_AT_EDGE = 30.0
"""In coordinates from the start: as good as infinitely far."""
_ELSEWHERE = 1e-2
"""A deviance that opens any interval, but is too large to pass for the maximum's own."""
_LEAST_SHARE = 0.05
"""Of its start. A search begins with no standard deviation smaller, so that it sees whether to raise it."""
_SHORT_OF_POLE = (1e-4, 1e-8)
"""Of the tail index. Between the two, only a target that has the pole itself changes by a noticeable amount."""
_NOTICEABLE = 0.1
"""In a target's units."""
_POLE_STEPS = 6


def vanishing_deviances(sides: Sides, which: Integers) -> Floats:
    """For each of these sides, the deviance past which a vanishing effect leaves it open; infinite if none does."""
    model, found = sides.model, np.full(len(which), np.inf)
    if not len(own := np.flatnonzero(sides.is_of_variances[which])):
        return found
    members, once, places = np.unique(sides.members[which[own]], return_index=True, return_inverse=True)
    maxima, sds = sides.maxima.take(which[own[once]]), list(model.geometry.log_sds)
    lifted = maxima.theta.copy()
    lifted[:, sds] = np.maximum(lifted[:, sds], maxima.start[:, sds] + np.log(_LEAST_SHARE))
    starts = {effect: ways[0] for effect in range(len(sds)) if (ways := model.vanished(lifted, effect))}
    if not (sds := [sds[effect] for effect in starts]):
        return found
    every, held = np.tile(members, len(sds)), np.repeat(sds, len(members))
    log_sd = model.coefficients.target(every, held)
    at_start = log_sd(np.tile(maxima.start, (len(sds), 1)), np.arange(len(every)), order=0).value

    def share(theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
        at = log_sd(theta, which, order=order)
        return at.through(*[np.exp(at.value - at_start[which])] * 3)

    noise = model.geometry.obstacles.noise
    objective = penalised(
        renumbered(model.search_objective, every), share, np.zeros(len(every)), np.full(len(every), _STIFFNESS)
    )
    start = np.concatenate(list(starts.values()))
    best = climb(objective, start, Obstacles(noise=noise), _TOLERANCE, iterations=40, value_only=True)
    deviances = 2 * (maxima.value - best.value.reshape(len(sds), -1))
    for effect, deviance, theta in zip(starts, deviances, np.split(best.theta, len(sds)), strict=True):
        for point in model.vanished(theta, effect):
            value = sides.target(point[places], which[own], order=0).value
            is_open = value > sides.at_start[which[own]] + _UNBOUNDED * sides.unit[which[own]]
            found[own] = np.fmin(found[own], np.where(is_open, deviance[places], np.inf))
    return found


def edge_deviances(sides: Sides, which: Integers) -> Floats:
    """The same from a fit at each of the geometry's edges that some of these sides lead to."""
    geometry, found = sides.model.geometry, np.full(len(which), np.inf)
    maxima, log_sds = sides.maxima.take(which), list(geometry.log_sds)

    def opens(theta: Floats, edge: Edge) -> Flags:
        is_open = np.zeros(len(which), bool)
        for sign in (1, -1):
            signs = {edge.place: edge.sign} | dict.fromkeys(edge.frees, sign) | dict.fromkeys(edge.carries, 1)
            moved, places = theta.copy(), list(signs)
            moved[:, places] = maxima.start[:, places] + _AT_EDGE * np.array(list(signs.values()))
            value, slopes, _ = sides.target(moved, which, order=1)
            has_bearing = slopes[:, places].any(axis=1) & sides.is_of_variances[which]
            is_open |= has_bearing & (value > sides.at_start[which] + _AT_EDGE / 2 * sides.unit[which])
        return is_open

    for edge in geometry.edges:
        if not len(own := np.flatnonzero(opens(maxima.theta, edge))):
            continue
        members, once, places = np.unique(sides.members[which[own]], return_index=True, return_inverse=True)
        first, start = maxima.start[own[once]], maxima.theta[own[once]]
        start[:, log_sds] = first[:, log_sds] + np.clip((start - first)[:, log_sds], *np.log([_LEAST_SHARE, 1e3]))
        start[:, edge.place] = first[:, edge.place] + edge.sign * _AT_EDGE
        is_held = np.isin(np.arange(start.shape[1]), [*edge.frees, edge.place])
        objective, noise = holding(renumbered(sides.model.search_objective, members), is_held), geometry.obstacles.noise
        best = climb(objective, start, Obstacles(noise=noise), _TOLERANCE, iterations=40, value_only=True)
        sides.note_higher(which[own[once]], best.theta, best.value)
        theta = maxima.theta.copy()
        theta[own] = best.theta[places]
        deviances = np.where(opens(theta, edge)[own], 2 * (maxima.value[own] - best.value[places]), np.inf)
        # On a ridge, another edge may be as high as the one at which the maximum is reported.
        is_there = edge.sign * (maxima.theta - maxima.start)[own, edge.place] > _UNBOUNDED
        is_there &= ((maxima.theta - maxima.start)[own][:, list(edge.carries)] > -_UNBOUNDED).all(axis=1)
        found[own] = np.fmin(found[own], np.where(is_there, deviances, np.maximum(deviances, _ELSEWHERE)))
    return found


def pole_deviances(sides: Sides, which: Integers) -> Floats:
    """The same from one fit at the tail index at which means become infinite."""
    members, once, places = np.unique(sides.members[which], return_index=True, return_inverse=True)
    model, every = sides.model, np.arange(len(members))
    if not (index := model.tail_index(members)):
        return np.full(len(which), np.inf)

    def short_of_pole(theta: Floats, gap: float) -> Floats:
        for _ in range(_POLE_STEPS):
            value, slopes, _ = index(theta, every, order=1)
            theta = theta + slopes * ((1 - gap - value) / np.vecdot(slopes, slopes))[:, None]
        return theta

    def rises(theta: Floats) -> Flags:
        far, near = (sides.target(short_of_pole(theta, gap)[places], which, order=0).value for gap in _SHORT_OF_POLE)
        return np.asarray(near - far > _NOTICEABLE * sides.unit[which])

    maxima, objective = sides.maxima.take(which[once]), renumbered(model.objective, members)
    if not rises(maxima.start).any():
        return np.full(len(which), np.inf)
    held = penalised(objective, index, np.ones(len(members)), np.full(len(members), _STIFFNESS))
    best = climb(held, short_of_pole(maxima.start, 0), model.geometry.obstacles, _TOLERANCE, value_only=True)
    value = objective(short_of_pole(best.theta, 0), every, order=0).value
    return np.where(rises(best.theta), np.maximum(2 * (maxima.value - value), _ELSEWHERE)[places], np.inf)


def uniform_deviances(sides: Sides) -> Floats:
    """For each side, the deviance past which clusters may point anywhere, and so may its target; or else infinity."""
    members, once, places = np.unique(sides.members, return_index=True, return_inverse=True)
    model, maxima = sides.model, sides.maxima.take(once)
    if (start := model.uniform(maxima.theta)) is None:
        return np.full(len(places), np.inf)
    obstacles = Obstacles(noise=model.geometry.obstacles.noise)
    objective = renumbered(model.objective, members)
    best = climb(objective, start, obstacles, _TOLERANCE, iterations=_UNIFORM_ITERATIONS, value_only=True)
    # The directions that are flat there, among the coefficients that come before the variances.
    fixed = slice(model.geometry.log_sds[0])
    covariance = Curvature.of(np.nan_to_num(best.hessian[:, fixed, fixed])).inverse()[places]
    gradient = sides.gradient[:, fixed]
    is_free = np.einsum("si,sij,sj->s", gradient, covariance, gradient) > _ANY_DIRECTION * np.vecdot(gradient, gradient)
    return np.where(is_free, 2 * (maxima.value - best.value)[places], np.inf)
