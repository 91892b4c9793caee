"""A sampled posterior's tables as its figures and its page read them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.report.models import ModelReport
from verosim.kinds.sampled_posterior import schema
from verosim.kinds.sampled_posterior.misfits import as_misfits
from verosim.study.posterior import DEFAULT_PRIOR, PosteriorSettings
from verosim.tables.schema import Schema

_OF_LEADING_PRIOR = (
    shared.Answers,
    shared.Curves,
    shared.Bands,
    shared.Paths,
    shared.Maps,
    shared.Diagnoses,
    schema.Conflicts,
    schema.Replicates,
)
_LABEL = ["quantity", "measure", "parameter", "term", "covariate", "level", "baseline", "across", "at"]
_SAME_ESTIMAND = ["group", "model", *_LABEL]


@dataclass(frozen=True)
class Sampled(ModelReport[PosteriorSettings]):
    """Sentences and figures are about each group's first prior that succeeded. Tables show them all."""

    INTERVAL = "credible"

    def table(self, wanted: type[Schema], /) -> pd.DataFrame:
        return self._of_leading_prior[wanted] if wanted in _OF_LEADING_PRIOR else super().table(wanted)

    @cached_property
    def _of_leading_prior(self) -> dict[type[Schema], pd.DataFrame]:
        return {table: self.table(schema.Leading).merge(self.result.table(table)) for table in _OF_LEADING_PRIOR}

    def every(self, topic: str) -> pd.DataFrame:
        """With each estimand's rows under the several priors next to each other."""
        rows = self.result.table(shared.Answers).query("topic == @topic")
        keys = rows[_SAME_ESTIMAND].astype(str)
        return rows.iloc[keys.groupby(_SAME_ESTIMAND, sort=False).ngroup().argsort(kind="stable")]

    @cached_property
    def under_each_prior(self) -> pd.DataFrame:
        """The headline's answers in the first group, with `estimand` numbering those that are the same."""
        own = self.headline[self.headline["group"] == self.groups[0]]
        known = {key: number for number, key in enumerate(own[_SAME_ESTIMAND].itertuples(index=False, name=None))}
        rows = self.of_models(own.head(1), self.result.table(shared.Answers))
        rows = rows[rows["topic"].isin([*own["topic"], "pair"])]
        rows = rows.assign(estimand=[known.get(key) for key in rows[_SAME_ESTIMAND].itertuples(index=False, name=None)])
        return rows.dropna(subset=["estimand", "estimate"]).drop_duplicates(["estimand", "prior"])

    @cached_property
    def checks(self) -> pd.DataFrame:
        return as_misfits(self.of_models(self.chosen, self.table(schema.Leading).merge(self.table(schema.Checks))))

    def say(self, key: str, **values: object) -> str:
        return self.words(f"sampled.{key}", level=self.confidence, **values)

    def prior(self, name: str) -> str:
        return self.say("default") if name == DEFAULT_PRIOR and name not in self.settings.labels else self.label(name)

    def attempt(self, row: Any) -> str:
        return self.say("caution.attempt", model=self.model(row.model), prior=self.prior(row.prior))

    def qualified(self, clause: str) -> str:
        clause = super().qualified(clause)
        if not self.settings.priors:
            return clause
        key = "contradicted" if len(self.leading(schema.Conflicts)) else "named"
        return self.say(f"finding.{key}", finding=clause, prior=self.prior(self.headline["prior"].iloc[0]))
