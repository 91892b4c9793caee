"""The logarithms of a chain's chances, with their derivatives by its log-odds.

A logarithm is packed with its gradient and its Hessian along the last axis, as far as they are wanted. Chances are
then multiplied and divided by adding and subtracting arrays, and added with `log_sum`. Nothing is ever subtracted
from a chance, so that the smallest keep their digits.
"""

import numpy as np

from verosim.arrays import Floats


def variables(odds: Floats, order: int) -> Floats:
    """The log-odds along the last axis, each packed as a function of them all."""
    size = odds.shape[-1]
    packed = np.zeros((*odds.shape, 1 + size * (order > 0) + size**2 * (order > 1)))
    packed[..., 0] = odds
    if order:
        packed[..., 1 : 1 + size] = np.eye(size)
    return packed


def unpacked(packed: Floats, size: int) -> tuple[Floats, Floats, Floats]:
    """Value, gradient and Hessian. What was not wanted is empty."""
    second = packed[..., 1 + size :]
    side = size if second.shape[-1] else 0
    return packed[..., 0], packed[..., 1 : 1 + size], second.reshape(*packed.shape[:-1], side, side)


def log_sum(terms: Floats, size: int) -> Floats:
    """The logarithm of the sum of the chances along the first axis. `size` is the number of log-odds."""
    if len(terms) == 1:
        return np.asarray(terms[0])
    top = terms[..., :1].max(axis=0)
    weights = np.exp(terms[..., :1] - top)
    total = weights.sum(axis=0)
    weights /= total
    summed: Floats = (weights * terms).sum(axis=0)
    summed[..., :1] = top + np.log(total)
    if terms.shape[-1] > 1 + size:
        centred = terms[..., 1 : 1 + size] - summed[..., 1 : 1 + size]
        spread = np.einsum("t...a,t...b->...ab", weights * centred, centred)
        summed[..., 1 + size :] += spread.reshape(*summed.shape[:-1], -1)
    return summed


def log_shares(odds: Floats, order: int) -> Floats:
    """By state, for a mixture whose log-odds are against the first state."""
    packed = np.moveaxis(variables(odds, order), -2, 0)
    packed = np.concatenate([np.zeros((1, *packed.shape[1:])), packed])
    return np.asarray(packed - log_sum(packed, odds.shape[-1]))


def log_transitions(odds: Floats, states: int, order: int) -> Floats:
    """By the state left and the state entered. The log-odds are of each switch against staying, row by row."""
    packed = np.moveaxis(variables(odds, order), -2, 0)
    matrix = np.zeros((states, states, *packed.shape[1:]))
    matrix[~np.eye(states, dtype=bool)] = packed
    return np.asarray(matrix - log_sum(matrix.swapaxes(0, 1), odds.shape[-1])[:, None])


def log_stationary(odds: Floats, states: int, order: int) -> Floats:
    """By state. States are removed one by one (Grassmann, Taksar and Heyman, Operations Research 33, 1985)."""
    size, matrix = odds.shape[-1], log_transitions(odds, states, order)
    for last in range(states - 1, 0, -1):
        matrix[:last, last] -= log_sum(matrix[last, :last], size)
        if last > 1:
            through_last = matrix[:last, last, None] + matrix[None, last, :last]
            matrix[:last, :last] = log_sum(np.stack([matrix[:last, :last], through_last]), size)
    shares = np.zeros(matrix.shape[1:])
    for state in range(1, states):
        shares[state] = log_sum(shares[:state] + matrix[:state, state], size)
    return np.asarray(shares - log_sum(shares, size))
