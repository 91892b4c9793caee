"""Censored data: the Kaplan-Meier or Turnbull curve of each level of a factor, with the fitted one."""

from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from verosim.figures.chart import Chart
from verosim.figures.style import line_style, percent_axis
from verosim.kinds.fit import schema
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.figures.shared import group_panels, in_parts, listed
from verosim.kinds.modelled.report.models import figure_names


def charts(fit: FitReport) -> dict[str, Chart]:
    fitted, found = fit.leading(schema.LevelCdf), dict[str, Chart]()
    factors = sorted(fitted["factor"].unique(), key=lambda name: name not in fit.subject)
    for name, factor in zip(figure_names("level-cdf", factors), factors, strict=True):
        own = fitted[fitted["factor"] == factor]
        found |= in_parts(name, list(own["level"].unique()), partial(_chart, fit, own), fit)
    return found


def _chart(fit: FitReport, fitted: pd.DataFrame, levels: list[str], part: list[str]) -> Chart:
    words, factor = fit.words, fitted["factor"].iloc[0]
    steps = fit.rows(schema.LevelCdf, model="", factor=factor)
    is_survival = not steps["method"].eq("turnbull").any()

    def draw(axes: Axes, group: str) -> None:
        for position, level in enumerate(levels):
            data, curve = (rows[(rows["group"] == group) & (rows["level"] == level)] for rows in (steps, fitted))
            if is_survival and len(data):
                data = pd.concat([data.head(1).assign(x=min(curve["x"].min(), data["x"].min()), probability=0.0), data])
            style = line_style(position)
            for rows, look in (
                (data, {"drawstyle": "steps-post", "color": style["color"], "alpha": 0.5, "linewidth": 1.2}),
                (curve, style | {"label": listed(fit.label(level))}),
            ):
                axes.plot(rows["x"], 1 - rows["probability"] if is_survival else rows["probability"], **look)
        axes.set(xscale="log" if fit.data.is_skewed else "linear", ylim=(-0.02, 1.02))
        percent_axis(axes.yaxis, words)

    y = words("charts.cdf.above" if is_survival else "charts.cdf.at_most")
    drawn, total = fitted["level"].nunique(), int(fit.rows(shared.Covariates, name=factor)["values"].iloc[0])
    remarks = [words("charts.level_cdf.averaged")] * (len(fit.covariates_of(fitted["model"].iloc[0])) > 1)
    remarks += [words("charts.curve.first", shown=drawn, total=total)] * (drawn < total) + part
    method = words(f"charts.cdf.{'kaplan_meier' if is_survival else 'turnbull'}")
    fields = {"factor": fit.label(factor), "model": fit.model(fitted["model"].iloc[0]), "method": method, "share": y}
    return group_panels(fit, fitted, "charts.level_cdf", draw, fit.response, y, remarks=remarks, **fields)
