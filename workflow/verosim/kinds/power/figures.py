"""Figures of `kind: power`."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from verosim.figures.chart import Chart
from verosim.figures.style import BLUE, GREY, axis_labels, distinct, legend, line_style, percent_axis
from verosim.kinds.modelled import phrases
from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.figures.shared import covariate_scale, jitter, scatter_data
from verosim.kinds.power import schema
from verosim.kinds.power.report import PowerReport
from verosim.study.power import PowerSettings
from verosim.wording.report import Report

MOST_CURVES = 8
_FEW_VALUES = 12
"""So few whole values would hide their points, unless these are scattered a little."""


def charts(given: Report[PowerSettings]) -> dict[str, Chart]:
    report = PowerReport.of(given)
    words, shown, size = report.words, _shown(report), report.size(report.lead)
    caption = words(f"power.curve.{shown}", level=report.confidence, count=MOST_CURVES)
    example = words("power.example.caption", size=size)
    if (report.table(shared.Observations)["side"] != "exact").any():
        example += " " + words("charts.data.triangles")
    return {
        "curve": Chart(caption, words("power.curve.alt"), partial(_draw_curves, report)),
        "example": Chart(example, words("power.example.alt", response=report.response), partial(_draw_example, report)),
    }


def _shown(report: PowerReport) -> str:
    return "effect" if report.settings.effect == "least" else "width" if report.settings.width else "power"


def _draw_curves(report: PowerReport, figure: Figure) -> None:
    words, settings, shown, axes = report.words, report.settings, _shown(report), figure.subplots()
    curves = [rows for _, rows in report.table(schema.Power).groupby(["scenario", "within"], dropna=False)]
    for position, rows in enumerate(curves[:MOST_CURVES]):
        first, style = rows.iloc[0], line_style(position)
        names = [words("power.numbered", number=first["scenario"])] if settings.scenarios > 1 else []
        if names and isinstance(settings.effect, dict):
            names[0] += f" ({words.number(first['effect'])})"
        names += [] if pd.isna(first["within"]) else [f"{words.fixed(first['within'])} {report.units(1)}"]
        axes.plot(rows["size"], rows[shown], marker="o", markersize=4, label=", ".join(names), **style)
        if shown == "power":
            axes.vlines(rows["size"], rows["lower"], rows["upper"], color=style["color"])
    if shown != "effect":
        axes.axhline(settings.width or settings.goal, color=GREY, linestyle=":", zorder=0)
        axes.set_ylim(0, 1.02 if shown == "power" else None)
    if shown == "power":
        percent_axis(axes.yaxis, words)
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    if len(curves) > 1:
        legend(figure)
    measure = phrases.capital(phrases.measure(report, report.truth))
    axis_labels(
        figure, phrases.capital(report.units(0)), measure if shown == "effect" else words(f"power.heading.{shown}")
    )


def _draw_example(report: PowerReport, figure: Figure) -> None:
    rows, focus, axes = report.table(shared.Observations), report.truth.covariate, figure.subplots()
    x, y, response = rows[f"x:{focus}"], rows["value"], report.table(shared.Response).iloc[0]
    if response["is_discrete"] and y.nunique() <= _FEW_VALUES and (y % 1 == 0).all():
        values, names = np.unique(y), response["labels"]
        axes.set_yticks(values, [report.label(names[int(each) - 1]) if names else f"{each:g}" for each in values])
        y = y + np.random.default_rng(0).uniform(-0.12, 0.12, len(rows))
    elif report.is_proportion:
        percent_axis(axes.yaxis, report.words)
    if report.is_factor(focus):
        levels = report.covariates[focus].levels
        x = pd.Index(levels).get_indexer(pd.Index(x)) + 0.4 * jitter(len(rows))
        axes.set_xticks(range(len(levels)), distinct([report.label(each) for each in levels], 60 // len(levels)))
        axes.set_xlim(-0.6, len(levels) - 0.4)
    else:
        covariate_scale(report, axes, focus, x)
    scatter_data(axes, rows.assign(value=y), x, "y", BLUE)
    is_divided = report.settings.trials or report.settings.exposure
    axis_labels(figure, report.label(focus), report.quantity() if is_divided else report.response)
