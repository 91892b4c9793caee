"""Each value beside its forecast: the states' distributions, mixed by their chances given the earlier rows.

The quantile residuals of these forecasts are independent and uniform if the model is right (Rosenblatt's
transformation; Zucchini, MacDonald and Langrock, Hidden Markov Models for Time Series, 2016, chapter 6).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from verosim.arrays import Floats
from verosim.models.predictive import Predictive
from verosim.models.rows import pick


@dataclass(frozen=True)
class Mixture(Predictive):
    """`eta` and `shares` are by member, state and row."""

    shares: Floats

    def _components(self) -> Iterator[tuple[Floats, Predictive]]:
        for state in range(self.shares.shape[1]):
            yield self.shares[:, state], Predictive(self.family, self.rows, [each[:, state] for each in self.eta])

    def moments(self) -> tuple[Floats, Floats]:
        parts = [(share, *each.moments()) for share, each in self._components()]
        mean = sum(share * own for share, own, _ in parts)
        variance = sum(share * (spread + (own - mean) ** 2) for share, own, spread in parts)
        return np.asarray(mean), np.asarray(variance)

    def tails(self, y: Floats) -> Floats:
        return np.asarray(sum(share * each.tails(y) for share, each in self._components()))

    def part(self, columns: slice) -> Self:
        return replace(super().part(columns), shares=pick(self.shares, slice(None), columns))
