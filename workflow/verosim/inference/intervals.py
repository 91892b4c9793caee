"""Exact and profile intervals of coefficients and of any other target, and the deviance at a target's given value."""

from dataclasses import replace

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.errors import InputError, Problem
from verosim.families.distribution import finite
from verosim.inference.fits import Fits
from verosim.inference.profile.coefficients import coefficient_limits, profile_ends
from verosim.inference.profile.limits import limits
from verosim.models.coefficients import Coefficients
from verosim.models.interface import Reference
from verosim.numerics.objective import Penalty, Target, renumbered, selected
from verosim.numerics.optimum import Ending
from verosim.numerics.unfolding import climb_unfolded

_EXACT_GRID = 199
_FAR_ON_LINK = 50
_STIFFNESS = 1e4
"""Of the penalty that holds a target at a value, against the target's own precision. What is left is corrected for."""
_LEAST_VARIANCE = 1e-3
"""Of a target on a boundary, in its own units."""
_UNFINISHED = 1e-2
"""A search that stalls with a greater decrement overstates the deviance by an unknown amount."""
_CHI_SQUARE = Reference(np.asarray(np.inf), np.asarray(np.inf))


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(Problem("level", "must lie between 0 and 1, such as 0.95."))


@np.errstate(all="ignore")
def coefficient_intervals(fits: Fits, level: float, small_sample: bool = True) -> Floats:
    """By side, member and coefficient, as tables give them: the likelihood's own limits, or the plain profile's."""
    return in_order(fits.model.coefficients, free_limits(fits, level, small_sample))


@np.errstate(all="ignore")
def free_limits(fits: Fits, level: float, small_sample: bool) -> Floats:
    check_level(level)
    ends = _profile_ends(fits, level, small_sample)[int(small_sample)]
    if not small_sample:
        return np.asarray(ends)
    exact = fits.model.exact_limits(level, fits.free)
    return np.where(np.isnan(exact) | np.isnan(fits.logliks)[:, None], ends, exact)


@np.errstate(all="ignore")
def with_profiles(fits: Fits, level: float) -> Fits:
    """The same fits with their coefficients' limits at this level, made now unless verifying the maximum gave them."""
    return replace(fits, profiled=fits.profiled | {level: _profile_ends(fits, level, small_sample=True)})


def _profile_ends(fits: Fits, level: float, small_sample: bool) -> Floats:
    if level in fits.profiled:
        return fits.profiled[level]
    found = coefficient_limits(fits.model, fits.maxima, fits.usable, level, small_sample)
    return profile_ends(fits.model, fits.usable, found)


def in_order(coefficients: Coefficients, ends: Floats) -> Floats:
    """Free limits as reported. A coefficient with only a maximum is searched on a scale that runs the other way."""
    is_reversed = coefficients.slopes(np.zeros(len(coefficients)))[0] < 0
    return coefficients.reported(np.where(is_reversed, ends[::-1], ends))


@np.errstate(all="ignore")
def interval(
    fits: Fits, members: Integers, target: Target, levels: Floats, small_sample: bool = True, slack: float = 0.0
) -> Floats:
    """The estimate and two limits of function i of the target, under the fit of `members[i]`, on the target's scale.

    `slack` is as for `limits`.
    """
    found = np.empty((3, len(members)))
    is_exact = np.array(fits.model.interval_methods)[members] == "exact"
    for level in np.unique(levels[is_exact]):
        exact = np.flatnonzero(is_exact & (levels == level))
        found[:, exact] = _over_exact_interval(fits, members[exact], selected(target, exact), level)
    if len(rest := np.flatnonzero(~is_exact)):
        found[:, rest] = profile_interval(
            fits, members[rest], selected(target, rest), levels[rest], small_sample, slack
        )
    if fits.model.family.mean_may_be_infinite or fits.model.family.support.varies:
        # Other parameters may give a finite mean, or a chance above 0, but no profile can start from infinity.
        found[1:, np.isinf(found[0])] = np.nan
    return found


def profile_interval(
    fits: Fits, members: Integers, target: Target, levels: Floats, small_sample: bool, slack: float = 0.0
) -> Floats:
    gradient = target(fits.maxima.theta[members], np.arange(len(members)), order=1).gradient
    reference = fits.model.reference(members, gradient) if small_sample else _CHI_SQUARE
    found = limits(fits.model, fits.maxima, members, target, [reference.cutoffs(levels)], slack)
    return np.stack([np.where(found.is_arbitrary, np.nan, found.estimate), *found.ends[0]])


def deviance_at(fits: Fits, members: Integers, target: Target, values: Floats) -> Floats:
    """The likelihood-ratio statistic of each function having its value, by the penalty method. NaN if unknown."""
    model, maxima = fits.model, fits.maxima.take(members)
    gradient = target(maxima.theta, np.arange(len(members)), order=1).gradient
    size, found = np.vecdot(gradient, gradient), np.zeros(len(members))
    if not len(moving := np.flatnonzero(size > 0)):
        return found
    # Against a wall the variance is next to 0, and a penalty as stiff as that would stop any search.
    variance = np.clip(maxima.spread(gradient)[0], _LEAST_VARIANCE * size * ~maxima.is_peak, size)
    # From a boundary there is no slope to follow back. A separation had one before its last drift.
    starts = [np.where(maxima.is_regular[:, None], maxima.theta - maxima.drift, maxima.start)]
    starts += [each[members] for each in model.starts[1:] if model.geometry.obstacles.steepening]
    tries, start = np.tile(moving, len(starts)), np.concatenate([each[moving] for each in starts])
    objective, stiffness = renumbered(model.search_objective, members[tries]), _STIFFNESS / variance
    penalty = Penalty(selected(target, tries), values[tries], stiffness[tries])
    best = climb_unfolded(
        model.coefficients.folds, objective, start, model.geometry.obstacles, 1e-6, penalty=penalty, value_only=True
    ).best_of(len(moving))
    miss = target(best.theta, moving, order=0).value - values[moving]
    found[moving] = np.maximum(2 * (maxima.value[moving] - best.value) + stiffness[moving] * miss**2, 0)
    found[moving[(best.ending >= Ending.STALLED) & (best.decrement > _UNFINISHED)]] = np.nan
    return found


def _over_exact_interval(fits: Fits, members: Integers, target: Target, level: float) -> Floats:
    """The range of a target as a model's only coefficient, a rate, crosses its exact interval."""
    coefficients, link = fits.model.coefficients, fits.model.family.parameters[0]
    lower, upper = fits.model.exact_limits(level, fits.free)[:, members]
    shares = np.linspace(0, 1, _EXACT_GRID)[1:-1]
    between = link.to_link(link.from_link(lower) * (1 - shares) + link.from_link(upper) * shares)
    rates = np.concatenate([fits.free[members], lower, upper, between], axis=1)
    theta = finite(rates) / coefficients.jacobian(fits.maxima.theta[members], members)[:, 0]
    which = np.repeat(np.arange(len(members)), rates.shape[1])
    values = target(theta.reshape(-1, 1), which, order=0).value.reshape(rates.shape)
    values = np.where(np.isinf(rates) & (np.abs(values) > _FAR_ON_LINK), values * np.inf, values)
    return np.stack([values[:, 0], values.min(axis=1), values.max(axis=1)])
