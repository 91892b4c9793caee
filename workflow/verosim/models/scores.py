"""A fit as a weighted regression of its rows' scores, from which variances that assume less than the model are made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.datasets.sample import Sample


class Predictor(NamedTuple):
    """One of the family's parameters, on its link scale. An entry's score is its slope times its design."""

    places: Integers
    """The coordinates that it depends on."""
    design: Floats
    """Its derivatives by those: (members, places, entries)."""
    slopes: Floats
    """Of each entry's log-likelihood by it."""
    curvatures: Floats
    """Minus the second derivative. Under the model, it is the slope's variance on average."""


class Effects(NamedTuple):
    """Those of one factor, which stand as further entries after the rows."""

    name: str
    clusters: Integers
    """Of each row of the sample."""
    entries: slice


@dataclass(frozen=True, eq=False)
class Scores:
    """Entries are what the model takes to be independent: rows, or units of rows. Arrays are (members, entries)."""

    sample: Sample
    source: Integers
    """A row of the sample that has the entry's labels, time and place."""
    counts: Floats
    """How often it occurred: 0 for padding."""
    predictors: list[Predictor]
    """The first is the one that a random effect would be added to."""
    columns: Sequence[str]
    """The covariates of the model."""
    shifts: Floats | None
    """The design that an intercept has, or would have, in the first predictor. None if an entry has no residual."""
    spread: Literal["free", "tied", "binary"] = "free"
    """Whether the family estimates its variance, ties it to the mean, or has two outcomes and so no other choice."""
    effects: Sequence[Effects] = ()
    absorbed: Floats | float = 0.0
    """The leverage that random effects have on each entry."""
    log_hazards: Floats | None = None
    """Of each row, up to a constant, where the model takes hazards to be proportional."""
    cuts: Mapping[int, float] = field(default_factory=dict)
    """Where the first cut point stands for an intercept: how far each one's coordinate moves with it."""

    @staticmethod
    def of_gradients(sample: Sample, source: Integers, gradients: Floats, columns: Sequence[str]) -> "Scores":
        """For a batch of one that knows only each entry's gradient, whose direction then stands for its information."""
        ones, lengths = np.ones((1, len(source))), np.linalg.norm(gradients, axis=1)
        directions = gradients.T / np.where(lengths > 0, lengths, 1)
        whole = Predictor(np.arange(gradients.shape[1]), directions[None], lengths[None], ones * np.mean(lengths**2))
        return Scores(sample, source[None], ones, [whole], columns, None)
