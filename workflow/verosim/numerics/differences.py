"""A Hessian by forward differences of an analytic gradient."""

import numpy as np

from verosim.arrays import Floats, Integers

STEP = 1e-4
"""In coordinates of unit scale: the Hessian is then right to four digits, while a gradient's noise stays below that."""


def shifted(theta: Floats, places: Integers) -> Floats:
    """Every point moved along the first of `places`, then every point along the second, and so on."""
    return np.asarray((theta + STEP * np.eye(theta.shape[1])[places, None]).reshape(-1, theta.shape[1]))


def hessian_from(gradient: Floats, at_shifted: Floats, places: Integers) -> Floats:
    """Its rows and columns of `places`, with zeros elsewhere."""
    count, size = gradient.shape
    rows = (at_shifted.reshape(len(places), count, size) - gradient).swapaxes(0, 1) / STEP
    hessian = np.zeros((count, size, size))
    hessian[:, :, places] = rows.swapaxes(1, 2)
    hessian[:, places] = rows
    return np.asarray((hessian + hessian.swapaxes(1, 2)) / 2)
