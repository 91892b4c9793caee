"""Fitted curves with their bands against each numeric covariate, over the raw data."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from verosim.figures.chart import Chart
from verosim.figures.style import line_style
from verosim.kinds.fit import schema
from verosim.kinds.fit.figures.shared import (
    covariate_scale,
    data_remarks,
    group_panels,
    in_parts,
    listed,
    response_axis_label,
    response_scale,
    scatter_data,
    top_models,
)
from verosim.kinds.fit.report import FitReport

COMPARED_MODELS = 2


def charts(fit: FitReport) -> dict[str, Chart]:
    found = dict[str, Chart]()
    for covariate, name in fit.curve_names.items():
        models, every = fit.models_with([covariate]), fit.rows(schema.Curves, covariate=covariate)
        if (curves := fit.of_models(models, every)).empty:
            continue
        chart = partial(_chart, fit, fit.if_rejected(models))
        factors = list(
            dict.fromkeys(each for model in curves["model"].unique() for each in fit.covariates_of(model, "factor"))
        )
        if factors:
            curves = fit.by_own_cells(curves, factors, "x")
            found |= in_parts(name, list(curves["cell"].unique()), partial(chart, curves, factors), fit)
        else:
            # With one line for a model, there is room for the runner-up's.
            plain = [model for model in fit.families if not fit.covariates_of(model, "factor")]
            plain = [model for model in plain if model in {*models["model"], *fit.contending["model"]}]
            found[name] = chart(every[every["model"].isin(plain) & every["group"].isin(curves["group"])], [], [], [])
    return found


def _chart(
    fit: FitReport,
    cautions: list[str],
    every: pd.DataFrame,
    factors: list[str],
    shown_cells: list[str],
    part: list[str],
) -> Chart:
    covariate = every["covariate"].iloc[0]
    curves = every[every["cell"].isin(shown_cells)] if factors else every
    is_logged = fit.settings.axes.get(covariate) == "log"

    def draw(axes: Axes, group: str) -> None:
        data, own = fit.rows(schema.Observations, group=group), curves[curves["group"] == group]
        lines = _by_cell(fit, own, shown_cells) if factors else top_models(fit, own, COMPARED_MODELS)
        if factors:
            cells = np.array(fit.cells(data, factors))
            for rows, style in lines:
                if len(dots := data[cells == rows["cell"].iloc[0]]):
                    scatter_data(axes, dots, dots[f"x:{covariate}"], "y", style["color"])
        else:
            scatter_data(axes, data, data[f"x:{covariate}"], "y")
        covariate_scale(fit, axes, covariate, own["x"])
        if is_logged:
            for rows, style in lines:
                zero = rows[rows["x"] == 0]
                axes.vlines(zero["x"], zero["lower"], zero["upper"], color=style["color"], alpha=0.3, linewidth=5)
                axes.plot(zero["x"], zero["estimate"], "_", markersize=12, markeredgewidth=2, color=style["color"])
            lines = [(rows[rows["x"] > 0], style) for rows, style in lines]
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

    best = top_models(fit, curves[curves["group"] == curves["group"].iloc[0]], 1)[0][0]["model"].iloc[0]
    remarks = data_remarks(fit, fit.table(schema.Observations))
    if len(fit.covariates_of(best, "number")) > 1:
        remarks.insert(0, fit.words("fit_figures.at_medians"))
    if factors:
        remarks.insert(0, fit.words("fit_figures.curve.cells", factors=fit.labels(factors), model=fit.model(best)))
        cells = fit.table(schema.Cells)
        total, drawn = len(set(fit.cells(cells[cells["group"].isin(every["group"])], factors))), every["cell"].nunique()
        remarks += [fit.words("fit_figures.curve.first", shown=drawn, total=total)] * (drawn < total) + part
    if is_logged and (curves["x"] == 0).any():
        remarks.append(fit.words("fit_figures.curve.zero"))
    label, quantity = fit.label(covariate), fit.quantity(curves["quantity"].iloc[0])
    fields = {"covariate": label, "quantity": quantity, "remarks": cautions + remarks}
    return group_panels(fit, curves, "fit_figures.curve", draw, label, response_axis_label(fit), **fields)


def _by_cell(fit: FitReport, rows: pd.DataFrame, order: list[str]) -> list[tuple[pd.DataFrame, dict[str, Any]]]:
    return [
        (own, line_style(order.index(str(cell))) | {"label": listed(fit.label(str(cell)))})
        for cell, own in rows.groupby("cell", sort=False)
    ]
