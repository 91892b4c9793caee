"""The best maximum from several starts, and what kind of point it is."""

from collections.abc import Sequence

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.inference.likelihood import Evaluation, Likelihood, chunks
from verosim.inference.newton import TOLERANCE, End, Summit, climb, cross_plateaus

_FLOAT_RESOLUTION = 27.0
"""The log of a density, in units of the value itself, that only a spread of a few rounding errors gives."""


def search(likelihood: Likelihood, lines: Integers, starts: Sequence[Floats], tolerance: float = TOLERANCE) -> Summit:
    """The best summit from all the starts, each of which has a point for every one of `lines`."""
    every = np.tile(lines, len(starts))

    def objective(theta: Floats, which: Integers, barrier: float) -> Evaluation:
        return likelihood(theta, every[which], barrier)

    found = climb(objective, np.concatenate(starts), likelihood.structure.obstacles, tolerance).best_of(len(lines))
    cross_plateaus(objective, found, likelihood.structure.obstacles)
    return found


def outcomes(likelihood: Likelihood, summit: Summit, lines: Integers, home: Floats, thorough: bool = True) -> Floats:
    """For each line "", "boundary", or the reason of a failure."""
    names = np.array(["", "boundary", "boundary", "confounded", "no_maximum", "impossible"], dtype=object)
    outcome = names[summit.end]
    sharpest = np.abs(summit.hessian).max(axis=(1, 2), initial=0)
    suspects = np.flatnonzero(
        (summit.end != End.IMPOSSIBLE) & (thorough | (summit.end != End.PEAK) | (sharpest > 1e14))
    )
    if len(suspects) and not likelihood.structure.family.discrete and likelihood.structure.size:
        density, relative = _peak_density(likelihood, summit.theta[suspects], lines[suspects])
        is_unbounded = relative > _FLOAT_RESOLUTION
        if (is_lost := summit.end[suspects] >= End.RIDGE).any():
            is_unbounded |= is_lost & (sharpest[suspects] > 1e20)
            is_unbounded |= is_lost & (density > _peak_density(likelihood, home[suspects], lines[suspects])[0] + 10)
        outcome[suspects[is_unbounded]] = "unbounded"
    return np.asarray(outcome)


def _peak_density(likelihood: Likelihood, theta: Floats, lines: Integers) -> Floats:
    """The highest log-density of any exact row: as it is, and in units of that row's value."""
    structure, coefficients = likelihood.structure, theta * likelihood.units(lines)
    family = structure.family
    highest = np.full((2, len(lines)), -np.inf)
    for whole in likelihood.blocks:
        if whole.data is None:
            continue
        for places, picked, columns in chunks(lines, whole.weights.shape[1]):
            block = whole.pick(picked, columns)
            eta = [each.value for each in block.inputs.etas(structure, coefficients[places])]
            density = np.where(block.weights > 0, block.log_terms(family, eta).value, -np.inf)
            assert block.until is not None
            room = np.minimum(np.abs(block.until), family.support.upper - block.until)
            found = np.stack([density.max(axis=1), (density + np.log(room)).max(axis=1)])
            highest[:, places] = np.fmax(highest[:, places], found)
    return highest
