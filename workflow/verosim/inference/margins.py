"""Marginal means, and their pairs, as targets.

A margin is the mean response with some covariates set to the same values in every row, averaged over the rows
(predictive margins; Graubard and Korn, Biometrics 55, 1999). It is of one trial, or of one unit of exposure.
"""

import numpy as np
import pandas as pd

from verosim.arrays import Integers
from verosim.families.base import Family
from verosim.inference.reference_grid import ReferenceGrid, cell_names, owners_of
from verosim.inference.targets import Estimands, at_own_points, paired
from verosim.models.quantities import Mean
from verosim.models.regression import Regression
from verosim.numerics.links import LINKS, Link
from verosim.numerics.objective import Target


def has_margins(family: Family) -> bool:
    """Directions cannot be averaged as amounts are."""
    return Mean().applies_to(family) and not family.support.circular


def factors_in(model: Regression, grid: ReferenceGrid) -> list[str]:
    """The factors that have margins."""
    return [name for name in model.structure.columns if name in grid.factors and has_margins(model.family)]


def margins(model: Regression, grid: ReferenceGrid, cells: pd.DataFrame) -> Estimands:
    """One for each of the cells, such as `grid.cells([factor])`."""
    owners = owners_of(cells)
    target = at_own_points(model, Mean(), grid.averaged(cells, model.structure.columns), owners)
    return Estimands(owners, margin_labels(cells), target, Mean().link(model.family))


def margin_labels(cells: pd.DataFrame) -> dict[str, object]:
    return {"factor": " / ".join(cells.columns), "level": np.array(cell_names(cells), object)}


def measures(link: Link) -> list[str]:
    """How means with this link are compared."""
    return ["difference", "ratio"] if link.lower == 0 else ["difference"]


def compared(means: Target, one: Integers, other: Integers, link: Link, measure: str) -> tuple[Target, Link]:
    """The differences or the ratios of the functions `one` and `other`, on that link's scale, and the result's link."""
    if measure == "difference":
        return paired(lambda a, b: link.natural(a) - link.natural(b), means, one, other), LINKS["identity"]
    if link.name == "log":
        return paired(np.subtract, means, one, other), link
    return paired(lambda a, b: np.log(link.natural(a)) - np.log(link.natural(b)), means, one, other), LINKS["log"]


def pair_places(members: Integers) -> tuple[Integers, Integers]:
    """Of every pair of margins of one member: the place of the later, and of the earlier."""
    following = np.searchsorted(members, members, side="right") - np.arange(len(members)) - 1
    earlier = np.repeat(np.arange(len(members)), following)
    return earlier + 1 + np.arange(len(earlier)) - np.searchsorted(earlier, earlier), earlier


def pairs(of: Estimands, measure: str) -> Estimands:
    """Every later margin against every earlier one."""
    later, earlier = pair_places(of.members)
    levels = of.labels["level"]
    labels = {"factor": of.labels["factor"], "level": levels[later], "against": levels[earlier], "measure": measure}
    return Estimands(of.members[later], labels, *compared(of.target, later, earlier, of.link, measure))
