"""Profiles that end where a random effect vanishes.

As a standard deviation goes to 0 its logarithm leaves every bound, and its correlations may take any value. Following
such a profile step by step is slow and unsure. One fit with that standard deviation held at 0 settles them all: if it
lies inside the interval, those sides are open.
"""

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.inference.profile.sides import Sides
from verosim.models.mixed.model import Mixed
from verosim.numerics.newton import climb
from verosim.numerics.objective import Evaluation, Obstacles, penalised, renumbered

_STIFFNESS = 1e4
"""Of the penalty on a standard deviation, as a share of its start. The deviance is then right to about 1e-3."""
_TOLERANCE = 1e-6
_UNBOUNDED = 4.0
"""In its own units from its start: a target that gets so far as an effect vanishes has no bound."""
_LEAST_SHARE = 0.05
"""Of its start. A search begins with no standard deviation smaller, so that it sees whether to raise it."""


def opening_deviances(sides: Sides, which: Integers) -> Floats:
    """For each of these sides, the deviance past which a vanishing effect leaves it open; infinite if none does."""
    model, found = sides.model, np.full(len(which), np.inf)
    if not isinstance(model, Mixed):
        return found
    first, covariance = model.structure.size, model.coefficients.covariance
    if not len(own := np.flatnonzero(sides.is_of_variances[which])):
        return found
    members, once, places = np.unique(sides.members[which[own]], return_index=True, return_inverse=True)
    maxima, effects = sides.maxima.take(which[own[once]]), range(covariance.effects)
    sds = list(model.geometry.log_sds)
    lifted = maxima.theta.copy()
    lifted[:, sds] = np.maximum(lifted[:, sds], maxima.start[:, sds] + np.log(_LEAST_SHARE))

    def without(theta: Floats, effect: int, partner: int, sign: float = 1.0) -> Floats:
        return np.append(theta[:, :first], covariance.vanished(theta[:, first:], effect, partner, sign), axis=1)

    every, held = np.tile(members, len(effects)), np.repeat(sds, len(members))
    log_sd = model.coefficients.target(every, held)
    at_start = log_sd(np.tile(maxima.start, (len(effects), 1)), np.arange(len(every)), order=0).value

    def share(theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
        at = log_sd(theta, which, order=order)
        return at.through(*[np.exp(at.value - at_start[which])] * 3)

    noise = model.geometry.obstacles.noise
    objective = penalised(
        renumbered(model.objective, every), share, np.zeros(len(every)), np.full(len(every), _STIFFNESS)
    )
    starts = np.concatenate([without(lifted, effect, effect) for effect in effects])
    best = climb(objective, starts, Obstacles(noise=noise), _TOLERANCE + noise, iterations=40, value_only=True)
    deviances = 2 * (maxima.value - best.value.reshape(len(effects), -1))
    for effect, deviance, theta in zip(effects, deviances, np.split(best.theta, len(effects)), strict=True):
        for partner in covariance.partners(effect):
            for sign in (1.0, -1.0):
                value = sides.target(without(theta, effect, partner, sign)[places], which[own], order=0).value
                is_open = value > sides.at_start[which[own]] + _UNBOUNDED * sides.unit[which[own]]
                found[own] = np.fmin(found[own], np.where(is_open, deviance[places], np.inf))
    return found
