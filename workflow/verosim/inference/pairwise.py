"""Intervals for margins, and simultaneous ones for their pairs.

Each pair's interval is made at the level that Tukey's studentized range gives (Kramer, Biometrics 12, 1956). That is
exact for a balanced normal design, and errs on the wide side otherwise. A pair's p-value comes from the same statistic
as its interval, so that the two agree.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Floats
from verosim.inference import studentized_range
from verosim.inference.cutoffs import cutoffs
from verosim.inference.fits import Fits
from verosim.inference.margins import margin_labels, margins, measures, pair_places, pairs
from verosim.inference.reference_grid import ReferenceGrid, most_cells, owners_of
from verosim.inference.sampling import affordable_interval, is_affordable, sampling
from verosim.inference.targets import Estimands, at_own_points, joined, paired, tangent
from verosim.models.interface import chi_square_cutoff
from verosim.models.quantities import Mean
from verosim.models.regression import regression
from verosim.numerics.newton import climb
from verosim.numerics.objective import Target, penalised, renumbered, selected

MAX_PAIRED_LEVELS = 100
_MOST_WORK = 3e8
"""Cells × rows × coefficients of one member's margins: some seconds."""
_BLOCK_VALUES = 4_000_000
_STIFFNESS = 1e4
"""Of the penalty that holds a pair's difference at 0, against its own precision. What is left is corrected for."""

Columns = dict[str, Any]


def table_of(fits: Fits, wanted: Estimands, level: float, profiled: bool = True) -> Columns:
    """The columns `member`, the labels, `estimate`, `lower` and `upper`."""
    return tables_of(fits, [wanted], level, profiled)[0]


@np.errstate(all="ignore")
def tables_of(fits: Fits, wanted: Sequence[Estimands], level: float, profiled: bool) -> list[Columns]:
    """As `table_of` for each. Their profiles take their steps together, which is far quicker."""
    counts = [len(each) for each in wanted]
    members, target = (
        np.concatenate([each.members for each in wanted]),
        joined([each.target for each in wanted], counts),
    )
    found = np.split(affordable_interval(fits, members, target, level, profiled), np.cumsum(counts)[:-1], axis=1)
    return [
        {"member": each.members, **each.labels}
        | dict(zip(("estimate", "lower", "upper"), each.link.inverse(ends), strict=True))
        for each, ends in zip(wanted, found, strict=True)
    ]


def can_average(fits: Fits, grid: ReferenceGrid, cells: pd.DataFrame) -> bool:
    model = regression(fits.model)
    return (
        most_cells(cells) * grid.breadth(list(cells), model.structure.columns) * len(model.coefficients) <= _MOST_WORK
    )


