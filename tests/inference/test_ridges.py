"""At an infinite q, a generalised gamma's log values are a line plus or minus exponential errors.

The limits along either ridge are then a linear programme's, and a profile's interval must hold both.
"""

import numpy as np
import pytest
import verosim
from scipy import optimize, stats


def ridge_limits(design, logs, least_loglik):
    """Of each coefficient, over whichever ridges reach that log-likelihood."""
    rows, size = design.shape
    most_residual = rows * np.exp(-(least_loglik + rows + logs.sum()) / rows)
    lower, upper = np.full(size, np.inf), np.full(size, -np.inf)
    for side in (1, -1):
        walls = side * np.vstack([design, -design.sum(axis=0)])
        room = np.append(side * logs, most_residual - side * logs.sum())
        for place, direction in enumerate(np.eye(size)):
            least, most = (optimize.linprog(sign * direction, walls, room, bounds=(None, None)) for sign in (1, -1))
            if least.success:
                lower[place], upper[place] = min(lower[place], least.fun), max(upper[place], -most.fun)
    return lower, upper


def limits_and_those_of_ridges(seed, rows):
    rng = np.random.default_rng(seed)
    design = np.column_stack([np.ones(rows), rng.normal(size=rows), np.arange(rows) % 2])
    logs = design @ [1, 0.3, 0.5] + rng.normal(0, 0.6, rows)
    table = {"y": np.exp(logs), "x": design[:, 1], "z": design[:, 2]}
    found = verosim.fit(table, response="y", family="gengamma", mu="~ x + z")
    limits = found.intervals()[["lower", "upper"]].to_numpy()[:3].T
    return limits, ridge_limits(design, logs, found.loglik - stats.chi2.ppf(0.95, 1) / 2)


@pytest.mark.parametrize("seed", range(6))
def test_the_intervals_of_few_rows_hold_both_ridges(seed):
    (lower, upper), (ridge_lower, ridge_upper) = limits_and_those_of_ridges(seed, 14)
    assert np.isfinite(ridge_lower).all()
    assert (lower < ridge_lower + 2e-3).all() and (upper > ridge_upper - 2e-3).all()
