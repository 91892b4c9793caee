"""A fit's tables as its figures and its page both read them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from verosim.kinds.fit import schema
from verosim.kinds.modelled.report.models import ModelReport, figure_names
from verosim.kinds.modelled.schema import Answers
from verosim.study.fit import FitSettings

_LEAST_BINNED_ROWS = 10


@dataclass(frozen=True)
class FitReport(ModelReport[FitSettings]):
    @cached_property
    def contending(self) -> pd.DataFrame:
        """`finding_from` sets aside all other models, in the groups where it was fitted."""
        models = self.usable
        is_named = models["model"] == self.settings.finding_from
        models = models[is_named | ~is_named.groupby(models["group"]).transform("any")]
        best = models.groupby(["group", "measure"])["delta"].transform("min")
        return models.assign(delta=(models["delta"] - best).round(1))

    @cached_property
    def checks(self) -> pd.DataFrame:
        return self.leading(schema.Checks).assign(response="")

    @cached_property
    def criterion(self) -> str:
        names = {"aic": "AIC", "aicc": "AICc"}
        return " / ".join(sorted(names[each] for each in self.table(schema.Models)["criterion"].unique()))

    def qualified(self, clause: str) -> str:
        """A mean may be that of the studies in the data."""
        if self.headline["topic"].eq("mean").all() and len(self.leading(Answers, quantity="new_study")):
            return self.words("explained.pooled", finding=clause, count=int(self.speaking["n"].sum()))
        return super().qualified(clause)

    @cached_property
    def survival_names(self) -> dict[str, str]:
        """For censored data, the figure of each factor's curves; or without a factor, that of all rows."""
        factors = sorted(self.leading(schema.LevelCdf)["factor"].unique(), key=lambda name: name not in self.subject)
        if factors == [""]:
            return {"": "survival"}
        factors = list(filter(None, factors))
        return dict(zip(factors, figure_names("level-cdf", factors), strict=True))

    @cached_property
    def pooled_figures(self) -> list[str]:
        """Those of the response's distribution for which there are rows enough."""
        count = 0 if self.data.is_binary else self.usable["n"].max()
        exists = {
            "distribution": len(self.table(schema.Bins)) and (count >= _LEAST_BINNED_ROWS or self.data.is_circular),
            "cdf": len(self.rows(schema.Cdf, model="")) and count > 1 and not (self.is_proportion or self.is_of_sites),
        }
        has_curves = not self.descriptions[self.speaker].processes or len(self.leading(schema.Cdf))
        return [name for name, holds in exists.items() if holds and has_curves]

    def is_worded(self, diagnosis: Any) -> bool:
        """A boundary of sds and correlations alone is a result, which the page words."""
        if self.settings.by or diagnosis.diagnosis.reason != "limit":
            return False
        description = self.descriptions[diagnosis.model]
        variances = {*description.variances, *(name for each in description.processes for name in each.names)}
        variances |= {description.nugget} if description.nugget else set()
        return all(tuple(term) in variances for term in diagnosis.diagnosis.details["terms"])
