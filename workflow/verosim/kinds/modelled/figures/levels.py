"""A response of categories as the share of each level: by cell, and along each numeric covariate."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from verosim.answers.layouts import MAX_PANELS
from verosim.figures.chart import Chart
from verosim.figures.style import (
    BLUE,
    COLOURS,
    PALE,
    axis_labels,
    distinct,
    legend,
    named_rows,
    panels,
    panels_height,
    percent_axis,
)
from verosim.kinds.modelled import schema
from verosim.kinds.modelled.figures.estimates import others_in_words, with_roles
from verosim.kinds.modelled.figures.shared import covariate_scale, listed, named_level
from verosim.kinds.modelled.phrases import level_name
from verosim.kinds.modelled.report.models import AnyReport
from verosim.kinds.modelled.report.pictures import is_grouping, layouts_of
from verosim.wording.report import LEVEL_SEPARATOR

MAX_BARS = 24


def charts(report: AnyReport, cells: pd.DataFrame | None = None) -> dict[str, Chart]:
    """With the fitted and observed shares of `cells`, all factors have one figure."""
    found = dict[str, Chart]()
    for name, layout in layouts_of(report).items():
        curves = with_roles(report.leading(schema.Curves), layout)
        curves = curves[~curves["quantity"].isin(["mean", "median"])]
        if curves.empty or (report.is_factor(layout.x) and cells is not None):
            continue
        is_pair = is_grouping(report, layout.x)
        named = layout.covariates[0 if is_pair else 1 :]
        names = [", ".join(named_level(report, *each) for each in at if each.name in named) for at in curves["at"]]
        levels = [level_name(report, each) for each in curves["quantity"]]
        curves = _with_titles(report, curves.assign(value=curves["quantity"].astype(float), level=levels, cell=names))
        remarks = others_in_words(report, next(curves.itertuples()))
        found[name] = (
            _stacked(report, curves.assign(observed=np.nan), remarks) if is_pair else _along(report, curves, remarks)
        )
    if cells is None or cells.empty:
        return found
    if (rows := _with_titles(report, cells))["title"].nunique() > 1:
        has_numbers = any(report.numbers_of(model) for model in rows["model"].unique())
        found["categories"] = _stacked(report, rows, [report.words("fit_responses.at_medians")] * has_numbers)
    elif not found:
        found["categories"] = _single(report, rows)
    return found


def _with_titles(report: AnyReport, rows: pd.DataFrame) -> pd.DataFrame:
    places = zip(rows["group"], rows["cell"], strict=True)
    return rows.assign(title=[LEVEL_SEPARATOR.join(report.label(each) for each in place if each) for place in places])


def _shares(rows: pd.DataFrame, index: str, column: str, values: list[float]) -> pd.DataFrame:
    """A column for each level. One that a group never has takes no room."""
    table = rows.pivot_table(index=index, columns="value", values=column, sort=False)
    return table.reindex(columns=values).fillna(0)


def _looks(report: AnyReport, rows: pd.DataFrame) -> dict[float, dict[str, Any]]:
    """Higher levels are darker, so that the order shows in print too."""
    levels = rows.drop_duplicates("value").sort_values("value")
    colours = sns.color_palette("viridis_r", len(levels))
    if report.descriptions[report.speaker].is_unordered:
        colours = sns.color_palette(COLOURS if len(levels) <= len(COLOURS) else "tab20", len(levels))
    return {
        row.value: {"color": colour, "label": listed(report.label(row.level))}
        for row, colour in zip(levels.itertuples(), colours, strict=True)
    }


def _single(report: AnyReport, rows: pd.DataFrame) -> Chart:
    rows = rows.sort_values("value")

    def draw(figure: Figure) -> None:
        axes, places = figure.subplots(), np.arange(len(rows))
        axes.barh(places, rows["observed"], color=PALE, label=listed(report.words("charts.observed")))
        axes.hlines(places, rows["lower"], rows["upper"], color=BLUE)
        axes.plot(rows["estimate"], places, "o", color=BLUE, label=listed(report.model(rows["model"].iloc[0])))
        axes.set_yticks(places, distinct([report.label(each) for each in rows["level"]], 20))
        axes.set_xlim(left=0)
        percent_axis(axes.xaxis, report.words)
        legend(figure)
        axis_labels(figure, report.words("fit_responses.share"), report.response)

    return report.chart("fit_responses.single", draw, max(1.4 + 0.3 * len(rows), 2.6), response=report.response)


def _stacked(report: AnyReport, rows: pd.DataFrame, remarks: list[str]) -> Chart:
    titles, looks = list(rows["title"].unique()), _looks(report, rows)
    shown, has_observed = titles[:MAX_BARS], bool(rows["observed"].notna().any())

    def bars(axes: Axes, column: str, offset: float, thickness: float) -> None:
        shares = _shares(rows, "title", column, list(looks)).reindex(shown)
        lefts = shares.cumsum(axis=1) - shares
        for value, look in looks.items():
            places = np.arange(len(shown)) + offset
            axes.barh(places, shares[value], thickness, lefts[value], edgecolor="white", linewidth=0.5, **look)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        bars(axes, "estimate", 0, 0.5)
        if has_observed:
            bars(axes, "observed", 0.38, 0.16)
        named_rows(axes, shown)
        axes.set_xlim(0, 1)
        percent_axis(axes.xaxis, report.words)
        legend(figure, title=report.response)
        axis_labels(figure, report.words("fit_responses.share_of", response=report.response), "")

    applies = {"stacked.observed": has_observed, "some_cells": len(shown) < len(titles)}
    remarks = report.those("fit_responses", applies, count=len(shown), total=len(titles)) + remarks
    return report.chart("fit_responses.stacked", draw, 1.2 + 0.5 * len(shown), remarks, response=report.response)


def _along(report: AnyReport, rows: pd.DataFrame, remarks: list[str]) -> Chart:
    covariate = rows["covariate"].iloc[0]
    looks, shown = _looks(report, rows), list(rows["title"].unique())[:MAX_PANELS]

    def draw(figure: Figure) -> None:
        for axes, title in zip(panels(figure, shown, sharey=True), shown, strict=True):
            shares = _shares(rows[rows["title"] == title], "x", "estimate", list(looks))
            tops = shares.cumsum(axis=1)
            for value, look in looks.items():
                axes.fill_between(shares.index, tops[value] - shares[value], tops[value], linewidth=0, **look)
            axes.margins(x=0)
            axes.set_ylim(0, 1)
            percent_axis(axes.yaxis, report.words)
            covariate_scale(report, axes, covariate, rows["x"])
        legend(figure, title=report.response)
        axis_labels(figure, report.label(covariate), report.words("fit_responses.share"))

    count, total = len(shown), rows["title"].nunique()
    remarks = report.those("fit_responses", {"some_cells": count < total}, count=count, total=total) + remarks
    fields = {"response": report.response, "covariate": report.label(covariate)}
    return report.chart("fit_responses.along", draw, panels_height(count) + 0.3, remarks, **fields)
