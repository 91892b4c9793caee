"""The estimate for each group or level, with its interval, over the raw data."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from verosim.figures.chart import Chart
from verosim.figures.style import BLUE, COLOURS, PALE, axis_labels, distinct
from verosim.kinds.modelled import schema
from verosim.kinds.modelled.figures.shared import (
    data_remarks,
    response_axis_label,
    response_scale,
    scatter_data,
)
from verosim.kinds.modelled.report.models import AnyReport
from verosim.wording.report import LEVEL_SEPARATOR

MAX_ROWS = 36
MAX_PARTS = 4
"""Figures over which the rows are spread."""
MAX_RANKED = 400
NAMED_EXTREMES = 3
GOLDEN = 0.618033988749895


def charts(report: AnyReport) -> dict[str, Chart]:
    rows, factors = report.means_under(report.mean_models.drop_duplicates("group"))
    if not rows["estimate"].count():
        return {}
    if len(rows) > MAX_PARTS * MAX_ROWS:
        return {"means": _ranked(report, rows.dropna(subset="estimate"))}
    if not (factors or report.settings.by or (report.is_proportion and report.table(schema.Curves).empty)):
        return {}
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
    if len(factors) > 1:
        # The levels that the finding compares go side by side, each in its colour.
        first = rows[f"x:{factors[0]}"].astype(str)
        rest = rows.assign(rest=report.cells(rows, factors[1:])).groupby(["group", "rest"], sort=False).ngroup()
        rows = rows.assign(rest=rest, level=pd.factorize(first)[0]).sort_values(["rest", "level"])
        colours = [COLOURS[level % len(COLOURS)] for level in rows["level"]]
    rows = rows.assign(position=range(len(rows)))
    data = report.table(schema.Observations)
    data = data.assign(cell=report.cells(data, factors)).merge(rows[["group", "cell", "position"]])
    names = distinct(_names(report, rows), 26, 2 if len(rows) <= 12 else 1)
    heading = report.labels([*report.settings.by, *factors])

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        spread = (np.arange(len(data)) * GOLDEN + 0.5) % 1 - 0.5
        if len(data):
            scatter_data(axes, data, data["position"] + 0.55 * spread, "x")
        response_scale(report, axes, "x", pd.concat([data["value"], rows["estimate"].dropna()]))
        ends = rows[["lower", "upper"]].to_numpy()
        axes.update_datalim([(end, 0) for end in ends[np.isfinite(ends) & (ends != 0)]])
        axes.autoscale_view()
        limits = axes.get_xlim()
        lower, upper = np.clip(ends, *limits).T
        axes.hlines(rows["position"], lower, upper, colors=colours, linewidth=2.4)
        axes.scatter(rows["estimate"], rows["position"], c=colours, marker="D", s=44, edgecolor="white", zorder=3)
        axes.set_yticks(rows["position"], names)
        axes.set(xlim=limits, ylim=(len(rows) - 0.4, -0.6))
        axes.tick_params(axis="y", length=0)
        sns.despine(ax=axes, left=True)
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
        ends = rows[["lower", "upper"]].to_numpy()
        finite = np.append(ends[np.isfinite(ends)], rows["estimate"])
        axes.vlines(rows["rank"], *np.clip(ends, finite.min(), finite.max()).T, color=PALE, linewidth=1)
        response_scale(report, axes, "y", pd.Series(finite))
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
