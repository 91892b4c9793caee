"""Each covariate's effects: every level against the first, a straight line's slope, or a curve between two values."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from verosim.answers.estimands import Label, objects
from verosim.answers.means import pair_places
from verosim.answers.reference_grid import ReferenceGrid, cell_names, most_cells, owners_of, repeated
from verosim.answers.scales import Contrast, OnFormula, OnMean, OnShares, Scale
from verosim.arrays import Floats
from verosim.language.labels import label_of

_ROUNDING = 1e-9
"""Of a design's differences, against its size."""
_PROBES = 12
"""So many values of a number show how many ways a formula can bend along it."""
_PROBED_CELLS = 200


def step_for(values: Floats) -> float:
    """1, or a power of ten where one unit is far from the covariate's own scale."""
    width = float(np.ptp(values)) or 1.0
    return 1.0 if 1 <= width < 100 else float(10.0 ** np.floor(np.log10(width / 3)))


def partner_cells(
    grid: ReferenceGrid, members: Any, partners: set[str], spots: Sequence[int], chosen: Mapping[str, Sequence[float]]
) -> pd.DataFrame:
    """Each combination of the factors that occurs, at each number's `chosen` values or else these of its `spreads`."""
    cells = grid.cells([name for name in grid.factors if name in partners], members)
    for name in (each for each in grid.numbers if each in partners):
        if name in chosen:
            values = np.tile(np.unique(chosen[name]), (len(cells), 1))
        else:
            values = grid.spreads[name][spots][:, owners_of(cells)].T
        cells = repeated(cells, values.shape[1]).assign(**{name: values.ravel()})
        cells = cells[(np.diff(values, axis=1, prepend=-np.inf) > 0).ravel()]
    return cells


@np.errstate(invalid="ignore")
def bends(scale: Scale, grid: ReferenceGrid, covariate: str) -> int:
    """In how many independent ways a formula changes along a number: 0 for a straight line, or else at least 1.

    On any other scale it is 1.
    """
    if isinstance(scale, OnShares):
        scale = OnFormula(scale.model, grid, "link", "parameter", definition=scale.model.description.lead)
    if isinstance(scale, OnFormula | OnMean) and (degrees := scale.model.smooth_degrees(covariate)):
        return int(np.ceil(degrees))
    if not isinstance(scale, OnFormula):
        return 1
    least, most = grid.spreads[covariate][0].min(), grid.spreads[covariate][-1].max()
    cells = partner_cells(grid, None, scale.partners(covariate), [0, 4], {}).head(_PROBED_CELLS)
    # Unevenly, or a cycle could look flat.
    shares = np.linspace(0, 1, _PROBES) ** 1.1
    probes = repeated(cells, _PROBES).assign(**{covariate: np.tile(least + (most - least) * shares, len(cells))})
    along = scale.weights(probes).reshape(len(cells), _PROBES, -1).swapaxes(0, 1)
    along = np.nan_to_num((along - along[0]) / np.abs(along).max(axis=0), posinf=0, neginf=0)
    if np.abs(along - shares[:, None, None] * along[-1]).max() <= _ROUNDING:
        return 0
    return max(int(np.linalg.matrix_rank(along.reshape(_PROBES, -1), 1e3 * _ROUNDING)), 1)


def against_first(grid: ReferenceGrid, covariate: str, cells: pd.DataFrame) -> Contrast:
    """In each of the cells."""
    levels = grid.levels(covariate)
    which, row = np.divmod(np.arange((len(levels) - 1) * len(cells)), len(cells))
    order = np.argsort(owners_of(cells)[row], kind="stable")
    return between(grid, covariate, cells.iloc[row[order]], levels.take(which[order] + 1), levels.take(0 * which))


def all_pairs(grid: ReferenceGrid, factor: str, cells: pd.DataFrame, most: float) -> Contrast | None:
    """Of its levels, in each of the cells. If those are more than `most` for a member, the pairs with the first."""
    levels = grid.levels(factor)
    later, earlier = pair_places(np.zeros(len(levels), np.intp))
    if len(later) * most_cells(cells) > most:
        later, earlier = later[earlier == 0], earlier[earlier == 0]
    if not 0 < len(later) * most_cells(cells) <= most:
        return None
    level, baseline = (levels.take(np.tile(each, len(cells))) for each in (later, earlier))
    return between(grid, factor, repeated(cells, len(later)), level, baseline)


def slope(grid: ReferenceGrid, covariate: str, cells: pd.DataFrame, step: float) -> Contrast:
    """Of a straight line, in each of the cells. It is taken between the ends of the data."""
    least, *_, most = grid.spreads[covariate][:, owners_of(cells)]
    most = np.where(most > least, most, least + step)
    return between(grid, covariate, cells, most, least, step)


def between_quartiles(grid: ReferenceGrid, covariate: str, cells: pd.DataFrame) -> Contrast:
    """Or between the ends, where the quartiles are equal."""
    least, first, _, third, most = grid.spreads[covariate][:, owners_of(cells)]
    return between(grid, covariate, cells, *np.where(first < third, [third, first], [most, least]))


def between_ends(grid: ReferenceGrid, covariate: str, cells: pd.DataFrame) -> Contrast:
    least, *_, most = grid.spreads[covariate][:, owners_of(cells)]
    return between(grid, covariate, cells, most, least)


def between(
    grid: ReferenceGrid, covariate: str, cells: pd.DataFrame, level: Any, baseline: Any, step: float = np.nan
) -> Contrast:
    corners = cells.assign(**{covariate: level}), cells.assign(**{covariate: baseline})
    numbers = {
        name: [f"{name} = {label_of(each)}" for each in grid.values(cells, name)]
        for name in grid.numbers
        if name in cells
    }
    label = Label(
        "effect",
        covariate=covariate,
        level=grid.values(corners[0], covariate),
        baseline=grid.values(corners[1], covariate),
        step=step,
        at=grid.settings(cells),
        cell=objects(cell_names(cells.assign(**numbers))),
    )
    return Contrast(corners, label, stretch=1.0 if np.isnan(step) else step / (level - baseline))


def contrast_of(scale: Scale, grid: ReferenceGrid, covariate: str, cells: pd.DataFrame, step: float) -> Contrast:
    """What effects.csv compares, in each of the cells."""
    if covariate in grid.factors:
        return against_first(grid, covariate, cells)
    if isinstance(scale, OnShares):
        # A category's chance can rise and fall again, so that it is the same at both ends.
        return between_quartiles(grid, covariate, cells)
    if not isinstance(scale, OnFormula):
        return between_ends(grid, covariate, cells)
    if bends(scale, grid, covariate):
        return between_quartiles(grid, covariate, cells)
    return slope(grid, covariate, cells, step)
