"""A model in natural units: the centre of each cell, margins and their pairs, curves, and the chance of each level.

A margin is the mean response with some covariates set to the same values in every row, averaged over the rows
(predictive margins; Graubard and Korn, Biometrics 55, 1999). It is of one trial, or of one unit of exposure.
"""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from verosim.answers.estimands import Estimands, Functions, Label, objects
from verosim.answers.multiplicity import Tukey
from verosim.answers.reference_grid import ReferenceGrid, cell_names, most_cells, owners_of
from verosim.arrays import Floats, Integers
from verosim.families.base import Family
from verosim.language.events import Event
from verosim.language.labels import label_of
from verosim.models.interface import Model
from verosim.models.quantities import Chance, Mean, Points, Quantile, Quantity
from verosim.models.regression import Regression
from verosim.numerics.composition import joined
from verosim.numerics.jet import Jet
from verosim.numerics.links import LOGIT, Link
from verosim.numerics.objective import Target, selected

_SMOOTH_POINTS = 120
_CROSSED_ROWS = 50_000
"""A model lays every point over every member. Members are taken so many at a time that this many rows result."""


def at_own_points(model: Model, quantity: Quantity, points: Points, owners: Integers) -> Target:
    """Function i is the quantity at point i, under the member `owners[i]`. The owners are in rising order."""
    members, firsts = np.unique(owners, return_index=True)
    width = len(points.frame) // len(points)
    step = max(int(np.sqrt(_CROSSED_ROWS * len(members) / len(points.frame))), 1)
    edges, parts = [*firsts[::step].tolist(), len(owners)], []
    for number, (first, last) in enumerate(pairwise(edges)):
        own = members[number * step : (number + 1) * step]
        shares = None if points.shares is None else points.shares[first:last]
        frame = points.frame.iloc[first * width : last * width].reset_index(drop=True)
        places = np.searchsorted(own, owners[first:last]) * (last - first) + np.arange(last - first)
        parts.append(selected(model.target(quantity, Points(frame, shares=shares), own), places))
    return joined(parts, np.diff(edges).tolist())


@dataclass(frozen=True, eq=False, kw_only=True)
class InCells(Functions):
    cells: pd.DataFrame
    asked: Hashable
    """The quantity, and what it is averaged over."""
    unaveraged: Functions | None = None
    """The same cells at one row, if they differ there by as much as their averages do."""

    @cached_property
    def keys(self) -> list[Hashable]:
        """Of one model, functions with equal keys are equal: margins, effects and claims share many."""
        settings = [[(name, value) for value in column.tolist()] for name, column in self.cells.items()]
        return [(self.asked, frozenset(cell)) for cell in zip(self.members.tolist(), *settings, strict=True)]


def in_cells(
    model: Model, grid: ReferenceGrid, quantity: Quantity, cells: pd.DataFrame, over: Sequence[str] = ()
) -> Functions:
    """The quantity on its link scale, averaged `over` these covariates, and with any others at their usual values."""

    def build(wanted: Integers) -> Target:
        own = cells.iloc[wanted]
        return at_own_points(model, quantity, grid.averaged(own, over), owners_of(own))

    is_parallel = over and isinstance(quantity, Mean) and all(_shifts_alike(model, name, over) for name in cells)
    stand_in = Quantile(0.5) if _moves_long_tail(model) else quantity
    plain, asked = in_cells(model, grid, stand_in, cells) if is_parallel else None, (quantity, tuple(over))
    return InCells(owners_of(cells), build, grid.breadth(over), cells=cells, asked=asked, unaveraged=plain)


def _moves_long_tail(model: Model) -> bool:
    """Medians then move as means do, and a profile of theirs goes on where the means become infinite."""
    return model.family.mean_may_be_infinite and model.description.lead.effect().subject == "distribution"


def _shifts_alike(model: Model, covariate: str, over: Collection[str]) -> bool:
    """Whether it multiplies every row's mean by one factor, or on the identity link adds one amount."""
    description, effect = model.description, model.description.lead.effect()
    is_alone = description.using(covariate) == [description.lead] and description.partners(covariate).isdisjoint(over)
    is_collapsible = (effect.measure, Mean().link(model.family).name) in (("ratio", "log"), ("difference", "identity"))
    is_plain = not (description.variances or description.processes or description.smooths)
    return is_alone and is_collapsible and is_plain and effect.subject in ("mean", "distribution")


def others_than(model: Model, names: Collection[str]) -> list[str]:
    return [name for name in model.description.columns if name not in names]


def own_factors(model: Model, grid: ReferenceGrid) -> list[str]:
    return [name for name in grid.factors if name in model.description.covariates]


def held_at(model: Model, grid: ReferenceGrid, cells: pd.DataFrame) -> Any:
    """The settings of all the model's covariates, with those that the cells lack at their usual values."""
    covariates = model.description.covariates
    return grid.settings(grid.completed(cells)[[name for name in grid.factors + grid.numbers if name in covariates]])


def centres(model: Regression) -> dict[str, Quantity]:
    found = _centres_of(model.family)
    if "mean" in found and model.integration:
        return {"mean": Mean(), "typical": Mean(typical=True)} | found
    return found


def _centres_of(family: Family) -> dict[str, Quantity]:
    found: dict[str, Quantity] = {"mean": Mean()} if family.has_moments else {}
    return found | ({"median": Quantile(0.5)} if family.has_tails and family.support.has_median else {})


def centre_of(family: Family, prefers_median: bool) -> str:
    """What stands for the response: its median where a long or unseen tail would rule the mean. Empty for neither."""
    is_symmetric = family.parameters[0].equals == "mean" and family.parameters[0].link == "identity"
    order = ["median", "mean"] if prefers_median and not is_symmetric else ["mean", "median"]
    return next((name for name in order if name in _centres_of(family)), "")


