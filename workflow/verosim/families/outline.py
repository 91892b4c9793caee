"""What a response looks like, as far as it decides which families are tried when no model is named."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from verosim.arrays import Flags, Floats
from verosim.datasets.sample import Sample

Shape = Literal["labels", "successes", "binary", "counts", "positive", "with_zeros", "closed_unit", "real"]

_LARGEST_PLAIN_COUNT = 100
"""Whole numbers that reach it may as well be measurements, such as days."""
_MANY_ROUNDED_ZEROS = 0.1
"""A few rounded zeros are small values. This share of them may be true zeros."""


@dataclass(frozen=True)
class Outline:
    sample: Sample

    @cached_property
    def is_exact(self) -> Flags:
        return np.asarray(self.sample.lower == self.sample.upper)

    @cached_property
    def values(self) -> Floats:
        """The recorded values and the finite ends of ranges."""
        sample = self.sample
        ends = sample.lower if self.is_exact.all() else np.concatenate([sample.lower, sample.upper])
        return np.asarray(ends[np.isfinite(ends)])

    @cached_property
    def least(self) -> float:
        return float(self.values.min(initial=np.inf))

    @cached_property
    def most(self) -> float:
        return float(self.values.max(initial=-np.inf))

    @cached_property
    def weights(self) -> Floats:
        return np.ones(len(self.sample)) if self.sample.weights is None else self.sample.weights

    def share_at(self, value: float) -> float:
        """The share of rows recorded as this value, rounded or not."""
        return float(self.weights[self.is_exact & (self.sample.lower == value)].sum() / self.weights.sum())

    def has_exactly(self, value: float) -> bool:
        return self.sample.rounded_to is None and self.share_at(value) > 0

    @cached_property
    def shapes(self) -> set[Shape]:
        """What the response may be."""
        sample = self.sample
        if sample.response_labels:
            return {"labels"}
        if sample.trials is not None:
            return {"successes"}
        if self.least < 0:
            return {"real"}
        if sample.rounded_to is None and (self.values == np.floor(self.values)).all():
            if self.most <= 1 and self.is_exact.all() and sample.exposure is None:
                return {"binary"}
            is_small = self.is_exact.all() and self.most < _LARGEST_PLAIN_COUNT
            is_surely_counted = is_small or self.has_exactly(0) or sample.exposure is not None
            return {"counts"} if is_surely_counted else {"counts", "positive"}
        if self.most == 1 and self.has_exactly(1):
            return {"closed_unit"}
        if self.has_exactly(0):
            return {"with_zeros"}
        return {"positive", "with_zeros"} if self.share_at(0) >= _MANY_ROUNDED_ZEROS else {"positive"}
