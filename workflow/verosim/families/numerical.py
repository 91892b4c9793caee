"""Derivatives of each observation's value by central differences, where there is no closed form."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from verosim.arrays import Floats
from verosim.families.base import Eta, Family
from verosim.numerics.jet import Jet

_FIRST_STEP = 3e-4
_LONGEST_STEP = 0.02
_WANTED_CHANGE = 3e-4


def differentiate(function: Callable[[Eta], Floats], eta: Eta, family: Family) -> Jet:
    """The step in each parameter is set from how much it changes the function, so units do not matter."""
    value = function(eta)

    def moved(steps: dict[int, Floats], sign: float) -> Floats:
        return function([each + sign * steps[i] if i in steps else each for i, each in enumerate(eta)])

    jet = Jet(value)
    steps: list[Floats] = []
    bends: list[Floats] = []
    for i, unit in enumerate(family.units(eta)):
        step = np.asarray(_FIRST_STEP * unit)
        longest = np.inf if family.parameters[i].link == "identity" else _LONGEST_STEP
        for remaining in range(4, -1, -1):
            up, down = moved({i: step}, 1) - value, moved({i: step}, -1) - value
            change = _typical([up, down], value)
            wanted = np.minimum(step * np.clip(_WANTED_CHANGE / change, 1e-3, 1e3), longest)
            poor = (wanted > 30 * step) | (wanted < step / 10)
            if not remaining or not poor.any():
                break
            step = np.where(poor, wanted, step)
        steps.append(step)
        bends.append(up + down)
        jet.first[i], jet.second[i, i] = (up - down) / (2 * step), bends[i] / step**2
    for i, j in combinations(range(len(eta)), 2):
        both = {i: steps[i], j: steps[j]}
        bend = (moved(both, 1) - value) + (moved(both, -1) - value)
        jet.second[i, j] = (bend - bends[i] - bends[j]) / (2 * steps[i] * steps[j])
    return jet


def _typical(changes: Sequence[Floats], value: Floats) -> Floats:
    """The mean size of the changes in each line. A step that leaves the support counts as far too long."""
    usable = np.isfinite(value)
    size = np.where(
        usable, np.fmin(np.abs(changes[0] - changes[1]) + np.sqrt(np.abs(changes[0] + changes[1])), 1.0), 0.0
    )
    result: Floats = size.sum(-1, keepdims=True) / (2 * np.maximum(usable.sum(-1, keepdims=True), 1)) + 1e-300
    return result
