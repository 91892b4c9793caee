"""Searches from several starts, and the choice among the peaks that they reach."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.models.diagnosis import Diagnosis
from verosim.models.equal_peaks import EQUAL_HEIGHT, EqualPeaks
from verosim.models.interface import Model
from verosim.numerics.newton import TOLERANCE, climb, probe_flat_directions
from verosim.numerics.objective import Objective, renumbered
from verosim.numerics.optimum import SAME_HEIGHT, Ending, Optimum

CLEARLY_HIGHER = 3.0
"""A peak must be this much higher to overrule the signs of the user's starts: a likelihood ratio of 20."""
_NEAR_OVERFLOW = 1e280
_BEYOND_DIGITS = 25.0
"""A search that stalls so far from the start, a factor of 1e11, owes any gain to an expression's rounding."""


@dataclass
class Peaks:
    """The chosen end of the searches, for each of some members."""

    optimum: Optimum
    kept_signs: Floats
    """1 or -1 for a coordinate whose sign tells the chosen peak from a rival that was set aside; otherwise 0."""
    notes: dict[int, Diagnosis]
    """By member: what to tell of a rival."""


def search(
    model: Model,
    objective: Objective,
    members: Integers,
    starts: Sequence[Floats],
    tolerance: float = TOLERANCE,
    earlier: Optimum | None = None,
) -> Peaks:
    """Each of `starts` has a point for every one of `members`. What an `earlier` search found competes too."""
    obstacles, each_start = model.geometry.obstacles, renumbered(objective, np.tile(members, len(starts)))
    tries = climb(each_start, np.concatenate(starts), obstacles, tolerance)
    tries = Optimum.joined(earlier, tries) if earlier else tries
    if (rounds := len(tries.value) // len(members)) > 1:
        every = np.tile(members, rounds)
        is_rounding = (tries.ending == Ending.STALLED) & model.geometry.is_nonlinear
        is_rounding &= np.abs(tries.theta - model.starts[0][every]).max(axis=1, initial=0) > _BEYOND_DIGITS
        if is_rounding.any():
            is_rounding &= ~is_overflowing(model, tries.theta, every).any(axis=1)
        is_spurious = (model.is_spurious(tries.theta, every) | is_rounding).reshape(rounds, -1)
        tries.value[(is_spurious & ~is_spurious.all(axis=0)).ravel()] = -np.inf
    best = tries.best_of(len(members))
    reported = model.relabelled(best.theta)
    if reported is not best.theta and len(moved := np.flatnonzero((reported != best.theta).any(axis=1))):
        best.put(moved, climb(renumbered(each_start, moved), reported[moved], obstacles, tolerance))
    probe_flat_directions(each_start, best, obstacles)
    peaks = Peaks(best, np.zeros(best.theta.shape), {})
    if model.geometry.is_nonlinear and len(tries.value) > len(members):
        equal_peaks = EqualPeaks(model, objective, best, members)
        equal_peaks.move_to_nearest()
        for place, member in enumerate(members):
            _respect_starts(model, tries.take(np.arange(place, len(tries.value), len(members))), peaks, place, member)
        equal_peaks.move_to_nearest()
        peaks.kept_signs *= peaks.kept_signs * best.theta > 0
    return peaks


def is_overflowing(model: Model, theta: Floats, members: Integers) -> Flags:
    """By point and coefficient: whether it is near the end of the range of floats, where a search must stall."""
    sizes = np.abs(model.coefficients.reported(model.coefficients.free(theta, members)))
    return (sizes > _NEAR_OVERFLOW) | ((sizes > 0) & (sizes < 1 / _NEAR_OVERFLOW))


def _respect_starts(model: Model, tries: Optimum, peaks: Peaks, place: int, member: int) -> None:
    """The starts say what each coefficient means: with the sign of a slope reversed, an ED10 is the ED90."""
    index, start = np.array([place]), model.starts[0][member]
    highest, signs = peaks.optimum.take(index), np.zeros(len(start))
    signed = list(model.geometry.signed)
    signs[signed] = np.sign(start[signed])
    is_flipped: Flags = tries.theta * signs < 0
    flipped_at_highest: Flags = highest.theta[0] * signs < 0
    gap = highest.value[0] - tries.value
    is_equal = (gap < EQUAL_HEIGHT) & (tries.ending == highest.ending[0])
    is_peak = (tries.ending == Ending.PEAK) | (tries.ending == Ending.CONSTRAINT) | is_equal
    has_fewer_flips = (is_flipped <= flipped_at_highest).all(axis=1) & (is_flipped != flipped_at_highest).any(axis=1)
    if (is_closer := has_fewer_flips & is_peak & (gap < CLEARLY_HIGHER)).any():
        is_candidate = is_closer & (gap < gap[is_closer].min() + EQUAL_HEIGHT)
    else:
        is_candidate = is_equal & (
            (tries.ending == Ending.PEAK) | (gap < SAME_HEIGHT) & (tries.ending == Ending.ASYMPTOTE)
        )
    chosen = highest
    if is_candidate.any():
        distance = np.abs(tries.theta - start).sum(axis=1)
        chosen = tries.take(np.lexsort([distance, is_flipped.sum(axis=1), ~is_candidate])[:1])
        peaks.optimum.put(index, chosen)
    # Rivals at least as high, which profiles must not cross over to.
    is_rival = is_peak & (tries.value > chosen.value[0] - EQUAL_HEIGHT)
    is_kept = (is_flipped[is_rival].any(axis=0) | flipped_at_highest) & ~(chosen.theta[0] * signs < 0)
    peaks.kept_signs[place] = signs * is_kept

    names = model.coefficients.names
    if (gain := highest.value[0] - chosen.value[0]) > EQUAL_HEIGHT:
        terms = [names[each] for each in np.flatnonzero(is_kept & flipped_at_highest)]
        peaks.notes[member] = Diagnosis("higher_peak", {"terms": terms, "gain": float(f"{gain:.3g}")})
    elif (is_lower := has_fewer_flips & (tries.ending <= Ending.CONSTRAINT) & (gap >= CLEARLY_HIGHER)).any():
        users = np.flatnonzero(is_lower)[gap[is_lower].argmin()]
        if len(changed := np.flatnonzero((chosen.theta[0] * signs < 0) & ~is_flipped[users])):
            terms = [names[each] for each in changed]
            peaks.notes[member] = Diagnosis("sign_changed", {"terms": terms, "gain": float(f"{gap[users]:.3g}")})


def outcomes(model: Model, optimum: Optimum, members: Integers, thorough: bool = True) -> Floats:
    """For each search "", "boundary", or the reason of a failure. Unless `thorough`, an ordinary peak is trusted."""
    by_ending = np.array(
        ["", "boundary", "boundary", "confounded", "no_maximum", "no_maximum", "impossible"], dtype=object
    )
    outcome = by_ending[optimum.ending]
    if len(suspects := np.flatnonzero((optimum.ending != Ending.IMPOSSIBLE) & (thorough | ~optimum.is_ordinary))):
        outcome[suspects[model.is_unbounded(optimum.take(suspects), members[suspects])]] = "unbounded"
    return np.asarray(outcome)
