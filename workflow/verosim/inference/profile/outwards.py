"""The rules that end a profile's way outwards before it has crossed its cut-off.

A *root* is the square root of the deviance. A target's *unit* is a noticeable change of it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from verosim.arrays import Flags, Floats
from verosim.inference.profile.points import LEVEL_ROOT, Point

_FLAT_CHANGE = 1e-3
"""A change of the root over one step that is as good as none."""
_RISEN_ROOT, _UNRISEN_ROOT = 5 * LEVEL_ROOT, LEVEL_ROOT / 5
"""Roots that have surely left the level of the maximum, and surely not."""
_BLOCKED_ADVANCE = 1e-4
"""Of a stride."""
_PLATEAU_ADVANCE, _NOTICEABLE_ADVANCE = 3, 0.1
"""In units."""
_SETTLING = 8
"""A change so many times smaller than the one before, and than what is still wanted, will never add up to that."""


@dataclass(frozen=True)
class Step:
    """From the `last` point inside the interval to a new `point`, on several profiles."""

    last: Point
    point: Point
    is_certain: Flags
    """Whether the search for the new point converged."""
    wanted: Floats
    """The root at which the interval ends."""
    origin: Floats
    """The target at the maximum."""
    unit: Floats
    stride: Floats
    """How much further the target was aimed."""
    horizon: Floats
    """The distance from the origin past which nothing new is expected."""

    @cached_property
    def advance(self) -> Floats:
        return self.point.position - self.last.position

    @cached_property
    def change(self) -> Floats:
        return np.asarray(np.abs(self.point.root - self.last.root))

    @cached_property
    def is_inside(self) -> Flags:
        return self.point.root < self.wanted

    @cached_property
    def is_flat(self) -> Flags:
        return (self.change < _FLAT_CHANGE) & self.is_inside


def is_blocked(step: Step) -> Flags:
    """A constraint holds the target where it is, so that is its limit."""
    return step.is_flat & (step.advance < _BLOCKED_ADVANCE * step.stride) & step.is_certain


def passed_horizon(step: Step) -> Flags:
    """So far out, a flat profile stays flat, and a search that fails has met overflow and not the interval's end."""
    reach = np.where(is_blocked(step), np.minimum(step.point.aim, step.point.position), step.point.aim)
    return (reach - step.origin > step.horizon) & (step.is_flat | ~step.is_certain)


def reached_plateau(step: Step) -> Flags:
    """The profile has risen, and is now flat over a long step."""
    return step.is_flat & (step.point.root > _RISEN_ROOT) & (step.advance > _PLATEAU_ADVANCE * step.unit)


def levels_off(step: Step, last_change: Floats) -> Flags:
    """The changes shrink too fast, as the steps double, ever to reach the cut-off."""
    is_settling = _SETTLING * step.change < np.minimum(last_change, step.wanted - step.point.root)
    return np.asarray(is_settling & step.is_certain & (step.advance > np.maximum(step.unit, step.stride / 2)))


def approaches_pole(step: Step) -> Flags:
    """As where a heavy tail's mean becomes infinite. Rounding may then defeat the next search, which proves nothing."""
    return step.is_flat & (step.point.root > _RISEN_ROOT) & (step.advance > step.stride / 2)


def moved_freely(step: Step) -> Flags:
    """The target has left its estimate at no cost in likelihood."""
    has_moved = step.point.position - step.origin > _NOTICEABLE_ADVANCE * step.unit
    return step.is_inside & (step.point.root < _UNRISEN_ROOT) & has_moved
