"""Derivatives for families that shift and stretch a standard variable W, which has one shape of its own."""

from collections.abc import Callable

import numpy as np

from verosim.arrays import Floats
from verosim.numerics.jet import Jet

_STEP = 3e-4
"""Of a central difference, near the fourth root of the rounding error."""


def standard_cdf(
    w: Floats, shape: Floats, log_tails: Callable[[Floats, Floats], tuple[Floats, Floats]], log_density: Jet
) -> Jet:
    """As `Family.cdf_derivatives`, by w and the shape, from the smaller tail. Only the shape's own need differences."""
    step = _STEP * np.maximum(np.abs(shape), 1)
    sides = np.reshape([0, 1, -1], (3, *(1,) * max(np.ndim(w), np.ndim(step))))
    below, above = log_tails(w, shape + sides * step)
    sign = np.where(below[0] < above[0], 1.0, -1.0)
    tail, up, down = np.where(sign > 0, below, above)
    by_w, by_shape = np.exp(log_density.value - tail), (up - down) / (2 * step)
    second = {(0, 0): by_w * log_density.first[0], (0, 1): by_w * log_density.first[1]}
    second[1, 1] = sign * ((up + down - 2 * tail) / step**2 + by_shape**2)
    return Jet(tail, {0: by_w, 1: sign * by_shape}, second)


def located(standard: Jet, w: Floats, precision: Floats) -> Jet:
    """From derivatives by w and the shape to those by the location, the log scale and the shape."""
    by_w, bend, mixed = standard.first[0], standard.second[0, 0], standard.second[0, 1]
    stretch = by_w + w * bend
    second = {(0, 0): bend * precision**2, (0, 1): stretch * precision, (1, 1): stretch * w}
    second |= {(0, 2): mixed * -precision, (1, 2): -mixed * w, (2, 2): standard.second[1, 1]}
    return Jet(standard.value, {0: by_w * -precision, 1: -by_w * w, 2: standard.first[1]}, second)
