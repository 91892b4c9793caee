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
"""Or so many of the parameter's units. Near a limit the function hardly changes, but still bends within one unit."""
_MOST_RESIZINGS = 4
_LARGEST_RESIZING = 1e3
_TOO_SHORT, _TOO_LONG = 1 / 30, 10
"""A step within these multiples of the wanted one is good enough, and saves evaluating again."""
_FEW_VALUES = 1000
"""With fewer, a call costs more than its arithmetic."""


def differentiate(
    function: Callable[[Eta], Floats],
    eta: Eta,
    family: Family,
    size: Floats | float = 1.0,
    *,
    stacks: bool = False,
    order: int = 2,
) -> Jet:
    """`size` is a noticeable change in the function, as 1 is in a logarithm.

    `stacks` says that the function broadcasts over a further leading axis, so that one call can take many steps.
    """
    value = function(eta)
    if value is eta[0]:
        return Jet(value, {0: np.ones(value.shape)})

    def changes(moves: list[dict[int, Floats]]) -> list[tuple[Floats, Floats]]:
        """For each set of steps: after taking them forwards, and after taking them backwards."""
        points = [
            [each + sign * steps[i] if i in steps else each for i, each in enumerate(eta)]
            for steps in moves
            for sign in (1, -1)
        ]
        if stacks and points and value.size < _FEW_VALUES:
            stacked = np.empty((len(eta), len(points), *value.shape))
            for number, point in enumerate(points):
                for i, each in enumerate(point):
                    stacked[i, number] = each
            found = list(function(list(stacked)) - value)
        else:
            found = [function(point) - value for point in points]
        return list(zip(found[::2], found[1::2], strict=True))

    units = family.units(eta)
    steps = [np.asarray(_WANTED_CHANGE * unit) for unit in units]
    sides = dict(enumerate(changes([{i: step} for i, step in enumerate(steps)])))
    doubtful = list(sides)
    for _ in range(_MOST_RESIZINGS):
        resized = {}
        for i in doubtful:
            factor = _WANTED_CHANGE / _typical_change(sides[i][0] / size, sides[i][1] / size, value)
            is_unknown = family.parameters[i].link == "identity" and not family.knows_units
            longest = np.inf if is_unknown else _LONGEST_STEP * np.maximum(units[i], 1)
            wanted = np.minimum(steps[i] * np.clip(factor, 1 / _LARGEST_RESIZING, _LARGEST_RESIZING), longest)
            if (is_poor := (steps[i] < _TOO_SHORT * wanted) | (steps[i] > _TOO_LONG * wanted)).any():
                steps[i] = resized[i] = np.where(is_poor, wanted, steps[i])
        doubtful = list(resized)
        sides.update(zip(doubtful, changes([{i: step} for i, step in resized.items()]), strict=True))

    jet = Jet(value, {i: (up - down) / (2 * steps[i]) for i, (up, down) in sides.items()})
    if order < 2:
        return jet
    jet.second = {(i, i): (up + down) / steps[i] ** 2 for i, (up, down) in sides.items()}
    pairs = list(combinations(sides, 2))
    for (i, j), diagonal in zip(pairs, changes([{i: steps[i], j: steps[j]} for i, j in pairs]), strict=True):
        jet.second[i, j] = (sum(diagonal) - sum(sides[i]) - sum(sides[j])) / (2 * steps[i] * steps[j])
    return jet


def _typical_change(up: Floats, down: Floats, value: Floats) -> Floats:
    """The mean size of the changes along the last axis. A step that leaves the support counts as far too long."""
    usable = np.isfinite(value)
    size = np.where(usable, np.fmin(np.abs(up - down) + np.sqrt(np.abs(up + down)), 1.0), 0.0)
    result: Floats = size.sum(-1, keepdims=True) / (2 * np.maximum(usable.sum(-1, keepdims=True), 1))
    return result + np.finfo(float).tiny
