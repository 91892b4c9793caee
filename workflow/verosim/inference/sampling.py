"""The sampling distribution of estimated targets, for Wald and F tests and for Tukey's intervals."""

from dataclasses import dataclass

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.inference.fits import Fits
from verosim.inference.restricted import joint_covariance, restricted
from verosim.numerics.objective import Target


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
    covariance = gradient @ maxima.covariance @ gradient.swapaxes(1, 2) * widening[:, None, None]
    return Sampling(value.reshape(-1, width), covariance, degrees)
