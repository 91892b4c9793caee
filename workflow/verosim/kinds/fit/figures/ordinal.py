"""An ordered response as the share of each level: by cell, and along each numeric covariate."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from verosim.figures.chart import Chart
from verosim.figures.style import BLUE, PALE, axis_labels, distinct, legend, panels, panels_height, percent_axis
from verosim.kinds.fit import schema
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.figures.shared import MAX_PANELS, listed
from verosim.kinds.modelled.phrases import level_name
from verosim.kinds.modelled.report.models import figure_names
from verosim.wording.report import LEVEL_SEPARATOR

MAX_BARS = 24


def charts(fit: FitReport) -> dict[str, Chart]:
    if (rows := _with_titles(fit, fit.leading(schema.Categories))).empty:
        return {}
    curves = _with_titles(fit, _curves(fit))
    covariates = list(curves["covariate"].unique())
    found = {
        name: _along(fit, curves[curves["covariate"] == covariate], covariate)
        for name, covariate in zip(figure_names("curve", covariates), covariates, strict=True)
    }
    if rows["title"].nunique() > 1:
        found["categories"] = _stacked(fit, rows)
    elif not found:
        found["categories"] = _single(fit, rows)
    return found


def _curves(fit: FitReport) -> pd.DataFrame:
    """Of the levels' chances, with the columns that Categories has."""
    rows = fit.leading(shared.Curves)
    rows = rows[~rows["quantity"].isin(["mean", "median"])]
    rows = fit.by_own_cells(rows, fit.factors_of(fit.speaker), "covariate", "quantity", "x")
    return rows.assign(value=rows["quantity"].astype(float), level=[level_name(fit, each) for each in rows["quantity"]])


def _with_titles(fit: FitReport, rows: pd.DataFrame) -> pd.DataFrame:
    places = zip(rows["group"], rows["cell"], strict=True)
    return rows.assign(title=[LEVEL_SEPARATOR.join(fit.label(each) for each in place if each) for place in places])


def _shares(rows: pd.DataFrame, index: str, column: str, values: list[float]) -> pd.DataFrame:
    """A column for each level. One that a group never has takes no room."""
    table = rows.pivot_table(index=index, columns="value", values=column, sort=False)
    return table.reindex(columns=values).fillna(0)


def _looks(fit: FitReport, rows: pd.DataFrame) -> dict[float, dict[str, Any]]:
    """Higher levels are darker, so that the order shows in print too."""
    levels = rows.drop_duplicates("value").sort_values("value")
    colours = sns.color_palette("viridis_r", len(levels))
    return {
        row.value: {"color": colour, "label": listed(fit.label(row.level))}
        for row, colour in zip(levels.itertuples(), colours, strict=True)
    }


def _chart(fit: FitReport, key: str, draw: Any, height: float, remarks: list[str], **fields: Any) -> Chart:
    fields |= {"response": fit.response, "level": fit.confidence}
    caption = " ".join([fit.words(f"fit_responses.{key}.caption", **fields), *remarks])
    return Chart(caption, fit.words(f"fit_responses.{key}.alt", **fields), draw, height)


def _remarks(fit: FitReport, shown: int, total: int, has_other_numbers: bool) -> list[str]:
    some = [fit.words("fit_responses.some_cells", count=shown, total=total)] * (shown < total)
    return some + [fit.words("fit_responses.at_medians")] * has_other_numbers


def _single(fit: FitReport, rows: pd.DataFrame) -> Chart:
    rows = rows.sort_values("value")

    def draw(figure: Figure) -> None:
        axes, places = figure.subplots(), np.arange(len(rows))
        axes.barh(places, rows["observed"], color=PALE, label=listed(fit.words("charts.observed")))
        axes.hlines(places, rows["lower"], rows["upper"], color=BLUE)
        axes.plot(rows["estimate"], places, "o", color=BLUE, label=listed(fit.model(rows["model"].iloc[0])))
        axes.set_yticks(places, distinct([fit.label(each) for each in rows["level"]], 20))
        axes.set_xlim(left=0)
        percent_axis(axes.xaxis, fit.words)
        legend(figure)
        axis_labels(figure, fit.words("fit_responses.share"), fit.response)

    return _chart(fit, "single", draw, max(1.4 + 0.3 * len(rows), 2.6), [])


def _stacked(fit: FitReport, rows: pd.DataFrame) -> Chart:
    titles, looks = list(rows["title"].unique()), _looks(fit, rows)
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
        axes.set_yticks(np.arange(len(shown)), distinct(shown, 20, 2))
        axes.set(xlim=(0, 1), ylim=(len(shown) - 0.4, -0.5))
        percent_axis(axes.xaxis, fit.words)
        legend(figure)
        axis_labels(figure, fit.words("fit_responses.share_of", response=fit.response), "")

    has_numbers = any(fit.numbers_of(model) for model in rows["model"].unique())
    remarks = [fit.words("fit_responses.stacked.observed")] * has_observed
    remarks += _remarks(fit, len(shown), len(titles), has_numbers)
    return _chart(fit, "stacked", draw, 1.2 + 0.5 * len(shown), remarks)


def _along(fit: FitReport, rows: pd.DataFrame, covariate: str) -> Chart:
    looks, shown = _looks(fit, rows), list(rows["title"].unique())[:MAX_PANELS]

    def draw(figure: Figure) -> None:
        for axes, title in zip(panels(figure, shown, sharey=True), shown, strict=True):
            shares = _shares(rows[rows["title"] == title], "x", "estimate", list(looks))
            tops = shares.cumsum(axis=1)
            for value, look in looks.items():
                axes.fill_between(shares.index, tops[value] - shares[value], tops[value], linewidth=0, **look)
            axes.margins(x=0)
            axes.set_ylim(0, 1)
            percent_axis(axes.yaxis, fit.words)
        legend(figure)
        axis_labels(figure, fit.label(covariate), fit.words("fit_responses.share"))

    total = len(fit.leading(schema.Categories).drop_duplicates(["group", "cell"]))
    has_others = any(len(fit.numbers_of(model)) > 1 for model in rows["model"].unique())
    remarks = _remarks(fit, len(shown), total, has_others)
    return _chart(fit, "along", draw, panels_height(len(shown)) + 0.3, remarks, covariate=fit.label(covariate))
