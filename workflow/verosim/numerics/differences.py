"""Derivatives by differences, in coordinates of unit scale."""

import numpy as np

from verosim.arrays import Floats, Integers

STEP = 1e-4
"""A forward difference is then right to four digits and a central one to eight, while rounding stays below either."""


def shifted(theta: Floats, places: Integers, central: bool = False) -> Floats:
    """Every point moved along the first of `places`, then along the second, and so on; if `central`, then back."""
    steps = STEP * np.eye(theta.shape[1])[places, None]
    return np.asarray((theta + (np.concatenate([steps, -steps]) if central else steps)).reshape(-1, theta.shape[1]))


def slopes(at_points: Floats, at_shifted: Floats, places: Integers) -> Floats:
    """By place, then as `at_points`, from a function's values there and at the `shifted` points."""
    up, *down = at_shifted.reshape(-1, len(places), *at_points.shape)
    return np.asarray((up - down[0]) / (2 * STEP) if down else (up - at_points) / STEP)


def hessian_from(gradient: Floats, at_shifted: Floats, places: Integers) -> Floats:
    """Its rows and columns of `places`, with zeros elsewhere."""
    rows, hessian = slopes(gradient, at_shifted, places).swapaxes(0, 1), np.zeros((*gradient.shape, gradient.shape[1]))
    hessian[:, :, places] = rows.swapaxes(1, 2)
    hessian[:, places] = rows
    return np.asarray((hessian + hessian.swapaxes(1, 2)) / 2)
