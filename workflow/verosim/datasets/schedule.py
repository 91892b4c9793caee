"""The regular interval at which the rows of sequences were meant to be taken, and how each row keeps to it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from verosim.arrays import Flags, Floats
from verosim.datasets.sequences import Sequences, TimeUnit
from verosim.language.dates import SECONDS_A_DAY, duration

LATENESS = 0.2
"""The share of the interval by which a step may miss a multiple of it: a collar takes minutes to find its place."""
_DRIFT = 0.1
"""The same as a share of a long gap, after which a logger may start on another minute."""
_LEAST_REGULAR = 5
"""A shorter step than the commonest is a schedule of its own, and no slip, from so many and a quarter as many."""
_ROUND_SECONDS = (SECONDS_A_DAY, 3600, 600, 60, 1)
_MOST_NAMED = 20


@dataclass(frozen=True)
class Schedule:
    interval: float
    unit: TimeUnit
    steps: Floats
    """For each row, the time since the one before it; NaN where a sequence starts."""

    @staticmethod
    def of(sequences: Sequences) -> "Schedule":
        """The rows are sorted."""
        steps = np.where(np.diff(sequences.numbers, prepend=-1) == 0, np.diff(sequences.times, prepend=0), np.nan)
        known = np.sort(steps[~np.isnan(steps)])
        if sequences.unit == "rows" or not len(known):
            return Schedule(1.0, sequences.unit, steps)
        alike = np.searchsorted(known, known * (1 + LATENESS / 2)) - np.searchsorted(known, known * (1 - LATENESS / 2))
        commonest = Schedule(_typical(known, known[alike.argmax()], sequences.unit), sequences.unit, steps)
        is_regular = alike >= max(_LEAST_REGULAR, alike.max() / 4)
        if commonest.is_off.any() and is_regular.any():
            finer = Schedule(_typical(known, known[is_regular.argmax()], sequences.unit), sequences.unit, steps)
            if not finer.is_off.any():
                return finer
        return commonest

    @property
    def multiples(self) -> Floats:
        """Each step in whole intervals; NaN where it is no such thing."""
        return self._multiples(self.steps)

    def _multiples(self, steps: Floats) -> Floats:
        ratios = steps / self.interval
        whole = np.round(ratios)
        return np.where((whole > 0) & (np.abs(ratios - whole) <= np.maximum(LATENESS, _DRIFT * whole)), whole, np.nan)

    @property
    def is_off(self) -> Flags:
        """The rows to blame. One that is off spoils the steps on both sides of it, and its neighbours are sound."""
        is_start = np.isnan(self.steps)
        is_odd = np.isnan(self.multiples) & ~is_start
        is_back = np.roll(is_odd, 1) & ~np.isnan(self._multiples(self.steps + np.roll(self.steps, 1)))
        is_second = np.roll(is_start, 1) & ~np.isnan(np.roll(self.multiples, -1))
        return np.asarray((is_odd & ~is_back & ~is_second) | np.roll(is_odd & is_second, -1))

    def in_words(self, time: float) -> str:
        count, unit = duration(time) if self.unit == "days" else (time, "month" if self.unit == "months" else "")
        return f"{count:.6g} {unit}{'s' if count != 1 else ''}" if unit else f"{count:.6g}"

    def slips(self, line_of: Callable[[int], object]) -> str:
        """A sentence on the rows that are off the schedule; empty if none is."""
        if not len(rows := np.flatnonzero(self.is_off)):
            return ""
        lines = ", ".join(str(line_of(int(row))) for row in rows[:_MOST_NAMED])
        more = f" and {len(rows) - _MOST_NAMED:,} more" if len(rows) > _MOST_NAMED else ""
        step = self.steps[rows[0] + np.isnan(self.steps[rows[0]])]
        named = (
            f"line {lines} is off that schedule: it" if len(rows) == 1 else f"lines {lines}{more} are off it: the first"
        )
        usual, odd = self.in_words(self.interval), self.in_words(step)
        return f"Rows are usually {usual} apart, but {named} is {odd} from its neighbour."


def _typical(steps: Floats, about: float, unit: TimeUnit) -> float:
    """Of the steps about this long. A round time, if their scatter allows for one."""
    near = steps[np.abs(steps / about - 1) <= LATENESS]
    middle = float(np.median(near))
    for size in _ROUND_SECONDS if unit == "days" else ():
        rounded = round(middle * SECONDS_A_DAY / size) * size / SECONDS_A_DAY
        if abs(rounded - middle) <= near.std() + 1e-6 * middle:
            return rounded
    return middle
