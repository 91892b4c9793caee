"""Whether sequences start as a stationary chain's would: a likelihood-ratio test against a start of their own."""

import numpy as np

from verosim.arrays import ONLY, Floats
from verosim.models.interface import chi_square_cutoff
from verosim.models.states.model import States
from verosim.models.states.starts import initial_from
from verosim.numerics.newton import climb
from verosim.numerics.objective import Obstacles

_LEVEL = 0.999
"""Strict, since a stationary start costs no coefficient and is harmless where it is nearly right."""
_TOLERANCE, _ITERATIONS = 0.05, 20
"""What is left to gain is then small beside the cut-off."""


@np.errstate(all="ignore")
def contradicts_stationary(model: States, theta: Floats) -> bool:
    """`theta` is where the search of the stationary model ended."""
    stationary = model.objective(theta, ONLY, order=0).value[0]
    if model.faults or not np.isfinite(stationary):
        return False
    free = model.with_estimated_initial()
    initial = initial_from(free.composition, free.timeline, model.objective.smoothed(theta, ONLY))
    start = np.append(theta, initial, axis=1)
    best = climb(free.objective, start, Obstacles(), _TOLERANCE, iterations=_ITERATIONS, value_only=True)
    is_higher = 2 * (best.value[0] - stationary) > chi_square_cutoff(_LEVEL, initial.shape[1])
    return bool(is_higher and not free.is_spurious(best.theta, ONLY)[0])
