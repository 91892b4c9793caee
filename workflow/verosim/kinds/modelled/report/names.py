"""What a page calls things: models, coefficients, covariates and their values."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from verosim.answers.estimands import Setting
from verosim.kinds.modelled import schema
from verosim.language.design import Part
from verosim.language.labels import Day, label_of
from verosim.models.coefficients import Name
from verosim.models.description import Description
from verosim.study.choice import DataAnalysis
from verosim.study.fit import AVERAGED
from verosim.tables.schema import Schema
from verosim.wording.report import LEVEL_SEPARATOR, Report

Settings_co = TypeVar("Settings_co", bound=DataAnalysis, covariant=True)
MAX_NAMED = 5
_FEW_DAYS = 10
"""Within so many, a date is given with its time of day."""


def having(rows: pd.DataFrame, /, **values: Any) -> pd.DataFrame:
    if rows.empty or not values:
        return rows
    return rows.take(np.flatnonzero(np.logical_and.reduce([rows[name].array == each for name, each in values.items()])))


@dataclass(frozen=True)
class Names(Report[Settings_co]):
    @classmethod
    def of(cls, report: Report[Any]) -> Self:
        return cls(**{each.name: getattr(report, each.name) for each in fields(Report)})

    def rows(self, table: type[Schema], /, **values: Any) -> pd.DataFrame:
        """The rows of a table that have these values."""
        return having(self.table(table), **values)

    # Models.

    @cached_property
    def descriptions(self) -> dict[str, Description]:
        return {row.model: row.description for row in self.table(schema.Descriptions).itertuples()}

    @cached_property
    def families(self) -> dict[str, str]:
        return {name: description.family for name, description in self.descriptions.items()}

    def model(self, name: str) -> str:
        if name == AVERAGED and name not in self.families:
            return self.words("names.averaged")
        return self.family(name) if name == self.families[name] else self.label(name)

    # Coefficients.

    def parameter_of(self, model: str, parameter: str) -> str:
        return self.parameter(parameter, self.families[model])

    def term(self, model: str, parameter: str, term: str) -> str:
        """A coefficient's name: `shape`, `p: forest [fragmented]` or `LD50`."""
        if not term:
            return self.parameter_of(model, parameter)
        if variance := self.descriptions[model].variances.get(Name(parameter, term)):
            effect, other = (
                self.effect(model, parameter, each) for each in (variance.effect, variance.other or variance.effect)
            )
            key = "names.term.cor" if variance.other else "names.term.sd"
            parts = self.words(key, factor=self.factor(variance.factor), effect=effect, other=other)
        else:
            parts = self._parts(model, parameter, term)
        return parts if self._is_expression(model, parameter) else f"{self.parameter_of(model, parameter)}: {parts}"

    def effect(self, model: str, parameter: str, name: str) -> str:
        """What varies at random: `the intercept`, `the effect of dose` or `LD50`."""
        parts = self._parts(model, parameter, name)
        if self._is_expression(model, parameter):
            return parts
        is_slope = bool(self.descriptions[model].parts[Name(parameter, name)])
        return self.words("names.term.effect" if is_slope else "names.term.intercept", name=parts)

    def whole_effect(self, model: str, parameter: str, name: str) -> str:
        """With its parameter, unless that goes without saying."""
        effect = self.effect(model, parameter, name)
        if parameter == self.descriptions[model].lead.name or self._is_expression(model, parameter):
            return effect
        return self.words("names.term.of", effect=effect, parameter=self.parameter_of(model, parameter))

    def _is_expression(self, model: str, parameter: str) -> bool:
        return any(
            each.name == parameter and each.form == "expression" for each in self.descriptions[model].definitions
        )

    def _parts(self, model: str, parameter: str, term: str) -> str:
        # A coefficient outside the formulas and expressions goes by its own name.
        parts = self.descriptions[model].parts.get(Name(parameter, term), [Part(term, "")])
        named = (self.variable(name) + (f" [{self.label(level)}]" if level else "") for name, level in parts)
        return " × ".join(named) or self.words("names.intercept")

    def variable(self, name: str) -> str:
        """Of a formula. `C(site)` is only the way to say that site holds labels."""
        column = name[2:-1].strip("`") if name.startswith("C(") and name not in self.settings.labels else name
        return self.label(column if column in self.covariates else name)

    def factor(self, name: str) -> str:
        """What sorts the rows into clusters: `site`, or without a label of its own `site × plot`."""
        return self.label(name) if name in self.settings.labels else " × ".join(map(self.label, name.split(":")))

    # Covariates.

    @cached_property
    def covariates(self) -> dict[str, Any]:
        """The row of Covariates of each, in the order of the data, which is that of a cell's levels."""
        return {row.name: row for row in self.table(schema.Covariates).itertuples()}

    def is_factor(self, name: str) -> bool:
        return name in self.covariates and self.covariates[name].type == "factor"

    def is_date(self, name: str) -> bool:
        return name in self.covariates and self.covariates[name].type == "date"

    def factors_of(self, model: str) -> list[str]:
        return [
            name for name in self.covariates if self.is_factor(name) and name in self.descriptions[model].covariates
        ]

    def numbers_of(self, model: str) -> list[str]:
        return [name for name in self.descriptions[model].covariates if not self.is_factor(name)]

    def values(self, covariate: str, *values: str | float) -> list[str]:
        """Of one covariate, for a sentence: quoted labels, dates, or numbers with the digits that tell them apart."""
        if self.is_factor(covariate) or any(isinstance(each, str) for each in values):
            return [self.words("names.quoted", label=self.label(label_of(each))) for each in values]
        numbers = [float(each) for each in values]
        if self.is_date(covariate):
            has_hours = self.covariates[covariate].most - self.covariates[covariate].least < _FEW_DAYS
            return [label_of(Day(each if has_hours else math.floor(each))) for each in numbers]
        known = self.covariates.get(covariate)
        return (
            self.words.span(*numbers, known.least, known.most)[:-2] if known else list(map(self.words.number, numbers))
        )

    def step(self, covariate: str, step: float) -> str:
        """As `for each increase of 10`, or `per year`."""
        if self.is_date(covariate):
            return self.words("names.step.year" if step > 1 else "names.step.day")
        return self.words("names.step.number", step=step)

    def where(self, at: Sequence[Setting]) -> str:
        """As `for site “north”, at depth = 10`."""
        said = []
        for name, value in at:
            key = "names.where.setting" if self.is_factor(name) or isinstance(value, str) else "names.where.number"
            said.append(self.words(key, name=self.setting_name(name), value=self.values(name, value)[0]))
        return ", ".join(said)

    def setting_name(self, name: str) -> str:
        """A point of `predict` may also give the trials or the exposure."""
        own = {"trials": self.settings.trials or self.words("names.trials"), "exposure": self.settings.exposure}
        return self.label(name if name in self.covariates else own.get(name) or name)

    def for_cell(self, names: list[str], cell: str) -> str:
        """As `for site “north”`, or without names `for “north”`. Nothing for an empty cell."""
        key = "names.where.cell" if names else "names.where.level"
        return self.words(key, names=self.labels(names), cell=self.label(cell)) if cell else ""

    def labels(self, names: list[str]) -> str:
        """The heading of a column of cells or groups: `forest / site`."""
        return LEVEL_SEPARATOR.join(map(self.label, names))

    def quoted(self, labels: Iterable[str]) -> str:
        """A list such as `“a”, “b” and 12 more`."""
        names = [self.words("names.quoted", label=label) for label in labels]
        if len(names) > MAX_NAMED + 1:
            names[MAX_NAMED:] = [self.words("names.more", count=len(names) - MAX_NAMED)]
        return self.words.listed(names)

    def named(self, columns: Iterable[str]) -> str:
        """A list of columns. Spanish quotes them, as their gender and number are unknown."""
        return self.words.listed(self.words("names.name", name=self.label(each)) for each in columns)

    def check(self, name: str, column: str = "") -> str:
        """A check's name: `dispersion`, `trend along dose` or `likeness within site`."""
        if column:
            return self.words(f"cautions.check.{name}_in", column=self.factor(column))
        kind, _, covariate = name.partition(": ")
        return self.words(f"cautions.check.{kind}" + ("_along" if covariate else ""), covariate=self.label(covariate))