def unless_endless(centre: str, means: Floats) -> str:
    """The median after all, if the fitted tail is so long that none of these means is finite."""
    return "median" if len(means) and not np.isfinite(means).any() else centre


def cell_means(model: Regression, grid: ReferenceGrid, cells: pd.DataFrame) -> Iterator[Estimands]:
    """A row for each of these cells, which may also differ in other models' factors."""
    own = own_factors(model, grid)
    distinct = grid.cells(own, np.unique(owners_of(cells)))
    known, wanted = (pd.MultiIndex.from_arrays([each.index, cell_names(each[own])]) for each in (distinct, cells))
    repeats = known.get_indexer_for(wanted)
    at, names = held_at(model, grid, distinct)[repeats], objects(cell_names(cells))
    for name, quantity in centres(model).items():
        yield Estimands.of(
            Label("mean", name, at=at, cell=names),
            in_cells(model, grid, quantity, distinct),
            partial(quantity.natural, model.family),
            priority="table" if model.description.covariates else "asked",
            is_angle=model.family.support.circular,
            repeats=repeats,
        )


def margins(model: Model, grid: ReferenceGrid, cells: pd.DataFrame) -> Iterator[Estimands]:
    """At each level of one factor: the mean, or the share of each unordered category, which `parameter` names."""
    label = Label("margin", "mean", covariate=" / ".join(cells), level=objects(cell_names(cells)))
    shares = zip(model.family.support.names, level_chances(model).values(), strict=False)
    for name, quantity in shares if model.description.is_unordered else [("", Mean())]:
        functions = in_cells(model, grid, quantity, cells, others_than(model, list(cells)))
        own = replace(label, quantity="category", subject="category", parameter=name) if name else label
        yield Estimands.of(own, functions, partial(quantity.natural, model.family))


def measures(link: Link) -> list[str]:
    """How means with this link are compared."""
    return ["difference", "ratio"] if link.lower == 0 else ["difference"]


def compared(link: Link, measure: str, signs: Sequence[int] = (1, -1)) -> dict[str, Callable[..., Any]]:
    """The `combine` and `natural` of the differences or the ratios of means that are on this link's scale."""

    def on_scale(linked: Jet) -> Any:
        if measure == "difference":
            return link.natural(linked)
        return linked if link.name == "log" else np.log(link.natural(linked))

    def combine(*means: Jet) -> Any:
        return sum(sign * on_scale(each) for sign, each in zip(signs, means, strict=True))

    # A widened limit could pass the greatest difference that proportions can have.
    reach = (link.upper - link.lower) * len(signs) / 2
    natural = partial(np.clip, min=-reach, max=reach) if measure == "difference" else np.exp
    return {"combine": combine, "natural": natural}


def pair_places(members: Integers) -> tuple[Integers, Integers]:
    """Of every pair of one member's entries: the place of the later, and of the earlier."""
    following = np.searchsorted(members, members, side="right") - np.arange(len(members)) - 1
    earlier = np.repeat(np.arange(len(members)), following)
    return earlier + 1 + np.arange(len(earlier)) - np.searchsorted(earlier, earlier), earlier


def pairs(model: Model, of: Estimands, cells: pd.DataFrame, only_with_first: bool) -> Iterator[Estimands]:
    """Every later margin against every earlier one, by each measure, with intervals that hold together."""
    if only_with_first:
        firsts = np.searchsorted(of.members, of.members)
        later = np.flatnonzero(firsts != np.arange(len(of)))
        earlier = firsts[later]
    else:
        later, earlier = pair_places(of.members)
    label, levels = replace(of.label, topic="pair", subject=of.label.quantity), of.label.level
    link = LOGIT if label.parameter else Mean().link(model.family)
    medians = of.functions.unaveraged if isinstance(of.functions, InCells) and _moves_long_tail(model) else None
    for measure in measures(link)[: 1 if label.parameter else None] if len(later) else ():
        yield Estimands(
            replace(label, measure=measure, level=levels[later], baseline=levels[earlier]),
            medians if medians and measure == "ratio" else of.functions,
            np.stack([later, earlier], axis=1),
            multiplicity=Tukey(most_cells(cells)),
            is_tested=True,
            corners=(cells.iloc[later], cells.iloc[earlier]),
            **compared(link, measure),  # type: ignore[arg-type]
        )


def along(grid: ReferenceGrid, covariate: str, count: int, is_logged: bool = False) -> Floats:
    """By member: so many values over the covariate's range. On a logarithmic axis, 0 is one of them if it occurs."""
    least, *_, most = grid.spreads[covariate]
    if not (is_logged and (most > 0).all()):
        return np.linspace(least, most, count, axis=1)
    values = np.geomspace(grid.least_positive(covariate), most, count, axis=1)
    values[least == 0, 1:] = np.geomspace(values[least == 0, 0], most[least == 0], count - 1, axis=1)
    values[least == 0, 0] = 0
    return values


def smooth_points(model: Model, covariate: str) -> int:
    """Enough to draw every wave of the smooths along it."""
    return int(max(_SMOOTH_POINTS, 6 * model.smooth_degrees(covariate)))


def level_chances(model: Model) -> dict[str, Quantity]:
    """For a response of categories: the chance of each, by its number."""
    return {label_of(value): Chance(Event(f"Y = {value:.0f}")) for value in model.family.support.levels}


def categories(model: Regression, grid: ReferenceGrid, cells: pd.DataFrame) -> Iterator[Estimands]:
    for name, chance in level_chances(model).items():
        label = Label("category", name, at=held_at(model, grid, cells), cell=objects(cell_names(cells)))
        yield Estimands.of(label, in_cells(model, grid, chance, cells), partial(chance.natural, model.family))
