"""Intervals that keep their level in small samples: exact ones where they exist, and otherwise a higher cut-off."""

import numpy as np
from scipy import special
from statsmodels.stats.proportion import proportion_confint

from verosim.arrays import Floats, Integers
from verosim.models.independent.structure import Structure
from verosim.models.interface import IntervalMethod, Reference
from verosim.models.rows import Rows


def reference(structure: Structure, rows: Rows, sizes: Integers) -> Reference:
    """For each member, which has `sizes` coefficients.

    Its units are rows if two or more of the family's parameters are estimated, and otherwise trials. A model with
    neither estimates no spread and keeps the chi-square cut-off.
    """
    if sum(rule.form != "fixed" for rule in structure.rules) > 1:
        units = rows.weights.sum(axis=1)
    elif structure.family.has_trials:
        units = (rows.weights * rows.trials_or_one).sum(axis=1)
    else:
        units = np.full(1, np.inf)
    return Reference(np.broadcast_to(units, len(sizes)), units - np.maximum(sizes - 1, 1))


def is_normal_linear(structure: Structure) -> bool:
    """Whether the response, or its logarithm, is normal with a linear mean and a constant spread."""
    rules = structure.rules
    return bool(structure.family.normal_scale) and rules[0].is_direct and rules[1].form == "constant"


def has_known_sd(structure: Structure) -> bool:
    """Whether the response is normal with a linear mean, and each row gives its own sd, as in a meta-analysis."""
    rules = structure.rules
    return structure.family.normal_scale == "identity" and rules[0].is_direct and rules[1].is_known


def methods(structure: Structure, rows: Rows) -> list[IntervalMethod]:
    method: IntervalMethod = "t" if is_normal_linear(structure) else "profile"
    if structure.family.exact_interval and structure.size == 1:
        matrix = structure.predictors[0].matrix
        method = "exact" if structure.rules[0].is_direct and (matrix is None or (matrix == 1).all()) else method
    return [method if each else "profile" for each in rows.is_plain]


def rate_limits(structure: Structure, rows: Rows, exposure: Floats | None, level: float) -> Floats:
    """Clopper and Pearson's limits for a proportion, or Garwood's for a Poisson mean, on the link scale."""
    tail, events = (1 - level) / 2, (rows.weights * rows.lower).sum(axis=1)
    if structure.family.exact_interval == "clopper_pearson":
        trials = (rows.weights * rows.trials_or_one).sum(axis=1)
        # The upper limit is the failures' lower one, which keeps its digits near 1.
        lower, upper = (proportion_confint(each, trials, 1 - level, "beta")[0] for each in (events, trials - events))
        return np.stack([special.logit(lower), -special.logit(upper)])
    total = (rows.weights * (1 if exposure is None else exposure[rows.source])).sum(axis=1)
    ends = [np.where(events > 0, special.gammaincinv(events, tail), 0), special.gammainccinv(events + 1, tail)]
    return np.asarray(np.log(np.stack(ends) / total))


def log_sd_limits(log_sd: Floats, counts: Floats, sizes: Integers, level: float) -> Floats:
    """The chi-square interval of a normal regression's spread, from its maximum-likelihood estimate."""
    quantiles = special.chdtri(counts - (sizes - 1), np.array([[1 - level], [1 + level]]) / 2)
    return np.asarray(log_sd + np.log(counts / quantiles) / 2)
