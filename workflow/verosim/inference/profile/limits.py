"""The limits of targets at given cut-offs of the deviance.

Newton's method goes straight to each limit (`direct.py`). Where that cannot be trusted, as beside a boundary, for an
expression or on a lopsided likelihood, the profile is followed outwards from the maximum (`path.py`).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.inference.maxima import Maxima
from verosim.inference.profile.direct import DirectSolver
from verosim.inference.profile.openings import edge_deviances, pole_deviances, uniform_deviances, vanishing_deviances
from verosim.inference.profile.path import Path
from verosim.inference.profile.ridges import Ridges
from verosim.inference.profile.sides import Sides
from verosim.models.interface import Model
from verosim.numerics.objective import Target
from verosim.progress import tracked

_HESSIAN_CELLS = 16_000_000
"""Requests are taken so many at a time that their Hessians hold this many numbers."""
_NO_DEVIANCE = 1e-4
_SURELY_FAR = 10.0
FAR_FROM_START = 3.0
"""In coordinates. An unlimited target that has moved less may lie on a plateau with two ends."""


@dataclass(frozen=True)
class Limits:
    estimate: Floats
    """Infinite on a boundary, and NaN if the data have no bearing on it."""
    is_arbitrary: Flags
    """Whether values far from the estimate are just as likely."""
    ends: Floats
    """By cut-off, then side, then request."""
    roots: Floats
    """Of the deviance at each end."""
    higher: list[tuple[int, Floats]]
    """Members and points at which the likelihood was found above the supposed maximum."""


def limits(
    model: Model, maxima: Maxima, members: Integers, target: Target, cutoffs: Sequence[Floats], slack: float = 0.0
) -> Limits:
    """Each request has its member and its function of `target`, and for each of `cutoffs` a deviance.

    With `slack`, each end is the first point of the profile that is found so near to the cut-off's root.
    """
    count = len(members)
    ends, roots = np.empty((2, len(cutoffs), 2, count))
    result = Limits(np.empty(count), np.empty(count, bool), ends, roots, [])
    step = max(_HESSIAN_CELLS // max(maxima.theta.shape[1], 1) ** 2, 1)
    for first in tracked(range(0, count, step), "limits"):
        requests = np.arange(first, min(first + step, count))
        profiles = _Profiles(sides := Sides(model, maxima, members, target, requests))
        for number, cutoff in enumerate(tracked(cutoffs, "profiles")):
            root = np.sqrt(cutoff[sides.requests])
            found = profiles.ends(root, np.minimum(slack, root / 3))
            ends[number][:, requests], roots[number][:, requests] = np.reshape(found, (2, 2, -1))
        runs_off = (profiles.runs_off * sides.signs).reshape(2, -1).sum(axis=0)
        result.estimate[requests] = np.where(runs_off, np.copysign(np.inf, runs_off), profiles.origin[len(requests) :])
        result.is_arbitrary[requests] = profiles.is_arbitrary
        result.higher.extend(sides.higher)
    return result


def _joins_parts(sides: Sides) -> Flags:
    """Whether each target rests on several parameters of a family with extra zeros, as its overall mean does."""
    if sides.maxima.is_peak.all() or not any(parameter.part for parameter in sides.model.family.parameters):
        return np.zeros(len(sides.members), bool)
    parameters = np.array([name.parameter for name in sides.model.coefficients.names])
    rests_on = [sides.gradient[:, parameters == name].any(axis=1) for name in set(parameters)]
    return np.asarray(np.sum(rests_on, axis=0) > 1)


class _Profiles:
    """Sorts the sides into those with no interval, those that are open, and those for either method."""

    def __init__(self, sides: Sides) -> None:
        self.sides, maxima, geometry = sides, sides.maxima, sides.model.geometry
        self.origin = np.where(maxima.is_inestimable(sides.gradient), np.nan, sides.origin)
        self.is_fixed = ~(np.isfinite(self.origin) & (sides.variance > 0))
        travel = (sides.origin - sides.at_start) / sides.unit
        self.runs_off = sides.is_unlimited & (travel > FAR_FROM_START) & ~self.is_fixed
        # An expression's unknown may be far from its start and yet on a plateau with two ends, as a step's place is.
        self.runs_off &= (not geometry.is_nonlinear) | (travel > _SURELY_FAR)
        self.may_run_off = sides.is_unlimited & (travel > 0)
        self.has_travelled = travel > FAR_FROM_START
        self.is_level = np.zeros(len(travel), bool)
        stays = (
            maxima.outward.any(axis=1) & maxima.pinning.any(axis=(1, 2)) & (geometry.work > maxima.policy.reopened_rows)
        )
        self.joins_parts = _joins_parts(sides)
        stays |= self.joins_parts & maxima.pinning.any(axis=(1, 2))
        if log_sds := list(geometry.log_sds):
            stays = maxima.outward[:, log_sds].any(axis=1) & ~maxima.outward[:, : log_sds[0]].any(axis=1)
        is_plain = ~sides.is_unlimited & ~self.is_fixed & (not geometry.is_nonlinear)
        # The deviance past which each side is known to be open; NaN until that has been looked into.
        self.opens_at = np.full(len(travel), np.nan if log_sds or sides.model.family.mean_may_be_infinite else np.inf)
        if log_sds and len(edge := np.flatnonzero(~maxima.is_peak)):
            is_plain &= maxima.is_peak | ~sides.is_of_variances | bool(geometry.edges)
            self._look_for_openings(edge)
        self.turns_at = uniform_deviances(sides)
        self.ridges = Ridges(sides)
        self.path: Path | None = None
        self.solver = DirectSolver(sides, (maxima.is_regular | stays) & is_plain)

    @property
    def is_arbitrary(self) -> Flags:
        """By request: whether the profile is level on some side, so that the estimate says nothing.

        The mean of a level of zeros is 0 however large its other values would be. Ever rarer and larger ones keep its
        profile level upwards, but that only leaves its interval open.
        """
        is_level, joins_parts, is_unlimited = (
            flags.reshape(2, -1) for flags in (self.is_level, self.joins_parts, self.sides.is_unlimited)
        )
        return np.where(joins_parts[0], (is_level & is_unlimited).all(axis=0), is_level.any(axis=0))

    def _look_for_openings(self, which: Integers) -> None:
        if not len(which):
            return
        reasons = (vanishing_deviances, edge_deviances, pole_deviances)
        self.opens_at[which] = np.fmin.reduce([reason(self.sides, which) for reason in reasons])
        # Open at the maximum itself: on one side that is a limit, and on both the target is undetermined.
        is_free = (
            self.opens_at < _NO_DEVIANCE + 4 * self.sides.model.geometry.obstacles.noise
        ) & ~self.sides.maxima.is_peak
        is_arbitrary = is_free & np.roll(is_free, len(is_free) // 2)
        self.runs_off = (self.runs_off | is_free) & ~is_arbitrary
        self.is_level |= is_arbitrary

    def ends(self, root: Floats, slack: Floats) -> tuple[Floats, Floats]:
        """With their own roots."""
        self.solver.applies &= ~(self.ridges.roots < root).any(axis=0)
        found, reached = self.solver.solve(root, slack), self.solver.root.copy()
        # A target without a gradient has unknown limits, and not those of a constant.
        is_lost = np.isnan(self.sides.variance) & np.isfinite(self.origin)
        found[self.is_fixed] = np.where(is_lost, np.nan, self.origin)[self.is_fixed]
        is_hard = ~self.solver.applies & ~self.is_fixed & ~self.runs_off
        is_unknown, members = np.isnan(self.opens_at), self.sides.members
        # The same few fits serve all of a member's sides.
        self._look_for_openings(np.flatnonzero(is_unknown & np.isin(members, members[is_hard & is_unknown])))
        is_open = (np.fmin(self.opens_at, self.turns_at) < root**2) & ~self.is_fixed
        found[is_open] = np.inf
        if len(hard := np.flatnonzero(is_hard & ~is_open)):
            self.path = Path(self.sides, self.ridges, hard, root[hard], slack[hard], self.path)
            (found[hard], is_level), reached[hard] = self.path.crossings(), self.path.near.root
            is_gone = (self.may_run_off | self.has_travelled)[hard] & is_level & np.isinf(found[hard])
            self.runs_off[hard] |= is_gone
            self.is_level[hard] = (is_level | self.may_run_off[hard]) & ~is_gone
        return np.where(self.runs_off, np.inf, found) * self.sides.signs, np.where(slack > 0, reached, root)
