"""A row for each group's or cell's estimate, with its interval, over the raw data."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from verosim.figures.chart import Chart
from verosim.figures.style import BLUE, COLOURS, PALE, axis_labels, named_rows
from verosim.kinds.modelled import schema
from verosim.kinds.modelled.figures.shared import (
    data_remarks,
    jitter,
    level_place,
    response_axis_label,
    response_limits,
    scatter_data,
)
from verosim.kinds.modelled.report.models import AnyReport
from verosim.kinds.modelled.report.pictures import has_rows_of_means, layouts_of
from verosim.wording.report import LEVEL_SEPARATOR

MAX_ROWS = 36
MAX_PARTS = 4
"""Figures over which the rows are spread."""
MAX_RANKED = 400
NAMED_EXTREMES = 3


def charts(report: AnyReport) -> dict[str, Chart]:
    if "means" in layouts_of(report) or not has_rows_of_means(report):
        return {}
    rows, factors = report.means_under(report.mean_models.drop_duplicates("group"))
    if len(rows) > MAX_PARTS * MAX_ROWS:
        return {"means": _ranked(report, rows.dropna(subset="estimate"))}
    parts = np.array_split(np.arange(len(rows)), -(-len(rows) // MAX_ROWS))
    return {
        "means" if number == 1 else f"means-{number}": _over_data(report, rows.iloc[part], factors, number, len(parts))
        for number, part in enumerate(parts, 1)
    }


def _names(report: AnyReport, rows: pd.DataFrame) -> list[str]:
    return [
        report.label(LEVEL_SEPARATOR.join(filter(None, each))) for each in zip(rows["group"], rows["cell"], strict=True)
    ]


def _over_data(report: AnyReport, rows: pd.DataFrame, factors: list[str], part: int, parts: int) -> Chart:
    words = report.words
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

    models = rows["model"].unique()
    fields = {"quantity": report.quantity(report.centre), "level": report.confidence, "model": report.model(models[0])}
    caption = [words(f"charts.means.{'caption' if len(models) == 1 else 'each_best'}", **fields)]
    if any(report.numbers_of(model) for model in models):
        caption.append(words("charts.at_medians"))
    caption += report.if_rejected(report.mean_models) + data_remarks(report, data)
    if undrawn := len(set(rows["group"]) - set(data["group"])):
        caption.append(words("charts.means.undrawn", count=undrawn))
    if rows["estimate"].isna().any():
        caption.append(words("charts.means.inestimable"))
    if parts > 1:
        caption.append(words("charts.means.part", part=part, parts=parts))
    height = 1.1 + len(rows) * (0.42 if len(rows) <= 12 else 0.23)
    return Chart(" ".join(caption), _alt(report, rows, "means"), draw, round(height, 2))


def _ranked(report: AnyReport, every: pd.DataFrame) -> Chart:
    ordered = every.sort_values("estimate", kind="stable").assign(rank=range(1, len(every) + 1))
    rows = ordered.iloc[np.unique(np.linspace(0, len(ordered) - 1, MAX_RANKED).round().astype(int))]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        sns.scatterplot(x=rows["rank"], y=rows["estimate"], s=9, color=BLUE, linewidth=0, zorder=3, ax=axes)
        limits = response_limits(report, axes, "y", rows["estimate"], rows)
        axes.vlines(rows["rank"], *np.clip(rows[["lower", "upper"]].to_numpy(), *limits).T, color=PALE, linewidth=1)
        axis_labels(figure, report.words("charts.ranked.x"), report.quantity(report.centre))

    fields = {
        "quantity": report.quantity(report.centre),
        "level": report.confidence,
        "count": len(every),
        "shown": len(rows),
    }
    keys = ["caption", "thinned"] if len(rows) < len(every) else ["caption"]
    ends = (
        report.words.listed(_names(report, each))
        for each in (ordered.head(NAMED_EXTREMES), ordered.tail(NAMED_EXTREMES)[::-1])
    )
    fields |= dict(zip(("lowest", "highest"), ends, strict=True))
    caption = " ".join(report.words(f"charts.ranked.{key}", **fields) for key in [*keys, "named"])
    return Chart(caption, _alt(report, rows, "ranked"), draw)


def _alt(report: AnyReport, rows: pd.DataFrame, name: str) -> str:
    show = report.words.percent if report.is_proportion else report.words.number
    least, most = show(rows["estimate"].min()), show(rows["estimate"].max())
    return report.words(
        f"charts.{name}.alt", quantity=report.quantity(report.centre), count=len(rows), least=least, most=most
    )
