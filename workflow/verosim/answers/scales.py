"""The scales on which a covariate's effect can be given: each formula that holds it, the hazard, and the mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from verosim.answers.estimands import Estimands, Functions, Label, objects
from verosim.answers.means import compared, in_cells, measures, others_than
from verosim.answers.reference_grid import ReferenceGrid, cell_names, owners_of, repeated
from verosim.arrays import Floats, Integers
from verosim.language.events import Event
from verosim.language.labels import label_of
from verosim.models.description import Definition
from verosim.models.interface import Model
from verosim.models.quantities import Chance, Mean, Quantile, Quantity
from verosim.numerics.composition import joined
from verosim.numerics.links import LOGIT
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


class Scale(Protocol):
    @property
    def measure(self) -> str: ...

    @property
    def subject(self) -> str: ...

    def partners(self, covariate: str) -> set[str]:
        """The covariates on whose values this one's effect depends."""

    def estimands(self, contrast: Contrast) -> Estimands: ...


@dataclass(frozen=True)
class OnFormula:
    model: Model
    grid: ReferenceGrid
    definition: Definition
    measure: str
    subject: str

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
    def _of_changes(self, changes: Target, members: Integers) -> Target:
        return self.model.log_hazard_ratios(changes, members)


@dataclass(frozen=True)
class OnMean:
    model: Model
    grid: ReferenceGrid
    measure: str
    subject: str = "mean"
    """Or `zeros`, for the chance of a zero; or `median`, where no other covariate needs averaging over."""

    def partners(self, covariate: str) -> set[str]:
        return self.model.description.partners(covariate)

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


@dataclass(frozen=True)
class OnShares:
    """The chance of each unordered category, which unlike its odds depends on no baseline."""

    model: Model
    grid: ReferenceGrid
    measure: str = "difference"
    subject: str = "category"

    def partners(self, covariate: str) -> set[str]:
        return self.model.description.partners(covariate)

    def estimands(self, contrast: Contrast) -> Estimands:
        """Each comparison for each category in turn. The label's `parameter` names the category."""
        (cells, places), support = _distinct(contrast.corners), self.model.family.support
        over, count = others_than(self.model, list(cells)), len(support.levels)
        chances = (Chance(Event(f"Y = {label_of(level)}")) for level in support.levels)
        each = [in_cells(self.model, self.grid, chance, cells, over) for chance in chances]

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


def scales_of(model: Model, grid: ReferenceGrid, covariate: str) -> list[Scale]:
    """Each formula that holds it, and where none of those is about the whole response, the mean."""
    description, found = model.description, list[Scale]()
    if description.is_unordered:
        return [OnShares(model, grid)]
    using = description.using(covariate)
    for definition in (each for each in using if each.form == "formula"):
        effect = definition.effect(alone=len(using) == 1)
        subject = str(definition.parameter.part) if effect.subject == "part" else effect.subject
        found.append(OnFormula(model, grid, definition, effect.measure, subject))
        if definition is description.lead and model.has_proportional_hazards:
            found.append(OnHazard(model, grid, definition, "hazard_ratio", "hazard"))
    # Where the first parameter is the centre, the others only shape the distribution around it.
    only_shapes = using[0] is not description.lead and bool(description.lead.parameter.equals)
    if description.has_mean and not only_shapes and not any(map(is_quotable, found)):
        # An expression, or a link that is no logarithm, does not act by multiplying, and its mean can be 0.
        multiplies = description.lead.is_direct and covariate not in description.strata
        found.append(OnMean(model, grid, measures(Mean().link(model.family))[-1] if multiplies else "difference"))
    return found


def is_quotable(scale: Scale) -> bool:
    """Whether it is about the whole response, in units that mean something. A probit's do not."""
    is_of_hazard = scale.subject == "hazard" and not isinstance(scale, OnHazard)
    return is_of_hazard or (scale.subject in WHOLE and scale.measure != "link")
