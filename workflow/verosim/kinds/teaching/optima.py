"""Maximum-likelihood fits with constant parameters, for many sets of rows at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from verosim.arrays import Integers
from verosim.datasets.sample import Sample
from verosim.families.base import Family
from verosim.inference.estimation import estimate
from verosim.inference.fits import Fits
from verosim.inference.grouping import buckets
from verosim.inference.intervals import coefficient_intervals
from verosim.models.build import model_of
from verosim.models.diagnosis import Diagnosis


@dataclass(frozen=True)
class Optimum:
    diagnosis: Diagnosis
    loglik: float
    limits: dict[str, tuple[float, float, float]]
    """Each parameter's estimate, lower and upper limit. Empty if the fit failed."""


def batches(sample: Sample, family: Family, level: float | None = None) -> Iterator[tuple[list[int], Fits]]:
    """Each batch of fits, with the group that each of its members stands for."""
    for bucket in buckets(sample, []):
        own, rows = bucket.of(sample)
        yield bucket.groups, estimate(model_of(own, family, groups=rows), level)


def optima(sample: Sample, family: Family, subsets: Sequence[Integers], level: float) -> list[Optimum]:
    """One for each subset of the rows. Subsets may overlap."""
    if len(subsets) > 1:
        numbers = np.repeat(np.arange(len(subsets)), list(map(len, subsets)))
        sample = replace(sample.take(np.concatenate(subsets)), groups=numbers)
    found = {}
    for groups, fits in batches(sample, family, level):
        limits = np.stack([fits.estimates, *coefficient_intervals(fits, level)], axis=-1).tolist()
        for group, diagnosis, loglik, own in zip(groups, fits.diagnoses, fits.logliks, limits, strict=True):
            named = {each.name: tuple(values) for each, values in zip(family.parameters, own, strict=True)}
            found[group] = Optimum(diagnosis, loglik, {} if diagnosis.status == "failed" else named)
    return [found[number] for number in range(len(subsets))]
