"""Costly smooth functions at many points, from their values at a few.

Chebyshev interpolation between whole numbers, whose last coefficients show its error (Trefethen, Approximation
Theory and Approximation Practice, 2013). Where that is too large, narrower intervals are tried.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from verosim.arrays import Floats

_NODES = chebyshev.chebpts1(18)
_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_NODES, len(_NODES) - 1))
_LEAST_POINTS = 2 * len(_NODES)
"""In one interval. With fewer, too little is saved to risk an attempt that fails."""
_TOLERANCE = 1e-11
"""Of the last coefficients, against 1 plus the largest: a little above the rounding of the functions themselves."""
_NARROWING, _NARROWEST = 4, 1 / 16


def interpolated(
    functions: Callable[[Floats, Floats], list[Floats]], x: Floats, setting: Floats, width: float = 1.0
) -> Floats:
    """`functions(x, setting)` of flat arrays, stacked. Where they are rough or points are few, nothing is saved."""
    if len(x) < _LEAST_POINTS or width < _NARROWEST:
        return np.stack(functions(x, setting))
    whole = np.floor(x / width)
    order = np.lexsort((whole, setting))
    is_new = (np.diff(whole[order]) != 0) | (np.diff(setting[order]) != 0)
    edges = np.flatnonzero(np.concatenate([[True], is_new, [True]]))
    runs = np.flatnonzero(np.diff(edges) >= _LEAST_POINTS)
    if not len(runs):
        return np.stack(functions(x, setting))
    firsts = order[edges[runs]]
    nodes = width * (whole[firsts, None] + (1 + _NODES) / 2)
    at_nodes = functions(nodes.ravel(), setting[firsts].repeat(len(_NODES)))
    coefficients = np.reshape(at_nodes, (len(at_nodes), len(runs), -1)) @ _TO_COEFFICIENTS.T
    sizes = np.abs(coefficients)
    is_smooth = (sizes[..., -2:].max(axis=-1) < _TOLERANCE * (1 + sizes.max(axis=-1))).all(axis=0)
    polynomials = chebyshev.chebvander(2 * (x / width - whole)[order] - 1, len(_NODES) - 1).T
    found, is_left = np.empty((len(at_nodes), len(x))), np.ones(len(x), bool)
    for place in np.flatnonzero(is_smooth):
        run = slice(edges[runs[place]], edges[runs[place] + 1])
        found[:, order[run]], is_left[order[run]] = coefficients[:, place] @ polynomials[:, run], False
    if is_left.any():
        found[:, is_left] = interpolated(functions, x[is_left], setting[is_left], width / _NARROWING)
    return found
