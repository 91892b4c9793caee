"""Which models a page is about, and what their response is called."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from verosim.answers.means import unless_endless
from verosim.kinds.modelled import schema
from verosim.kinds.modelled.report.names import Names, Settings_co, having
from verosim.models.description import Definition
from verosim.study.choice import Interval
from verosim.tables.records import first_row
from verosim.tables.schema import RowCounts, Schema
from verosim.wording.report import LEVEL_SEPARATOR


def figure_names(prefix: str, covariates: list[str]) -> list[str]:
    """A column's name becomes a file's name only where it is safe as one."""
    plain = len({name.casefold() for name in covariates}) == len(covariates)
    return [
        f"{prefix}-{name if plain and re.fullmatch(r'[A-Za-z_][A-Za-z0-9_]{0,40}', name) else position}"
        for position, name in enumerate(covariates, 1)
    ]


@dataclass(frozen=True)
class ModelReport(Names[Settings_co]):
    INTERVAL = "plain"
    """The sort of its intervals, in the catalogue."""

    # The models.

    @cached_property
    def usable(self) -> pd.DataFrame:
        """The models that did not fail, each group's best first. They are judged by the Δ that the page shows."""
        models = self.table(schema.Standings).round({"delta": 1})
        return models[models["status"] != "failed"].sort_values("rank", kind="stable")

    @cached_property
    def leaders(self) -> pd.DataFrame:
        """Each group's best model; two where densities and probabilities are ranked apart."""
        return self.usable.drop_duplicates(["group", "measure"]).sort_index()

    @cached_property
    def groups(self) -> list[str]:
        """The groups that have a usable model."""
        return list(self.leaders["group"].unique())

    @cached_property
    def headline(self) -> pd.DataFrame:
        """The answers of the page's first sentence."""
        return self.rows(schema.Headlines, position=0)

    @cached_property
    def subject(self) -> list[str]:
        """The covariates that the headline is about."""
        row = first_row(self.headline)
        return [row.covariate, *(each.covariate for each in row.across)] if row and row.topic == "claim" else []

    @cached_property
    def chosen(self) -> pd.DataFrame:
        """The models of the finding: its tables, figures and warnings come from these.

        A group that the finding leaves out has one too, so that all it can estimate is shown.
        """
        silent = self.usable[~self.usable["group"].isin(self.speaking["group"])]
        silent = silent.sort_values("model", key=lambda names: ~names.isin(self.speaking["model"]), kind="stable")
        return self.usable.loc[self.speaking.index.union(silent.drop_duplicates("group").index)].sort_index()

    @cached_property
    def speaking(self) -> pd.DataFrame:
        """Those of them that the headline rests on."""
        if self.headline.empty:
            return self.usable.drop_duplicates("group").sort_index()
        speakers = set(zip(self.headline["group"], self.headline["speaker"], strict=True))
        keys = zip(self.usable["group"], self.usable["model"], strict=True)
        return self.usable.loc[[key in speakers for key in keys]].sort_index()

    @cached_property
    def speaker(self) -> str:
        """The commonest of those."""
        return str(self.speaking["model"].value_counts(sort=False).idxmax())

    @cached_property
    def contending(self) -> pd.DataFrame:
        """The usable models that could have spoken, with Δ from the best of them in each group."""
        return self.usable

    def ranked(self, group: str = "") -> list[str]:
        """A group's models: that of the finding, then the others from the best."""
        rows = pd.concat([self.chosen, self.usable])
        return list(rows.loc[rows["group"] == group, "model"].unique())

    @staticmethod
    def of_models(models: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows that belong to these groups' models, in their order."""
        keys = dict.fromkeys(zip(models["group"].tolist(), models["model"].tolist(), strict=True))
        places = {key: place for place, key in enumerate(keys)}
        own = np.array(
            [places.get(key, -1) for key in zip(rows["group"].tolist(), rows["model"].tolist(), strict=True)]
        )
        return rows.take(own.argsort(kind="stable")[np.count_nonzero(own < 0) :]).reset_index(drop=True)

    def leading(self, table: type[Schema], **values: Any) -> pd.DataFrame:
        """The rows of a table that belong to the models of the finding, and have these values."""
        if table not in self._leading:
            self._leading[table] = self.of_models(self.chosen, self.table(table))
        return having(self._leading[table], **values)

    @cached_property
    def _leading(self) -> dict[type[Schema], pd.DataFrame]:
        return {}

    @cached_property
    def checks(self) -> pd.DataFrame:
        """Of the finding's models: group, model, check, statistic, verdict, column and response, as a fit has them."""
        raise NotImplementedError

    def every(self, topic: str) -> pd.DataFrame:
        """The answers that a table shows. Sentences and figures may be about fewer."""
        return self.rows(schema.Answers, topic=topic)

    def is_beyond_chance(self, checks: pd.DataFrame) -> bool:
        """Among many groups, a few fail a check even when the model is right."""
        return bool(checks["group"].nunique() > (1 - self.level) * len(self.groups))

    # Means and curves.

    def covariates_of(self, model: str) -> list[str]:
        """The subject first."""
        return sorted(self.descriptions[model].covariates, key=lambda name: name not in self.subject)

    def models_with(self, covariates: Collection[str]) -> pd.DataFrame:
        """The models of the finding, unless they lack all these covariates and another has one: then the best such."""
        names = [model for model in self.families if set(covariates) & set(self.covariates_of(model))]
        others = self.usable[self.usable["model"].isin(names)].drop_duplicates("group").sort_index()
        return self.chosen if self.chosen["model"].isin(names).any() or others.empty else others

    @cached_property
    def mean_models(self) -> pd.DataFrame:
        """Those of the table and the figure of means."""
        return self.chosen if self.settings.by else self.models_with(list(filter(self.is_factor, self.covariates)))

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
        said = self.words("names.rejected" if gap else "names.set_aside", gap=self.words.fixed(gap, 1))
        return [] if models is self.chosen else [said]

    def by_own_cells(self, rows: pd.DataFrame, factors: list[str], *keys: str) -> pd.DataFrame:
        """Tables have a cell for the factors of all models. This keeps one for each combination of `factors` alone."""
        if rows.empty:
            return rows
        if factors:
            rows = rows.merge(self.table(schema.Cells), on=["group", "cell"])
        return rows.assign(cell=self.cells(rows, factors)).drop_duplicates(["group", "model", "cell", *keys])

    def means_under(self, models: pd.DataFrame, quantity: str | None = None) -> tuple[pd.DataFrame, list[str]]:
        """The mean or median under these groups' models, at each combination of their factors; and those factors."""
        own = (name for model in models["model"].unique() for name in self.covariates_of(model))
        factors = list(dict.fromkeys(filter(self.is_factor, own)))
        rows = self.of_models(models, self.rows(schema.Answers, topic="mean", quantity=quantity or self.centre))
        return self.by_own_cells(rows, factors), factors

    @staticmethod
    def cells(rows: pd.DataFrame, factors: list[str]) -> list[str]:
        levels = rows[[f"x:{name}" for name in factors]].to_numpy()
        return [LEVEL_SEPARATOR.join(map(str, each)) for each in levels]

    @cached_property
    def normal_score(self) -> float:
        """So many sds either side of its mean hold the share `level` of a normal."""
        return float(special.ndtri((1 + self.level) / 2))

    @property
    def drawn_interval(self) -> str:
        """What a caption calls them."""
        return self.words(f"charts.interval.{self.INTERVAL}", level=self.confidence)

    # The response.

    @cached_property
    def data(self) -> Any:
        """The row of Response."""
        return first_row(self.table(schema.Response))

    @cached_property
    def is_proportion(self) -> bool:
        return bool(self.settings.trials or self.settings.observed or self.data.is_binary)

    @property
    def is_of_sites(self) -> bool:
        """Whether the finding's model is of their unseen state, with a row for each visit."""
        return bool(len(self.leading(schema.Answers, topic="overall")))

    @property
    def has_baseline(self) -> bool:
        """Whether the finding's model leaves its baseline hazard free, so that its means are restricted."""
        return self.descriptions[self.speaker].mean_of == "restricted"

    @cached_property
    def centre(self) -> str:
        """`mean` or `median`: the one that the finding's model goes by, unless its mean is infinite."""
        means = self.leading(schema.Answers, topic="mean", quantity="mean")["estimate"]
        return unless_endless(self.rows(schema.Descriptions, model=self.speaker)["centre"].iloc[0] or "mean", means)

    @property
    def response(self) -> str:
        response = self.settings.response
        if isinstance(response, Interval):
            return self.words(
                "names.response.interval", lower=self.label(response.lower), upper=self.label(response.upper)
            )
        return self.label(response).replace("`", "") if response else self.words("names.response.successes")

    def quantity(self, name: str = "mean") -> str:
        """What a mean is for these data, without an article: `proportion of fruits removed`."""
        settings, description = self.settings, self.descriptions[self.speaker]
        if name == "mean" and description.mean_of:
            key = f"likelihoods.quantity.{description.mean_of}" + "_rate" * bool(settings.exposure)
            horizon, exposure = self.words.number(description.horizon, 12), self.label(settings.exposure or "")
            return self.words(key, response=self.response, horizon=horizon, exposure=exposure)
        if name == "mean" and (self.data.labels or self.data.is_circular or description.is_unordered):
            name = "direction" if self.data.is_circular else "shares" if description.is_unordered else "rank"
        elif name == "mean" and self.is_proportion:
            is_condition = not settings.success and re.search("[<>=]", self.response)
            name = "proportion" if not self.data.is_binary else "condition" if is_condition else "probability"
        elif name == "mean" and settings.exposure:
            name = "rate"
        elif name == "hazard" and settings.response in settings.labels:
            name = "hazard_labelled"
        elif name in ("mean", "median") and settings.response in settings.labels:
            # A label is a noun phrase, and a column's name is not.
            name += "_count" if self.words.is_plural(self.response) and self.data.is_discrete else "_labelled"
        outcome, exposure = self.label(settings.success or "1"), self.label(settings.exposure or "")
        return self.words(f"names.quantity.{name}", response=self.response, outcome=outcome, exposure=exposure)

    def quantity_of(self, row: Any) -> str:
        """What an answer is about, without an article."""
        name = self.centre if row.subject == "distribution" and not row.quantity else row.quantity or row.subject
        if row.subject == "category":
            return self.words("likelihoods.quantity.category", response=self.response, level=self.label(row.parameter))
        if row.topic == "overall":
            return self.words(f"likelihoods.overall.{row.quantity}", response=self.response)
        if name != "parameter" and self.words.has(f"names.quantity.{name}"):
            return self.quantity(name)
        parameter = self.parameter_of(row.model, row.parameter)
        return self.words("names.quantity.parameter", parameter=parameter, response=self.response)

    def is_share(self, row: Any) -> bool:
        """Whether an answer's values are proportions, which read best as percentages."""
        is_mean = (row.quantity or row.subject) in ("mean", "typical") and row.topic not in ("prediction", "derived")
        if row.topic == "overall":
            return bool(row.quantity in ("occupancy", "naive_occupancy", "detection"))
        return row.topic == "category" or row.subject in ("zeros", "category") or bool(self.is_proportion and is_mean)

    def place(self, row: Any, at: Any = None) -> str:
        """An answer's group, and the values at which it is held."""
        said = [self.for_cell(self.settings.by, row.group), self.where(row.at if at is None else at)]
        return ", ".join(filter(None, said))

    def scale_of(self, definition: Definition) -> str:
        """As ` on the log scale`, for an sd within a formula. A lognormal's meanlog is a logarithm already."""
        links = {"difference": "identity", "ratio": "log", "odds_ratio": "logit"}
        link = links.get(definition.effect().measure, definition.link)
        return (
            "" if link == "identity" else self.words("fit_clusters.spread.scale", link=self.words(f"names.link.{link}"))
        )

    def is_direction(self, row: Any) -> bool:
        return bool(self.data.is_circular)

    @cached_property
    def rows_used(self) -> int:
        return int(self.table(RowCounts)["used"].sum())

    @cached_property
    def rows_lost(self) -> int:
        """For a missing value."""
        return int(self.table(RowCounts)["incomplete"].sum())

    # What a kind may word in its own way.

    def attempt(self, row: Any) -> str:
        """What failed, for a row of Diagnoses, as it can open a sentence."""
        return self.words("cautions.caution.model", model=self.model(row.model))

    def is_worded(self, diagnosis: Any) -> bool:
        """Whether the page gives a row of Diagnoses as a result, so that it needs no caution."""
        return False

    def about(self, response: str, text: str) -> str:
        """A caution about one of several responses."""
        return text

    def remedy(self, misfit: Any) -> str:
        """For a failed check, in place of the usual advice."""
        return ""

    def qualified(self, clause: str) -> str:
        """With whatever else a sentence must say to stay true when it is quoted alone."""
        kinds = {each.term.kind for each in self.descriptions[self.speaker].processes if not each.term.within}
        is_mean = kinds and self.headline["topic"].eq("mean").all()
        return self.words(f"latent.{max(kinds)}.mean", finding=clause) if is_mean else clause


AnyReport = ModelReport[Any]
