"""The search among many starts for the highest sound peak.

Starts are tried in rounds that do not depend on each other, so that any sharing of them among jobs gives the same
fit. Large data are searched on an excerpt, and only the best peaks found there are climbed on the whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from verosim.arrays import Floats
from verosim.models.states.model import States
from verosim.models.states.starts import guessed_starts, start_from
from verosim.numerics.objective import Obstacles, renumbered
from verosim.numerics.optimum import Ending, Optimum
from verosim.numerics.secants import climb_roughly
from verosim.numerics.unfolding import climb_unfolded
from verosim.policy import Policy

_STARTS, _MOST_STARTS = 12, 48
"""For each state past the first, and in all. Short data have more peaks and cost less, and get twice as many."""
_EXCERPTS = (1_500, 15_000)
"""Slots for each state past the first. The longer is used if the shorter leaves the best peak in doubt."""
_ROWS_TO_SHOW_A_STATE = 50
_TOLERANCE = 1e-4
_ITERATIONS = 45
"""A search that needs more is creeping along a ridge, or towards a collapse."""
_SAME_PEAK = 0.01
"""In log-likelihood."""
_RIVALS, _RIVAL_GAP = 3, 10.0
"""So many of an excerpt's peaks, within this of the best, may prove the highest on the whole."""


@dataclass(frozen=True)
class Peak:
    theta: Floats
    value: float
    is_interior: bool
    slots: int
    """The length of the data that it was found on."""
    starts: int
    """How many reached it."""


@dataclass(frozen=True)
class Round:
    peaks: list[Peak]
    tried: int
    collapsed: int


@dataclass(frozen=True)
class Tally:
    tried: int
    reached: int
    """How many of the starts led to the best peak."""
    collapsed: int
    slots: int
    """The length of the data on which the starts were tried."""
    gap: float = np.nan
    """How much lower the next peak is."""


def rounds_of(states: int, slots: int, policy: Policy, starts: int | None = None) -> list[range]:
    """The numbers of the starts in each round."""
    is_long = slots > policy.excerpt_ratio * _EXCERPTS[0]
    count = (starts or min(_STARTS * (states - 1) * (1 if is_long else 2), _MOST_STARTS)) * (states > 1)
    size = _STARTS if is_long else _MOST_STARTS
    return [range(first, min(first + size, count)) for first in range(0, count, size)]


def searched_slots(states: int, slots: int, policy: Policy, attempt: int = -1) -> int:
    """The length of the data that a round searches, by default at most."""
    excerpt = _EXCERPTS[attempt] * max(states - 1, 1)
    return excerpt if slots > policy.excerpt_ratio * excerpt else slots


@np.errstate(all="ignore")
def search_round(model: States, numbers: range, policy: Policy) -> Round:
    for attempt in range(len(_EXCERPTS)):
        part = _part(model, searched_slots(model.composition.states, len(model.timeline), policy, attempt))
        found = _climbed(part, guessed_starts(part.composition, part.timeline, numbers))
        peaks = _sound_peaks(part, found, [1] * len(numbers))
        if part is model or _is_clear(part, peaks):
            break
    is_lost = ~np.isfinite(found.value)
    return Round(peaks, len(numbers), len(numbers) - sum(each.starts for each in peaks) - int(is_lost.sum()))


@np.errstate(all="ignore")
def at_best_peak(model: States, rounds: Sequence[Round]) -> tuple[States, Tally]:
    """The model with the starts that lead to the best peak; without any, if no search ended soundly."""
    peaks, whole = _merged([peak for each in rounds for peak in each.peaks]), len(model.timeline)
    tried, collapsed = sum(each.tried for each in rounds), sum(each.collapsed for each in rounds)
    slots = max((each.slots for each in peaks), default=whole)
    if any(each.slots < whole for each in peaks) and len(peaks := _rivals(peaks)) > 1:
        found = _climbed(model, np.array([each.theta for each in peaks]))
        peaks = _sound_peaks(model, found, [each.starts for each in peaks])
    if not peaks:
        return model, Tally(tried, 0, collapsed, slots)
    best, gap = peaks[0], float(peaks[0].value - peaks[1].value) if len(peaks) > 1 else np.nan
    theta, part = model.relabelled(best.theta[None]), _part(model, slots)
    inside = start_from(part.composition, part.timeline, part.objective.smoothed(theta, np.zeros(1, np.intp)))
    # A boundary is recognised only by a search that has travelled towards it.
    firsts = (theta[0],) if best.is_interior else (inside[0], theta[0])
    return replace(model, starts=[inside], peaks=firsts), Tally(tried, best.starts, collapsed, slots, gap)


def _part(model: States, slots: int) -> States:
    return model if slots == len(model.timeline) else model.excerpt(slots)


def _climbed(model: States, starts: Floats) -> Optimum:
    objective = renumbered(model.objective, np.zeros(len(starts), np.intp))
    folds = model.coefficients.folds
    return climb_unfolded(
        folds, objective, starts, Obstacles(), _TOLERANCE, method=climb_roughly, iterations=_ITERATIONS
    )


def _sound_peaks(model: States, found: Optimum, starts: list[int]) -> list[Peak]:
    is_sound = np.isfinite(found.value) & ~model.is_spurious(found.theta, np.zeros(len(starts), np.intp))
    return _merged(
        [
            Peak(found.theta[n], found.value[n], found.ending[n] == Ending.PEAK, len(model.timeline), starts[n])
            for n in np.flatnonzero(is_sound)
        ]
    )


def _merged(peaks: list[Peak]) -> list[Peak]:
    """Each peak once: those of the longest data first, and among them the highest."""
    merged: list[Peak] = []
    for peak in sorted(peaks, key=lambda each: (-each.slots, -each.value)):
        if merged and merged[-1].slots == peak.slots and merged[-1].value - peak.value < _SAME_PEAK:
            merged[-1] = replace(merged[-1], starts=merged[-1].starts + peak.starts)
        else:
            merged.append(peak)
    return merged


def _rivals(peaks: list[Peak]) -> list[Peak]:
    rivals = []
    for slots in dict.fromkeys(each.slots for each in peaks):
        own = [each for each in peaks if each.slots == slots][:_RIVALS]
        rivals += [each for each in own if each.value > own[0].value - _RIVAL_GAP]
    return rivals


def _is_clear(part: States, peaks: list[Peak]) -> bool:
    """Whether an excerpt's best peak is an ordinary one, found twice, with enough rows in every state."""
    if not peaks or not peaks[0].is_interior or peaks[0].starts < 2:
        return False
    chances = part.objective.smoothed(peaks[0].theta[None], np.zeros(1, np.intp))[0]
    return bool(chances[:, part.is_observed].sum(axis=1).min() >= _ROWS_TO_SHOW_A_STATE)
