"""States that describe a few rows instead of a distribution.

A state with a density makes the likelihood as high as one likes by shrinking onto a single value, and a few rows that
happen to lie close together give it a narrow peak of the same kind (McLachlan and Peel, Finite Mixture Models, 2000,
section 3.10). So does a state that puts a pole of its density on one row. None is a maximum worth reporting.
"""

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.models.rows import pick
from verosim.models.states.forward import Composition, Filtered

_ONE_VALUE = 0.95
"""A state with this share of its rows on one value has no spread that the data show."""
_FEW_ROWS = 10
_NARROW = np.log(10)
_POINTLIKE = np.log(1e8)
"""By so much its rows' log-density exceeds that of every other state's: narrow if they are few, or else a point."""


def has_collapsed(composition: Composition, slots: Integers, runs: list[Filtered], members: Integers) -> Flags:
    """For each point of the smoothed runs. `slots` are those of the sample's rows."""
    found = np.zeros(len(members), bool)
    chances = np.concatenate([run.smoothed[..., 1:] for run in runs], axis=2)
    for response in composition.continuous:
        emission = composition.emissions[response]
        values, lower, upper = (
            pick(each, members, slice(None))[:, None]
            for each in (emission.values, emission.rows.lower, emission.rows.upper)
        )
        # A point mass or a censored value has a probability, which cannot grow without limit.
        is_spread = ~emission.family.support.is_point_mass(values) & np.isfinite(upper - lower)
        weights = chances[..., emission.slots(slots)] * is_spread
        rows = weights.sum(axis=2)
        commonest = np.take_along_axis(np.broadcast_to(values, weights.shape), weights.argmax(2)[..., None], 2)
        is_one_value = np.vecdot(weights, values == commonest) > _ONE_VALUE * rows
        density = _mean_log_density(runs, response)
        second = np.sort(np.nan_to_num(density, nan=-np.inf), axis=1)[:, -2:-1]
        is_narrow = (density - second > np.where(rows < _FEW_ROWS, _NARROW, _POINTLIKE)) & np.isfinite(second)
        for terms in (each for run in runs for each in run.terms[response] if each.block.data is not None):
            has_pole = np.broadcast_to(emission.family.has_moving_pole(terms.eta), np.shape(terms.jet.value))
            found |= has_pole.reshape(len(found), -1).any(axis=1)
        found |= ((is_one_value | is_narrow) & (rows > 0.5)).any(axis=1)
    return found


def _mean_log_density(runs: list[Filtered], response: int) -> Floats:
    """By point and state, over the rows that the state accounts for."""
    shape = runs[0].smoothed.shape[:2]
    total, rows = np.zeros((2, shape[0] * shape[1]))
    for run in runs:
        present = np.ascontiguousarray(run.smoothed[..., 1:]).reshape(len(total), -1)
        for terms in run.terms[response]:
            weights = terms.weights(present)
            total += np.vecdot(weights, np.where(weights > 0, terms.jet.value, 0))
            rows += weights.sum(axis=1)
    return np.asarray((total / rows).reshape(shape))
