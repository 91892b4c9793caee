"""A line search for steps that meet a wall: a fall so sudden that no derivative shows it until it is touched.

A trust radius would shrink by many orders of magnitude at each wall, and take as long to recover. Here the step is
divided into sections, and so is the best of those, until the fall is resolved. This is the ratio test of an active-set
method (Nocedal and Wright, Numerical Optimization, 2006, section 16.5), for walls whose places are not known.
"""

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.numerics.objective import Objective

_SECTIONS, _ROUNDS = 32, 8
_SUDDEN = 50
"""A fall after the best point of so many times the rise before it is not yet resolved."""


def best_shares(objective: Objective, which: Integers, theta: Floats, step: Floats) -> Floats:
    """How much of each step from `theta` leads highest."""
    best, reach, left = np.full(len(which), 0.5), 0.5, np.arange(len(which))
    for _ in range(_ROUNDS):
        shares = np.clip(best[left, None] + np.linspace(-reach, reach, _SECTIONS + 1), 0, 1)
        own = np.repeat(left, _SECTIONS + 1)
        values = objective(theta[own] + shares.reshape(-1, 1) * step[own], which[own], order=0).value.reshape(
            shares.shape
        )
        values, rows = np.where(np.isnan(values), -np.inf, values), np.arange(len(left))
        top = values.argmax(axis=1)
        best[left] = shares[rows, top]
        before, at, after = (values[rows, np.clip(top + side, 0, _SECTIONS)] for side in (-1, 0, 1))
        left, reach = left[~(at - after <= _SUDDEN * (at - before))], 2 * reach / _SECTIONS
        if not len(left):
            break
    return best
