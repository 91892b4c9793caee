"""Derivatives of each row's value by central differences, where there is no closed form.

A mixed derivative comes from one step along the diagonal and back (Abramowitz and Stegun 25.3.27). Each step is
resized until it changes the function by a set amount, so that the units of the data do not matter.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from verosim.arrays import Floats
from verosim.families.base import Eta, Family
from verosim.numerics.jet import Jet

_WANTED_CHANGE = 3e-4
"""Near the fourth root of the rounding error, where a second difference loses as much to rounding as to truncation."""
_LONGEST_STEP = 0.02
"""On a log or logit scale. Near a limit the function hardly changes, but still bends within one unit."""
_MOST_RESIZINGS = 4
_LARGEST_RESIZING = 1e3
_TOO_SHORT, _TOO_LONG = 1 / 30, 10
"""A step within these multiples of the wanted one is good enough, and saves evaluating again."""


def differentiate(function: Callable[[Eta], Floats], eta: Eta, family: Family, size: Floats | float = 1.0) -> Jet:
    """`size` is a noticeable change in the function, as 1 is in a logarithm."""
    value = function(eta)

    def changes(steps: dict[int, Floats]) -> tuple[Floats, Floats]:
        """After taking these steps forwards, and after taking them backwards."""
        up, down = ([each + sign * steps[i] if i in steps else each for i, each in enumerate(eta)] for sign in (1, -1))
        return function(up) - value, function(down) - value

    jet = Jet(value)
    steps: list[Floats] = []
    bends: list[Floats] = []
    for i, unit in enumerate(family.units(eta)):
        step = np.asarray(_WANTED_CHANGE * unit)
        longest = np.inf if family.parameters[i].link == "identity" else _LONGEST_STEP
        for remaining in range(_MOST_RESIZINGS, -1, -1):
            up, down = changes({i: step})
            factor = _WANTED_CHANGE / _typical_change(up / size, down / size, value)
            wanted = np.minimum(step * np.clip(factor, 1 / _LARGEST_RESIZING, _LARGEST_RESIZING), longest)
            is_poor = (step < _TOO_SHORT * wanted) | (step > _TOO_LONG * wanted)
            if not remaining or not is_poor.any():
                break
            step = np.where(is_poor, wanted, step)
        steps.append(step)
        bends.append(up + down)
        jet.first[i], jet.second[i, i] = (up - down) / (2 * step), bends[i] / step**2
    for i, j in combinations(range(len(eta)), 2):
        up, down = changes({i: steps[i], j: steps[j]})
        jet.second[i, j] = (up + down - bends[i] - bends[j]) / (2 * steps[i] * steps[j])
    return jet


def _typical_change(up: Floats, down: Floats, value: Floats) -> Floats:
    """The mean size of the changes along the last axis. A step that leaves the support counts as far too long."""
    usable = np.isfinite(value)
    size = np.where(usable, np.fmin(np.abs(up - down) + np.sqrt(np.abs(up + down)), 1.0), 0.0)
    result: Floats = size.sum(-1, keepdims=True) / (2 * np.maximum(usable.sum(-1, keepdims=True), 1))
    return result + np.finfo(float).tiny
