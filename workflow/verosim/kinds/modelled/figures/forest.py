"""Forest plots: a row for each estimate, with its interval drawn and in numbers."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from verosim.figures.chart import Chart
from verosim.figures.style import BLUE, GREY, TEXT_SIZE, axis_labels, named_rows
from verosim.kinds.modelled import phrases
from verosim.kinds.modelled.figures.shared import level_name
from verosim.kinds.modelled.phrases import clauses
from verosim.kinds.modelled.report.models import AnyReport
from verosim.kinds.modelled.report.pictures import ratios

_WIDEST_RATIO = 1e3
"""The axis reaches no further from 1. An interval that does ends in an arrow."""


def charts(report: AnyReport) -> dict[str, Chart]:
    if (rows := ratios(report)).empty:
        return {}
    first = next(rows.itertuples())
    rows = rows.assign(name=[_name(report, row) for row in rows.itertuples()])
    rows = rows.sort_values("covariate", key=lambda names: ~names.isin(report.subject), kind="stable")
    measure, quantity = phrases.measure(report, first), report.quantity_of(first)
    fields: dict[str, Any] = {
        "measure": measure,
        "quantity": quantity,
        "interval": report.drawn_interval,
        "count": len(rows),
    }
    draw = partial(_draw_ratios, report, rows, measure)
    return {"forest": report.chart("charts.forest", draw, 1.0 + 0.38 * len(rows), **fields)}


def _name(report: AnyReport, row: Any) -> str:
    if np.isnan(row.step) or phrases.is_two_groups(report, row.covariate, row.step):
        level, baseline = (level_name(report, row.covariate, each) for each in (row.level, row.baseline))
        change = report.words("charts.forest.between", level=level, baseline=baseline)
    elif report.is_date(row.covariate):
        change = report.step(row.covariate, row.step)
    else:
        change = report.words("charts.forest.step", step=row.step)
    return clauses(f"{report.label(row.covariate)}: {change}", report.where(row.at))


def _draw_ratios(report: AnyReport, rows: pd.DataFrame, measure: str, figure: Figure) -> None:
    axes, values = figure.subplots(), rows[["estimate", "lower", "upper"]].to_numpy()
    seen = np.append(values[(values > 1 / _WIDEST_RATIO) & (values < _WIDEST_RATIO)], [0.95, 1.05])
    margin = (seen.max() / seen.min()) ** 0.06
    axes.set(xscale="log", xlim=(seen.min() / margin, seen.max() * margin))
    axes.axvline(1, color=GREY, linewidth=1, linestyle="--")
    draw_rows(axes, rows, [report.words.interval(*each) for each in values], 40)
    axis_labels(figure, f"{measure} ({phrases.interval_name(report)})", "")


def draw_rows(axes: Axes, rows: pd.DataFrame, texts: list[str], sizes: Any) -> None:
    """Each row's `name` on the left and its text on the right, within the limits that the axes already have."""
    (least, most), places = axes.get_xlim(), np.arange(len(rows))
    axes.hlines(places, rows["lower"].clip(least, most), rows["upper"].clip(least, most), color=BLUE)
    axes.scatter(rows["estimate"].clip(least, most), places, sizes, BLUE, marker="s", linewidth=0, zorder=3)
    for is_cut, end, arrow in ((rows["lower"] < least, least, "<"), (rows["upper"] > most, most, ">")):
        if is_cut.any():
            axes.plot(np.full(is_cut.sum(), end), places[is_cut], arrow, color=BLUE, markersize=5, clip_on=False)
    named_rows(axes, rows["name"].tolist(), 22)
    axes.tick_params(axis="y", labelsize=0.88 * TEXT_SIZE)
    numbers = axes.secondary_yaxis("right")
    numbers.set_yticks(places, texts)
    numbers.tick_params(length=0, labelsize=0.8 * TEXT_SIZE)
    numbers.spines["right"].set_visible(False)
