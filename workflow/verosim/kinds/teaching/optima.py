"""Maximum-likelihood fits with constant parameters, for many sets of rows at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from verosim.arrays import Integers
from verosim.datasets.sample import Sample
from verosim.families.base import Family
from verosim.inference.batch import Batch
from verosim.inference.diagnosis import Diagnosis
from verosim.inference.grouping import buckets
from verosim.inference.intervals import estimates


@dataclass(frozen=True)
class Optimum:
    diagnosis: Diagnosis
    loglik: float
    limits: dict[str, tuple[float, float, float]]
    """Each parameter's estimate, lower and upper limit. Empty if the fit failed."""


def batches(sample: Sample, family: Family) -> Iterator[tuple[list[int], Batch]]:
    """Each batch of fits, with the group that each of its lines stands for."""
    for bucket in buckets(sample, []):
        own, rows = bucket.of(sample)
        yield bucket.groups, Batch(own, family, groups=rows)


def optima(sample: Sample, family: Family, subsets: Sequence[Integers], level: float) -> list[Optimum]:
    """One for each subset of the rows. Subsets may overlap."""
    if len(subsets) > 1:
        numbers = np.repeat(np.arange(len(subsets)), list(map(len, subsets)))
        sample = replace(sample.take(np.concatenate(subsets)), groups=numbers)
    found = {}
    for groups, batch in batches(sample, family):
        fitted = estimates(batch, level)
        assert fitted.reported is not None
        limits = np.stack([fitted.estimate, *fitted.reported], axis=-1).tolist()
        for group, diagnosis, loglik, own in zip(groups, batch.diagnoses(), batch.logliks(), limits, strict=True):
            named = {each.name: tuple(values) for each, values in zip(family.parameters, own, strict=True)}
            found[group] = Optimum(diagnosis, loglik, {} if diagnosis.status == "failed" else named)
    return [found[number] for number in range(len(subsets))]
