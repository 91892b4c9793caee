"""The log-likelihood of a model of states, and the states' chances, at many points in one call."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.models.states.collapse import has_collapsed
from verosim.models.states.derivatives import Derivatives
from verosim.models.states.forward import Composition, Filtered, Run, filtered, smoothed
from verosim.models.states.timeline import Timeline
from verosim.numerics.objective import Evaluation
from verosim.numerics.optimum import ORDINARY_CURVATURE

_RUN_VALUES = 1 << 16
"""Slots × states × points at once: enough to outweigh the scans' many small calls, and few enough for the cache."""
_SHARP = 1e9
"""The curvature of a state some 30,000 times narrower than all the data. No search comes back from such a collapse."""


@dataclass(frozen=True)
class Likelihood:
    composition: Composition
    runs: list[Run]
    slots: Integers
    """Of each row of the sample."""

    @staticmethod
    def of(composition: Composition, timeline: Timeline) -> "Likelihood":
        longest = _RUN_VALUES // (composition.states * max(composition.states - 1, 1))
        ends = np.linspace(0, len(timeline), -(-len(timeline) // longest) + 1).astype(int).tolist()
        slices = [slice(first, last) for first, last in pairwise(ends)]
        blocks = zip(*(each.placed(timeline.slots, slices) for each in composition.emissions), strict=True)
        runs = [
            Run(
                slots,
                list(own),
                composition.switching.inputs(timeline.rows[slots]),
                np.flatnonzero(timeline.is_start[slots]),
            )
            for slots, own in zip(slices, blocks, strict=True)
        ]
        return Likelihood(composition, runs, timeline.slots)

    def __call__(self, theta: Floats, which: Integers, *, order: int = 2, barrier: float = 0.0) -> Evaluation:
        """The `Objective` whose function i is the log-likelihood of member i.

        Far into a collapse it shows a sharp peak, which ends a search that would otherwise go on until digits ran out.
        """
        parts = []
        for points in self.batches(len(theta)):
            runs = filtered(self.composition, self.runs, theta[points], which[points], order)
            sums = Derivatives(self.composition, theta[points], order)
            for run in smoothed(runs) if order else ():
                sums.add(run)
            if (is_sharp := np.abs(sums.hessian).max(axis=(1, 2), initial=0) > _SHARP).any():
                is_over = is_sharp & has_collapsed(self.composition, self.slots, runs, which[points])
                sums.gradient[is_over], sums.hessian[is_over] = 0, -1e4 * ORDINARY_CURVATURE * np.eye(theta.shape[1])
            parts.append((sum(run.log_chances.sum(axis=1) for run in runs), sums.gradient, sums.hessian))
        return self.composition.cuts.chained(theta, Evaluation(*map(np.concatenate, zip(*parts, strict=True))), order)

    def has_collapsed(self, theta: Floats, which: Integers) -> Flags:
        found = np.zeros(len(theta), bool)
        for points in self.batches(len(theta)) if self.composition.continuous and len(theta) else ():
            runs = smoothed(filtered(self.composition, self.runs, theta[points], which[points]))
            found[points] = has_collapsed(self.composition, self.slots, runs, which[points])
        return found

    def smoothed(self, theta: Floats, which: Integers) -> Floats:
        """The chance of each state given all rows, by point, state and slot."""
        return self._joined(theta, which, lambda runs: [run.smoothed[..., 1:] for run in smoothed(runs)])

    def predicted(self, theta: Floats, which: Integers) -> Floats:
        """The same given only the earlier rows."""
        return self._joined(theta, which, lambda runs: [run.predicted for run in runs])

    def log_chances(self, theta: Floats, which: Integers) -> Floats:
        """Each slot's share of the log-likelihood, by point and slot."""
        return self._joined(theta, which, lambda runs: [run.log_chances for run in runs])

    def _joined(self, theta: Floats, which: Integers, read: Callable[[list[Filtered]], list[Floats]]) -> Floats:
        batches = (filtered(self.composition, self.runs, theta[at], which[at]) for at in self.batches(len(theta)))
        return np.concatenate([np.concatenate(read(runs), axis=-1) for runs in batches])

    def batches(self, count: int) -> Iterator[slice]:
        most = max(_RUN_VALUES // (self.composition.states * self.runs[-1].slots.stop), 1)
        size = -(-count // -(-count // most)) if count else 1
        return (slice(first, first + size) for first in range(0, max(count, 1), size))
