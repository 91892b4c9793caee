"""Profiles that end where a random effect vanishes, or is spread evenly around a circle.

As a standard deviation goes to 0 its logarithm leaves every bound, and its correlations may take any value. Following
such a profile step by step is slow and unsure. One fit with that standard deviation held at 0 settles them all: if it
lies inside the interval, those sides are open.
"""

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.inference.profile.sides import Sides
from verosim.numerics.curvature import Curvature
from verosim.numerics.newton import climb
from verosim.numerics.objective import Evaluation, Obstacles, penalised, renumbered

_STIFFNESS = 1e4
"""Of the penalty on a standard deviation, as a share of its start. The deviance is then right to about 1e-3."""
_TOLERANCE = 1e-6
_UNBOUNDED = 4.0
"""In its own units from its start: a target that gets so far as an effect vanishes has no bound."""
_UNIFORM_ITERATIONS = 10
_ANY_DIRECTION = 100.0
"""A variance, in coordinates, that spans the circle. The integral's error keeps a flat one from being infinite."""
_LEAST_SHARE = 0.05
"""Of its start. A search begins with no standard deviation smaller, so that it sees whether to raise it."""


def vanishing_deviances(sides: Sides, which: Integers) -> Floats:
    """For each of these sides, the deviance past which a vanishing effect leaves it open; infinite if none does."""
    model, found = sides.model, np.full(len(which), np.inf)
    if not len(own := np.flatnonzero(sides.is_of_variances[which])):
        return found
    members, once, places = np.unique(sides.members[which[own]], return_index=True, return_inverse=True)
    maxima, sds = sides.maxima.take(which[own[once]]), list(model.geometry.log_sds)
    lifted = maxima.theta.copy()
    lifted[:, sds] = np.maximum(lifted[:, sds], maxima.start[:, sds] + np.log(_LEAST_SHARE))
    starts = [model.vanished(lifted, effect) for effect in range(len(sds))]
    if not all(starts):
        return found
    every, held = np.tile(members, len(sds)), np.repeat(sds, len(members))
    log_sd = model.coefficients.target(every, held)
    at_start = log_sd(np.tile(maxima.start, (len(sds), 1)), np.arange(len(every)), order=0).value

    def share(theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
        at = log_sd(theta, which, order=order)
        return at.through(*[np.exp(at.value - at_start[which])] * 3)

    noise = model.geometry.obstacles.noise
    objective = penalised(
        renumbered(model.objective, every), share, np.zeros(len(every)), np.full(len(every), _STIFFNESS)
    )
    start = np.concatenate([ways[0] for ways in starts])
    best = climb(objective, start, Obstacles(noise=noise), _TOLERANCE + noise, iterations=40, value_only=True)
    deviances = 2 * (maxima.value - best.value.reshape(len(sds), -1))
    for effect, (deviance, theta) in enumerate(zip(deviances, np.split(best.theta, len(sds)), strict=True)):
        for point in model.vanished(theta, effect):
            value = sides.target(point[places], which[own], order=0).value
            is_open = value > sides.at_start[which[own]] + _UNBOUNDED * sides.unit[which[own]]
            found[own] = np.fmin(found[own], np.where(is_open, deviance[places], np.inf))
    return found


def uniform_deviances(sides: Sides) -> Floats:
    """For each side, the deviance past which clusters may point anywhere, and so may its target; or else infinity."""
    members, once, places = np.unique(sides.members, return_index=True, return_inverse=True)
    model, maxima = sides.model, sides.maxima.take(once)
    if (start := model.uniform(maxima.theta)) is None:
        return np.full(len(places), np.inf)
    obstacles = Obstacles(noise=model.geometry.obstacles.noise)
    objective, tolerance = renumbered(model.objective, members), _TOLERANCE + obstacles.noise
    best = climb(objective, start, obstacles, tolerance, iterations=_UNIFORM_ITERATIONS, value_only=True)
    # The directions that are flat there, among the coefficients that come before the variances.
    fixed = slice(model.geometry.log_sds[0])
    covariance = Curvature.of(np.nan_to_num(best.hessian[:, fixed, fixed])).inverse()[places]
    gradient = sides.gradient[:, fixed]
    is_free = np.einsum("si,sij,sj->s", gradient, covariance, gradient) > _ANY_DIRECTION * np.vecdot(gradient, gradient)
    return np.where(is_free, 2 * (maxima.value - best.value)[places], np.inf)
