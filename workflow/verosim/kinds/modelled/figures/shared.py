"""What several of a model's figures draw in the same way."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateFormatter, AutoDateLocator
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from verosim.answers.layouts import MAX_PANELS
from verosim.arrays import Floats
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
from verosim.kinds.modelled import schema
from verosim.kinds.modelled.observations import evenly
from verosim.kinds.modelled.report.models import AnyReport
from verosim.kinds.modelled.report.names import having
from verosim.language.labels import label_of

MAX_MODELS = 5
# Positive values that span more than this are drawn on a logarithmic axis.
WIDE_RATIO = 50
MAX_SIZED_DOTS = 100
MAX_ROWS = 36
"""Of one figure, that have a name each."""
_MOST_RANKED = 400
_SHORT_TITLE, _CODE = 22, 4
_GOLDEN = 0.618033988749895
_CENSORED = {"x": {"above": ">", "below": "<"}, "y": {"above": "^", "below": "v"}}


def group_panels(
    report: AnyReport, table: pd.DataFrame, key: str, draw: Callable[[Axes, str], None], x: str, y: str, **fields: Any
) -> Chart:
    """A chart with a panel for each of a few groups in `table`. `key` holds its caption and alt text."""
    groups = failing_first(report, list(table["group"].unique()))[:MAX_PANELS]

    def draw_all(figure: Figure) -> None:
        entries: dict[str, Artist] = {}
        for axes, group in zip(panels(figure, [group_title(report, group) for group in groups]), groups, strict=True):
            draw(axes, group)
            handles, labels = axes.get_legend_handles_labels()
            entries |= {label.lstrip(): handle for label, handle in zip(labels, handles, strict=True)}
        is_of_models = set(entries) <= set(map(report.model, report.families))
        legend(figure, entries, report.words("charts.model") * is_of_models)
        axis_labels(figure, x, y)

    remarks = [*fields.pop("remarks", ()), *some_groups(report, len(groups))]
    return report.chart(key, draw_all, panels_height(len(groups)) + 0.3, remarks, response=report.response, **fields)


def failing_first(report: AnyReport, groups: list[str]) -> list[str]:
    """Where not all have room. A warning sends the reader to the figures, so the groups that it names come first."""
    failing = set(having(report.checks, verdict="fail")["group"]) if groups[MAX_PANELS:] else ()
    return sorted(groups, key=lambda group: group not in failing)


def level_place(report: AnyReport, covariate: str, value: Any, values: Iterable[Any]) -> int:
    """A level's place in its factor, which gives it one colour in every figure; or a number's among the `values`."""
    if report.is_factor(covariate):
        return int(report.covariates[covariate].levels.index(value))
    return sorted(set(map(float, values))).index(float(value))


def level_name(report: AnyReport, covariate: str, value: Any) -> str:
    """`labels` may also name the values of a 0/1 covariate."""
    if report.is_factor(covariate) or (
        report.covariates[covariate].values == 2 and label_of(value) in report.settings.labels
    ):
        return report.label(label_of(value))
    return report.values(covariate, float(value))[0]


def named_level(report: AnyReport, covariate: str, value: Any) -> str:
    """As `site: north`, for a panel's title."""
    return covariate and _titled(report.label(covariate), level_name(report, covariate, value))


def group_title(report: AnyReport, group: str) -> str:
    return group and _titled(report.labels(report.settings.by), report.label(group))


def _titled(name: str, value: str) -> str:
    """A long value speaks for itself, and leaves no room."""
    return f"{name}: {value}" if len(name + value) <= _SHORT_TITLE or len(value) <= _CODE else value


def jitter(count: int) -> Floats:
    """Evenly between -0.5 and 0.5, and the same every time."""
    return np.asarray((np.arange(count) * _GOLDEN + 0.5) % 1 - 0.5)


