"""The sampling distribution of estimated targets, for Wald and F tests and for Tukey's intervals."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from verosim.arrays import Floats, Integers
from verosim.inference.fits import Fits
from verosim.inference.intervals import interval
from verosim.inference.restricted import joint_covariance, restricted
from verosim.numerics.objective import Target

_PROFILED_WORK = 1e7
"""Targets × rows × coefficients of one member up to which a table is profiled: under a second."""
_OVERHEAD_ROWS = 200
"""However few the rows, a step costs as much as so many more."""
_STEPWISE_COST = 200
"""How much more a profile costs where it is followed step by step: beside a boundary, or for an expression."""


@dataclass(frozen=True)
class Sampling:
    """An entry for each set of targets."""

    estimate: Floats
    covariance: Floats
    degrees: Floats
    """Of Student's t, or of an F test's denominator. Infinite where the distribution is only normal in the limit."""


def sampling(fits: Fits, members: Integers, target: Target, width: int = 1) -> Sampling:
    """Set i is about the member `members[i]`, and holds the target's next `width` functions."""
    reml = restricted(fits)
    model, maxima = fits.model, (reml or fits).maxima.take(members)
    value, each, _ = target(np.repeat(maxima.theta, width, axis=0), np.arange(len(members) * width), order=1)
    gradient = each.reshape(len(members), width, -1)
    if reml:
        return Sampling(value.reshape(-1, width), *joint_covariance(reml, members, gradient))
    # A normal linear model has one coefficient beside those of its mean.
    counts, spare = model.counts[members], (model.counts - model.sizes + 1)[members]
    degrees = np.where(np.array(model.interval_methods)[members] == "t", spare, np.inf)
    widening = np.where(np.isfinite(degrees), counts / degrees, 1)
    if fits.dependence:
        factors, most = (part.reshape(-1, width) for part in fits.dependence.inflation(each))
        widening, degrees = widening * factors.mean(axis=1), np.minimum(degrees, most.min(axis=1))
    covariance = gradient @ maxima.covariance @ gradient.swapaxes(1, 2) * widening[:, None, None]
    return Sampling(value.reshape(-1, width), covariance, degrees)


def is_affordable(fits: Fits, targets: int, rows: int = 0) -> bool:
    """Whether to profile so many targets of each member, where each of them averages so many rows."""
    geometry = fits.model.geometry
    is_stepwise = geometry.is_nonlinear or not fits.maxima.is_regular[fits.usable].all()
    work = targets * (geometry.work + 2 * rows + _OVERHEAD_ROWS) * (len(fits.model.coefficients) + 10)
    return work * (_STEPWISE_COST if is_stepwise else 1) <= _PROFILED_WORK


@np.errstate(all="ignore")
def affordable_interval(fits: Fits, members: Integers, target: Target, level: float, profiled: bool) -> Floats:
    """As `interval`, but where the limits are not profiled and Student's t applies, they are exactly its own."""
    found = interval(fits, members, target, level, profiled)
    if not profiled and np.isfinite((known := sampling(fits, members, target)).degrees).any():
        half = special.stdtrit(known.degrees, (1 + level) / 2) * np.sqrt(known.covariance[:, 0, 0])
        found[1:] = np.where(np.isfinite(known.degrees), [found[0] - half, found[0] + half], found[1:])
    return found
