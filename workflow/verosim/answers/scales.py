"""The scales on which a covariate's effect can be given: each formula that holds it, the hazard, and the mean."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from verosim.answers.estimands import Estimands, Functions, Label, objects
from verosim.answers.means import compared, in_cells, level_chances, measures, others_than
from verosim.answers.multiplicity import Multiplicity, Scheffe
from verosim.answers.reference_grid import ReferenceGrid, cell_names, most_cells, owners_of, repeated
from verosim.arrays import Floats, Integers
from verosim.language.events import Event
from verosim.models.description import Definition
from verosim.models.interface import Model
from verosim.models.quantities import Chance, Mean, Quantile, Quantity
from verosim.numerics.composition import joined
from verosim.numerics.links import LOG, LOGIT
from verosim.numerics.objective import Target, selected

WHOLE = ("distribution", "mean", "median", "order", "zeros")
"""The subjects of an effect that are about the whole response."""
AVERAGES: dict[str, Quantity] = {"mean": Mean(), "zeros": Chance(Event("Y = 0"))}
"""By subject, what can be averaged over the rows."""


@dataclass(frozen=True)
class Contrast:
    """Tables of cells that are compared row by row. A covariate that they lack is averaged over."""

    corners: tuple[pd.DataFrame, ...]
    label: Label
    signs: tuple[int, ...] = (1, -1)
    stretch: Any = 1.0
    """What brings a straight line's difference to one step."""


@dataclass(frozen=True)
class Scale(ABC):
    model: Model
    grid: ReferenceGrid
    measure: str
    subject: str = "mean"
    is_averaged: ClassVar[bool] = True
    """Whether each value is an average over the rows, which may be too much work."""

    @property
    def parameter(self) -> str:
        """Of its formula, if it has one."""
        return ""

    @property
    def outcomes(self) -> int:
        """How many estimands each comparison has."""
        return 1

    @property
    def is_quotable(self) -> bool:
        """Whether it is about the whole response, in units that mean something. A probit's do not."""
        return self.subject == "hazard" or (self.subject in WHOLE and self.measure != "link")

    def partners(self, covariate: str) -> set[str]:
        """The covariates on whose values this one's effect depends."""
        return self.model.description.partners(covariate)

    @abstractmethod
    def estimands(self, contrast: Contrast) -> Estimands: ...

    def multiplicity(self, candidates: Estimands, of_contrast: Multiplicity) -> Multiplicity:
        """Of choosing among the estimands that it has made of a contrast."""
        return of_contrast

    def sides(self, wanted: Estimands, quantity: str, may_average: bool) -> Iterator[Estimands]:
        """The response at each of a comparison's two values. A median cannot be averaged over other covariates."""
        model, named, centre = self.model, list(wanted.corners[0]), AVERAGES.get(quantity, Quantile(0.5))
        is_averaged = quantity in AVERAGES and model.description.has_mean and may_average
        is_alone = quantity in ("mean", "median") and set(model.description.covariates) <= set(named)
        is_known = centre.applies_to(model.family) or (quantity == "mean" and model.description.mean_of)
        for cells in wanted.corners if (is_averaged or is_alone) and is_known else ():
            functions = in_cells(model, self.grid, centre, cells, others_than(model, named) if is_averaged else [])
            natural = partial(centre.natural, model.family)
            yield Estimands.of(Label("mean"), functions, natural, is_angle=model.family.support.circular)


@dataclass(frozen=True, kw_only=True)
class OnFormula(Scale):
    definition: Definition
    is_averaged = False

    @property
    def parameter(self) -> str:
        return self.definition.name

    def partners(self, covariate: str) -> set[str]:
        return self.definition.partners(covariate)

    def weights(self, cells: pd.DataFrame) -> Floats:
        """Of the coefficients in each cell, averaged over any partner that the cells lack."""
        partners = {name for covariate in cells for name in self.partners(str(covariate))}
        points = self.grid.averaged(cells, [name for name in others_than(self.model, list(cells)) if name in partners])
        weights = self.model.formula_weights(self.definition.name, points.frame)
        if points.shares is None:
            return weights
        return np.asarray((points.shares[:, None, :] @ weights.reshape(*points.shares.shape, -1))[:, 0])

    def estimands(self, contrast: Contrast) -> Estimands:
        """Without those that the formula makes 0, or leaves undefined."""
        signed = (sign * self.weights(cells) for sign, cells in zip(contrast.signs, contrast.corners, strict=True))
        weights: Floats = np.reshape(contrast.stretch, (-1, 1)) * sum(signed)
        members, name = owners_of(contrast.corners[0]), self.definition.name

        def build(wanted: Integers) -> Target:
            return self._of_changes(
                self.model.coefficients.combination(members[wanted], weights[wanted]), members[wanted]
            )

        kept = np.flatnonzero(weights.any(axis=1) & np.isfinite(weights).all(axis=1))
        weights, members = weights[kept], members[kept]
        return Estimands.of(
            replace(contrast.label, parameter=name, measure=self.measure, subject=self.subject).take(kept),
            Functions(members, build),
            np.exp if self.measure.endswith("ratio") else np.asarray,
            is_tested=True,
            # Along a number, a direction may really go round.
            is_angle=self.definition.parameter.is_angle and contrast.label.covariate in self.grid.factors,
            corners=tuple(cells.iloc[kept] for cells in contrast.corners),
        )

    def _of_changes(self, changes: Target, members: Integers) -> Target:
        return changes


