"""The data as figures show them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from verosim.answers.reference_grid import ReferenceGrid
from verosim.arrays import Integers
from verosim.datasets.sample import Sample
from verosim.families.circular import resultant
from verosim.families.support import Support, wrapped
from verosim.language.labels import label_of

MAX_OBSERVATIONS = 2000

Columns = dict[str, Any]


def evenly(count: int, most: int) -> Integers:
    """At most so many places, from the first to the last."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(np.intp))


def subsample(count: int, most: float) -> Integers:
    """Drawn at random, as a fixed stride could fall in step with the rows of a design."""
    return (
        np.arange(count) if count <= most else np.sort(np.random.default_rng(0).choice(count, int(most), replace=False))
    )


def drawn_rows(sample: Sample) -> Integers:
    """All, or where the rows are visits, each site's highest."""
    if not sample.unit:
        return np.arange(len(sample))
    return np.sort(pd.Series(sample.lower).groupby(sample.sites(sample.unit)).idxmax().to_numpy())


class Values:
    """One group's values, each as one number."""

    def __init__(self, sample: Sample, supports: Sequence[Support]) -> None:
        """`supports` are those of the models that are drawn with them."""
        self.is_discrete, self.is_circular = all(s.discrete for s in supports), all(s.circular for s in supports)
        self.masses = sorted({end for each in supports for end in each.point_masses})
        if self.is_circular:
            turns = sample.lower - wrapped(sample.lower)
            sample = replace(sample, lower=sample.lower - turns, upper=sample.upper - turns)
        self.sample, self.supports = sample, supports
        self.weights = np.ones(len(sample)) if sample.weights is None else sample.weights
        self.is_exact = sample.lower == sample.upper
        self.values = sample.lower
        if not self.is_exact.all():
            ends = np.stack([sample.lower, sample.upper])
            self.values = np.where(np.isfinite(ends), ends, 0).sum(axis=0) / np.maximum(
                np.isfinite(ends).sum(axis=0), 1
            )
        self.in_proportions = sample.trials is not None and bool(np.ptp(sample.trials))
        self.shown = self.values
        if sample.trials is not None and self.in_proportions:
            self.shown = self.values / np.maximum(sample.trials, 1)

    def observations(self, grid: ReferenceGrid) -> Columns:
        picked = drawn_rows(self.sample)
        picked = picked[subsample(len(picked), MAX_OBSERVATIONS)]
        part = self.sample.take(picked)
        divisor = next((each for each in (part.trials, part.exposure) if each is not None), 1.0)
        sides = np.select(
            [self.is_exact[picked], part.upper == np.inf, part.lower == -np.inf], ["exact", "above", "below"], "between"
        )
        with np.errstate(invalid="ignore"):
            columns: Columns = {"value": self.values[picked] / divisor, "side": sides, "weight": self.weights[picked]}
        if self.is_circular:
            # Cut opposite the mean direction, so that a cloud of points stays whole.
            centre = resultant(self.values, self.weights)[0]
            columns["value"] = centre + wrapped(columns["value"] - centre)
        columns["trials"] = np.nan if part.trials is None else part.trials
        for name, column in part.covariates.items():
            columns[f"x:{name}"] = list(map(label_of, column)) if name in grid.factors else column.to_numpy()
        return columns

    @cached_property
    def is_skewed(self) -> bool:
        positive = self.shown[self.shown > 0]
        can_be_logged = self.shown.min() > 0 or (self.shown.min() == 0 and self.sample.rounded_to is not None)
        if self.is_discrete or not can_be_logged or len(positive) < 2:
            return False
        return bool(positive.max() > 20 * np.median(positive))
