"""Many sums at once, each over its own range of whole numbers. Their terms lie end to end in flat arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from verosim.arrays import Floats, Integers

_TERMS_AT_ONCE = 1 << 16
"""Few enough for the temporary arrays to stay in the processor's cache."""
_TERMS_PER_SD = 1.5
"""A smooth bell sampled this finely sums to its integral within exp(-2 π² × 1.5²) = 5e-20 (Poisson summation)."""


@dataclass(frozen=True)
class Terms:
    """The terms of some consecutive sums."""

    sums: slice
    """Which of all the sums these are."""
    index: Floats
    """Each term's whole number."""
    counts: Integers
    firsts: Integers
    """Where each sum's terms begin."""

    def spread(self, values: Floats) -> Floats:
        """From one value for each of these sums to one for each term."""
        return np.repeat(values, self.counts)

    def own(self, values: Floats) -> Floats:
        """From one value for each of all the sums to one for each of these terms."""
        return self.spread(values[self.sums])

    def total(self, values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values, self.firsts))

    def normalise(self, logs: Floats) -> tuple[Floats, Floats]:
        """From the logs of the terms: the log of each sum, and each term's share of it."""
        largest = np.nan_to_num(np.maximum.reduceat(logs, self.firsts))
        scaled = np.exp(logs - self.spread(largest))
        total = self.total(scaled)
        return largest + np.log(total), scaled / self.spread(total)


def over_terms(
    function: Callable[[Terms], Sequence[Floats]], first: Floats, last: Floats, stride: Floats | float = 1.0
) -> list[Floats]:
    """Calls `function`, which gives arrays with a value for each sum, on a few sums at a time, and joins the results.

    A sum has a term at `first`, and at every `stride` from there to `last`. One whose range is not finite has one term.
    """
    stride = np.broadcast_to(stride, first.shape)
    counts = np.nan_to_num((last - first) // stride, posinf=0, neginf=0).clip(0).astype(np.intp) + 1
    piece_of = (np.cumsum(counts) - counts) // _TERMS_AT_ONCE
    starts = np.flatnonzero(np.diff(piece_of, prepend=-1))
    pieces = []
    for sums in map(slice, starts, [*starts[1:], len(counts)]):
        own = counts[sums]
        firsts = np.cumsum(own) - own
        steps = np.arange(own.sum()) - np.repeat(firsts, own)
        index = np.repeat(first[sums], own) + steps * np.repeat(stride[sums], own)
        pieces.append(function(Terms(sums, index, own, firsts)))
    return [np.concatenate(parts) for parts in zip(*pieces, strict=True)]


def stride_for(sd: Floats) -> Floats:
    """How many neighbours one term can stand for, where the terms form a whole bell of this standard deviation."""
    return np.asarray(np.maximum(sd // _TERMS_PER_SD, 1))
