"""An analysis of states as its page and figures see it: about the one model that they describe."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from verosim.answers.estimands import Setting
from verosim.kinds.modelled.advice import misfit_of
from verosim.kinds.modelled.phrases import clauses
from verosim.kinds.modelled.report.models import ModelReport
from verosim.kinds.modelled.report.names import having
from verosim.kinds.states import schema
from verosim.kinds.states.answers import STATE
from verosim.study.states import StatesSettings
from verosim.tables.schema import Schema


@dataclass(frozen=True)
class StatesReport(ModelReport[StatesSettings]):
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

    def own(self, table: type[Schema], **wanted: object) -> pd.DataFrame:
        """Of the described model, where the table has several."""
        frame, wanted = self.table(table), {"model": self.facts["described"]} | wanted
        return having(frame, **{column: value for column, value in wanted.items() if column in frame})

    def summary(self, state: int, quantity: str, response: str = "") -> Any:
        """None if there is no such row."""
        return next(self.own(schema.Summaries, state=state, quantity=quantity, response=response).itertuples(), None)

    def centre_of(self, response: str) -> str:
        return str(self.own(schema.Responses, response=response)["centre"].iloc[0])

    def summary_name(self, response: str, quantity: str) -> str:
        own = self.settings.responses[response]
        key = quantity
        if quantity == "mean" and self.own(schema.Responses, response=response)["is_angle"].any():
            key = "direction"
        elif quantity == "mean" and self.own(schema.Responses, response=response)["is_ranked"].any():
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

    def held(self, response: str = "", but: str = "", key: str = "states.held") -> str:
        """A sentence on the values at which the covariates of a response, or of switching, are held."""
        values = [
            f"{self.label(row.covariate)} = {self.label(row.level) if row.level else self.words.number(row.number, 4)}"
            for row in self.own(schema.Typical, response=response).itertuples()
            if row.covariate != but
        ]
        return self.words(key, values=self.words.listed(values)) if values else ""

    def share(self, row: Any) -> str:
        """A chain's share of the rows has no interval."""
        return self.interval(row, percent=True) if row.lower < row.upper else self.words.percent(row.estimate, 2)

    def interval(self, row: Any, percent: bool = False) -> str:
        return self.words.interval(row.estimate, row.lower, row.upper, percent=percent)

    def sequence_names(self, names: Sequence[str]) -> list[str]:
        """They may be people's names, so they are only numbered unless the data are public."""
        if self.is_public or not any(names):
            return list(map(self.label, names))
        return [self.words("states.sequence", number=number) for number in range(1, len(names) + 1)]

    # What every model's page asks.

    @cached_property
    def chosen(self) -> pd.DataFrame:
        return self.usable[self.usable["model"] == self.facts["described"]]

    @cached_property
    def contending(self) -> pd.DataFrame:
        return self.chosen

    @cached_property
    def checks(self) -> pd.DataFrame:
        return self.own(schema.Checks).assign(group="", column="")

    @property
    def response(self) -> str:
        return self.words.listed(map(self.label, self.settings.responses))

    def model(self, name: str) -> str:
        return self.label(name)

    @cached_property
    def _roles(self) -> dict[tuple[str, str], Any]:
        """A row of Estimates for each model's parameters, by the name that the description gives them."""
        return {
            (str(model), name.parameter): row
            for model, rows in self.table(schema.Estimates).groupby("model")
            for name, row in zip(self.descriptions[str(model)].names, rows.itertuples(), strict=True)
        }

    def parameter_of(self, model: str, parameter: str) -> str:
        if not (role := self._roles.get((model, parameter))):
            return parameter
        state = self.state(role.state)
        if role.response:
            own = self.parameter(role.parameter, self.settings.responses[role.response].family)
            return f"{state}, {self.label(role.response)}, {own}"
        other = self.state(int(role.parameter.split()[-1]))
        return (
            f"{state} → {other}"
            if role.parameter.startswith("to")
            else self.words("states.against", state=state, other=other)
        )

    def quantity_of(self, row: Any) -> str:
        if row.topic == "mean":
            return self.summary_name(row.term, row.quantity)
        role = self._roles[row.model, row.parameter]
        return self.words(
            "states.quantity.switch",
            origin=self.in_text(role.state),
            state=self.in_text(int(role.parameter.split()[-1])),
        )

    def is_share(self, row: Any) -> bool:
        return bool(row.quantity == "switch")

    def is_direction(self, row: Any) -> bool:
        return False

    def where(self, at: Sequence[Setting]) -> str:
        states = [self.words("states.in_state", state=self.in_text(int(value))) for name, value in at if name == STATE]
        return clauses(*states, super().where([each for each in at if each[0] != STATE]))

    def about(self, response: str, text: str) -> str:
        return f"{self.label(response)}: {text}" if len(self.settings.responses) > 1 else text

    def remedy(self, misfit: Any) -> str:
        """Only a model that has been fitted, and is free of the misfit, is advised."""
        checks = self.rows(schema.Checks, response=misfit.response)
        same = checks.loc[[misfit_of(row.check, misfit.statistic) == misfit.misfit for row in checks.itertuples()]]
        verdicts = same.groupby("model")["verdict"].agg(set)
        for key, allowed in (("model", {"pass"}), ("slighter", {"pass", "minor"})):
            for name in self.usable["model"]:
                if name in verdicts and verdicts[name] <= allowed:
                    return self.words(f"states.cure.{key}", model=self.label(name))
        return self.words("states.cure.none") if len(self.usable) > 1 else ""
