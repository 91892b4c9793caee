"""The profiles of every coefficient of a model."""

from dataclasses import replace

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.inference.maxima import Maxima
from verosim.inference.profile.limits import Limits, limits
from verosim.models.interface import Model, chi_square_cutoff
from verosim.numerics.objective import Target, selected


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
    is_profiled = np.ones(size, bool)
    is_profiled[list(model.geometry.quadratic)] = False
    if is_profiled.all():
        return limits(model, maxima, members, target, cutoffs)
    found, own = (
        _quadratic_limits(maxima.take(members), target, cutoffs),
        np.flatnonzero(np.tile(is_profiled, len(usable))),
    )
    profiled = limits(model, maxima, members[own], selected(target, own), [each[own] for each in cutoffs])
    found.estimate[own], found.is_arbitrary[own] = profiled.estimate, profiled.is_arbitrary
    found.ends[:, :, own] = profiled.ends
    return replace(found, higher=profiled.higher)


def _quadratic_limits(maxima: Maxima, target: Target, cutoffs: list[Floats]) -> Limits:
    value, gradient, _ = target(maxima.theta, np.arange(len(maxima.theta)), order=1)
    value, half = (
        np.where(maxima.is_inestimable(gradient), np.nan, value),
        np.sqrt(maxima.spread(gradient)[0] * cutoffs),
    )
    ends = np.stack([value - half, value + half], axis=1)
    return Limits(value, np.zeros(len(value), bool), ends, np.sqrt(np.stack([cutoffs] * 2, axis=1)), [])


def profile_ends(model: Model, usable: Integers, found: Limits) -> Floats:
    """Those limits of the free coefficients by cut-off, side, member and coefficient."""
    ends = np.full((len(found.ends), 2, *model.starts[0].shape), np.nan)
    ends[:, :, usable] = found.ends.reshape(len(ends), 2, len(usable), len(model.coefficients))
    return ends