@np.errstate(all="ignore")
def affordable_margins(fits: Fits, grid: ReferenceGrid, cells: pd.DataFrame, targets: int) -> tuple[Estimands, bool]:
    """The margins, and whether so many targets made of them can be profiled. If not, they are only tangents."""
    model = regression(fits.model)
    rows = grid.breadth(list(cells), model.structure.columns)
    if is_affordable(fits, targets, rows):
        return margins(model, grid, cells), True
    owners, link, size = owners_of(cells), Mean().link(model.family), len(model.coefficients)
    theta, total, gradient = fits.maxima.theta[owners], np.zeros(len(cells)), np.zeros((len(cells), size))
    # A few cells and rows at a time, as each has a design and a Hessian.
    cell_step = max(_BLOCK_VALUES // (size * max(size, rows)), 1)
    for first in range(0, len(cells), cell_step):
        at = slice(first, first + cell_step)
        for row in range(0, rows, row_step := _BLOCK_VALUES // size):
            points = grid.averaged(cells.iloc[at], model.structure.columns, slice(row, row + row_step))
            part = at_own_points(model, Mean(), points, owners[at])(theta[at], np.arange(len(points)), order=1)
            total[at] += link.inverse(part.value)
            gradient[at] += link.slopes(part.value)[0][:, None] * part.gradient
    linked = link.forward(total)
    target = tangent(linked, gradient / link.slopes(linked)[0][:, None], theta)
    return Estimands(owners, margin_labels(cells), target, link), False


@np.errstate(all="ignore")
def margin_table(fits: Fits, grid: ReferenceGrid, cells: pd.DataFrame, level: float) -> Columns:
    wanted, profiled = affordable_margins(fits, grid, cells, most_cells(cells))
    return table_of(fits, wanted, level, profiled)


@np.errstate(all="ignore")
def pair_tables(fits: Fits, grid: ReferenceGrid, cells: pd.DataFrame, level: float) -> list[Columns]:
    """A table for each measure. Every member must have the same levels, as those of one batch do."""
    if (count := most_cells(cells)) < 2:
        return []
    means, profiled = affordable_margins(fits, grid, cells, count * (count - 1))
    later, earlier = pair_places(means.members)
    gap = paired(np.subtract, means.target, later, earlier)
    gaps = Estimands(means.members[later], {}, gap)
    known = sampling(fits, gaps.members, gap)
    # Whole degrees of freedom, so that few different levels are needed.
    degrees, places = np.unique(np.maximum(np.floor(known.degrees + 1e-6), 1), return_inverse=True)
    levels = np.array([studentized_range.single_level(level, count, each) for each in degrees])[places]
    squares = known.estimate[:, 0] ** 2 / known.covariance[:, 0, 0]
    tables = [pairs(means, measure) for measure in measures(means.link)]
    ends = np.empty((len(tables), 3, len(gaps)))
    for single in np.unique(levels):
        at = np.flatnonzero(levels == single)
        for found, table in zip(ends, tables, strict=True):
            found[:, at] = affordable_interval(fits, gaps.members[at], selected(table.target, at), single, profiled)
        if len(at := at[np.isinf(known.degrees[at])]):
            own = Estimands(gaps.members[at], {}, selected(gap, at))
            gradient = own.target(fits.maxima.theta[own.members], np.arange(len(at)), order=1).gradient
            small_sample = chi_square_cutoff(single) / cutoffs(fits, single, own.members, gradient)
            squares[at] = (_deviance_at_zero(fits, own, gradient) if profiled else squares[at]) * small_sample
    p_values = studentized_range.tail(np.sqrt(2 * squares), count, known.degrees)
    return [
        {"member": table.members, **table.labels, "p_adjusted": np.where(np.isnan(found[0]), np.nan, p_values)}
        | dict(zip(("estimate", "lower", "upper"), table.link.inverse(found), strict=True))
        for found, table in zip(ends, tables, strict=True)
    ]


def _deviance_at_zero(fits: Fits, gaps: Estimands, gradient: Floats) -> Floats:
    """The likelihood-ratio statistic of each target being 0, by the penalty method."""
    model, maxima, every = fits.model, fits.maxima.take(gaps.members), np.arange(len(gaps))
    size = np.vecdot(gradient, gradient)
    if not len(moving := np.flatnonzero(size > 0)):
        return np.zeros(len(gaps))
    stiffness = (_STIFFNESS / np.minimum(maxima.spread(gradient)[0], size))[moving]
    target: Target = selected(gaps.target, moving)
    held = penalised(renumbered(model.objective, gaps.members[moving]), target, np.zeros(len(moving)), stiffness)
    # From a boundary there is no slope to follow back.
    start = np.where(maxima.is_peak[:, None], maxima.theta, maxima.start)[moving]
    best = climb(held, start, model.geometry.obstacles, tolerance=1e-6)
    miss = target(best.theta, every[: len(moving)], order=0).value
    found = np.zeros(len(gaps))
    found[moving] = np.maximum(2 * (maxima.value[moving] - best.value) + stiffness * miss**2, 0)
    return found
