"""What several of a fit's figures draw in the same way."""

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
from verosim.kinds.fit import schema
from verosim.kinds.fit.report import FitReport

MAX_PANELS = 6
MAX_MODELS = 5
# Positive values that span more than this are drawn on a logarithmic axis.
WIDE_RATIO = 50
MAX_SIZED_DOTS = 100
MARKERS = {"x": {"above": ">", "below": "<"}, "y": {"above": "^", "below": "v"}}


def group_panels(
    fit: FitReport, table: pd.DataFrame, key: str, draw: Callable[[Axes, str], None], x: str, y: str, **fields: Any
) -> Chart:
    """A chart with a panel for each of a few groups in `table`. `key` holds its caption and alt text."""
    groups = list(table["group"].unique())
    if len(groups) > MAX_PANELS:
        # A warning sends the reader to these figures, so the groups that it names come first.
        failing = set(fit.leading(schema.Checks).query("verdict == 'fail'")["group"])
        groups = sorted(groups, key=lambda group: group not in failing)[:MAX_PANELS]

    def draw_all(figure: Figure) -> None:
        entries: dict[str, Artist] = {}
        for axes, group in zip(panels(figure, [fit.label(group) for group in groups]), groups, strict=True):
            draw(axes, group)
            handles, labels = axes.get_legend_handles_labels()
            entries |= {label.lstrip(): handle for label, handle in zip(labels, handles, strict=True)}
        legend(figure, entries)
        axis_labels(figure, x, y)

    remarks = fields.pop("remarks", ())
    fields |= {"response": fit.response, "level": fit.confidence}
    caption = " ".join([fit.words(f"{key}.caption", **fields), *remarks, *some_groups(fit, len(groups))])
    return Chart(caption, fit.words(f"{key}.alt", **fields), draw_all, panels_height(len(groups)) + 0.3)


def in_parts(
    name: str, items: list[str], chart: Callable[[list[str], list[str]], Chart], fit: FitReport
) -> dict[str, Chart]:
    """A figure for each run of as many lines as there are styles. `chart` takes them, and what its caption must add."""
    parts = [each.tolist() for each in np.array_split(np.array(items, object), -(-len(items) // len(COLOURS)))]
    return {
        name if number == 1 else f"{name}-{number}": chart(
            part, [fit.words("fit_figures.means.part", part=number, parts=len(parts))] * (len(parts) > 1)
        )
        for number, part in enumerate(parts, 1)
    }


def covariate_scale(fit: FitReport, axes: Axes, name: str, values: pd.Series) -> None:
    """The horizontal axis, as `axes` in the settings asks."""
    if fit.settings.axes.get(name) == "log" and values.max() > 0:
        if values.min() > 0:
            axes.set_xscale("log")
        else:
            log_axis_with_zero(axes, values[values > 0].min(), values.max())


def some_groups(fit: FitReport, shown: int) -> list[str]:
    return [fit.words("fit_figures.some_groups", count=shown, total=len(fit.groups))] if shown < len(fit.groups) else []


def top_models(
    fit: FitReport, rows: pd.DataFrame, count: int = MAX_MODELS
) -> list[tuple[pd.DataFrame, dict[str, Any]]]:
    """One group's rows for each of its best models, with the line's style, which is the same in every figure."""
    if rows.empty:
        return []
    order = list(fit.usable["model"].unique())
    present = set(rows["model"])
    models = [model for model in fit.ranked(rows["group"].iloc[0]) if model in present][:count]
    return [
        (rows[rows["model"] == model], line_style(order.index(model)) | {"label": listed(fit.model(model))})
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


def data_remarks(fit: FitReport, rows: pd.DataFrame, is_sample: bool | None = None) -> list[str]:
    """What a caption must add about these observations. By default they are a sample if their groups have more."""
    counts = fit.usable.drop_duplicates("group").set_index("group")["n"]
    applies = {
        "sizes": rows["trials"].nunique() > 1 or rows["weight"].nunique() > 1,
        "triangles": rows["side"].isin(["above", "below"]).any(),
        "midpoints": (rows["side"] == "between").any(),
        "subsample": (counts - rows.groupby("group")["weight"].sum()).max() > 0 if is_sample is None else is_sample,
    }
    return [fit.words(f"fit_figures.data.{name}") for name, holds in applies.items() if holds]


def response_scale(fit: FitReport, axes: Axes, along: str, values: pd.Series) -> None:
    """Percentages for proportions, and a logarithmic axis, with room for zero, for a very skewed response."""
    if fit.is_proportion:
        axes.set(**{f"{along}lim": (-0.04, 1.04)} if values.max() - values.min() > 0.3 else {})
        percent_axis(axes.xaxis if along == "x" else axes.yaxis, fit.words)
    elif (fit.is_skewed and (values > 0).any()) or (fit.censored and 0 < WIDE_RATIO * values.min() < values.max()):
        set_scale = axes.set_xscale if along == "x" else axes.set_yscale
        if values.min() > 0:
            set_scale("log")
        else:
            least = 10 ** np.floor(np.log10(values[values > 0].min()))
            set_scale("symlog", linthresh=least, linscale=0.5)
            axes.set(**{f"{along}lim": (-least / 2, 1.5 * values.max())})


def response_axis_label(fit: FitReport) -> str:
    return fit.quantity() if fit.is_proportion or fit.settings.exposure else fit.response
