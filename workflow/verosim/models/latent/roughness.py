"""What it adds to a curve's error that its smoothness is not known.

The squared error of the fitted wiggles is averaged over each smoothing parameter in turn, weighted by its likelihood
under a flat prior on the wiggles' sd (Gelman, Bayesian Analysis 1, 2006). To go by the slope of the fit alone would
miss that a rougher curve is also less certain, and would give a curve that came out straight the band of a line.
"""

import numpy as np
from scipy import special

from verosim.arrays import Floats

_CHANGES = np.arange(-25, 8, 0.25)[:, None]
"""In a smoothing parameter's logarithm. They reach from a straight fit to a rough one."""
_LEAST_SHARE = 0.5
"""Of the concave information. Rows that curve upwards, as a mixture's do, can leave a direction no information by
chance, and the normal likelihood would then rise without end as the curve got rougher."""


def further_spread(spread: Floats, wiggles: Floats, penalties: Floats, precisions: Floats, concave: Floats) -> Floats:
    """A root of that covariance, for the standard normals by which `spread` has these wiggles vary given the data.

    `penalties` are this smoothing parameter's part of their prior `precisions`. The likelihood is taken to be normal,
    so that along the singular axes each change has a closed form. `concave` is the rows' information on those normals,
    were every row to curve down.
    """
    axes, sizes, normals = np.linalg.svd(np.sqrt(penalties)[:, None] * spread, full_matrices=False)
    along, added = axes.T @ (np.sqrt(penalties) * wiggles), np.expm1(_CHANGES)
    least = _LEAST_SHARE * np.vecdot(normals @ concave, normals)
    stiffening = np.maximum(1 - sizes**2, np.maximum(least, 0)) + np.exp(_CHANGES) * sizes**2
    of_prior = 1 - (shares := penalties / precisions) + np.exp(_CHANGES) * shares
    deviance = (added / stiffening * along**2 + np.log(stiffening / of_prior)).sum(axis=1)
    chances, pulls = special.softmax(-(deviance + _CHANGES[:, 0]) / 2), added / stiffening * sizes
    moves = pulls * along
    variances, directions = np.linalg.eigh(moves.T * chances @ moves - np.diag(chances @ pulls * sizes))
    return np.asarray(normals.T @ directions * np.sqrt(np.maximum(variances, 0)))
