"""Rows along a line: in the order of time, or along Hilbert's curve over a map, on which near places stay near."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.datasets.sample import Sample
from verosim.datasets.surroundings import Axis
from verosim.inference.robust.residuals import Partition, Residuals
from verosim.numerics.ranks import dense_ranks

_CURVE_BITS = 15
"""Places closer than 1 / 2^15 of the map's width are one."""


@dataclass(frozen=True, eq=False)
class Line:
    """Its *places* are the distinct times or locations of each member, in order."""

    places: Partition
    source: Integers
    positions: Floats
    """(dimensions, rows of the sample)."""
    sequences: Integers
    """Of each row of the sample. Places of different sequences are unrelated."""

    @staticmethod
    def of_sequences(residuals: Residuals) -> "Line":
        own = residuals.scores.sample.sequences
        assert own
        times, count = dense_ranks(own.times)
        return Line(
            residuals.partition(own.numbers * count + times), residuals.scores.source, own.times[None], own.numbers
        )

    @staticmethod
    def of_axis(residuals: Residuals, axis: Axis) -> "Line":
        scores = residuals.scores
        positions = _positions(scores.sample, axis)
        is_known = np.isfinite(positions.sum(axis=0))
        positions = np.where(
            is_known, positions - positions.min(axis=1, keepdims=True, initial=np.inf, where=is_known), 0
        )
        order = positions[0] if len(positions) == 1 else _along_curve(positions, scores.source, is_known)
        places = residuals.partition(np.where(is_known, order, -1))
        return Line(places, scores.source, positions, np.zeros(len(order), np.intp))

    def centres(self, partition: Partition) -> Floats:
        """Of clusters that lie within sequences: (1 + dimensions, members, clusters), with the sequence first."""
        values = [self.sequences, *self.positions]
        found = np.stack([partition.sums(each[self.source]) / partition.sizes for each in values])
        found[0] = np.round(found[0])
        return found

    @cached_property
    def owners(self) -> Floats:
        """The sequence of each place."""
        return np.round(self.places.sums(self.sequences[self.source]) / self.places.sizes)

    def runs(self, lengths: Floats) -> Partition:
        """Each sequence cut evenly into runs of at most so many places, in each member."""
        steps = np.arange(self.places.width)
        is_first = np.diff(np.nan_to_num(self.owners, nan=-1), prepend=-2) != 0
        is_last = np.roll(is_first, -1, axis=1)
        starts = np.maximum.accumulate(steps * is_first, axis=1)
        sizes = np.minimum.accumulate(np.where(is_last, steps, len(steps))[:, ::-1], axis=1)[:, ::-1] + 1 - starts
        return self.places.merged(
            starts + (steps - starts) * np.ceil(sizes / lengths[:, None]).astype(np.intp) // sizes
        )


def _positions(sample: Sample, axis: Axis) -> Floats:
    positions = np.stack([sample.locations[name].to_numpy() for name in axis.columns])
    if not axis.is_geographic:
        return positions
    east = np.exp(1j * np.radians(positions[0]))
    north = np.radians(positions[1])
    return np.stack([np.angle(east / np.nanmean(east)) * np.cos(north), north])


def _along_curve(positions: Floats, source: Integers, is_known: Flags) -> Integers:
    """Each row's distance along the curve that fills the square around its own member's places."""
    own, is_own = positions[:, source], is_known[source]
    own -= own.min(axis=2, keepdims=True, initial=np.inf, where=is_own)
    scaled = np.zeros(positions.shape, np.int32)
    scaled[:, source] = np.nan_to_num(own * is_own / own.max(axis=(0, 2))[:, None]) * ((1 << _CURVE_BITS) - 1)
    (x, y), distance = scaled, np.zeros(positions.shape[1], np.int32)
    for bit in reversed(range(_CURVE_BITS)):
        right, up = x >> bit & 1, y >> bit & 1
        distance = distance << 2 | (3 * right) ^ up
        # The lower quarters hold the curve mirrored in one diagonal or the other.
        change = ((x ^ y) ^ -right) & (up - 1)
        x, y = x ^ change, y ^ change
    return distance.astype(np.intp)
