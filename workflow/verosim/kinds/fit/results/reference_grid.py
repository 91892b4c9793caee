"""The covariates of one group, as the cells and typical values at which a fit is described."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from verosim.datasets.sample import Sample
from verosim.language.labels import label_of

MAX_CELLS = 60


class ReferenceGrid:
    def __init__(self, sample: Sample, factors: list[str]) -> None:
        self.covariates, self.factors, self._weights = sample.covariates, factors, sample.weights
        self.numbers = [name for name in sample.covariates if name not in factors]
        self._combinations: dict[tuple[str, ...], pd.DataFrame] = {}

    @cached_property
    def spreads(self) -> dict[str, Any]:
        """For each number: its least value, three quartiles and greatest value."""
        shares = [0, 0.25, 0.5, 0.75, 1]
        return {
            name: np.quantile(self.covariates[name].to_numpy(), shares, weights=self._weights, method="inverted_cdf")
            for name in self.numbers
        }

    def combinations(self, factors: list[str]) -> pd.DataFrame:
        """The combinations of these factors that occur, in the order of their levels."""
        key = tuple(factors)
        if not factors:
            return pd.DataFrame(index=range(1))
        if key not in self._combinations:
            source = self.covariates if factors == self.factors else self.combinations(self.factors)
            self._combinations[key] = source[factors].drop_duplicates().sort_values(factors).reset_index(drop=True)
        return self._combinations[key]

    def completed(self, cells: pd.DataFrame, **values: Any) -> pd.DataFrame:
        """With every other factor at its baseline and every other number at its median."""
        usual = {
            name: self.combinations([name])[name].array.take([0] * len(cells))
            for name in self.factors
            if name not in cells
        }
        usual |= {name: np.full(len(cells), self.spreads[name][2]) for name in self.numbers}
        return pd.DataFrame(
            usual | {name: column.array for name, column in cells.items()} | values, index=range(len(cells))
        )


def cell_names(cells: pd.DataFrame) -> list[str]:
    columns = [map(label_of, column) for _, column in cells.items()]
    return [" / ".join(levels) for levels in zip(*columns, strict=True)] if columns else [""] * len(cells)
