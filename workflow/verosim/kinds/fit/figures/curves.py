"""Fitted curves with their bands against each numeric covariate, over the raw data."""

import re
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from verosim.figures.chart import Chart
from verosim.figures.style import line_style
from verosim.kinds.fit import schema
from verosim.kinds.fit.figures.shared import (
    data_remarks,
    group_panels,
    listed,
    response_axis_label,
    response_scale,
    scatter_data,
    top_models,
)
from verosim.kinds.fit.report import FitReport

MAX_COVARIATES = 8
COMPARED_MODELS = 2


def charts(fit: FitReport) -> dict[str, Chart]:
    curves = fit.table(schema.Curves)
    drawn = set(curves["covariate"])
    ordered = dict.fromkeys(name for model in fit.usable["model"].unique() for name in fit.covariates_of(model))
    covariates = [name for name in ordered if name in drawn][:MAX_COVARIATES]
    # A column's name becomes a file's name only where it is safe as one.
    plain = len({name.casefold() for name in covariates}) == len(covariates)
    return {
        f"curve-{name if plain and re.fullmatch(r'[A-Za-z_][A-Za-z0-9_]{0,40}', name) else position}": _chart(fit, name)
        for position, name in enumerate(covariates, 1)
    }


def _chart(fit: FitReport, covariate: str) -> Chart:
    curves = fit.rows(schema.Curves, covariate=covariate)

    def draw(axes: Axes, group: str) -> None:
        data = fit.rows(schema.Observations, group=group)
        models = top_models(fit, curves[curves["group"] == group], COMPARED_MODELS)
        factors = fit.covariates_of(models[0][0]["model"].iloc[0], "factor")
        lines = (
            _by_cell(fit, models[0][0], factors) if factors else [(_first_cell(rows), style) for rows, style in models]
        )
        if factors:
            cells = np.array(fit.cells(data, factors))
            for rows, style in lines:
                if len(own := data[cells == rows["cell"].iloc[0]]):
                    scatter_data(axes, own, own[f"x:{covariate}"], "y", style["color"])
        else:
            scatter_data(axes, data, data[f"x:{covariate}"], "y")
        for rows, style in lines:
            axes.plot(rows["x"], rows["estimate"], **style)
        fitted = pd.concat([rows for rows, _ in lines])
        shown = pd.concat([data["value"], fitted["estimate"]]).replace([-np.inf, np.inf], np.nan).dropna()
        response_scale(fit, axes, "y", shown)
        # A band can be endless, so it widens the axis only so far.
        ends, reach = pd.concat([fitted["lower"], fitted["upper"]]), np.ptp(shown)
        ends = ends[ends.between(shown.min() - reach, shown.max() + reach)]
        if axes.get_yscale() == "linear":
            axes.update_datalim([(0, end) for end in ends], updatex=False)
            axes.autoscale_view()
        limits = axes.get_ylim()
        for rows, style in lines:
            lower, upper = np.clip(rows[["lower", "upper"]].to_numpy(), *limits).T
            axes.fill_between(rows["x"], lower, upper, color=style["color"], alpha=0.16, linewidth=0)
        axes.set_ylim(limits)

    best = next(model for model in fit.usable["model"].unique() if covariate in fit.covariates_of(model))
    factors = fit.covariates_of(best, "factor")
    remarks = data_remarks(fit, fit.table(schema.Observations))
    if len(fit.covariates_of(best, "number")) > 1:
        remarks.insert(0, fit.words("fit_figures.at_medians"))
    if factors:
        remarks.insert(0, fit.words("fit_figures.curve.cells", factors=fit.labels(factors), model=fit.model(best)))
    label, quantity = fit.label(covariate), fit.quantity(curves["quantity"].iloc[0])
    fields = {"covariate": label, "quantity": quantity, "remarks": remarks}
    return group_panels(fit, curves, "fit_figures.curve", draw, label, response_axis_label(fit), **fields)


def _first_cell(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["cell"] == rows["cell"].iloc[0]]


def _by_cell(fit: FitReport, rows: pd.DataFrame, factors: list[str]) -> list[tuple[pd.DataFrame, dict[str, Any]]]:
    order = list(dict.fromkeys(fit.cells(fit.table(schema.Cells), factors)))
    return [
        (own, line_style(order.index(cell)) | {"label": listed(fit.label(cell))})
        for cell, own in fit.by_own_cells(rows, factors, "x").groupby("cell", sort=False)
    ]