def in_parts(
    name: str,
    items: list[Any],
    chart: Callable[[list[Any], list[str]], Chart],
    report: AnyReport,
    most: int = len(COLOURS),
) -> dict[str, Chart]:
    """A figure for each run of at `most` so many lines or rows. `chart` takes them, and what its caption must add."""
    parts = [each.tolist() for each in np.array_split(np.array(items, object), -(-len(items) // most))]
    return {
        name if number == 1 else f"{name}-{number}": chart(
            part, [report.words("charts.means.part", part=number, parts=len(parts))] * (len(parts) > 1)
        )
        for number, part in enumerate(parts, 1)
    }


def covariate_scale(report: AnyReport, axes: Axes, name: str, values: pd.Series) -> None:
    """The horizontal axis: of dates, of whole years or days, or as `axes` in the settings asks."""
    if report.is_date(name):
        # Matplotlib counts days from 1970 too.
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(AutoDateFormatter(locator))  # type: ignore[no-untyped-call]
    elif getattr(report.settings, "axes", {}).get(name) == "log" and values.max() > 0:
        if values.min() > 0:
            axes.set_xscale("log")
        else:
            log_axis_with_zero(axes, values[values > 0].min(), values.max())
    elif name and values.min() % 1 == values.max() % 1 == 0 and values.max() - values.min() > 1:
        axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))


def some_groups(report: AnyReport, shown: int) -> list[str]:
    return report.those("charts", {"some_groups": shown < len(report.groups)}, count=shown, total=len(report.groups))


def one_group(report: AnyReport, group: str) -> list[str]:
    return report.those("charts", {"one_group": group}, group=report.label(group))


def band(axes: Axes, rows: pd.DataFrame, colour: str) -> None:
    axes.fill_between(rows["x"], rows["lower"], rows["upper"], color=colour, alpha=0.16, linewidth=0)


def by_rank(rows: pd.DataFrame) -> pd.DataFrame:
    """From the lowest estimate up, with the column `rank`. Of very many, some at even steps."""
    ordered = rows.sort_values("estimate", kind="stable").assign(rank=range(1, len(rows) + 1))
    return ordered.iloc[evenly(len(rows), _MOST_RANKED)]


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


def scatter_data(
    axes: Axes, rows: pd.DataFrame, others: Any, along: str, colour: str = GREY, alpha: float = 0.5
) -> None:
    """The observations on the axis `along`: larger for more trials, and as triangles where censored."""
    if rows.empty:
        return
    amount = rows["weight"].fillna(1).to_numpy(float) * rows["trials"].fillna(1).to_numpy(float)
    base = float(np.interp(len(rows), [20, 200, 2000], [34, 16, 7]))
    sizes = np.clip(base * amount / np.mean(amount), 4, 6 * base)
    for side in rows["side"].unique():
        chosen = (rows["side"] == side).to_numpy()
        values, other = rows["value"].to_numpy()[chosen], np.asarray(others)[chosen]
        x, y = (values, other) if along == "x" else (other, values)
        marker = _CENSORED[along].get(side, "o")
        # Dots of one size share one shape in the file.
        look = {"s": sizes[chosen], "rasterized": len(rows) > MAX_SIZED_DOTS} if np.ptp(sizes) else {"s": base}
        sns.scatterplot(x=x, y=y, marker=marker, color=colour, alpha=alpha, linewidth=0, ax=axes, **look)


def data_remarks(report: AnyReport, rows: pd.DataFrame, is_sample: bool | None = None) -> list[str]:
    """What a caption must add about these observations. By default they are a sample if any group has more."""
    counts = report.usable.drop_duplicates("group").set_index("group")["n"]
    drawn = report.table(schema.Observations).groupby("group")["weight"].sum()
    applies = {
        "sizes": rows["trials"].nunique() > 1 or rows["weight"].nunique() > 1,
        "triangles": rows["side"].isin(["above", "below"]).any(),
        "midpoints": (rows["side"] == "between").any(),
        "subsample": (counts - drawn).max() > 0 if is_sample is None else is_sample,
    }
    return report.those("charts.data", applies) + [report.words("likelihoods.missed")] * report.is_of_sites


def response_limits(
    report: AnyReport, axes: Axes, along: str, data: pd.Series, fitted: pd.DataFrame, headroom: bool = False
) -> tuple[float, float]:
    """Set the axis of the response: percentages for proportions, and logarithmic, with room for zero, if very skewed.

    It holds all the data. Estimates and intervals can be endless, so they widen it only by the data's own range.
    """
    axis, set_scale = (axes.xaxis, axes.set_xscale) if along == "x" else (axes.yaxis, axes.set_yscale)
    numbers = fitted.reindex(columns=["estimate", "lower", "upper"]).to_numpy(float)
    numbers, seen = numbers[np.isfinite(numbers)], data[np.isfinite(data)].to_numpy(float)
    if len(np.unique(seen)) < 2 or report.is_proportion:
        seen = np.append(seen, numbers)
    is_wide = report.data.is_skewed or (report.data.censored and 0 < WIDE_RATIO * seen.min() < seen.max())
    if report.is_proportion:
        percent_axis(axis, report.words)
    elif is_wide and seen.min() > 0:
        set_scale("log")
        numbers = numbers[numbers > 0]
    elif is_wide and seen.max() > 0:
        set_scale("symlog", linthresh=10 ** np.floor(np.log10(seen[seen > 0].min())), linscale=0.5)
    scale = axis.get_transform()
    seen, numbers = scale.transform(seen), scale.transform(numbers)
    reach = np.ptp(seen) / (2 if axis.get_scale() != "linear" else 1)
    held = np.append(seen, np.clip(numbers, seen.min() - reach, seen.max() + reach))
    span = np.ptp(held) or abs(held[0]) or 1.0
    least, most = scale.inverted().transform(
        [held.min() - 0.05 * span, held.max() + (0.15 if headroom else 0.05) * span]
    )
    axes.set(**{f"{along}lim": (least, most)})
    # An interval that runs off the axis stops short of the headroom.
    return float(least), float(scale.inverted().transform([held.max() + 0.05 * span])[0])


def response_axis_label(report: AnyReport) -> str:
    is_named = report.settings.exposure or report.is_of_sites
    return report.quantity() if report.is_proportion or is_named else report.response
