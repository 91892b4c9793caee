"""Everything that is asked of one model, by the user or by its tables, whichever engine is to answer it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from verosim.answers import effects, means
from verosim.answers.derived import derived
from verosim.answers.estimands import Estimands, Functions, Label, objects
from verosim.answers.predictions import Questions, known_points, predictions
from verosim.answers.reference_grid import ReferenceGrid, cell_names, most_cells
from verosim.answers.scales import Contrast, OnMean, Scale, scales_of
from verosim.answers.solving import solved
from verosim.arrays import Floats, Integers
from verosim.language.events import Event
from verosim.models.interface import Model
from verosim.models.quantities import Chance, Mean
from verosim.models.regression import Regression
from verosim.numerics.composition import joined
from verosim.numerics.links import LOGIT
from verosim.study.questioned import Solve

_ENDS, _ENDS_AND_MIDDLE = [0, 4], [0, 2, 4]
"""Places among a number's `spreads`."""


class Affordable(NamedTuple):
    """How much of the policy's budgets one table of one group may take."""

    comparisons: float
    averaged_rows: float


class Omission(NamedTuple):
    table: str
    covariate: str


@dataclass(frozen=True)
class Survey:
    """One model's tables, as estimands."""

    model: Model
    grid: ReferenceGrid
    members: Integers
    affordable: Affordable
    steps: Mapping[str, float]
    """The increase of each number that its effect is for."""
    chosen: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """The values of a number at which the effects of its partners are wanted."""
    omitted: list[Omission] = field(default_factory=list)
    """What proved too much work, once the estimands have been listed."""
    unsteady: str = ""
    """The covariate whose hazard ratio changes with time, so that its levels are compared by curves of their own."""

    @cached_property
    def everyone(self) -> pd.DataFrame:
        """One cell of no covariate for each member."""
        return self.grid.cells([], self.members)

    def changes(self, covariate: str, scale: Scale, cells: pd.DataFrame) -> Contrast | None:
        """All pairs of a factor's levels, or a number's effect, in each of the cells."""
        if covariate in self.grid.factors:
            return effects.all_pairs(self.grid, covariate, cells, self.affordable.comparisons)
        return effects.contrast_of(scale, self.grid, covariate, cells, self.steps[covariate])

    def model_for(self, covariate: str) -> Model:
        return self.model.with_own_curves(covariate) if covariate and covariate == self.unsteady else self.model

    def can_average(self, cells: pd.DataFrame) -> bool:
        """Whether there is a margin for each of these cells."""
        rows = most_cells(cells) * self.grid.breadth(means.others_than(self.model, list(cells)))
        return most_cells(cells) <= self.affordable.comparisons and rows <= self.affordable.averaged_rows

    def effects(self, every_measure: bool = False) -> Iterator[Estimands]:
        """With `every_measure`, the means are also compared in each way that no formula has given."""
        description = self.model.description
        others = {name for each in description.definitions for name in each.covariates} - set(description.covariates)
        for covariate in [*description.covariates, *sorted(others)]:
            scales = scales_of(self.model, self.grid, covariate)
            if every_measure and self.model.description.has_mean and any(each.is_quotable for each in scales):
                given = {each.measure for each in scales if each.subject in ("mean", "distribution")}
                ways = means.measures(Mean().link(self.model.family))
                scales += [OnMean(self.model, self.grid, each) for each in ways if each not in given]
            for scale in scales:
                yield from self._effect(covariate, scale)

    def _effect(self, covariate: str, scale: Scale) -> Iterator[Estimands]:
        grid = self.grid
        # Two curves may meet at both ends and part in between.
        spots = _ENDS_AND_MIDDLE if self.model.description.is_nonlinear else _ENDS
        partners = scale.partners(covariate)
        count = grid.breadth([name for name in grid.factors if name in partners])
        count *= len(spots) ** len(partners.intersection(grid.numbers))
        count *= grid.count(covariate) - 1 if covariate in grid.factors else 1
        if count > self.affordable.comparisons:
            self.omitted.append(Omission("effects", covariate))
        elif count:
            cells = effects.partner_cells(grid, self.members, partners, spots, self.chosen)
            contrast = effects.contrast_of(scale, grid, covariate, cells, self.steps.get(covariate, np.nan))
            if scale.is_averaged and not self.can_average(contrast.corners[0]):
                self.omitted.append(Omission("effects", covariate))
            elif len(found := scale.estimands(contrast)):
                yield found

    def margins_and_pairs(self) -> Iterator[Estimands]:
        factors = [name for name in self.model.description.covariates if name in self.grid.factors]
        for factor in factors if self.model.description.has_margins else ():
            cells = self.grid.cells([factor], self.members)
            if not self.can_average(cells):
                self.omitted.extend([Omission("margins", factor), Omission("pairs", factor)])
                continue
            count = most_cells(cells)
            if is_too_many := count * (count - 1) / 2 > self.affordable.comparisons:
                self.omitted.append(Omission("pairs", factor))
            for found in means.margins(self.model_for(factor), self.grid, cells):
                yield found
                yield from means.pairs(self.model, found, cells, only_with_first=is_too_many)

    def chances_by(self, covariate: str, times: Floats) -> Estimands:
        """For a batch of one: that the event has come by each time, at each level, averaged over the rows."""
        model, cells = self.model_for(covariate), self.grid.cells([covariate])
        points = self.grid.averaged(cells, means.others_than(model, [covariate]))
        targets = [model.target(Chance(Event(f"X <= {time!r}")), points, self.members) for time in times.tolist()]
        levels, whole = np.tile(objects(cell_names(cells)), len(times)), joined(targets, [len(cells)] * len(times))
        functions = Functions.of(np.zeros(len(levels), np.intp), whole, len(points.frame) // len(points))
        return Estimands.of(Label("curve", level=levels), functions, LOGIT.inverse, priority="aside")

    def overall(self, model: Regression) -> Iterator[Estimands]:
        for place, (name, each) in enumerate(model.overall(self.members).items()):
            label = Label("overall", name, subject="" if place else "main")
            functions = Functions.of(self.members, each.target)
            yield Estimands.of(label, functions, each.natural, priority="asked", is_known=each.is_known)

    def cell_means(self, model: Regression) -> Iterator[Estimands]:
        """In each combination of the analysis's factors, or of the model's own if those are too many."""
        own = means.own_factors(model, self.grid)
        options = (self.grid.cells(factors, self.members) for factors in (self.grid.factors, own))
        cells = next((each for each in options if most_cells(each) <= self.affordable.comparisons), None)
        if cells is None:
            self.omitted.append(Omission("means", " / ".join(own)))
            return
        yield from means.cell_means(model, self.grid, cells)
        yield from means.categories(model, self.grid, self.grid.cells(own, self.members))


@dataclass(frozen=True)
class Asked:
    """What an analysis's settings ask of each model."""

    questions: Questions = field(default_factory=Questions)
    derived: Mapping[str, str] = field(default_factory=dict)
    solve: Solve | None = None

    def estimands(self, model: Regression, grid: ReferenceGrid, members: Integers) -> Iterator[Estimands]:
        if self.questions and (known := known_points(model, self.questions)):
            yield from predictions(model, members, known)
        found = [derived(model, name, text, members) for name, text in self.derived.items()]
        if self.solve:
            found += [solved(model, grid, self.solve.covariate, mean, members) for mean in self.solve.mean]
        yield from filter(None, found)
