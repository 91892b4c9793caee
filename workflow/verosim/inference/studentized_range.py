"""The studentized range of k normal means, for many values at once.

SciPy's takes milliseconds a value, and a `by` analysis can need a million. Here the tail of the plain range is
tabulated once for each k, and averaged over the standard deviation by the trapezoidal rule on its logarithm.
"""

from functools import cache

import numpy as np
from scipy import optimize, special

from verosim.arrays import Floats

_RANGES = np.linspace(0, 30, 3001)
"""The logarithm of the tail is so nearly straight between these that it interpolates to five digits."""
_SCORES = np.linspace(-8, 24, 321)
_STEPS = np.linspace(-1, 1, 161)
_LOG_DENSITY_DROP = 40.0
"""The standard deviation is integrated until its density has fallen by this much."""
_BLOCK = 10_000
_FURTHEST = 1e12
"""A range so large that no level needs more, even on one degree of freedom."""


@cache
def _log_tails(means: int) -> Floats:
    """The largest mean is at z, and not all the others lie within the range below it."""
    below = special.log_ndtr(_SCORES)
    with np.errstate(divide="ignore"):
        within = np.log1p(-np.exp(special.log_ndtr(_SCORES - _RANGES[:, None]) - below))
    largest = np.exp((means - 1) * below - _SCORES**2 / 2)
    return np.asarray(np.log(-np.expm1((means - 1) * within) @ largest / largest.sum()))


def tail(ranges: Floats, means: int, degrees: Floats) -> Floats:
    """The chance of a greater range. `degrees` may be infinite."""
    ranges, degrees = np.broadcast_arrays(ranges, np.minimum(degrees, 1e12))
    found = np.empty(len(ranges))
    for first in range(0, len(ranges), _BLOCK):
        block = slice(first, first + _BLOCK)
        spare = degrees[block, None]
        above = np.sqrt(_LOG_DENSITY_DROP / spare)
        below = above + _LOG_DENSITY_DROP / spare
        logs = (above - below) / 2 + (above + below) / 2 * _STEPS
        density = np.exp(spare * (logs - np.expm1(2 * logs) / 2))
        tails = np.exp(np.interp(ranges[block, None] * np.exp(logs), _RANGES, _log_tails(means)))
        found[block] = np.vecdot(tails, density) / density.sum(axis=1)
    return np.minimum(found, 1)


@cache
def single_level(level: float, means: int, degrees: float) -> float:
    """The level at which each pair's t interval must be made for all of them to hold together at `level`."""
    if means <= 2:
        return level
    critical = optimize.brentq(
        lambda each: tail(np.array([each]), means, np.array([degrees]))[0] - (1 - level), 0, _FURTHEST, maxiter=500
    )
    return float(2 * special.stdtr(degrees, critical / np.sqrt(2)) - 1)
