"""What a fit says in natural units: means, quantiles, chances of events and contrasts, with their intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.families.base import Eta, Family
from verosim.families.distribution import event_ends, finite
from verosim.families.numerical import differentiate
from verosim.families.probability import LARGEST_COUNT, log_probability, log_tails, quantile
from verosim.inference.batch import Batch
from verosim.inference.inputs import Covariates, Inputs, pick
from verosim.inference.intervals import exact_rate_limits, methods, small_sample_cutoff
from verosim.inference.likelihood import Evaluation
from verosim.inference.profile import Target, limits, linear_target, spread
from verosim.inference.rows import ONE
from verosim.language.events import Event
from verosim.numerics.links import LINKS

PROFILED_WORK = 2_000_000
"""Distinct rows × quantities up to which intervals are profiled. Past it the delta method agrees with the profile."""


@dataclass(frozen=True)
class Quantity:
    """A smooth function of the parameters that ranges over the whole line, and the way back to natural units."""

    near: Callable[[Eta, Floats], Callable[[Eta], Floats]]
    """Given parameters and trials, the function around those parameters."""
    natural: Callable[[Floats], Floats]


def mean_of(family: Family) -> Quantity:
    return Quantity(lambda _, trials: family.linked_mean, LINKS[family.mean_link].inverse)


def quantile_of(family: Family, q: float) -> Quantity:
    if not family.discrete:
        link = LINKS[family.support.link]
        return Quantity(
            lambda _, trials: lambda eta: link.forward(quantile(family, np.asarray(q), eta, trials)), link.inverse
        )

    def smoothed(centre: Eta, trials: Floats) -> Callable[[Eta], Floats]:
        """Each count's probability is spread over the unit below it, which makes the quantile continuous."""
        count = quantile(family, np.asarray(q), centre, trials)
        # Among large counts a wider step has the same slope, and does not lose it to rounding.
        step = np.ceil((count + 1) / 1e4)

        def linked(eta: Eta) -> Floats:
            below, reached = np.exp(log_tails(family, np.stack([count - step, count]), eta, trials)[0])
            return np.asarray(np.log(count + 1 - step * (reached - q) / (reached - below)))

        return linked

    return Quantity(smoothed, _count_from_log)


def _count_from_log(linked: Floats) -> Floats:
    count = np.maximum(np.ceil(np.exp(linked) * (1 - 1e-9)) - 1, 0)
    return np.asarray(np.where(count < LARGEST_COUNT / 2, count, count * np.inf))


def chance_of(family: Family, event: Event) -> Quantity:
    after, until = event_ends(event, family)

    def log_odds(eta: Eta, trials: Floats) -> Floats:
        outside = np.logaddexp(log_tails(family, after, eta, trials)[0], log_tails(family, until, eta, trials)[1])
        return np.asarray(log_probability(family, after, until, eta, trials).value - outside)

    return Quantity(lambda _, trials: partial(log_odds, trials=trials), LINKS["logit"].inverse)


@dataclass(frozen=True)
class Points:
    """Values of the covariates, one a row of the frame."""

    frame: pd.DataFrame
    trials: Floats | None = None
    exposure: Floats | None = None


@np.errstate(all="ignore")
def predicted(
    batch: Batch, lines: Integers, points: Points, quantity: Quantity, level: float, profiled: bool = True
) -> Floats:
    """The estimate and its two limits, each by line and point."""
    structure, count = batch.structure, len(points.frame)
    every, source = np.repeat(lines, count), np.tile(np.arange(count), len(lines))[:, None]
    rotations = [pick(each, every, slice(None)) for each in batch.problems.basis.rotations]
    inputs = Covariates.of(structure, points.frame, points.exposure, new=True).inputs(source, rotations)
    trials = np.ones(source.shape) if points.trials is None else points.trials[source]

    def target(theta: Floats, which: Integers) -> Evaluation:
        own, units = inputs.pick(which), batch.likelihood.units(every[which])
        etas = own.etas(structure, theta * units, True)
        eta = [np.broadcast_to(each.value, (len(which), 1)) for each in etas]
        jet = differentiate(quantity.near(eta, trials[which]), eta, batch.family).compose(etas)
        gradient, hessian = np.zeros(theta.shape), np.zeros((*theta.shape, theta.shape[1]))
        own.accumulate(structure, jet, ONE, gradient, hessian)
        return Evaluation(jet.value[:, 0], gradient * units, hessian * units[:, :, None] * units[:, None, :])

    is_exact = np.array(methods(batch))[every] == "exact"
    found = np.empty((3, len(every)))
    if len(inexact := np.flatnonzero(~is_exact)):
        found[:, inexact] = _intervals(
            batch, every[inexact], lambda at, which: target(at, inexact[which]), level, profiled
        )
    if len(exact := np.flatnonzero(is_exact)):
        found[:, exact] = _over_exact_interval(batch, every[exact], inputs.pick(exact), trials[exact], quantity, level)
    natural = quantity.natural(found)
    if batch.family.has_trials and points.trials is not None:
        natural = np.minimum(natural, np.maximum(trials[:, 0], 1))
    return natural.reshape(3, len(lines), count)


@np.errstate(all="ignore")
def contrasts(batch: Batch, line: int, weights: Floats, level: float) -> Floats:
    """The estimate and two limits of each weighted sum of the coefficients."""
    return _intervals(
        batch, np.full(len(weights), line), linear_target(weights @ batch.to_coefficients[line]), level, True
    )


def _intervals(batch: Batch, lines: Integers, target: Target, level: float, profiled: bool) -> Floats:
    cutoff, maxima = small_sample_cutoff(batch, level)[lines], batch.maxima.take(lines)
    work = batch.likelihood.width * len(lines) / len(np.unique(lines))
    if profiled and (work <= PROFILED_WORK or not maxima.is_peak.all()):
        found = limits(batch.likelihood, batch.maxima, lines, target, [cutoff])
        return np.stack([np.where(found.is_arbitrary, np.nan, found.estimate), *found.ends[0]])
    value, gradient, _ = target(maxima.theta, np.arange(len(lines)))
    variance, is_unlimited = spread(maxima, gradient)
    half = np.where(is_unlimited, np.nan, np.sqrt(np.where(np.isfinite(value), variance, 0) * cutoff))
    return np.stack([value, value - half, value + half])


def _over_exact_interval(
    batch: Batch, lines: Integers, inputs: Inputs, trials: Floats, quantity: Quantity, level: float
) -> Floats:
    """The range of a quantity as a lone rate crosses its exact interval."""
    lower, upper = exact_rate_limits(batch, level)[:, lines, None]
    link, shares = LINKS[batch.family.parameters[0].link], np.linspace(0, 1, 199)[1:-1]
    between = link.forward(link.inverse(lower) * (1 - shares) + link.inverse(upper) * shares)
    rates = np.concatenate([batch.coefficients()[lines], lower, upper, between], axis=1)
    eta = finite(rates) + (0 if inputs.offset is None else inputs.offset)
    values = quantity.near([eta], trials)([eta])
    values = np.where(np.isinf(rates) & (np.abs(values) > 50), values * np.inf, values)
    return np.stack([values[:, 0], values.min(axis=1), values.max(axis=1)])