class OnHazard(OnFormula):
    """What a formula of the time implies for the hazard. A sentence gives it only for censored data."""

    is_quotable = False

    def _of_changes(self, changes: Target, members: Integers) -> Target:
        return self.model.log_hazard_ratios(changes, members)


class OnMean(Scale):
    """Its subject may also be `zeros`, for the chance of a zero; or `median`, where nothing needs averaging over."""

    def estimands(self, contrast: Contrast) -> Estimands:
        (cells, places), quantity = _distinct(contrast.corners), AVERAGES.get(self.subject, Quantile(0.5))
        return Estimands(
            replace(contrast.label, measure=self.measure, subject=self.subject),
            in_cells(self.model, self.grid, quantity, cells, others_than(self.model, list(cells))),
            places,
            is_tested=True,
            corners=contrast.corners,
            **compared(quantity.link(self.model.family), self.measure, contrast.signs),  # type: ignore[arg-type]
        )


class OnShares(Scale):
    """The chance of each unordered category, which unlike its odds depends on no baseline."""

    @property
    def outcomes(self) -> int:
        return len(self.model.family.support.levels)

    def multiplicity(self, candidates: Estimands, of_contrast: Multiplicity) -> Multiplicity:
        """The categories' changes add up to 0."""
        count = most_cells(candidates.corners[0])
        return Scheffe(count - count // self.outcomes, count)

    def sides(self, wanted: Estimands, quantity: str, may_average: bool) -> Iterator[Estimands]:
        return (Estimands(Label("mean"), wanted.functions, each[:, None], LOGIT.inverse) for each in wanted.places.T)

    def estimands(self, contrast: Contrast) -> Estimands:
        """Each comparison for each category in turn. The label's `parameter` names the category."""
        (cells, places), support = _distinct(contrast.corners), self.model.family.support
        over, count = others_than(self.model, list(cells)), self.outcomes
        each = [in_cells(self.model, self.grid, chance, cells, over) for chance in level_chances(self.model).values()]

        def build(wanted: Integers) -> Target:
            cell, category = np.divmod(wanted, count)
            present, sizes = np.unique(category, return_counts=True)
            whole = joined([each[number].build(cell[category == number]) for number in present], sizes.tolist())
            return selected(whole, np.argsort(np.argsort(category, kind="stable")))

        rows, category = np.divmod(np.arange(len(places) * count), count)
        names = objects(support.names)[category]
        return Estimands(
            replace(contrast.label.take(rows), measure=self.measure, subject=self.subject, parameter=names),
            Functions(np.repeat(owners_of(cells), count), build, each[0].rows * count),
            places[rows] * count + category[:, None],
            is_tested=True,
            corners=tuple(repeated(corner, count) for corner in contrast.corners),
            **compared(LOGIT, self.measure, contrast.signs),  # type: ignore[arg-type]
        )


def _distinct(corners: Sequence[pd.DataFrame]) -> tuple[pd.DataFrame, Integers]:
    """Each cell once, in the order of the members; and by row and corner, the place of its cell."""
    every = pd.concat(corners)
    keys = owners_of(every) * len(every) + pd.factorize(np.array(cell_names(every), object))[0]
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return every.iloc[firsts], places.reshape(len(corners), -1).T


def scales_of(model: Model, grid: ReferenceGrid, covariate: str, centre: str = "mean") -> list[Scale]:
    """Each formula that holds it, and where none of those is about the whole response, the mean.

    If the `centre` is the median, that takes the place of the mean of a positive response with one covariate.
    """
    description, found = model.description, list[Scale]()
    if description.is_unordered:
        return [OnShares(model, grid, "difference", "category")]
    using = description.using(covariate)
    for definition in (each for each in using if each.form == "formula"):
        effect = definition.effect(alone=len(using) == 1)
        subject = str(definition.parameter.part) if effect.subject == "part" else effect.subject
        found.append(OnFormula(model, grid, effect.measure, subject, definition=definition))
        if definition is description.lead and model.has_proportional_hazards:
            found.append(OnHazard(model, grid, "hazard_ratio", "hazard", definition=definition))
    # Where the first parameter is the centre, the others only shape the distribution around it.
    only_shapes = using[0] is not description.lead and bool(description.lead.parameter.equals)
    if description.has_mean and not only_shapes and not any(each.is_quotable for each in found):
        # An expression, or a link that is no logarithm, does not act by multiplying, and its mean can be 0.
        multiplies = description.lead.is_direct and covariate not in description.strata
        measure = measures(Mean().link(model.family))[-1] if multiplies else "difference"
        has_median = description.columns == [covariate] and model.family.support.scale == LOG
        found.append(OnMean(model, grid, measure, centre if has_median else "mean"))
    return found
