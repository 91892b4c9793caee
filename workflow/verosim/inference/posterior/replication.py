"""The posterior predictive check (Gelman, Meng and Stern, 1996): do data drawn from the posterior look real?

Each replicate is drawn at one point of the posterior, and recorded as the real data were. Two statistics are of
quantile residuals at that same point, which see misfit that the covariates would hide. A replicate's residuals are
standard normal by construction, so those are drawn directly. A family without such residuals has its
model's own checks.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.models.predictive import Statistic
from verosim.models.regression import Regression
from verosim.models.rows import pick
from verosim.policy import Policy

_MOST_REPLICATES = 399
_LEAST_REPLICATES = 199
"""The fewest with which a two-sided p-value can reach `_FAILS`."""
_PASSES, _MODE_SEARCH = 4, 10_000
"""What a replicate costs, in the rows of a fit's refit: for each of its own, and for finding the random effects."""
_FAILS, _MINOR = 0.01, 0.05
_LARGE_RATIO = 1.2
_LARGE_DISTANCE = 0.03
"""A misfit smaller than these is no more than minor, however certain. A fit's checks use the same."""
_VALUES = 1 << 16
"""Points × rows whose parameters are found at once."""
_SHARES = np.linspace(0, 1, 101)


class PredictiveCheck(NamedTuple):
    check: str
    statistic: float
    replicated: float
    """The median over the replicates."""
    lower: float
    upper: float
    p_value: float
    verdict: str


@dataclass(frozen=True)
class Replication:
    checks: list[PredictiveCheck]
    shares: Floats
    observed: Floats
    """The data's quantiles at those shares."""
    band: Floats
    """The median and the two limits of the replicates' quantiles."""


def replicates_for(model: Regression, policy: Policy) -> int:
    """0 where replicates cannot be made."""
    rows = model.counts[0]
    if not model.can_simulate or not 3 <= rows <= policy.replicated_rows:
        return 0
    cost = rows * model.family.tail_cost(float(model.rows.trials_or_one.max()))
    # With random effects, each replicate's residuals need a search for their modes.
    cost += _MODE_SEARCH if model.integration else 0
    return _MOST_REPLICATES if cost * _MOST_REPLICATES * _PASSES <= policy.check_work else _LEAST_REPLICATES


@np.errstate(all="ignore")
def replicate(model: Regression, theta: Floats, rng: np.random.Generator, level: float) -> Replication:
    """`theta` has a row for each replicate."""
    values, real_scores = _values(model), _scores(model, theta, rng)
    statistics, quantiles, own = [], [], dict[str, Statistic]()
    for point in theta:
        drawn = _values(copy := model.simulate(point, rng, 1))
        quantiles.append(np.quantile(drawn, _SHARES, method="inverted_cdf"))
        real, fresh = _of_values(model, values), _of_values(model, drawn)
        if model.family.has_tails:
            scores = next(real_scores)
            real, fresh = real | _of_scores(scores), fresh | _of_scores(rng.standard_normal(len(scores)))
        elif not model.integration:
            own, of_copy = (dict(each.predictive(point[None], rng).statistics or {}) for each in (model, copy))
            real |= {name: each.values[0] for name, each in own.items()}
            fresh |= {name: each.values[0] for name, each in of_copy.items()}
        statistics.append([list(real.values()), list(fresh.values())])
    notable = {"ks": _LARGE_DISTANCE} | {name: each.notable for name, each in own.items()}
    ends = [0.5, (1 - level) / 2, (1 + level) / 2]
    checks = [
        _judged(name, each[0], each[1], ends, notable.get(name))
        for name, each in zip(real, np.transpose(statistics), strict=True)
    ]
    band = np.quantile(quantiles, ends, axis=0, method="inverted_cdf")
    return Replication(checks, _SHARES, np.quantile(values, _SHARES, method="inverted_cdf"), band)


def _scores(model: Regression, theta: Floats, rng: np.random.Generator) -> Iterator[Floats]:
    """The real data's residuals at each point. One search finds the random effects at many points."""
    step = max(_VALUES // int(model.counts[0]), 1)
    for first in range(0, len(theta), step):
        predictive = model.predictive(points := theta[first : first + step], rng)
        for number in range(len(points)):
            eta = [pick(each, slice(number, number + 1), slice(None)) for each in predictive.eta]
            yield replace(predictive, eta=eta).residuals(rng).scores[0]


def _values(model: Regression) -> Floats:
    """One for each observation: a share where there are trials, and a censored value's limit."""
    rows = model.rows
    values = model.typical_values / rows.trials_or_one
    return np.repeat(values[0], rows.weights[0].astype(np.intp))


def _of_values(model: Regression, values: Floats) -> dict[str, float]:
    if not model.family.support.is_ordered:
        return {}
    found = {"mean": values.mean()}
    if not model.family.has_trials:
        found |= {"sd": values.std(), "maximum": values.max()}
    elif model.rows.trials_or_one.max() > 1:
        found |= {"sd": values.std()}
    if "sd" in found and model.family.support.includes_lower:
        found["zeros"] = (values == 0).sum()
    return found


def _of_scores(scores: Floats) -> dict[str, float]:
    middles = (np.arange(len(scores)) + 0.5) / len(scores)
    distance = np.abs(special.ndtr(np.sort(scores)) - middles).max() + 0.5 / len(scores)
    return {"dispersion": (scores**2).mean(), "ks": distance}


def _judged(name: str, real: Floats, fresh: Floats, ends: list[float], notable: float | None) -> PredictiveCheck:
    """A statistic that has a `notable` value shows a misfit only by being high."""
    above, below = ((each.sum() + 1) / (len(real) + 1) for each in (~(fresh < real), ~(fresh > real)))
    p_value = above if notable else min(2 * min(above, below), 1)
    statistic, (typical, lower, upper) = np.median(real), np.quantile(fresh, ends, method="inverted_cdf")
    is_large = statistic > notable if notable else not 1 / _LARGE_RATIO < statistic / typical < _LARGE_RATIO
    verdict = "fail" if p_value <= _FAILS and is_large else "minor" if p_value <= _MINOR else "pass"
    return PredictiveCheck(name, statistic, typical, lower, upper, p_value, verdict)
