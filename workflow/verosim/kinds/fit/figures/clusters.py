"""The clusters of a mixed model: each one's effect with its interval, and each one's fit over its own data."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from verosim.figures.chart import Chart
from verosim.figures.style import BLUE, COLOURS, GREY, PALE, axis_labels, distinct, legend, named_rows, panels
from verosim.kinds.fit import schema
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.figures.shared import (
    MAX_ROWS,
    by_rank,
    covariate_scale,
    data_remarks,
    jitter,
    level_place,
    one_group,
    response_axis_label,
    response_limits,
    scatter_data,
)

MAX_EFFECT_FIGURES = 6


def charts(fit: FitReport) -> dict[str, Chart]:
    """For the model of the finding; with groups, in the first that has a mixed one."""
    effects = fit.leading(schema.Random)
    effects = effects[effects["term"] != ""]  # A site's own state is no effect.
    if effects.empty or len(fit.leading(schema.Studies)):  # whose forest shows each cluster
        return {}
    first = effects.head(1)
    # An sd of 0 leaves every cluster at 0, which the page says in words.
    varying = [
        rows
        for _, rows in fit.of_models(first, effects).groupby(["factor", "parameter", "term"], sort=False)
        if not _has_vanished(fit, next(rows.itertuples()))
    ]
    remarks = one_group(fit, first["group"].iloc[0])
    found = {}
    if len(lines := fit.of_models(first, fit.table(schema.ClusterLines))):
        data = fit.of_models(first, fit.table(schema.ClusterObservations))
        found["clusters"] = _over_data(fit, lines, data, remarks)
    if len(varying) > MAX_EFFECT_FIGURES:
        remarks = [*remarks, fit.words("fit_clusters.figure.first", shown=MAX_EFFECT_FIGURES, total=len(varying))]
    for number, rows in enumerate(varying[:MAX_EFFECT_FIGURES], 1):
        found[f"clusters-{number}"] = _effects(fit, rows, remarks)
    return found


def _has_vanished(fit: FitReport, row: Any) -> bool:
    variances = fit.descriptions[row.model].variances
    name = next(
        name for name, each in variances.items() if (name.parameter, *each) == (row.parameter, row.factor, row.term, "")
    )
    # The effects are those of the maximum-likelihood fit, so its own sd decides, and not REML's.
    return bool(fit.rows(schema.Estimates, group=row.group, model=row.model, **name._asdict())["estimate"].eq(0).all())


def _names(fit: FitReport, rows: pd.DataFrame) -> list[str] | None:
    """None unless the data are public: the labels may be people's names, as in random.csv."""
    if not fit.is_public:
        return None
    is_crossed = ":" in rows["factor"].iloc[0]
    return [fit.label(level.replace(":", " / ") if is_crossed else level) for level in rows["level"]]


def _effects(fit: FitReport, every: pd.DataFrame, remarks: list[str]) -> Chart:
    words, first = fit.words, next(every.itertuples())
    rows = by_rank(every)
    names = _names(fit, rows) if len(rows) <= MAX_ROWS else None
    measure = fit.descriptions[first.model][first.parameter].effect().measure
    is_ratio = measure.endswith("ratio")
    values = rows["estimate"].to_numpy() + np.outer([0, -1, 1], fit.normal_score * rows["se"])
    estimate, lower, upper = np.exp(values) if is_ratio else values
    effect = fit.whole_effect(first.model, first.parameter, first.term)
    fields = {"factor": fit.factor(first.factor), "effect": effect, "count": len(every), "shown": len(rows)}

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.axvline(int(is_ratio), color=GREY, linewidth=1, linestyle="--")
        axes.hlines(rows["rank"], lower, upper, color=BLUE if names else PALE, linewidth=1.6 if names else 1)
        axes.scatter(estimate, rows["rank"], s=26 if len(rows) <= MAX_ROWS else 8, color=BLUE, linewidth=0, zorder=3)
        if is_ratio and upper.max() > 4 * lower.min():
            axes.set_xscale("log")
        axes.set_yticks(*((rows["rank"], distinct(names, 26)) if names else ([],)))
        axes.tick_params(axis="y", length=0)
        sns.despine(ax=axes, left=True)
        axis_labels(figure, words(f"fit_clusters.figure.axis.{measure}"), fit.factor(first.factor))

    applies = {"effects": True, "thinned": len(rows) < len(every), "unnamed": not names}
    caption = " ".join(fit.those("fit_clusters.figure", applies, **fields) + remarks)
    height = round(1.3 + 0.22 * len(rows), 2) if names else 3.6
    return Chart(caption, words("fit_clusters.figure.effects_alt", level=fit.confidence, **fields), draw, height)


