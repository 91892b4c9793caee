"""Are hazards proportional? The score test of each covariate's effect changing with the rank of time.

It is Grambsch and Therneau's test on Schoenfeld's residuals (Biometrika 81, 1994), with Breslow's ties. It takes the
model's own hazard ratios for Cox's, and allows for the difference by one step of Newton's method.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import special

from verosim.arrays import Flags, Floats, Integers
from verosim.datasets.sample import Sample

_LEAST_EVENTS = 10
_MOST_LEVELS = 50
_DEPENDENT = 1e-10


def changing_hazards(
    sample: Sample, log_hazards: Floats, covariates: list[str], strata: Collection[str] = ()
) -> dict[str, tuple[float, float]]:
    """For each covariate: the correlation of its residuals with time, without a sign, and its p-value.

    There are none unless every row is an event or is still waiting for one.
    """
    is_event = sample.lower == sample.upper
    if not (is_event | np.isposinf(sample.upper)).all() or sample.below is not None or is_event.sum() < _LEAST_EVENTS:
        return {}
    covariates = [name for name in covariates if name not in strata]
    columns = {name: each for name in covariates if (each := _columns(sample.covariates[name])).size}
    if not columns:
        return {}
    design = np.hstack(list(columns.values()))
    codes = np.asarray(sample.covariates.groupby(list(strata), observed=True).ngroup() if strata else 0)
    risks = np.exp(log_hazards - log_hazards.max())
    (score, timed), information = _derivatives(sample, is_event, risks, design, codes)
    regression = information[1] @ np.linalg.pinv(information[0], _DEPENDENT, hermitian=True)
    score, variance = timed - regression @ score, information[2] - regression @ information[1]
    events, found, first = np.sum(is_event * _weights(sample)), {}, 0
    for name, own in columns.items():
        at = slice(first, first := first + own.shape[1])
        inverse = np.linalg.pinv(variance[at, at], _DEPENDENT, hermitian=True)
        deviance, rank = score[at] @ inverse @ score[at], round(np.trace(inverse @ variance[at, at]))
        if rank:
            found[name] = float(np.sqrt(deviance / events)), float(special.chdtrc(rank, deviance))
    return found


def _columns(covariate: pd.Series) -> Floats:
    """Standardised: the number itself, or whether a row has each level after the first."""
    if isinstance(covariate.dtype, pd.CategoricalDtype):
        codes = covariate.array.codes
        values = 1.0 * (codes[:, None] == np.unique(codes)[1:_MOST_LEVELS])
    else:
        values = covariate.to_numpy()[:, None]
    values = values[:, np.ptp(values, axis=0) > 0]
    return np.asarray((values - values.mean(axis=0)) / values.std(axis=0))


def _weights(sample: Sample) -> Floats:
    return np.ones(len(sample)) if sample.weights is None else sample.weights


def _derivatives(
    sample: Sample, is_event: Flags, risks: Floats, design: Floats, strata: Integers
) -> tuple[list[Floats], list[Floats]]:
    """Of the partial likelihood: its scores and its information, with each event weighed by each power of its rank."""
    weights = _weights(sample)
    grid, which = np.unique(sample.lower[is_event], return_inverse=True)
    deaths = np.bincount(which, weights[is_event])
    ranks = (np.cumsum(deaths) - deaths / 2) / deaths.sum() - 0.5
    # The strata's times are laid end to end.
    entries = np.full(len(sample), -np.inf) if sample.above is None else sample.above
    entries, exits = (
        strata * (len(grid) + 1) + np.searchsorted(grid, each, "right") for each in (entries, sample.lower)
    )
    times, which = np.unique(exits[is_event], return_inverse=True)
    deaths, ranks = np.bincount(which, weights[is_event]), ranks[times % (len(grid) + 1) - 1]
    # A row is at risk at the times from `first` up to, but not including, `end`.
    first, end = np.searchsorted(times, [entries, exits], side="right")

    def at_risk(values: Floats) -> Floats:
        changes = np.bincount(end, values, len(times) + 1) - np.bincount(first, values, len(times) + 1)
        return np.cumsum(changes[::-1])[::-1][1:]

    risks = weights * risks
    totals = at_risk(risks)
    means = np.column_stack([at_risk(risks * column) for column in design.T]) / totals[:, None]
    residuals = (design[is_event] - means[which]) * weights[is_event, None]
    information = []
    for power in range(3):
        counted = deaths * ranks**power
        exposure = np.append(0, np.cumsum(counted / totals))
        information.append(
            (design.T * risks * (exposure[end] - exposure[first])) @ design - (means.T * counted) @ means
        )
    return [residuals.sum(axis=0), ranks[which] @ residuals], information
