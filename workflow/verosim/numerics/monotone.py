"""Roots of many increasing functions at once: Newton's method, safeguarded by bisection.

As in `rtsafe` of Numerical Recipes (section 9.4), a Newton step is taken only if it stays inside the bracket and is
shrinking, so the search converges whatever the function's shape.
"""

from collections.abc import Callable

import numpy as np

from verosim.arrays import Floats

_MOST_STEPS = 150
"""Bisection alone narrows the widest bracket to rounding in half as many."""
_SOLVED = 1e-9
"""One more Newton step from a value this close to 0 squares the error, which leaves only rounding."""
_RESOLUTION = 4 * np.finfo(float).eps


def increasing_root(
    function: Callable[[Floats], tuple[Floats, Floats]], start: Floats, low: Floats | float, high: Floats | float
) -> Floats:
    """Where each function is 0, between `low` and `high`. `function` gives values of order 1, and their slopes.

    It is given the same x again once a function is solved, so it need only work out those that have moved.
    """
    x, root, is_done = start, start, np.zeros(np.shape(start), bool)
    step = earlier_step = np.full(np.shape(start), np.inf)
    for _ in range(_MOST_STEPS):
        value, slope = function(x)
        low, high = np.where(value < 0, x, low), np.where(value < 0, high, x)
        newton = x - value / slope
        is_solved = np.abs(value) < _SOLVED
        is_trusted = (low <= newton) & (newton <= high) & (is_solved | (np.abs(newton - x) < earlier_step / 2))
        is_trusted &= np.isfinite(slope)
        moved = np.where(is_trusted, newton, np.where(is_solved, x, (low + high) / 2))
        step, earlier_step = np.abs(moved - x), step
        root = np.where(is_done, root, moved)
        is_done = is_done | is_solved | (step <= _RESOLUTION * np.abs(root))
        if is_done.all():
            break
        x = np.where(is_done, x, moved)
    return root
