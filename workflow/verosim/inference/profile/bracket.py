"""The rules that narrow a bracket, from a profile's last point inside its interval to the first outside."""

from typing import NamedTuple

import numpy as np

from verosim.arrays import Flags, Floats
from verosim.inference.profile.points import Point
from verosim.policy import Policy

_NARROWEST = 1e-6
"""Of a stride. A bracket this narrow holds a jump of the profile, not a crossing."""
_JUMP = 0.5
"""Of the root deviance. No smooth profile changes so much over a small part of a stride."""
_NEWTON_STEPS = 6
"""After so many, every other step is a bisection, which bounds the work."""
_MOST_GEARING = 10
_HELD = 3e-3
"""A target that follows its aim by less than this share is held by a jump."""


class Bracket(NamedTuple):
    near: Point
    far: Point
    stride: Floats

    @property
    def width(self) -> Floats:
        return self.far.aim - self.near.aim


def narrowest(bracket: Bracket, has_stalled: Flags, may_jump: bool, policy: Policy) -> Floats:
    """The width past which narrowing is of no use. On a rough profile, the searches' steps move the place by more."""
    if_rough = max(1 / policy.rough_narrowing, _NARROWEST)
    is_jump = ~(bracket.far.root - bracket.near.root < _JUMP)
    return np.asarray(bracket.stride * np.where(has_stalled | (is_jump & may_jump), if_rough, _NARROWEST))


def shortfall(point: Point, wanted: Floats, stiffness: Floats) -> Floats:
    """How much further the target must go to the root `wanted`, at the slope that the penalty shows."""
    return np.asarray((wanted - point.root) * point.root / (stiffness * (point.aim - point.position)))


def exponential_shortfall(point: Point, wanted: Floats, stiffness: Floats) -> Floats:
    """The same where the root grows exponentially, as on the way back from a separation."""
    return shortfall(point, point.root * (1 + np.log(wanted / point.root)), stiffness)


def is_useful(aim: Floats, bracket: Bracket, attempt: int) -> Flags:
    """Whether to follow Newton's method to this aim, or else to bisect."""
    return (aim > bracket.near.aim) & (aim < bracket.far.aim) & (attempt < _NEWTON_STEPS or attempt % 2 == 0)


def gearing(last: Point, point: Point) -> Floats:
    """Where the profile bends as sharply as the penalty, the aim must move so many times further than the target."""
    return np.asarray(np.fmin(np.fmax((point.aim - last.aim) / (point.position - last.position), 1), _MOST_GEARING))


def is_held(point: Point, bracket: Bracket) -> Flags:
    """Against a jump of the profile the target stays where it is, however near to the far end it is aimed."""
    response = np.abs(point.position - bracket.near.position) / (point.aim - bracket.near.aim)
    return np.asarray((response < _HELD) & (response * (bracket.far.aim - point.aim) < _HELD**2 * bracket.stride))


def is_pressed(bracket: Bracket) -> Flags:
    """A target that stays a stride short of its aim is at its limit, whatever becomes of the searches beyond."""
    return bracket.near.aim - bracket.near.position > bracket.stride
