"""For an ordered response: the chance of each level, in each cell and along each numeric covariate."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Floats
from verosim.datasets.sample import Sample
from verosim.inference.fits import Fits
from verosim.inference.reference_grid import MAX_CELLS, ReferenceGrid, cell_names, most_cells, owners_of
from verosim.inference.sampling import affordable_interval, is_affordable
from verosim.inference.targets import at_own_points
from verosim.kinds.fit.results.collector import interval_columns
from verosim.kinds.fit.results.natural import MAX_CURVED_COVARIATES
from verosim.language.events import Event
from verosim.language.labels import label_of
from verosim.models.quantities import Chance, Points
from verosim.models.regression import Regression, regression

MAX_CURVED_CELLS = 6
_CURVE_POINTS = 40

Columns = dict[str, Any]


@np.errstate(all="ignore")
def in_cells(fits: Fits, grid: ReferenceGrid, level: float) -> Iterator[Columns]:
    """Cells are those of the model's own factors, with its numbers at their medians."""
    model = regression(fits.model)
    own = [name for name in grid.factors if name in model.structure.columns]
    cells, levels = grid.cells(own, fits.usable), model.family.support.levels
    if most_cells(cells) > MAX_CELLS:
        return
    points, owners, names = Points(grid.completed(cells)), owners_of(cells), cell_names(cells)
    profiled, shares = is_affordable(fits, most_cells(cells) * len(levels)), _observed_shares(model, own)
    for value in levels:
        chance = _chance_of(value)
        linked = affordable_interval(fits, owners, at_own_points(model, chance, points, owners), level, profiled)
        observed = shares.reindex(pd.MultiIndex.from_arrays([owners, names]))[value].to_numpy()
        place = {"member": owners, "cell": names, "observed": observed}
        yield place | _named(model.sample, value) | interval_columns(chance.natural(model.family, linked))


def along_numbers(fits: Fits, grid: ReferenceGrid) -> Iterator[Columns]:
    """Of a batch of one."""
    model = regression(fits.model)
    factors, numbers = (
        [name for name in each if name in model.structure.columns] for each in (grid.factors, grid.numbers)
    )
    cells = grid.cells(factors).head(MAX_CURVED_CELLS)
    repeated = cells.iloc[np.repeat(np.arange(len(cells)), _CURVE_POINTS)]
    theta, which = np.repeat(fits.maxima.theta, len(repeated), axis=0), np.arange(len(repeated))
    for covariate in numbers[:MAX_CURVED_COVARIATES]:
        least, *_, most = grid.spreads[covariate][:, 0]
        x = np.tile(np.linspace(least, most, _CURVE_POINTS), len(cells))
        points = Points(grid.completed(repeated, **{covariate: x}))
        for value in model.family.support.levels:
            chance = _chance_of(value)
            with np.errstate(all="ignore"):
                linked = model.target(chance, points, fits.usable)(theta, which, order=0).value
                found = chance.natural(model.family, linked)
            yield {
                "covariate": covariate,
                "cell": cell_names(repeated),
                "x": x,
                "estimate": found,
                **_named(model.sample, value),
            }


def _chance_of(value: float) -> Chance:
    return Chance(Event(f"Y = {value:.0f}"))


def _named(sample: Sample, value: float) -> Columns:
    labels = sample.response_labels
    return {"value": value, "level": labels[int(value) - 1] if labels else label_of(value)}


def _observed_shares(model: Regression, factors: list[str]) -> pd.DataFrame:
    """By member and cell, with a column for each level. NaN where the fitted chances are not those of these rows."""
    rows, sample = model.rows, model.sample
    members, source, weights = np.broadcast_arrays(np.arange(rows.members)[:, None], rows.source, rows.weights)
    cells: Floats = np.array(cell_names(sample.covariates[factors]) if factors else [""] * len(sample))[source.ravel()]
    table = pd.Series(weights.ravel()).groupby([members.ravel(), cells, sample.lower[source.ravel()]]).sum()
    counts = table.unstack(fill_value=0).reindex(columns=list(model.family.support.levels), fill_value=0)
    is_comparable = len(factors) == len(model.structure.columns) and rows.is_plain.all()
    return counts.div(counts.sum(axis=1), axis=0) * (1 if is_comparable else np.nan)
