"""What the figures of a model show: which covariates go along the axis, in colours and in panels, and its fit there."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from verosim.answers import means
from verosim.answers.effects import partner_cells
from verosim.answers.estimands import Estimands, Label, objects
from verosim.answers.reference_grid import ReferenceGrid, cell_names, repeated
from verosim.language.labels import folded, number_of
from verosim.models.quantities import Quantile, Quantity
from verosim.models.regression import Regression

MAX_PANELS = 6
MAX_CURVES = 48
"""Against one covariate."""
MAX_CELLS = 144
MAX_COVARIATES = 8
"""Of the numbers, and of the factors, that each get a figure."""
_CURVE_POINTS = 60
_FEW_VALUES = 4
"""A number in colours or panels is shown at each of so many values, and with more at its quartiles."""
_TIME = re.compile(
    r"(?:^|[^a-z])(?:time|timepoint|year|month|week|day|hour|minute|date|visit|session|period|wave|occasion|phase"
    r"|tiempo|ano|anio|mes|semana|dia|hora|minuto|fecha|sesion|periodo|momento|fase)(?:e?s)?(?![a-z])"
)


class Layout(NamedTuple):
    x: str
    colour: str = ""
    panels: str = ""

    @property
    def covariates(self) -> list[str]:
        return list(filter(None, self))


def is_time(covariate: str) -> bool:
    return bool(_TIME.search(folded(covariate)))


@dataclass(frozen=True)
class Layouts:
    """Of a batch of one."""

    model: Regression
    grid: ReferenceGrid
    two_valued: Collection[str]
    """Numbers such as 0 and 1, which are drawn as two groups."""
    dates: Collection[str]
    logged: Collection[str]
    chosen: Mapping[str, Sequence[float]]
    """The values of a number at which the effects of its partners are wanted."""
    averaged_rows: float
    """The most that one layout's means may be averaged over. Past it, other numbers are held at their medians."""

    @cached_property
    def _groupings(self) -> list[str]:
        covariates = self.model.description.covariates
        return [name for name in covariates if name in self.grid.factors or name in self.two_valued]

    def _count(self, name: str) -> int:
        """Of the colours or panels that it takes."""
        return len(self.grid.cells([name])) if name in self._groupings else _FEW_VALUES

    def listed(self, asked: Layout | None) -> list[Layout]:
        """Each covariate's own comes before any other that has it on the axis, unless the user asked for that one."""
        description = self.model.description
        numbers = [name for name in description.covariates if name not in self._groupings][:MAX_COVARIATES]
        groupings = self._groupings[:MAX_COVARIATES]
        found = [asked] if asked and set(asked.covariates) <= set(description.covariates) else []
        found += [self._along(name, self._companions(name)) for name in numbers] + list(map(Layout, groupings))
        crossed = [each.covariates for each in description.terms if 1 < len(each.covariates) <= len(Layout._fields)]
        crossed = [names for names in crossed if names <= set(description.covariates)]
        if description.variances:
            times = [name for name in description.covariates if is_time(name) or name in self.dates]
            crossed += [frozenset([time, name]) for time in times[:1] for name in groupings if name != time]
        for names in crossed[: 2 * MAX_COVARIATES]:
            x = max(sorted(names), key=self._claim_to_axis)
            found.append(self._along(x, sorted(names - {x})))
        return list(dict.fromkeys(found))

    def _claim_to_axis(self, name: str) -> tuple[bool, bool, bool, int]:
        is_curve = name not in self._groupings
        is_amount = is_curve or all(number_of(each) is not None for each in cell_names(self.grid.cells([name])))
        count = self._count(name)
        return is_curve, is_time(name) or name in self.dates, is_amount and count > 2, count

    def _companions(self, number: str) -> list[str]:
        """The covariates that change its curve's shape; or else the only factor, whose curves run side by side."""
        partners = self.model.description.partners(number)
        alone = self._groupings if len(self._groupings) == 1 else []
        return sorted(partners, key=lambda name: (name not in self._groupings, name))[:2] or alone

    def _along(self, x: str, others: Iterable[str]) -> Layout:
        """Colours are compared more easily than panels, so they take the fewer levels, unless panels would run out."""
        few_first = sorted(others, key=self._count)
        is_crowded = bool(few_first) and self._count(few_first[-1]) > MAX_PANELS
        return Layout(x, *(few_first[::-1] if is_crowded else few_first))

    def estimands(self, layout: Layout, quantities: Mapping[str, Quantity]) -> Iterator[Estimands]:
        """`at` has every covariate that is not averaged over."""
        grid, cells = self.grid, self._cells(layout)
        is_factor = layout.x in grid.factors
        for name, quantity in quantities.items() if len(cells) else ():
            over = [] if isinstance(quantity, Quantile) else self._averaged(layout, len(cells))
            held = [each for each in self.model.description.covariates if each not in over]
            label = Label(
                "curve",
                name,
                covariate="" if is_factor else layout.x,
                level=np.nan if is_factor else cells[layout.x].to_numpy(float),
                at=grid.settings(grid.completed(cells)[held]),
                cell=objects(cell_names(cells[layout.covariates[1:]])),
            )
            functions = means.in_cells(self.model, grid, quantity, cells, over)
            natural, band = partial(quantity.natural, self.model.family), self._smooth_points(layout.x)
            yield Estimands.of(label, functions, natural, priority="aside", band_points=band)

    def _smooth_points(self, name: str) -> int:
        """Of a smooth, whose band holds at all of them together. Otherwise 0."""
        is_smooth = name in self.model.description.smooth_columns and name not in self._groupings
        return means.smooth_points(self.model, name) if is_smooth else 0

    def _averaged(self, layout: Layout, points: int) -> list[str]:
        """Groups are averaged over all the rows, as margins are. A curve holds other numbers at their medians,
        unless they have smooths: the median of a season may be its peak."""
        others = means.others_than(self.model, layout.covariates)
        is_margin = layout == Layout(layout.x) and layout.x in self.grid.factors  # which the tables have
        options = [others] if layout.x in self._groupings and not is_margin else []
        for averaged in ({*self._groupings, *self.model.description.smooth_columns}, self._groupings):
            options.append([name for name in others if name in averaged])
        return next((over for over in options if points * self.grid.breadth(over) <= self.averaged_rows), [])

    def _cells(self, layout: Layout) -> pd.DataFrame:
        is_curve = layout.x not in self._groupings
        shown = layout.covariates[1:] if is_curve else layout.covariates
        values = {name: self._values(name) for name in shown if name in self.grid.numbers}
        cells = partner_cells(self.grid, None, set(shown), (), values)
        if not is_curve:
            return cells if len(cells) <= MAX_CELLS else cells.head(0)
        cells = cells.head(MAX_CURVES)
        x = means.along(self.grid, layout.x, self._smooth_points(layout.x) or _CURVE_POINTS, layout.x in self.logged)[0]
        return repeated(cells, len(x)).assign(**{layout.x: np.tile(x, len(cells))})

    def _values(self, number: str) -> Sequence[float]:
        if len(every := self.grid.cells([number])) <= _FEW_VALUES and number not in self.chosen:
            return list(every[number])
        least, first, median, third, most = self.grid.spreads[number][:, 0]
        return self.chosen.get(number) or ([first, median, third] if first < third else [least, median, most])
