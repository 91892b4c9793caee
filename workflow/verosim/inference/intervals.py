"""The intervals that pages report, of the coefficients and of any other target."""

from dataclasses import replace

import numpy as np
from scipy import special

from verosim.arrays import Floats, Integers
from verosim.errors import InputError, Problem
from verosim.families.distribution import finite
from verosim.inference.cutoffs import cutoffs
from verosim.inference.fits import Fits
from verosim.inference.profile.coefficients import coefficient_limits, profile_ends
from verosim.inference.profile.limits import limits
from verosim.inference.restricted import restricted, satterthwaite
from verosim.models.coefficients import Coefficients
from verosim.models.interface import chi_square_cutoff
from verosim.models.quantities import Points, Quantity
from verosim.numerics.objective import Target, selected

PROFILED_WORK = 2_000_000
"""Distinct rows × targets up to which intervals are profiled. Past it the delta method agrees with the profile."""
_EXACT_GRID = 199
_FAR_ON_LINK = 50


@np.errstate(all="ignore")
def coefficient_intervals(fits: Fits, level: float, small_sample: bool = True) -> Floats:
    """By side, member and coefficient, as tables give them: the reported limits, or else the plain profile's."""
    if not 0 < level < 1:
        raise InputError(Problem("level", "must lie between 0 and 1, such as 0.95."))
    model, coefficients = fits.model, fits.model.coefficients
    if small_sample and (fits.dependence or restricted(fits)):
        members, places = np.indices(fits.free.shape)[:, fits.usable].reshape(2, -1)
        ends = np.full((2, *fits.free.shape), np.nan)
        ends[:, members, places] = interval(fits, members, coefficients.target(members, places), level)[1:]
        return _in_order(coefficients, ends)
    ends = _profile_ends(fits, level, small_sample)[int(small_sample)]
    if small_sample:
        exact = model.exact_limits(level, fits.free)
        ends = np.where(np.isnan(exact) | np.isnan(fits.logliks)[:, None], ends, exact)
    return _in_order(coefficients, ends)


@np.errstate(all="ignore")
def with_profiles(fits: Fits, level: float) -> Fits:
    """The same fits with their coefficients' limits at this level, made now unless verifying the maximum gave them."""
    return replace(fits, profiled=fits.profiled | {level: _profile_ends(fits, level, small_sample=True)})


def _profile_ends(fits: Fits, level: float, small_sample: bool) -> Floats:
    if level in fits.profiled:
        return fits.profiled[level]
    found = coefficient_limits(fits.model, fits.maxima, fits.usable, level, small_sample)
    return profile_ends(fits.model, fits.usable, found)


def _in_order(coefficients: Coefficients, ends: Floats) -> Floats:
    """As reported. A coefficient with only a maximum is searched on a scale that runs the other way."""
    is_reversed = coefficients.slopes(np.zeros(len(coefficients)))[0] < 0
    return coefficients.reported(np.where(is_reversed, ends[::-1], ends))


@np.errstate(all="ignore")
def interval(fits: Fits, members: Integers, target: Target, level: float, profiled: bool = True) -> Floats:
    """The estimate and two limits of function i of the target, under the fit of `members[i]`, on the target's scale.

    Unless `profiled`, or if that would be much work, the limits are the delta method's.
    """
    if reml := restricted(fits):
        return _from_restricted(reml, members, target, level)
    found = np.empty((3, len(members)))
    is_exact = np.array(fits.interval_methods)[members] == "exact"
    if len(exact := np.flatnonzero(is_exact)):
        found[:, exact] = _over_exact_interval(fits, members[exact], selected(target, exact), level)
    if len(rest := np.flatnonzero(~is_exact)):
        found[:, rest] = _from_likelihood(fits, members[rest], selected(target, rest), level, profiled)
    if fits.model.family.mean_may_be_infinite or fits.model.family.support.varies:
        # Other parameters may give a finite mean, or a chance above 0, but no profile can start from infinity.
        found[1:, np.isinf(found[0])] = np.nan
    return found


@np.errstate(all="ignore")
def predicted(
    fits: Fits, members: Integers, points: Points, quantity: Quantity, level: float, profiled: bool = True
) -> Floats:
    """The estimate and two limits in natural units, each by member and point."""
    model = fits.model
    linked = interval(fits, np.repeat(members, len(points)), model.target(quantity, points, members), level, profiled)
    natural = quantity.natural(model.family, linked).reshape(3, len(members), len(points))
    if model.family.has_trials and points.trials is not None and points.shares is None:
        return np.asarray(np.minimum(natural, np.maximum(points.trials, 1)))
    return natural


def contrasts(fits: Fits, member: int, weights: Floats, level: float) -> Floats:
    """The estimate and two limits of each weighted sum of a formula's coefficients."""
    members = np.full(len(weights), member)
    return interval(fits, members, fits.model.coefficients.combination(members, weights), level)


def _from_likelihood(fits: Fits, members: Integers, target: Target, level: float, profiled: bool) -> Floats:
    model, maxima = fits.model, fits.maxima.take(members)
    value, gradient, _ = target(maxima.theta, np.arange(len(members)), order=1)
    cutoff = cutoffs(fits, level, members, gradient)
    work = model.geometry.work * len(members) / len(np.unique(members))
    if profiled and (work <= PROFILED_WORK or not maxima.is_peak.all()):
        return _profiled(fits, members, target, cutoff)
    variance, is_unlimited = maxima.spread(gradient)
    value = np.where(maxima.is_inestimable(gradient), np.nan, value)
    half = np.where(is_unlimited, np.nan, np.sqrt(np.where(np.isfinite(value), variance, 0) * cutoff))
    return np.stack([value, value - half, value + half])


def _from_restricted(fits: Fits, members: Integers, target: Target, level: float) -> Floats:
    """Student's t for whatever involves the mean. A target of the variances alone is too lopsided, and is profiled."""
    maxima = fits.maxima.take(members)
    value, gradient, _ = target(maxima.theta, np.arange(len(members)), order=1)
    variance, degrees = satterthwaite(fits, members, gradient)
    half = special.stdtrit(degrees, (1 + level) / 2) * np.sqrt(variance)
    found = np.where(maxima.is_inestimable(gradient), np.nan, np.stack([value, value - half, value + half]))
    if len(own := np.flatnonzero(~gradient[:, fits.model.geometry.separable].any(axis=1))):
        cutoff = (
            cutoffs(fits, level, members[own], gradient[own])
            if fits.dependence
            else np.full(len(own), chi_square_cutoff(level))
        )
        found[:, own] = _profiled(fits, members[own], selected(target, own), cutoff)
    return found


def _profiled(fits: Fits, members: Integers, target: Target, cutoff: Floats) -> Floats:
    found = limits(fits.model, fits.maxima, members, target, [cutoff])
    return np.stack([np.where(found.is_arbitrary, np.nan, found.estimate), *found.ends[0]])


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
