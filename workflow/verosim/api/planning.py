"""`verosim.power`."""

from dataclasses import dataclass, replace
from typing import Unpack

import pandas as pd

from verosim.api.analysis import Analysis, context_of, sample_of
from verosim.api.arguments import Data, Factors, as_frame, documented, settings_from
from verosim.api.display import Displayed, Tables
from verosim.api.keys import PowerKeys
from verosim.datasets.definitions import with_constants
from verosim.datasets.frames import OWN_FRAME
from verosim.errors import InputError, Problem
from verosim.kinds.power.analysis import PowerPlan
from verosim.kinds.splitting import carry_out
from verosim.study.power import NO_PILOT, PowerSettings, can_follow


@dataclass(frozen=True, repr=False)
class Power(Tables):
    _MAIN_TABLES = ("power", "assumed")

    power: pd.DataFrame
    sensitivity: pd.DataFrame
    assumed: pd.DataFrame

    def proposal(self, language: str = "en") -> str:
        """A paragraph that justifies the size."""
        return str(self.describe(language).page.pieces["proposal"])


@documented(
    PowerSettings,
    frame="The design, a row for each planned observation: a pandas frame, or a dict of columns.",
    like="In place of a design: what `fit` or `compare` gave for a pilot, whose data, model and estimates are taken.",
)
def power(
    frame: Data | None = None,
    *,
    like: Displayed | None = None,
    seed: int = 1,
    level: float = 0.95,
    factors: Factors = None,
    **keys: Unpack[PowerKeys],
) -> Power:
    """Plan a study, by simulating its data many times and analysing each set as a fit would. Gives a `Power`."""
    context = context_of(level, seed)
    if (like is None) == (frame is None):
        raise InputError("give either a table, which is the design, or like=, the fit of a pilot.")
    if like is None:
        design: pd.DataFrame = as_frame(frame, factors)
        settings = with_constants(settings_from(PowerSettings, {**keys, "data": OWN_FRAME}), design.columns)
        sample = sample_of(design, settings)
    else:
        pilot = like._analysis if isinstance(like, Displayed) else None
        if not (pilot and pilot.sample and can_follow(pilot.settings)):
            raise InputError(Problem("like", NO_PILOT))
        settings = settings_from(PowerSettings, {**keys, "like": "the pilot"}).following(pilot.settings)
        sample, context = pilot.sample, replace(pilot.context, seed=seed, level=level)
        if lacking := settings.covariates().keys() - {*sample.covariates}:
            raise InputError(Problem("model", f"the pilot's fit did not read {min(lacking)}. Fit this model to it."))
    plan = PowerPlan(settings, sample, context)
    plan.check()
    result = carry_out(plan)
    found = Power(**result.tables).of(Analysis(settings, sample, context), result)
    # The page needs no further table, so nothing is simulated again for it.
    vars(found)["_result"] = result
    return found
