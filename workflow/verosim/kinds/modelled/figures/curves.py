"""Fitted curves with their bands against each numeric covariate, over the raw data."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from verosim.figures.chart import Chart
from verosim.figures.style import line_style
from verosim.kinds.modelled import schema
from verosim.kinds.modelled.figures.shared import (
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
from verosim.kinds.modelled.report.models import AnyReport

COMPARED_MODELS = 2


def charts(report: AnyReport) -> dict[str, Chart]:
    found = dict[str, Chart]()
    for covariate, name in report.curve_names.items():
        models, every = report.models_with([covariate]), report.rows(schema.Curves, covariate=covariate)
        every = every[every["quantity"].isin(["mean", "median"])]
        if (curves := report.of_models(models, every)).empty:
            continue
        chart = partial(_chart, report, report.if_rejected(models))
        factors = list(dict.fromkeys(each for model in curves["model"].unique() for each in report.factors_of(model)))
        if factors:
            curves = report.by_own_cells(curves, factors, "x")
            found |= in_parts(name, list(curves["cell"].unique()), partial(chart, curves, factors), report)
        else:
            # With one line for a model, there is room for the runner-up's.
            plain = [model for model in report.families if not report.factors_of(model)]
            plain = [model for model in plain if model in {*models["model"], *report.contending["model"]}]
            found[name] = chart(every[every["model"].isin(plain) & every["group"].isin(curves["group"])], [], [], [])
    return found


def _chart(
    report: AnyReport,
    cautions: list[str],
    every: pd.DataFrame,
    factors: list[str],
    shown_cells: list[str],
    part: list[str],
) -> Chart:
    covariate = every["covariate"].iloc[0]
    curves = every[every["cell"].isin(shown_cells)] if factors else every
    is_logged = report.settings.axes.get(covariate) == "log"

    def draw(axes: Axes, group: str) -> None:
        data, own = report.rows(schema.Observations, group=group), curves[curves["group"] == group]
        lines = _by_cell(report, own, shown_cells) if factors else top_models(report, own, COMPARED_MODELS)
        if factors:
            cells = np.array(report.cells(data, factors))
            for rows, style in lines:
                if len(dots := data[cells == rows["cell"].iloc[0]]):
                    scatter_data(axes, dots, dots[f"x:{covariate}"], "y", style["color"])
        else:
            scatter_data(axes, data, data[f"x:{covariate}"], "y")
        covariate_scale(report, axes, covariate, own["x"])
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
        response_scale(report, axes, "y", shown)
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

    best = top_models(report, curves[curves["group"] == curves["group"].iloc[0]], 1)[0][0]["model"].iloc[0]
    remarks = data_remarks(report, report.table(schema.Observations))
    if len(report.numbers_of(best)) > 1:
        remarks.insert(0, report.words("charts.at_medians"))
    if factors:
        remarks.insert(0, report.words("charts.curve.cells", factors=report.labels(factors), model=report.model(best)))
        cells = report.table(schema.Cells)
        total, drawn = (
            len(set(report.cells(cells[cells["group"].isin(every["group"])], factors))),
            every["cell"].nunique(),
        )
        remarks += [report.words("charts.curve.first", shown=drawn, total=total)] * (drawn < total) + part
    if is_logged and (curves["x"] == 0).any():
        remarks.append(report.words("charts.curve.zero"))
    label, quantity = report.label(covariate), report.quantity(curves["quantity"].iloc[0])
    fields = {"covariate": label, "quantity": quantity, "remarks": cautions + remarks}
    return group_panels(report, curves, "charts.curve", draw, label, response_axis_label(report), **fields)


def _by_cell(report: AnyReport, rows: pd.DataFrame, order: list[str]) -> list[tuple[pd.DataFrame, dict[str, Any]]]:
    return [
        (own, line_style(order.index(str(cell))) | {"label": listed(report.label(str(cell)))})
        for cell, own in rows.groupby("cell", sort=False)
    ]
