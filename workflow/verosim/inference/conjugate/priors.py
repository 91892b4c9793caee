"""From what someone believes to a prior's a and b."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy import special

from verosim.errors import InputError, Problem
from verosim.inference.conjugate.distributions import Belief, Beta

# The logs of the least and greatest a or b to search among.
SEARCHED = np.linspace(-7, 28, 36)


def from_moments(form: type[Belief], mean: float, sd: float) -> tuple[float, float]:
    if not 0 < mean < form.UPPER:
        raise InputError(Problem("mean", f"is {mean:g}, and must be {_allowed(form)}."))
    if form is not Beta:
        return (mean / sd) ** 2, mean / sd**2
    widest = np.sqrt(mean * (1 - mean))
    concentration = (widest / sd) ** 2 - 1
    if concentration <= 1e-12:
        text = f"is {sd:g}, and a proportion with mean {mean:g} needs an sd above 0 and below {widest:.4g}."
        raise InputError(Problem("sd", text))
    return mean * concentration, (1 - mean) * concentration


def from_range(form: type[Belief], lower: float, upper: float, mass: float) -> tuple[float, float]:
    """The prior with `mass` from `lower` to `upper`, and equal tails."""
    if not 0 < lower < upper < form.UPPER:
        raise InputError(Problem("between", f"needs two values {_allowed(form)}, the smaller first."))
    tail = (1 - mass) / 2

    def with_lower_tail(log_a: float) -> tuple[float, float]:
        a = np.exp(log_a)
        return a, special.btdtrib(a, tail, lower) if form is Beta else special.gammaincinv(a, tail) / lower

    def excess_above(log_a: float) -> float:
        return float(form(*map(np.asarray, with_lower_tail(log_a))).tails(upper)[1] - tail)

    a, b = with_lower_tail(_root(excess_above))
    return float(a), float(b)


def _root(falling: Callable[[float], float]) -> float:
    from scipy.optimize import brentq

    for left, right in pairwise(SEARCHED):
        if falling(left) >= 0 > falling(right):
            return float(brentq(falling, left, right, xtol=1e-13))
    raise InputError(Problem("between", "is too narrow or too wide for that mass. Give the prior by a and b."))


def _allowed(form: type[Belief]) -> str:
    return "above 0 and below 1" if form is Beta else "above 0"