def _over_data(fit: FitReport, lines: pd.DataFrame, data: pd.DataFrame, remarks: list[str]) -> Chart:
    words, first = fit.words, next(lines.itertuples())
    clusters, factors = lines.drop_duplicates("cluster"), fit.factors_of(first.model)
    places = {cell: place for place, cell in enumerate(sorted(lines["cell"].unique()))}
    if len(factors) == 1:
        places = {cell: level_place(fit, factors[0], cell, ()) for cell in places}
    cells = sorted(places, key=places.__getitem__)
    # Where cells outnumber the colours, each line keeps to its own cluster and needs no key.
    has_key = len(cells) > 1 and max(places.values()) < len(COLOURS)
    colours = {cell: COLOURS[places[cell]] if has_key else BLUE for cell in cells}
    names = _names(fit, clusters) or [""] * len(clusters)
    columns = 3 if len(clusters) <= 18 else 4

    def in_panels(figure: Figure) -> None:
        grid = panels(figure, names, columns, sharex=True, sharey=True)
        for axes, cluster in zip(grid, clusters["cluster"], strict=True):
            for cell, line in lines[lines["cluster"] == cluster].groupby("cell"):
                dots = data[(data["cluster"] == cluster) & (data["cell"] == cell)]
                scatter_data(axes, dots, dots["x"], "y", colours[cell])
                axes.plot(line["x"], line["typical"], color=GREY, linestyle="--", linewidth=1)
                axes.plot(line["x"], line["estimate"], color=colours[cell])
        covariate_scale(fit, grid[0], first.covariate, lines["x"])
        response_limits(fit, grid[0], "y", data["value"], lines)
        finish(figure, fit.label(first.covariate), response_axis_label(fit))

    def in_rows(figure: Figure) -> None:
        axes = figure.subplots()
        _draw_rows(axes, lines, data, colours)
        response_limits(fit, axes, "x", data["value"], lines)
        named_rows(axes, names, 26)
        finish(figure, response_axis_label(fit), fit.factor(first.factor))

    def finish(figure: Figure, x: str, y: str) -> None:
        if has_key:
            entries = {fit.label(cell): Line2D([], [], color=colour) for cell, colour in colours.items()}
            legend(figure, entries, fit.labels(factors))
        axis_labels(figure, x, y)

    total = fit.rows(shared.Clusters, group=first.group, model=first.model, factor=first.factor)["count"].iloc[0]
    fields = {"factor": fit.factor(first.factor), "quantity": fit.quantity(first.quantity), "response": fit.response}
    fields |= {"covariate": fit.label(first.covariate), "factors": fit.labels(factors)}
    applies = {
        "lines" if first.covariate else "rows": True,
        "colours": has_key,
        "own_medians": len(fit.numbers_of(first.model)) > bool(first.covariate),
        "some": len(clusters) < total,
        "unnamed": not any(names),
    }
    said = fit.those("fit_clusters.figure", applies, shown=len(clusters), total=total, **fields)
    caption = " ".join([*said, *data_remarks(fit, data, is_sample=not data["is_whole"].all()), *remarks])
    alt = words("fit_clusters.figure.data_alt", **fields)
    if first.covariate:
        return Chart(caption, alt, in_panels, round(1.2 + 1.25 * -(-len(clusters) // columns), 2))
    return Chart(caption, alt, in_rows, round(1.6 + len(clusters) * (0.4 if len(clusters) <= 12 else 0.28), 2))


def _draw_rows(axes: Axes, lines: pd.DataFrame, data: pd.DataFrame, colours: dict[str, str]) -> None:
    """A row for each cluster, in which its cells lie side by side."""
    by_cluster = lines.groupby("cluster", sort=False)
    width = 0.7 / by_cluster["cell"].transform("size")
    lines = lines.assign(y=by_cluster.ngroup() - 0.35 + (by_cluster.cumcount() + 0.5) * width, width=width)
    for cell, own in lines.groupby("cell"):
        dots = data.merge(own[["cluster", "cell", "y", "width"]])
        scatter_data(axes, dots, dots["y"] + 0.7 * dots["width"] * jitter(len(dots)), "x", colours[str(cell)])
        axes.scatter(own["estimate"], own["y"], c=colours[str(cell)], marker="D", s=44, edgecolor="black", zorder=3)
