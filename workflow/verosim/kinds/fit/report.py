"""A fit's tables as its figures and its page both read them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from verosim.kinds.fit import schema
from verosim.kinds.modelled.report.models import ModelReport
from verosim.models.description import Definition
from verosim.study.fit import FitSettings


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

    def scale_of(self, definition: Definition) -> str:
        """As ` on the log scale`, for an sd within a formula. A lognormal's meanlog is a logarithm already."""
        links = {"difference": "identity", "ratio": "log", "odds_ratio": "logit"}
        link = links.get(definition.effect().measure, definition.link)
        return (
            "" if link == "identity" else self.words("fit_clusters.spread.scale", link=self.words(f"names.link.{link}"))
        )

    def qualified(self, clause: str) -> str:
        """Under a field, a mean is that of the places in the data."""
        has_field = any(each.term.kind == "field" for each in self.descriptions[self.speaker].processes)
        is_of_places = has_field and self.headline["topic"].eq("mean").all()
        return self.words("fit_latent.sampled", finding=clause) if is_of_places else clause

    def is_worded(self, diagnosis: Any) -> bool:
        """A boundary of sds and correlations alone is a result, which the page words."""
        if self.settings.by or diagnosis.diagnosis.reason != "limit":
            return False
        description = self.descriptions[diagnosis.model]
        variances = {*description.variances, *(name for each in description.processes for name in each.names)}
        variances |= {description.nugget} if description.nugget else set()
        return all(tuple(term) in variances for term in diagnosis.diagnosis.details["terms"])
