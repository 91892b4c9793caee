"""Cox's proportional hazards: h(t) = h0(t) × hazard, with the baseline h0 left free in each stratum.

It is no distribution until the baseline has been estimated, which models/cox does.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from verosim.arrays import Floats
from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem
from verosim.families.base import Eta, Parameter
from verosim.families.special import SpecialFamily
from verosim.families.support import NON_NEGATIVE
from verosim.study.model_settings import ModelSettings

_FOLLOWED = 0.9
"""The usual horizon is this quantile of the recorded times. Beyond it, too few rows are left for a steady curve."""


class Cox(SpecialFamily):
    name = "cox"
    parameters = (Parameter("hazard", "log", moves="hazard", measure="hazard_ratio", sign=-1, has_intercept=False),)
    support = replace(NON_NEGATIVE, is_waiting=True)
    kinds = ("fit",)
    for_other_kinds = "It has only a partial likelihood. A weibull has a whole one, and proportional hazards too."
    has_tails = True
    has_strata = True
    refuses: ClassVar = {"average": "a partial likelihood cannot weigh predictions. Remove this key."}

    def __init__(self, strata: Sequence[str] = (), horizon: float = np.nan) -> None:
        """The mean survival time is restricted to the `horizon`, as the data say nothing of later times."""
        self.strata, self.horizon = tuple(strata), horizon

    @property
    def general_name(self) -> str:
        """Partial likelihoods of different strata have nothing in common."""
        return f"partial within {', '.join(sorted(self.strata))}" if self.strata else "partial"

    def for_model(self, sample: Sample, settings: ModelSettings) -> "Cox":
        """A group keeps the horizon of the whole sample."""
        strata, horizon = settings.strata(), settings.parameters.get("horizon", self.horizon)
        if isinstance(horizon, str) or horizon <= 0 or np.isinf(horizon):
            raise InputError(Problem("horizon", "must be a time above 0, in the units of the response."))
        return Cox(strata, _usual_horizon(sample, strata) if np.isnan(horizon) else horizon)

    def tail_cost(self, trials: float) -> float:
        return 10.0

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        return [(np.zeros((1, 1)),)]


def _usual_horizon(sample: Sample, strata: Sequence[str]) -> float:
    """A time of two digits that every stratum reaches, unless that would leave out most of the data."""
    times = np.maximum(sample.lower, 0)
    half, late = np.quantile(times, [0.5, _FOLLOWED], weights=sample.weights, method="inverted_cdf")
    if strata:
        ends = sample.covariates[list(strata)].assign(**{"": times}).groupby(list(strata), observed=True)[""].max()
        late = np.clip(ends.min(), half, late)
    late = late or times.max() or 1.0
    step = 10 ** (np.floor(np.log10(late)) - 1)
    return float(f"{np.floor(late / step + 1e-9) * step:.2g}")
