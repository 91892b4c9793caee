"""What the page and the figures of a planned study call its sizes and effects."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.report.models import ModelReport
from verosim.kinds.power import schema
from verosim.study.power import ROWS, UNNAMED, PowerSettings


@dataclass(frozen=True)
class PowerReport(ModelReport[PowerSettings]):
    @cached_property
    def outline(self) -> Any:
        return next(self.table(schema.Outline).itertuples())

    @cached_property
    def cases(self) -> list[Any]:
        """The rows of Power."""
        return list(self.table(schema.Power).itertuples())

    @cached_property
    def truths(self) -> list[Any]:
        return list(self.table(shared.Headlines).itertuples())

    @property
    def lead(self) -> Any:
        """The row of Power that the finding is about."""
        return self.cases[self.outline.leading]

    @property
    def truth(self) -> Any:
        return self.truths[self.outline.leading]

    @cached_property
    def speaker(self) -> str:
        return str(self.outline.model)

    @cached_property
    def centre(self) -> str:
        return str(self.table(shared.Descriptions)["centre"].iloc[0] or "mean")

    @property
    def response(self) -> str:
        is_unnamed = (
            self.settings.response == UNNAMED and not self.settings.like and UNNAMED not in self.settings.labels
        )
        return self.words("power.unnamed") if is_unnamed else super().response

    def _is_plural(self, name: str) -> bool:
        return name in self.settings.labels and (name == ROWS or self.words.is_plural(super().label(name)))

    def label(self, name: str) -> str:
        """A plural that counts units does not name their column in a formula."""
        return name if name in self.outline.units and self._is_plural(name) else super().label(name)

    def units(self, place: int) -> str:
        """In the plural: `rows`, a label such as `patches`, or else `levels of site`."""
        name = self.outline.units[place]
        if self._is_plural(name):
            return super().label(name)
        if name == ROWS:
            return self.words("power.visits" if self.settings.models[self.speaker].unit else "power.rows")
        return self.words("power.values" if name in self.covariates else "power.levels", name=self.factor(name))

    def size(self, row: Any) -> str:
        """As `12 sites (4 plots in each)`."""
        size = f"{self.words.fixed(row.size)} {self.units(0)}"
        if pd.isna(row.within):
            return size
        return self.words("power.each_with", size=size, within=self.words.fixed(row.within), units=self.units(1))
