"""What several of a model's figures draw in the same way."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from verosim.figures.chart import Chart
from verosim.figures.style import (
    COLOURS,
    GREY,
    axis_labels,
    legend,
    line_style,
    log_axis_with_zero,
    panels,
    panels_height,
    percent_axis,
)
from verosim.kinds.modelled.report.models import AnyReport

MAX_PANELS = 6
MAX_MODELS = 5
# Positive values that span more than this are drawn on a logarithmic axis.
WIDE_RATIO = 50
MAX_SIZED_DOTS = 100
MARKERS = {"x": {"above": ">", "below": "<"}, "y": {"above": "^", "below": "v"}}


def group_panels(
    report: AnyReport, table: pd.DataFrame, key: str, draw: Callable[[Axes, str], None], x: str, y: str, **fields: Any
) -> Chart:
    """A chart with a panel for each of a few groups in `table`. `key` holds its caption and alt text."""
    groups = list(table["group"].unique())
    if len(groups) > MAX_PANELS:
        # A warning sends the reader to these figures, so the groups that it names come first.
        failing = set(report.checks.query("verdict == 'fail'")["group"])
        groups = sorted(groups, key=lambda group: group not in failing)[:MAX_PANELS]

    def draw_all(figure: Figure) -> None:
        entries: dict[str, Artist] = {}
        for axes, group in zip(panels(figure, [report.label(group) for group in groups]), groups, strict=True):
            draw(axes, group)
            handles, labels = axes.get_legend_handles_labels()
            entries |= {label.lstrip(): handle for label, handle in zip(labels, handles, strict=True)}
        legend(figure, entries)
        axis_labels(figure, x, y)

    remarks = fields.pop("remarks", ())
    fields |= {"response": report.response, "level": report.confidence}
    caption = " ".join([report.words(f"{key}.caption", **fields), *remarks, *some_groups(report, len(groups))])
    return Chart(caption, report.words(f"{key}.alt", **fields), draw_all, panels_height(len(groups)) + 0.3)


def in_parts(
    name: str, items: list[str], chart: Callable[[list[str], list[str]], Chart], report: AnyReport
) -> dict[str, Chart]:
    """A figure for each run of as many lines as there are styles. `chart` takes them, and what its caption must add."""
    parts = [each.tolist() for each in np.array_split(np.array(items, object), -(-len(items) // len(COLOURS)))]
    return {
        name if number == 1 else f"{name}-{number}": chart(
            part, [report.words("charts.means.part", part=number, parts=len(parts))] * (len(parts) > 1)
        )
        for number, part in enumerate(parts, 1)
    }


def covariate_scale(report: AnyReport, axes: Axes, name: str, values: pd.Series) -> None:
    """The horizontal axis, as `axes` in the settings asks."""
    if report.settings.axes.get(name) == "log" and values.max() > 0:
        if values.min() > 0:
            axes.set_xscale("log")
        else:
            log_axis_with_zero(axes, values[values > 0].min(), values.max())


def some_groups(report: AnyReport, shown: int) -> list[str]:
    return (
        [report.words("charts.some_groups", count=shown, total=len(report.groups))]
        if shown < len(report.groups)
        else []
    )


def top_models(
    report: AnyReport, rows: pd.DataFrame, count: int = MAX_MODELS
) -> list[tuple[pd.DataFrame, dict[str, Any]]]:
    """One group's rows for each of its best models, with the line's style, which is the same in every figure."""
    if rows.empty:
        return []
    order = list(report.usable["model"].unique())
    present = set(rows["model"])
    models = [model for model in report.ranked(rows["group"].iloc[0]) if model in present][:count]
    return [
        (rows[rows["model"] == model], line_style(order.index(model)) | {"label": listed(report.model(model))})
        for model in models
    ]


def listed(label: str) -> str:
    """Matplotlib leaves out of a legend any label that starts with an underscore."""
    return f" {label}"


def scatter_data(axes: Axes, rows: pd.DataFrame, others: Any, along: str, colour: str = GREY) -> None:
    """The observations on the axis `along`: larger for more trials, and as triangles where censored."""
    amount = rows["weight"].fillna(1).to_numpy(float) * rows["trials"].fillna(1).to_numpy(float)
    base = float(np.interp(len(rows), [20, 200, 2000], [34, 16, 7]))
    sizes = np.clip(base * amount / np.mean(amount), 4, 6 * base)
    for side in rows["side"].unique():
        chosen = (rows["side"] == side).to_numpy()
        values, other = rows["value"].to_numpy()[chosen], np.asarray(others)[chosen]
        x, y = (values, other) if along == "x" else (other, values)
        marker = MARKERS[along].get(side, "o")
        # Dots of one size share one shape in the file.
        look = {"s": sizes[chosen], "rasterized": len(rows) > MAX_SIZED_DOTS} if np.ptp(sizes) else {"s": base}
        sns.scatterplot(x=x, y=y, marker=marker, color=colour, alpha=0.5, linewidth=0, ax=axes, **look)


def data_remarks(report: AnyReport, rows: pd.DataFrame, is_sample: bool | None = None) -> list[str]:
    """What a caption must add about these observations. By default they are a sample if their groups have more."""
    counts = report.usable.drop_duplicates("group").set_index("group")["n"]
    applies = {
        "sizes": rows["trials"].nunique() > 1 or rows["weight"].nunique() > 1,
        "triangles": rows["side"].isin(["above", "below"]).any(),
        "midpoints": (rows["side"] == "between").any(),
        "subsample": (counts - rows.groupby("group")["weight"].sum()).max() > 0 if is_sample is None else is_sample,
    }
    return [report.words(f"charts.data.{name}") for name, holds in applies.items() if holds]


def response_scale(report: AnyReport, axes: Axes, along: str, values: pd.Series) -> None:
    """Percentages for proportions, and a logarithmic axis, with room for zero, for a very skewed response."""
    if report.is_proportion:
        axes.set(**{f"{along}lim": (-0.04, 1.04)} if values.max() - values.min() > 0.3 else {})
        percent_axis(axes.xaxis if along == "x" else axes.yaxis, report.words)
    elif (report.data.is_skewed and (values > 0).any()) or (
        report.data.censored and 0 < WIDE_RATIO * values.min() < values.max()
    ):
        set_scale = axes.set_xscale if along == "x" else axes.set_yscale
        if values.min() > 0:
            set_scale("log")
        else:
            least = 10 ** np.floor(np.log10(values[values > 0].min()))
            set_scale("symlog", linthresh=least, linscale=0.5)
            axes.set(**{f"{along}lim": (-least / 2, 1.5 * values.max())})


def response_axis_label(report: AnyReport) -> str:
    return report.quantity() if report.is_proportion or report.settings.exposure else report.response
