"""A row for each group's or cell's estimate, with its interval, over the raw data."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from verosim.figures.chart import Chart
from verosim.figures.style import BLUE, COLOURS, PALE, axis_labels, named_rows
from verosim.kinds.modelled import schema
from verosim.kinds.modelled.figures.shared import (
    MAX_ROWS,
    by_rank,
    data_remarks,
    in_parts,
    jitter,
    level_place,
    response_axis_label,
    response_limits,
    scatter_data,
)
from verosim.kinds.modelled.report.models import AnyReport
from verosim.kinds.modelled.report.pictures import has_rows_of_means, layouts_of
from verosim.wording.report import LEVEL_SEPARATOR

MAX_PARTS = 4
"""Figures over which the rows are spread."""
NAMED_EXTREMES = 3


def charts(report: AnyReport) -> dict[str, Chart]:
    if "means" in layouts_of(report) or not has_rows_of_means(report):
        return {}
    rows, factors = report.means_under(report.mean_models.drop_duplicates("group"))
    if len(rows) > MAX_PARTS * MAX_ROWS:
        return {"means": _ranked(report, rows.dropna(subset="estimate"))}
    places = list(range(len(rows)))
    return in_parts(
        "means", places, lambda own, part: _over_data(report, rows.iloc[own], factors, part), report, MAX_ROWS
    )


def _names(report: AnyReport, rows: pd.DataFrame) -> list[str]:
    return [
        report.label(LEVEL_SEPARATOR.join(filter(None, each))) for each in zip(rows["group"], rows["cell"], strict=True)
    ]


def _over_data(report: AnyReport, rows: pd.DataFrame, factors: list[str], part: list[str]) -> Chart:
    colours = [BLUE] * len(rows)
    if factors and (len(factors) > 1 or report.settings.by):
        # The levels that the finding compares go side by side, each in its colour.
        levels = [level_place(report, factors[0], level, ()) for level in rows[f"x:{factors[0]}"]]
        rest = rows.assign(rest=report.cells(rows, factors[1:])).groupby(["group", "rest"], sort=False).ngroup()
        rows = rows.assign(rest=rest, level=levels).sort_values(["rest", "level"])
        colours = [COLOURS[level % len(COLOURS)] for level in rows["level"]]
    rows = rows.assign(position=range(len(rows)))
    data = report.table(schema.Observations)
    data = data.assign(cell=report.cells(data, factors)).merge(rows[["group", "cell", "position"]])
    heading = report.labels([*report.settings.by, *factors])

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        scatter_data(axes, data, data["position"] + 0.55 * jitter(len(data)), "x")
        limits = response_limits(report, axes, "x", data["value"], rows)
        lower, upper = np.clip(rows[["lower", "upper"]].to_numpy(), *limits).T
        axes.hlines(rows["position"], lower, upper, colors=colours, linewidth=2.4)
        axes.scatter(rows["estimate"], rows["position"], c=colours, marker="D", s=44, edgecolor="white", zorder=3)
        named_rows(axes, _names(report, rows), 26)
        axis_labels(figure, response_axis_label(report), heading)

    models, undrawn = rows["model"].unique(), len(set(rows["group"]) - set(data["group"]))
    fields = {"quantity": report.quantity(report.centre), "model": report.model(models[0]), "count": undrawn}
    first = {
        "means.caption" if len(models) == 1 else "means.each_best": True,
        "at_medians": any(map(report.numbers_of, models)),
    }
    caption = (
        report.those("charts", first, **fields) + report.if_rejected(report.mean_models) + data_remarks(report, data)
    )
    last = {"undrawn": undrawn, "inestimable": rows["estimate"].isna().any()}
    caption += report.those("charts.means", last, **fields) + part
    height = 1.1 + len(rows) * (0.42 if len(rows) <= 12 else 0.23)
    return Chart(" ".join(caption), _alt(report, rows, "means"), draw, round(height, 2))


def _ranked(report: AnyReport, every: pd.DataFrame) -> Chart:
    rows, ordered = by_rank(every), every.sort_values("estimate", kind="stable")

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        sns.scatterplot(x=rows["rank"], y=rows["estimate"], s=9, color=BLUE, linewidth=0, zorder=3, ax=axes)
        limits = response_limits(report, axes, "y", rows["estimate"], rows)
        axes.vlines(rows["rank"], *np.clip(rows[["lower", "upper"]].to_numpy(), *limits).T, color=PALE, linewidth=1)
        axis_labels(figure, report.words("charts.ranked.x"), report.quantity(report.centre))

    fields = {"quantity": report.quantity(report.centre), "count": len(every), "shown": len(rows)}
    for name, ends in (("lowest", ordered), ("highest", ordered[::-1])):
        fields[name] = report.words.listed(_names(report, ends.head(NAMED_EXTREMES)))
    said = report.those("charts.ranked", {"caption": True, "thinned": len(rows) < len(every), "named": True}, **fields)
    return Chart(" ".join(said), _alt(report, rows, "ranked"), draw)


def _alt(report: AnyReport, rows: pd.DataFrame, name: str) -> str:
    show = report.words.percent if report.is_proportion else report.words.number
    least, most = show(rows["estimate"].min()), show(rows["estimate"].max())
    return report.words(
        f"charts.{name}.alt", quantity=report.quantity(report.centre), count=len(rows), least=least, most=most
    )
