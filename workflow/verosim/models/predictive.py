"""Observations beside the distributions that a fit gives them, and their quantile residuals (Dunn and Smyth, 1996)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from verosim.arrays import Floats, Integers
from verosim.families.base import Eta, Family
from verosim.families.probability import log_tails
from verosim.models.rows import CHUNK, Rows, pick
from verosim.models.spans import Spans, window

_TINY = 1e-300


@dataclass(frozen=True)
class Residuals:
    """Uniform if the model is right. Both tails are kept, since 1 - below has no digits far up."""

    below: Floats
    above: Floats

    @cached_property
    def scores(self) -> Floats:
        return np.asarray(np.copysign(special.ndtri(np.minimum(self.below, self.above)), self.below - self.above))


class Statistic(NamedTuple):
    """Of a check that a model makes in its own way. A higher one is a worse fit."""

    values: Floats
    """By member."""
    notable: float
    """Above it, the misfit is big enough to matter."""
    glaring: float
    """A cautious large-sample bound."""


@dataclass(frozen=True)
class Predictive:
    """Each row counts once, and follows the family at its own parameters."""

    family: Family
    rows: Rows
    eta: Eta
    effects: Sequence[tuple[Integers, Floats]] = field(default=(), kw_only=True)
    """Of a mixed model, for each factor: the cluster of each row of the sample, and the effects that `eta` holds."""
    statistics: Mapping[str, Statistic] | None = field(default=None, kw_only=True)
    """By name, the model's own checks. They replace those of the family's distribution."""

    def moments(self) -> tuple[Floats, Floats]:
        return self.family.moments(self.eta, self.rows.trials_or_one)

    def tails(self, y: Floats) -> Floats:
        """P(Y <= y) and P(Y > y) among the values that could have been recorded."""
        rows, trials = self.rows, self.rows.trials_or_one
        tails = log_tails(self.family, y, self.eta, trials)
        if rows.above is None and rows.below is None:
            return np.asarray(np.exp(np.stack(tails)))
        first, last = (log_tails(self.family, end, self.eta, trials) for end in window(rows, self.family))
        in_lower_tail = first[0] < last[1]
        # Far in a tail, only ratios to the larger end survive.
        start, middle, end = (
            np.where(in_lower_tail, np.exp(each[0] - last[0]), -np.exp(each[1] - first[1]))
            for each in (first, tails, last)
        )
        return np.asarray(np.clip(np.stack([middle - start, end - middle]) / (end - start), 0, 1))

    def part(self, columns: slice) -> Self:
        piece = partial(pick, members=slice(None), columns=columns)
        return replace(self, rows=self.rows.map(piece), eta=list(map(piece, self.eta)))

    def residuals(self, rng: np.random.Generator, by_value: bool = False) -> Residuals:
        """A value that is not exact, or has a probability of its own, takes a random place in its share of it.

        `by_value` deals the random numbers out in the order of the values, so that the order of rows does not matter.
        """
        start, end = self._ends
        if start is not None:
            share = rng.random(end.shape[1:])
            if by_value:
                share[0, np.argsort(start[0, 0] + end[0, 0])] = share[0].copy()
            end = end * share + start * (1 - share)
        return Residuals(*np.maximum(end, _TINY))

    @cached_property
    def _ends(self) -> tuple[Floats | None, Floats]:
        """Both tails where each row's share of its distribution starts and ends. None if every value is exact."""
        rows = self.rows
        has_masses = self.family.discrete or bool(self.family.support.point_masses)
        is_spread = has_masses or rows.rounded_to is not None or bool((rows.lower != rows.upper).any())
        shape = (2, rows.members, rows.width)
        end, start = np.empty(shape), np.empty(shape if is_spread else 0)
        for first in range(0, rows.width, CHUNK):
            columns = slice(first, first + CHUNK)
            part = self.part(columns)
            spans = Spans.of(part.rows, self.family)
            end[..., columns] = part.tails(spans.until)
            if is_spread:
                start[..., columns] = part.tails(spans.after)
        return start if is_spread else None, end


class Errors(Predictive):
    """For rows that have no distribution of their own: in the place of each value, a residual of mean 0."""

    @staticmethod
    def of(family: Family, rows: Rows, eta: Eta, errors: Floats, statistics: Mapping[str, Statistic]) -> "Errors":
        return Errors(family, Rows(errors, errors, rows.weights, rows.source), eta, statistics=statistics)

    def moments(self) -> tuple[Floats, Floats]:
        return np.zeros((1, 1)), np.ones((1, 1))
