"""A fit in natural units: the mean of each cell, each covariate's effect, and curves against the numeric ones."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Floats
from verosim.inference.fits import Fits
from verosim.inference.intervals import contrasts, predicted
from verosim.kinds.fit.results.collector import interval_columns
from verosim.kinds.fit.results.reference_grid import MAX_CELLS, ReferenceGrid, cell_names
from verosim.language.labels import label_of
from verosim.models.independent.structure import Rule
from verosim.models.quantities import Mean, Points, Quantile, Quantity
from verosim.models.regression import regression

MAX_CURVES = 8
_CURVE_POINTS = 60
_MEASURES = {"logit": "odds_ratio", "log": "ratio", "identity": "difference"}

Columns = dict[str, Any]


def centres(fits: Fits) -> dict[str, Quantity]:
    family = fits.model.family
    found: dict[str, Quantity] = {"mean": Mean()} if family.has_moments else {}
    return found | ({"median": Quantile(0.5)} if family.has_tails and not family.discrete else {})


def plain_means(fits: Fits, level: float) -> Iterator[Columns]:
    """For every usable member of a model without covariates."""
    for name, quantity in centres(fits).items():
        found = predicted(fits, fits.usable, Points(pd.DataFrame(index=range(1))), quantity, level)
        yield {"cell": "", "quantity": name, **interval_columns(found[:, :, 0])}


def cell_means(fits: Fits, grid: ReferenceGrid, level: float) -> Iterator[Columns]:
    own = [name for name in grid.factors if name in regression(fits.model).structure.columns]
    cells, distinct = grid.combinations(grid.factors), grid.combinations(own)
    if len(cells) > MAX_CELLS:
        if own:
            return
        cells = distinct
    # A model is the same in cells that differ only in other models' factors.
    places = (
        pd.Index(cell_names(distinct)).get_indexer_for(cell_names(cells[own])) if own != list(cells) else slice(None)
    )
    for name, quantity in centres(fits).items():
        found = predicted(fits, fits.usable, Points(grid.completed(distinct)), quantity, level)
        yield {"cell": cell_names(cells), "quantity": name, **interval_columns(found[:, 0, places])}


def curves(fits: Fits, grid: ReferenceGrid, is_censored: bool, level: float) -> Iterator[Columns]:
    """The median where a censored tail would make the mean mostly extrapolation."""
    available = centres(fits)
    name = "median" if "median" in available and (is_censored or "mean" not in available) else "mean"
    own = [each for each in grid.factors if each in regression(fits.model).structure.columns]
    numbers = [each for each in grid.numbers if each in regression(fits.model).structure.columns]
    if not numbers or name not in available:
        return
    cells = grid.combinations(grid.factors).drop_duplicates(own or None).head(MAX_CURVES if own else 1)
    repeated = cells.iloc[np.repeat(np.arange(len(cells)), _CURVE_POINTS)]
    for covariate in numbers[:MAX_CURVES]:
        least, *_, most = grid.spreads[covariate]
        x = np.tile(np.linspace(least, most, _CURVE_POINTS), len(cells))
        points = Points(grid.completed(repeated, **{covariate: x}))
        found = predicted(fits, fits.usable, points, available[name], level, profiled=False)
        yield {
            "covariate": covariate,
            "quantity": name,
            "cell": cell_names(repeated),
            "x": x,
            **interval_columns(found[:, 0]),
        }


def effects(fits: Fits, grid: ReferenceGrid, level: float) -> Iterator[Columns]:
    structure = regression(fits.model).structure
    for rule in structure.rules:
        if rule.formula is None:
            continue
        rows = [row for name in rule.formula.names for row in _differences(fits, rule, grid, name)]
        if not rows:
            continue
        covariates, levels, baselines, withins, differences = map(list, zip(*rows, strict=True))
        weights = np.zeros((len(rows), len(fits.model.coefficients)))
        weights[:, structure.slices[rule.predictor]] = differences
        found = contrasts(fits, 0, weights, level)
        is_log = rule.parameter.name == "meanlog" and fits.model.family.name == "lognormal" and rule.is_direct
        measure = "ratio" if is_log else _MEASURES.get(rule.link.name, "link")
        with np.errstate(over="ignore"):
            found = np.exp(found) if measure.endswith("ratio") else found
        labels = {"covariate": covariates, "level": levels, "baseline": baselines, "within": withins}
        yield {"parameter": rule.parameter.name, **labels, "measure": measure, **interval_columns(found)}


def _differences(fits: Fits, rule: Rule, grid: ReferenceGrid, name: str) -> list[tuple[str, str, str, str, Floats]]:
    """A covariate's comparisons, each as a difference of two rows of the design, wherever that difference differs."""
    design = regression(fits.model).structure.predictors[rule.predictor].at
    assert design and rule.formula
    others = [each for each in grid.factors if each in rule.formula.names and each != name]

    def rows_at(cells: pd.DataFrame, value: Any) -> Floats:
        is_label = isinstance(value, str)
        return design(
            grid.completed(
                cells, **{name: pd.Categorical([value] * len(cells)) if is_label else np.full(len(cells), value)}
            )
        )

    cells = grid.combinations(others)
    if name in grid.factors:
        baseline, *levels = grid.combinations([name])[name]
        pairs = [(label_of(each), label_of(baseline), each, baseline, 1.0) for each in levels]
    else:
        least, first, _, third, most = grid.spreads[name]
        along = np.stack([rows_at(cells, each) for each in np.linspace(least, most, 6)])
        low, high = (first, third) if first < third else (least, most)
        is_linear = (np.abs(np.diff(along, 2, axis=0)) <= 1e-9 * np.abs(along).max(axis=0)).all()
        pairs = [("", "", most, least, most - least)] if is_linear else [(f"{high:g}", f"{low:g}", high, low, 1.0)]
    if not pairs or len(pairs) > MAX_CELLS or pairs[0][4] == 0:
        return []

    def differences(at: pd.DataFrame) -> Floats:
        return np.stack([(rows_at(at, one) - rows_at(at, other)) / width for _, _, one, other, width in pairs])

    interacting = [each for each in others if np.ptp(differences(grid.combinations([each])), axis=1).any()]
    within = grid.combinations(interacting)
    if len(pairs) * len(within) > MAX_CELLS:
        return []
    found = differences(within)
    return [
        (name, pair[0], pair[1], cell, found[number, place])
        for number, pair in enumerate(pairs)
        for place, cell in enumerate(cell_names(within))
        if found[number, place].any() and np.isfinite(found[number, place]).all()
    ]
