"""The covariates of each member of a batch, as the cells and typical values at which a fit is described.

A table of cells has a row for each cell, and as its index the member that owns it, in rising order.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from verosim.answers.estimands import Setting, objects
from verosim.arrays import Floats, Integers
from verosim.datasets.sample import Sample
from verosim.language.labels import Day, label_of
from verosim.models.quantities import Points

_QUARTILES = np.array([0, 0.25, 0.5, 0.75, 1])


class ReferenceGrid:
    def __init__(self, sample: Sample, factors: Sequence[str], rows: Sequence[Integers] | None = None) -> None:
        """`rows` are those of each member. Without them the whole sample is the only one."""
        self.factors, self.numbers = list(factors), [name for name in sample.covariates if name not in factors]
        rows = [np.arange(len(sample))] if rows is None else rows
        self.members, order = len(rows), np.concatenate(rows)
        self._dates = sample.dates
        self._owners = np.repeat(np.arange(self.members), [len(each) for each in rows])
        self._weights = np.ones(len(order)) if sample.weights is None else sample.weights[order]
        self._shares = sample.shares()[order]
        self._columns: dict[str, Any] = {
            str(name): column.values.take(order) for name, column in sample.covariates.items()
        }
        self._tallies: dict[tuple[str, ...], tuple[pd.DataFrame, Floats]] = {}

    @cached_property
    def spreads(self) -> dict[str, Floats]:
        """For each number: its least value, three quartiles and greatest value, each by member."""
        totals = np.bincount(self._owners, self._weights)
        wanted = np.cumsum(totals) - totals + np.maximum(np.outer(_QUARTILES, totals), 0.5)
        found = {}
        for name in self.numbers:
            values = np.asarray(self._columns[name], float)
            order = np.lexsort((values, self._owners))
            found[name] = values[order[np.searchsorted(np.cumsum(self._weights[order]), wanted)]]
        return found

    def least_positive(self, name: str) -> Floats:
        """By member; infinite where there is none."""
        values, found = np.asarray(self._columns[name], float), np.full(self.members, np.inf)
        np.minimum.at(found, self._owners, np.where(values > 0, values, np.inf))
        return found

    def cells(self, names: Sequence[str], members: Integers | None = None) -> pd.DataFrame:
        """The combinations of these covariates that occur in each member, in the order of their levels."""
        cells = self._tally(names)[0]
        return cells if members is None or len(members) == self.members else cells[cells.index.isin(members)]

    def count(self, name: str) -> int:
        """The most values that a covariate has in any member."""
        return self.breadth([name])

    def levels(self, factor: str) -> Any:
        """Every member has the same, as those of one batch do."""
        return self.cells([factor])[factor].array[: self.count(factor)]

    def _tally(self, names: Sequence[str]) -> tuple[pd.DataFrame, Floats]:
        """The cells, and the weight of the rows in each."""
        if (key := tuple(names)) not in self._tallies:
            codes = self._owners
            for name in names:
                own, levels = pd.factorize(self._columns[name], sort=True)
                codes = pd.factorize(codes * len(levels) + own, sort=True)[0]
            example = np.empty(codes.max() + 1, np.intp)
            example[codes] = np.arange(len(codes))
            cells = pd.DataFrame({name: self._columns[name].take(example) for name in names}, self._owners[example])
            self._tallies[key] = cells, np.bincount(codes, self._shares)
        return self._tallies[key]

    def completed(self, cells: pd.DataFrame, **values: Any) -> pd.DataFrame:
        """With every other factor at its baseline and every other number at its median."""
        owners, usual = owners_of(cells), dict[str, Any]()
        for name in self.factors:
            if name not in cells and name not in values:
                levels = self.cells([name])
                usual[name] = levels[name].array.take(np.searchsorted(owners_of(levels), owners))
        usual |= {name: self.spreads[name][2, owners] for name in self.numbers if name not in cells}
        given = {str(name): column.array for name, column in cells.items()}
        return pd.DataFrame(usual | given | values, index=range(len(cells)))

    def breadth(self, over: Sequence[str]) -> int:
        """The most rows that `averaged` takes for a cell."""
        return most_cells(self.cells(over))

    def averaged(self, cells: pd.DataFrame, over: Sequence[str]) -> Points:
        """For each cell, its member's rows with the cell's values put in, to average `over` these other covariates.

        Rows alike in those count as one. Any further covariate is at its usual value.
        """
        if not over:
            return Points(self.completed(cells))
        distinct, weights = self._tally(over)
        counts, owners = np.bincount(owners_of(distinct)), owners_of(cells)
        place = np.arange(counts.max())
        # A member with fewer rows repeats its last one, with no share.
        rows = (np.cumsum(counts) - counts)[owners, None] + np.minimum(place, counts[owners, None] - 1)
        shares = weights[rows] * (place < counts[owners, None]) / np.bincount(self._owners, self._shares)[owners, None]
        others = {name: distinct[name].array.take(rows.ravel()) for name in over}
        return Points(self.completed(repeated(cells, len(place)), **others), shares=shares)

    def settings(self, cells: pd.DataFrame) -> Any:
        """For each cell, a tuple with the `Setting` of each of its covariates."""
        columns = [[Setting(str(name), each) for each in self.values(cells, str(name))] for name in cells]
        return objects(zip(*columns, strict=True) if columns else [()] * len(cells))

    def values(self, cells: pd.DataFrame, name: str) -> Any:
        """As labels hold them: a factor's as text, and a number's or a date's as they are."""
        if name in self.factors:
            return _names(cells[name])
        return objects(map(Day, cells[name]) if name in self._dates else cells[name].tolist())


def repeated(cells: pd.DataFrame, times: int) -> pd.DataFrame:
    """Each cell so many times in a row."""
    return cells.iloc[np.repeat(np.arange(len(cells)), times)]


def owners_of(cells: pd.DataFrame) -> Integers:
    return np.asarray(cells.index, np.intp)


def most_cells(cells: pd.DataFrame) -> int:
    """Of any one member."""
    return int(np.bincount(owners_of(cells)).max(initial=0))


def cell_names(cells: pd.DataFrame) -> list[str]:
    columns = [_names(column) for _, column in cells.items()]
    return [" / ".join(levels) for levels in zip(*columns, strict=True)] if columns else [""] * len(cells)


def _names(column: pd.Series) -> Any:
    codes, levels = pd.factorize(column.values)
    return objects(map(label_of, levels))[codes]
