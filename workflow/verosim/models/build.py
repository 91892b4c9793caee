"""From settings to the model that they describe."""

from collections.abc import Sequence

from verosim.arrays import Integers
from verosim.datasets.sample import Sample
from verosim.families.base import Family
from verosim.models.independent.model import Independent
from verosim.models.mixed.model import Mixed
from verosim.models.regression import Regression
from verosim.study.model_settings import ModelSettings


def model_of(
    sample: Sample, family: Family, settings: ModelSettings | None = None, groups: Sequence[Integers] | None = None
) -> Regression:
    """`groups` has the rows of each member. Without it the whole sample is the only one."""
    if settings and settings.cluster_columns():
        assert groups is None or len(groups) == 1, "groups with random effects are fitted one at a time"
        return Mixed.of(sample, family, settings)
    return Independent.of(sample, family, settings, groups)
