"""The coefficients' standard errors and intervals, with the small-sample rules of the reported ones."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.errors import InputError, Problem
from verosim.inference.batch import Batch
from verosim.inference.newton import End
from verosim.inference.profile import UNLIMITED_VARIANCE, chi_square_cutoff

Method = Literal["exact", "t", "profile"]


def small_sample_cutoff(batch: Batch, level: float) -> Floats:
    """m log(1 + t² / d), with Student's t on d = m - (k - 1): the deviance at the end of a regression's t interval.

    m counts rows if two or more of the family's parameters are estimated, and otherwise trials. A model with
    neither estimates no spread and keeps the chi-square cut-off.
    """
    rows = batch.problems.distinct
    if sum(rule.form != "fixed" for rule in batch.structure.rules) > 1:
        count = batch.counts
    elif batch.family.has_trials:
        count = (rows.weights * rows.trials_or_one).sum(axis=1)
    else:
        return np.full(batch.lines, chi_square_cutoff(level))
    degrees = np.maximum(count - max(batch.structure.size - 1, 1), 1)
    return np.asarray(
        np.maximum(count, degrees + 1) * np.log1p(special.stdtrit(degrees, (1 + level) / 2) ** 2 / degrees)
    )


def methods(batch: Batch) -> list[Method]:
    rows, rules, name = batch.problems.distinct, batch.structure.rules, batch.family.name
    method: Method = "profile"
    if name in ("bernoulli", "binomial", "poisson") and batch.structure.size == 1 and rules[0].is_direct:
        matrix = batch.structure.predictors[0].matrix
        method = "exact" if matrix is None or (matrix == 1).all() else method
    elif name in ("normal", "lognormal") and rules[0].is_direct and rules[1].form == "constant":
        method = "t"
    is_plain = np.broadcast_to((rows.lower == rows.upper).all(axis=1), batch.lines)
    is_plain = is_plain & (rows.rounded_to is None and rows.above is None and rows.below is None)
    return [method if each else "profile" for each in is_plain]


def exact_rate_limits(batch: Batch, level: float) -> Floats:
    """Clopper and Pearson's limits for a proportion, or Garwood's for a Poisson mean, on the link scale."""
    rows, tail = batch.problems.distinct, (1 - level) / 2
    events = (rows.weights * rows.lower).sum(axis=1)
    if batch.family.has_trials:
        rest = (rows.weights * rows.trials_or_one).sum(axis=1) - events
        lower, upper = (
            np.where(a > 0, special.logit(special.betaincinv(a, b + 1, tail)), -np.inf)
            for a, b in ((events, rest), (rest, events))
        )
        return np.stack([lower, -upper])
    exposure = batch.problems.sample.exposure
    total = (rows.weights * (1 if exposure is None else exposure[rows.source])).sum(axis=1)
    ends = [np.where(events > 0, special.gammaincinv(events, tail), 0), special.gammainccinv(events + 1, tail)]
    return np.asarray(np.log(np.stack(ends) / total))


@dataclass(frozen=True)
class Estimates:
    """Arrays of (lines, coefficients) on the scale that tables report, NaN for a failed line."""

    estimate: Floats
    se: Floats
    profile: Floats | None = None
    reported: Floats | None = None
    """These two have the lower and upper limit along a first axis."""


@np.errstate(all="ignore")
def estimates(batch: Batch, level: float | None = None, small_sample: bool = True) -> Estimates:
    """With a level, the intervals too."""
    structure = batch.structure
    ends = None if level is None else _coefficient_limits(batch, level, small_sample)
    coefficients = batch.coefficients()
    turned = batch.to_coefficients
    variance = ((turned @ batch.maxima.covariance) * turned).sum(axis=2)
    value, slope, _ = structure.coefficient_jet(coefficients)
    is_inside = np.isfinite(coefficients) & (batch.summit.end != End.WALL)[:, None]
    is_inside &= batch.maxima.is_peak[:, None] | (variance < UNLIMITED_VARIANCE * (turned**2).sum(axis=2))
    # Where a spread has collapsed or exploded, the curvature in the other coefficients means nothing either.
    is_inside &= (batch.maxima.is_steady | batch.family.discrete)[:, None]
    se = np.where(is_inside, np.sqrt(variance) * np.abs(slope), np.nan)
    if ends is None:
        return Estimates(value, se)
    # A coefficient with only a maximum is searched on a scale that runs the other way.
    is_reversed = np.array([each.range.width < 0 for each in structure.predictors for _ in each.terms], bool)
    return Estimates(value, se, *structure.reported(np.where(is_reversed, ends[:, ::-1], ends)))


def _coefficient_limits(batch: Batch, level: float, small_sample: bool) -> Floats:
    if not 0 < level < 1:
        raise InputError(Problem("level", "must lie between 0 and 1, such as 0.95."))
    method, size = np.array(methods(batch)), batch.structure.size
    cutoffs = [np.full(batch.lines, chi_square_cutoff(level))]
    if small_sample:
        cutoffs.append(np.where(method == "exact", cutoffs[0], small_sample_cutoff(batch, level)))
    found = batch.profile(cutoffs)
    ends = np.full((len(cutoffs), 2, batch.lines, size), np.nan)
    ends[:, :, batch.usable] = found.ends.reshape(len(cutoffs), 2, len(batch.usable), size)
    if not small_sample:
        return ends
    if len(exact := batch.usable[method[batch.usable] == "exact"]):
        ends[1, :, :, 0][:, exact] = exact_rate_limits(batch, level)[:, exact]
    if len(normal := batch.usable[method[batch.usable] == "t"]):
        count = batch.counts[normal]
        quantiles = special.chdtri(count - (size - 1), np.array([[1 - level], [1 + level]]) / 2)
        ends[1, :, :, -1][:, normal] = batch.coefficients()[normal, -1] + np.log(count / quantiles) / 2
    return ends
