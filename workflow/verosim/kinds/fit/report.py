"""A fit's tables as its figures and its page both read them: which model is best, and what things are called."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from verosim.families import BUILT_IN
from verosim.families.base import Family
from verosim.inference.independence import CLUSTERS, SERIAL
from verosim.kinds.fit import schema
from verosim.kinds.fit.results.remedies import derived_from
from verosim.kinds.fit.subject import Subject, subjects
from verosim.language.labels import label_of
from verosim.models.diagnosis import Diagnosis
from verosim.study.choice import Interval
from verosim.study.fit import AVERAGED, FitSettings
from verosim.tables.schema import Schema
from verosim.wording.report import LEVEL_SEPARATOR, Report


def figure_names(prefix: str, covariates: list[str]) -> list[str]:
    """A column's name becomes a file's name only where it is safe as one."""
    plain = len({name.casefold() for name in covariates}) == len(covariates)
    return [
        f"{prefix}-{name if plain and re.fullmatch(r'[A-Za-z_][A-Za-z0-9_]{0,40}', name) else position}"
        for position, name in enumerate(covariates, 1)
    ]


@dataclass(frozen=True)
class FitReport(Report[FitSettings]):
    only: str | None = None
    """The model that must speak for the subject, where models cannot be ranked together."""

    @classmethod
    def of(cls, report: Report[FitSettings]) -> Self:
        """Its settings have the models that were added, beside the user's."""
        added = {row.model: row.settings for row in report.table(schema.AddedModels).itertuples()}
        settings = report.settings.model_copy(update={"models": report.settings.models | added})
        return cls(report.name, settings, report.result, report.level, report.words)

    def under(self, model: str) -> Self:
        return replace(self, only=model)

    def table(self, wanted: type[Schema], /) -> pd.DataFrame:
        return self._estimates if wanted is schema.Estimates else super().table(wanted)

    @cached_property
    def _estimates(self) -> pd.DataFrame:
        """REML's where there are any. Standard errors that do not belong with the intervals are left out."""
        rows = self.result.table(schema.Estimates)
        methods = rows[["group", "model"]].merge(self.table(schema.Models), "left")["intervals"].to_numpy()
        is_plain = rows["reml"].isna() & (methods != SERIAL)
        return rows.assign(estimate=rows["reml"].fillna(rows["estimate"]), se=rows["se"].where(is_plain))

    def rows(self, table: type[Schema], /, **values: Any) -> pd.DataFrame:
        """The rows of a table that have these values."""
        rows = self.table(table)
        for column, value in values.items():
            rows = rows[rows[column] == value]
        return rows

    @cached_property
    def usable(self) -> pd.DataFrame:
        """The models that did not fail, each group's best first. They are judged by the Δ that the page shows."""
        models = self.table(schema.Models).round({"delta": 1})
        return models[models["status"] != "failed"].sort_values("rank", kind="stable")

    @cached_property
    def leaders(self) -> pd.DataFrame:
        """Each group's best model; two where densities and probabilities are ranked apart."""
        return self.usable.drop_duplicates(["group", "measure"]).sort_index()

    @cached_property
    def groups(self) -> list[str]:
        """The groups that have a usable model."""
        return list(self.leaders["group"].unique())

    def ranked(self, group: str = "") -> list[str]:
        """A group's models: that of the finding, then the others from the best."""
        rows = pd.concat([self.chosen, self.usable])
        return list(rows.loc[rows["group"] == group, "model"].unique())

    @cached_property
    def eligible(self) -> pd.DataFrame:
        """The models that may speak for the subject, in order: those of `contending` before the rest."""
        if self.only is not None:
            return self.usable[self.usable["model"] == self.only]
        return pd.concat([self.contending, self.usable.drop(self.contending.index)])

    @cached_property
    def contending(self) -> pd.DataFrame:
        """The usable models that are not set aside, with Δ from the best of them in each group.

        `finding_from` sets aside all others. So do clusters that a leading model was found to ignore, for every model
        that ignores them, as long as another does not.
        """
        models = self.usable
        if self.settings.finding_from:
            bases = {name: row.base for name, row in self.added.items()}
            models = self._least(models, ~models["model"].isin(derived_from(bases, self.settings.finding_from)))
        failed = self.rows(schema.Checks, check=CLUSTERS, verdict="fail")
        judged = pd.concat([models[models["rank"] == 1], models.drop_duplicates("group")])
        judged = pd.concat([judged, models[models["model"].isin([row.base for row in self.added.values()])]])
        columns = self.of_models(judged, failed).groupby("group")["column"].agg(set).to_dict()
        if columns:
            known = {name: {*each.cluster_columns()} for name, each in self.settings.models.items()}
            ignored = [len(columns.get(row.group, set()) - known.get(row.model, set())) for row in models.itertuples()]
            models = self._least(models, pd.Series(ignored, models.index))
        best = models.groupby(["group", "measure"])["delta"].transform("min")
        return models.assign(delta=(models["delta"] - best).round(1))

    @staticmethod
    def _least(models: pd.DataFrame, faults: pd.Series) -> pd.DataFrame:
        return models[faults == faults.groupby(models["group"]).transform("min")]

    @cached_property
    def speakers(self) -> pd.DataFrame:
        """As `leaders`, among the models that are not set aside."""
        return self.contending.drop_duplicates(["group", "measure"]).sort_index()

    def is_beyond_chance(self, checks: pd.DataFrame) -> bool:
        """Among many groups, a few fail a check even when the model is right."""
        return bool(checks["group"].nunique() > (1 - self.level) * len(self.groups))

    @cached_property
    def subject(self) -> Subject:
        return next(subjects(self, self.eligible))

    @cached_property
    def chosen(self) -> pd.DataFrame:
        """The models of the finding: its tables, figures and warnings come from these."""
        return self.speakers if len(self.speakers) > 1 and not self.settings.by else self.subject.models

    def models_with(self, covariates: Collection[str]) -> pd.DataFrame:
        """The models of the finding, unless they lack all these covariates and another has one: then the best such."""
        names = [model for model in self.families if set(covariates) & set(self.covariates_of(model))]
        others = self.usable[self.usable["model"].isin(names)].drop_duplicates("group").sort_index()
        return self.chosen if self.chosen["model"].isin(names).any() or others.empty else others

    @cached_property
    def mean_models(self) -> pd.DataFrame:
        """Those of the table and the figure of means."""
        return self.chosen if self.settings.by else self.models_with(self._factors)

    @cached_property
    def curve_names(self) -> dict[str, str]:
        """The figure of each covariate that has curves."""
        drawn = set(self.table(schema.Curves)["covariate"])
        models = pd.concat([self.chosen, self.usable])["model"].unique()
        covariates = list(
            dict.fromkeys(name for model in models for name in self.covariates_of(model) if name in drawn)
        )
        return dict(zip(covariates, figure_names("curve", covariates), strict=True))

    def if_rejected(self, models: pd.DataFrame) -> list[str]:
        """What a caption must say of models that are not the finding's."""
        gap = models["delta"].min()
        said = self.words("fit.rejected" if gap else "fit.set_aside", gap=self.words.fixed(gap, 1))
        return [] if models is self.chosen else [said]

    @staticmethod
    def of_models(models: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows that belong to these groups' models, in their order."""
        return models[["group", "model"]].merge(rows)

    def leading(self, table: type[Schema]) -> pd.DataFrame:
        """The rows of a table that belong to the models of the finding."""
        return self.of_models(self.chosen, self.table(table))

    @cached_property
    def families(self) -> dict[str, str]:
        models = self.table(schema.Models).drop_duplicates("model")
        return dict(zip(models["model"], models["family"], strict=True))

    def is_built_in(self, model: str) -> bool:
        return model not in self.settings.models or ":" not in self.settings.models[model].family

    def covariates_of(self, model: str, kind: str | None = None) -> list[str]:
        """The model's factors (`factor`), its numeric covariates (`number`) or both, the subject first."""
        if model not in self.settings.models:
            return []
        known = self.rows(schema.Covariates, type=kind) if kind else self.table(schema.Covariates)
        names = [name for name in self.settings.models[model].covariates() if name in set(known["name"])]
        return sorted(names, key=lambda name: name != self.subject.name)

    def factors_of(self, model: str) -> list[str]:
        """In the order of the data, which is that of a cell's levels."""
        own = self.covariates_of(model)
        return [name for name in self.rows(schema.Covariates, type="factor")["name"] if name in own]

    def is_factor(self, name: str) -> bool:
        return name in self._factors

    @cached_property
    def _factors(self) -> set[str]:
        return set(self.rows(schema.Covariates, type="factor")["name"])

    def by_own_cells(self, rows: pd.DataFrame, factors: list[str], *keys: str) -> pd.DataFrame:
        """Tables have a cell for the factors of all models. This keeps one for each combination of `factors` alone."""
        if rows.empty:
            return rows
        if factors:
            rows = rows.merge(self.table(schema.Cells), on=["group", "cell"])
        return rows.assign(cell=self.cells(rows, factors)).drop_duplicates(["group", "model", "cell", *keys])

    def means_under(self, models: pd.DataFrame, quantity: str | None = None) -> tuple[pd.DataFrame, list[str]]:
        """The mean or median under these groups' models, at each combination of their factors; and those factors."""
        own = (self.covariates_of(model, "factor") for model in models["model"].unique())
        factors = list(dict.fromkeys(name for names in own for name in names))
        rows = self.of_models(models, self.rows(schema.Means, quantity=quantity or self.centre))
        return self.by_own_cells(rows, factors), factors

    @staticmethod
    def cells(rows: pd.DataFrame, factors: list[str]) -> list[str]:
        levels = rows[[f"x:{name}" for name in factors]].to_numpy()
        return [LEVEL_SEPARATOR.join(map(str, each)) for each in levels]

    @cached_property
    def is_binary(self) -> bool:
        return self.settings.trials is None and any(
            each.has_trials and not each.needs_trials for each in self._built_in
        )

    @cached_property
    def is_circular(self) -> bool:
        return bool(self._built_in) and all(each.support.circular for each in self._built_in)

    @cached_property
    def has_labels(self) -> bool:
        """Whether the response is ordered labels, whose numbers are only their ranks."""
        rows = self.table(schema.Categories)
        return list(rows["level"]) != list(map(label_of, rows["value"]))

    @property
    def _built_in(self) -> list[Family]:
        return [BUILT_IN[name] for name in self.usable["family"].unique() if name in BUILT_IN]

    @cached_property
    def is_proportion(self) -> bool:
        return bool(self.settings.trials or self.settings.observed or self.is_binary)

    @cached_property
    def censored(self) -> int:
        return int(self.table(schema.Counts)["censored"].iloc[0])

    @cached_property
    def is_skewed(self) -> bool:
        """Whether the response spans so many powers of ten that it is drawn on a logarithmic axis."""
        return not self.rows(schema.Bins, scale="log").empty

    @cached_property
    def centre(self) -> str:
        """The median where a long or unseen tail would rule the mean."""
        has_medians = not self.rows(schema.Means, quantity="median").empty
        means = self.of_models(self.leaders, self.rows(schema.Means, quantity="mean"))["estimate"]
        is_endless = len(means) and not np.isfinite(means).any()
        return "median" if has_medians and (self.censored or self.is_skewed or is_endless) else "mean"

    @property
    def response(self) -> str:
        response = self.settings.response
        if isinstance(response, Interval):
            return self.words(
                "fit.response.interval", lower=self.label(response.lower), upper=self.label(response.upper)
            )
        return self.label(response) if response else self.words("fit.response.successes")

    def quantity(self, name: str = "mean") -> str:
        """What a mean is for these data, without an article: `proportion of fruits removed`."""
        settings = self.settings
        if name == "mean" and (self.has_labels or self.is_circular):
            key = "direction" if self.is_circular else "rank"
            return self.words(f"fit_responses.quantity.{key}", response=self.response)
        if name == "mean" and self.is_proportion:
            name = "probability" if self.is_binary else "proportion"
        elif name == "mean" and settings.exposure:
            name = "rate"
        elif name in ("mean", "median") and self.response != settings.response and isinstance(settings.response, str):
            # A label is a noun phrase, and a column's name is not.
            name += (
                "_count" if self.words.is_plural(self.response) and self.table(schema.Density).empty else "_labelled"
            )
        outcome, exposure = self.label(settings.success or "1"), self.label(settings.exposure or "")
        return self.words(f"fit.quantity.{name}", response=self.response, outcome=outcome, exposure=exposure)

    def model(self, name: str) -> str:
        if name == AVERAGED and self.settings.average:
            return self.words("fit.averaged")
        if added := self.added.get(name):
            return self.model(added.base) + name.removeprefix(added.base)
        return self.family(name) if name == self.families[name] else self.label(name)

    @cached_property
    def added(self) -> dict[str, Any]:
        """The row of AddedModels of each model that the user did not write."""
        return {row.model: row for row in self.table(schema.AddedModels).itertuples()}

    def factor(self, name: str) -> str:
        """What sorts the rows into clusters: `site`, or without a label of its own `site × plot`."""
        return self.label(name) if name in self.settings.labels else " × ".join(map(self.label, name.split(":")))

    def check(self, name: str, column: str = "") -> str:
        """A check's name: `dispersion`, `trend along dose` or `likeness within site`."""
        if column:
            return self.words("fit_clusters.check.named", column=self.label(column))
        kind, _, covariate = name.partition(": ")
        return self.words(f"fit.check.{kind}{'_along' * bool(covariate)}", covariate=self.label(covariate))

    def for_cell(self, names: list[str], cell: str) -> str:
        """As `for site “north”`, or without names `for “north”`. Nothing for an empty cell."""
        key = "fit.where.cell" if names else "fit.where.level"
        return self.words(key, names=self.labels(names), cell=self.label(cell)) if cell else ""

    def labels(self, names: list[str]) -> str:
        """The heading of a column of cells or groups: `forest / site`."""
        return LEVEL_SEPARATOR.join(map(self.label, names))

    def term(self, model: str, parameter: str, term: str) -> str:
        """A coefficient's name: `shape`, `p: forest [fragmented]` or `LD50`."""
        if not term:
            return self.parameter(parameter, self.families[model])
        if row := self.random_terms.get((model, parameter, term)):
            effects = {
                key: self.effect(model, parameter, getattr(row, key) or row.effect) for key in ("effect", "other")
            }
            parts = self.words(
                f"fit_clusters.term.{'cor' if row.other else 'sd'}", factor=self.factor(row.factor), **effects
            )
        else:
            parts = self._parts(model, parameter, term)
        name = self.parameter(parameter, self.families[model])
        return parts if self.form(model, parameter) == "expression" else f"{name}: {parts}"

    def effect(self, model: str, parameter: str, name: str) -> str:
        """What varies at random: `the intercept`, `the effect of dose` or `LD50`."""
        parts = self._parts(model, parameter, name)
        if self.form(model, parameter) == "expression":
            return parts
        return self.words(
            f"fit_clusters.term.{'effect' if self.term_parts[model, parameter, name][0][0] else 'intercept'}",
            name=parts,
        )

    def whole_effect(self, model: str, parameter: str, name: str) -> str:
        """With its parameter, unless that goes without saying."""
        effect = self.effect(model, parameter, name)
        if parameter == self.lead(model) or self.form(model, parameter) == "expression":
            return effect
        return self.words("fit_clusters.term.of", effect=effect, parameter=self.term(model, parameter, ""))

    @cached_property
    def random_terms(self) -> dict[tuple[str, str, str], Any]:
        """The row of RandomTerms of each sd and correlation, by model, parameter and term."""
        return {(row.model, row.parameter, row.term): row for row in self.table(schema.RandomTerms).itertuples()}

    def _parts(self, model: str, parameter: str, term: str) -> str:
        # A coefficient outside the formulas and expressions goes by its own name.
        return " × ".join(self._part(*each) for each in self.term_parts.get((model, parameter, term), [(term, "")]))

    def _part(self, name: str, level: str) -> str:
        if not name:
            return self.words("fit.intercept")
        return f"{self.label(name)} [{self.label(level)}]" if level else self.label(name)

    @cached_property
    def term_parts(self) -> dict[tuple[str, str, str], list[tuple[str, str]]]:
        """The name and level of each part, by model, parameter and term."""
        found = defaultdict(list)
        for row in self.table(schema.TermParts).to_dict("records"):
            found[row["model"], row["parameter"], row["term"]].append((row["name"], row["level"]))
        return dict(found)

    def lead(self, model: str) -> str:
        """The family's first parameter."""
        return str(self.rows(schema.Parameters, model=model)["parameter"].iloc[0])

    def measure_of_effects(self, model: str, parameter: str) -> str:
        """What a term of this parameter is, once a logarithm is undone."""
        return str(self.rows(schema.Parameters, model=model, parameter=parameter)["measure"].iloc[0])

    @cached_property
    def normal_score(self) -> float:
        """So many sds either side of its mean hold the share `level` of a normal."""
        return float(np.sqrt(self.table(schema.Cutoffs)["interval"].iloc[0]))

    def form(self, model: str, parameter: str) -> str:
        return self._forms[model, parameter]

    @cached_property
    def _forms(self) -> dict[tuple[str, str], str]:
        return {(row.model, row.parameter): row.form for row in self.table(schema.Parameters).itertuples()}

    @cached_property
    def diagnoses(self) -> dict[tuple[str, str], Diagnosis]:
        """By group and model, for those whose status is not ok."""
        return {(row.group, row.model): row.diagnosis for row in self.table(schema.Diagnoses).itertuples()}
