"""The profiles of every coefficient of a model."""

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.inference.maxima import Maxima
from verosim.inference.profile.limits import Limits, limits
from verosim.models.interface import Model, chi_square_cutoff


def coefficient_limits(
    model: Model, maxima: Maxima, usable: Integers, level: float, small_sample: bool = True
) -> Limits:
    """At the chi-square cut-off, then for `small_sample` at the model's own. Requests go by member and coefficient."""
    size = len(model.coefficients)
    members = np.repeat(usable, size)
    target = model.coefficients.target(members, np.tile(np.arange(size), len(usable)))
    cutoffs = [np.full(len(members), chi_square_cutoff(level))]
    if small_sample:
        gradient = target(maxima.theta[members], np.arange(len(members)), order=1).gradient
        # These methods make their own limits, so the second cut-off would be wasted.
        is_exact = np.isin(model.interval_methods, ("exact", "satterthwaite", "knapp_hartung"))[members]
        cutoffs.append(np.where(is_exact, cutoffs[0], model.cutoffs(level, members, gradient)))
    return limits(model, maxima, members, target, cutoffs)


def profile_ends(model: Model, usable: Integers, found: Limits) -> Floats:
    """Those limits of the free coefficients by cut-off, side, member and coefficient."""
    ends = np.full((len(found.ends), 2, *model.starts[0].shape), np.nan)
    ends[:, :, usable] = found.ends.reshape(len(ends), 2, len(usable), len(model.coefficients))
    return ends
