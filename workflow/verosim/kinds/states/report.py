"""An analysis of states as its page and figures see it: about the one model that they describe."""

from functools import cached_property
from typing import Any

import pandas as pd

from verosim.kinds.states import schema
from verosim.language.labels import number_of
from verosim.study.states import StatesSettings
from verosim.tables.schema import Schema
from verosim.wording.report import Report


class StatesReport(Report[StatesSettings]):
    @staticmethod
    def of(report: Report[StatesSettings]) -> "StatesReport":
        return StatesReport(**vars(report))

    @cached_property
    def facts(self) -> Any:
        return self.table(schema.Facts).iloc[0]

    @cached_property
    def models(self) -> pd.DataFrame:
        """From the best to those that failed."""
        return self.table(schema.Models)

    @cached_property
    def described(self) -> Any:
        """The row of that model; None if all failed."""
        return next((row for row in self.models.itertuples() if row.model == self.facts["described"]), None)

    @property
    def states(self) -> range:
        return range(1, self.described.states + 1)

    @property
    def is_chain(self) -> bool:
        return self.settings.fitted_models[self.described.model].is_chain

    def rows(self, table: type[Schema], **wanted: object) -> pd.DataFrame:
        """Of the described model, where the table has several."""
        frame = self.table(table)
        for column, value in ({"model": self.facts["described"]} | wanted).items():
            frame = frame[frame[column] == value] if column in frame else frame
        return frame

    def summary(self, state: int, quantity: str, response: str = "") -> Any:
        """None if there is no such row."""
        return next(self.rows(schema.Summaries, state=state, quantity=quantity, response=response).itertuples(), None)

    def centre(self, response: str) -> str:
        """The quantity that stands for a response: its median if it is skewed or has no finite mean."""
        rows = self.rows(schema.Summaries, response=response)
        means, medians = (rows[rows["quantity"] == each]["estimate"].to_numpy() for each in ("mean", "median"))
        is_symmetric = len(means) == len(medians) and (abs(means - medians) <= 1e-6 * abs(medians)).all()
        return "median" if len(medians) and not is_symmetric else "mean"

    def quantity(self, response: str, quantity: str) -> str:
        own = self.settings.responses[response]
        key = quantity
        if quantity == "mean" and self.rows(schema.Responses, response=response)["is_angle"].any():
            key = "direction"
        elif quantity == "mean" and self.rows(schema.Responses, response=response)["is_ranked"].any():
            key = "rank"
        elif quantity == "mean" and (own.trials or own.success or own.exposure):
            key = "rate" if own.exposure else "proportion"
        return self.words(f"states.quantity.{key}", response=self.label(response))

    def state(self, number: int) -> str:
        """As a heading. The label `state 1` names the first."""
        key = f"state {number}"
        return self.label(key) if key in self.settings.labels else self.words("states.state", number=number)

    def in_text(self, number: int) -> str:
        is_named = f"state {number}" in self.settings.labels
        return self.words("states.named", name=self.state(number)) if is_named else self.state(number)

    def level_of(self, covariate: str, level: str) -> str:
        """A covariate's value in a table of effects: a label, or a number in this language."""
        typical = self.rows(schema.Typical, response="", covariate=covariate)
        return self.label(level) if typical["level"].iloc[0] else self.words.number(number_of(level) or 0, 6)

    def held(self, response: str = "", but: str = "", key: str = "states.held") -> str:
        """A sentence on the values at which the covariates of a response, or of switching, are held."""
        values = [
            f"{self.label(row.covariate)} = {self.label(row.level) if row.level else self.words.number(row.number, 4)}"
            for row in self.rows(schema.Typical, response=response).itertuples()
            if row.covariate != but
        ]
        return self.words(key, values=self.words.listed(values)) if values else ""

    def share(self, row: Any) -> str:
        """A chain's share of the rows has no interval."""
        return self.interval(row, percent=True) if row.lower < row.upper else self.words.percent(row.estimate, 2)

    def interval(self, row: Any, percent: bool = False) -> str:
        return self.words.interval(row.estimate, row.lower, row.upper, percent=percent)


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
