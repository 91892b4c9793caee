"""Rules for the mean of a function of standard normal variables."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from verosim.arrays import Floats

_NEGLIGIBLE_WEIGHT = -36.0
"""The logarithm of a weight that cannot change a sum of doubles. In several dimensions most corners have one."""
_QUASI_RANDOM_NODES = 512


class Rule(NamedTuple):
    nodes: Floats
    """By dimension, then node."""
    log_weights: Floats


@cache
def gauss_hermite(*orders: int) -> Rule:
    """Exact for polynomials of degree below twice the order in each dimension."""
    nodes, weights = zip(*map(special.roots_hermitenorm, orders), strict=True)
    log_weights = sum(np.meshgrid(*(np.log(each / each.sum()) for each in weights), indexing="ij"), np.zeros(1)).ravel()
    is_kept = (log_weights > _NEGLIGIBLE_WEIGHT) | (len(orders) == 1)
    grid = np.reshape(np.meshgrid(*nodes, indexing="ij"), (len(orders), -1))
    return Rule(grid[:, is_kept], log_weights[is_kept])


@cache
def quasi_random(dimensions: int) -> Rule:
    """Where a grid would have too many nodes: Sobol's points and their mirror images, with exact second moments."""
    from scipy.stats import qmc

    half = special.ndtri(qmc.Sobol(dimensions, rng=0).random(_QUASI_RANDOM_NODES // 2)).T
    half = np.linalg.solve(np.linalg.cholesky(half @ half.T / half.shape[1]), half)
    return Rule(np.hstack([half, -half]), np.full(_QUASI_RANDOM_NODES, -np.log(_QUASI_RANDOM_NODES)))


@cache
def trapezoid(step: float, reach: float) -> Rule:
    """Evenly spaced nodes in one dimension, which resolve a steep function better than as many of Gauss's."""
    nodes = np.linspace(-reach, reach, 2 * round(reach / step) + 1)
    return Rule(nodes[None], -(nodes**2) / 2 - special.logsumexp(-(nodes**2) / 2))
