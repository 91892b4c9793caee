"""A fit in natural units: the mean of each cell, and curves against the numeric covariates."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Floats
from verosim.inference.fits import Fits
from verosim.inference.intervals import predicted
from verosim.inference.reference_grid import MAX_CELLS, ReferenceGrid, cell_names, most_cells, owners_of
from verosim.inference.sampling import affordable_interval, is_affordable
from verosim.inference.targets import at_own_points
from verosim.kinds.fit.results.collector import interval_columns, within_half_a_turn
from verosim.models.quantities import Mean, Points, Quantile, Quantity
from verosim.models.regression import regression

MAX_CURVES = 48
"""Against one covariate."""
MAX_CURVED_COVARIATES = 8
_CURVE_POINTS = 60
_HESSIAN_VALUES = 3e7
"""Each point of a member has a Hessian, and together they may hold so many numbers."""
_ASIDE, _SAME_CENTRE = 0.1, 1e-9
"""Two centres are one function if they agree so closely at the maximum, at the start and at a point a little aside."""

Columns = dict[str, Any]


def centres(fits: Fits) -> dict[str, Quantity]:
    family = fits.model.family
    found: dict[str, Quantity] = {"mean": Mean()} if family.has_moments else {}
    if found and regression(fits.model).integration:
        found["typical"] = Mean(typical=True)
    return found | ({"median": Quantile(0.5)} if family.has_tails and family.support.has_median else {})


def plain_means(fits: Fits, level: float) -> Iterator[Columns]:
    """For an analysis without covariates."""
    for name, quantity in centres(fits).items():
        found = predicted(fits, fits.usable, Points(pd.DataFrame(index=range(1))), quantity, level)
        yield {"member": fits.usable, "cell": "", "quantity": name, **interval_columns(found[:, :, 0])}


def _most_points(fits: Fits) -> int:
    return int(_HESSIAN_VALUES // max(len(fits.model.coefficients), 1) ** 2)


@np.errstate(all="ignore")
def cell_means(fits: Fits, grid: ReferenceGrid, level: float) -> list[Columns] | None:
    """None if the cells are too many."""
    model = regression(fits.model)
    own = [name for name in grid.factors if name in model.structure.columns]
    cells, distinct = grid.cells(grid.factors, fits.usable), grid.cells(own, fits.usable)
    if most_cells(distinct) > _most_points(fits) or (own and most_cells(cells) > MAX_CELLS):
        return None
    cells = cells if most_cells(cells) <= MAX_CELLS else distinct
    # A model is the same in cells that differ only in other models' factors.
    known, wanted = (pd.MultiIndex.from_arrays([each.index, cell_names(each[own])]) for each in (distinct, cells))
    places, points, owners = known.get_indexer_for(wanted), Points(grid.completed(distinct)), owners_of(distinct)
    tables, profiled = [], is_affordable(fits, most_cells(distinct))
    probes = fits.maxima.theta, fits.maxima.start, fits.maxima.theta + _ASIDE
    done: list[tuple[Floats, Floats]] = []
    for name, quantity in centres(fits).items():
        target = at_own_points(model, quantity, points, owners)
        # A normal's median is its mean, and so is often a typical cluster's. Each needs profiling only once.
        trace = np.stack([target(theta[owners], np.arange(len(owners)), order=0).value for theta in probes])
        same = [ends for other, ends in done if np.allclose(trace, other, _SAME_CENTRE, 0)]
        if same and not model.family.mean_may_be_infinite:
            linked = same[0]
        else:
            linked = affordable_interval(fits, owners, target, level, profiled)
        done.append((trace, linked))
        found = interval_columns(quantity.natural(model.family, linked)[:, places])
        found = within_half_a_turn(found) if model.family.support.circular else found
        tables.append({"member": owners_of(cells), "cell": cell_names(cells), "quantity": name, **found})
    return tables


def curves(
    fits: Fits, grid: ReferenceGrid, is_censored: bool, logged: Collection[str], level: float
) -> Iterator[Columns]:
    """Of a batch of one. The median where a censored tail would make the mean mostly extrapolation."""
    available = centres(fits)
    name = "median" if "median" in available and (is_censored or "mean" not in available) else "mean"
    own = [each for each in grid.factors if each in regression(fits.model).structure.columns]
    numbers = [each for each in grid.numbers if each in regression(fits.model).structure.columns]
    if not numbers or name not in available:
        return
    most = int(np.clip(_most_points(fits) // _CURVE_POINTS, 1, MAX_CURVES)) if own else 1
    cells = grid.cells(grid.factors)
    cells = (cells.drop_duplicates(own) if own else cells).head(most)
    repeated = cells.iloc[np.repeat(np.arange(len(cells)), _CURVE_POINTS)]
    for covariate in numbers[:MAX_CURVED_COVARIATES]:
        least, *_, greatest = grid.spreads[covariate][:, 0]
        along = np.linspace(least, greatest, _CURVE_POINTS)
        if covariate in logged and greatest > 0:
            positive = np.geomspace(grid.least_positive(covariate)[0], greatest, _CURVE_POINTS - (least == 0))
            along = np.append([0.0] * int(least == 0), positive)
        x = np.tile(along, len(cells))
        points = Points(grid.completed(repeated, **{covariate: x}))
        found = predicted(fits, fits.usable, points, available[name], level, profiled=False)
        labels = {"covariate": covariate, "quantity": name, "cell": cell_names(repeated), "x": x}
        yield labels | interval_columns(found[:, 0])
