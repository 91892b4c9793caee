"""All sequences end to end, as one run of *slots*: one for each row, and one for each row that a gap stands for."""

from dataclasses import dataclass

import numpy as np

from verosim.arrays import Flags, Integers
from verosim.datasets.sample import Sample
from verosim.datasets.schedule import Schedule
from verosim.errors import InputError, Problem

MAX_SLOTS = 2_000_000
MAX_SLOTS_PER_ROW = 20
_STRETCH = 100
"""The length of each of an excerpt's stretches."""


@dataclass(frozen=True)
class Timeline:
    slots: Integers
    """For each row of the sample; -1 if it is left out."""
    rows: Integers
    """For each slot, the row whose covariates govern the move into it: its own, or the one that ends its gap."""
    is_start: Flags
    """For each slot, whether a sequence starts there."""
    interval: float = 1.0

    def __len__(self) -> int:
        return len(self.rows)

    @staticmethod
    def of(sample: Sample, is_regular: bool) -> "Timeline":
        """The sample is sorted. Unless `is_regular`, its times count for nothing and there are no gaps."""
        assert sample.sequences
        is_first = np.append(True, np.diff(sample.sequences.numbers) != 0)
        lengths, interval = np.ones(len(sample)), 1.0
        if is_regular and not is_first.all():
            schedule = Schedule.of(sample.sequences)
            if slips := schedule.slips(sample.line_of):
                remedy = (
                    "A Markov chain needs multiples of one interval. Correct those times, leave those rows out with "
                    "where or skip_lines, or use order: true to count each row as one step."
                )
                raise InputError(Problem("order", f"{slips[0].lower()}{slips[1:]} {remedy}"))
            lengths[~is_first], interval = schedule.multiples[~is_first], schedule.interval
        _check_length(lengths.sum(), len(sample))
        slots = np.cumsum(lengths.astype(np.intp)) - 1
        is_start = np.zeros(slots[-1] + 1, bool)
        is_start[slots[is_first]] = True
        return Timeline(slots, np.repeat(np.arange(len(sample)), lengths.astype(np.intp)), is_start, interval)

    def excerpt(self, length: int) -> "Timeline":
        """About so many slots, in stretches spread evenly over the whole. Each stretch starts a sequence."""
        firsts = np.linspace(0, len(self) - _STRETCH, length // _STRETCH).astype(np.intp)
        kept = (firsts[:, None] + np.arange(_STRETCH)).ravel()
        places = np.full(len(self), -1)
        places[kept] = np.arange(len(kept))
        is_start = self.is_start[kept] | (np.arange(len(kept)) % _STRETCH == 0)
        return Timeline(places[self.slots], self.rows[kept], is_start, self.interval)


def _check_length(slots: float, rows: int) -> None:
    if rows > MAX_SLOTS:
        raise InputError(f"there are {rows:,} rows, and the limit for states is {MAX_SLOTS:,}. Choose some with where.")
    if slots > min(MAX_SLOTS, MAX_SLOTS_PER_ROW * rows):
        text = (
            f"counted in the usual step, the {rows:,} rows and their gaps make {slots:,.0f} steps. The limits are "
            f"{MAX_SLOTS_PER_ROW} for each row and {MAX_SLOTS:,} in all. Round the times to a regular grid, or start "
            "a new sequence after each long gap with within."
        )
        raise InputError(Problem("order", text))
