"""Figures of `kind: likelihood`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from verosim.figures.chart import Chart
from verosim.figures.marks import count_bars, line
from verosim.figures.style import BLUE, GREEN, GREY, INK, RED, axis_labels, legend, line_style, panels, panels_height
from verosim.kinds.likelihood import schema
from verosim.kinds.teaching.phrases import all_rows, group_text, parameter_columns
from verosim.study.likelihood import LikelihoodSettings
from verosim.tables.schema import Schema
from verosim.wording.report import Report

Likelihood = Report[LikelihoodSettings]
# Below this log-likelihood the likelihood itself is too small for an axis.
LOWEST_DRAWN = -200
DEEPEST_DROP = 10


def charts(report: Likelihood) -> dict[str, Chart]:
    words, curves = report.words, report.table(schema.Curves)
    names = parameter_columns(curves)
    first = curves.group.iloc[0]
    found: dict[str, Chart] = {}

    def add(
        name: str, key: str, draw: Callable[[Likelihood, Figure], None], height: float = 3.2, group: str = ""
    ) -> None:
        fields = {"parameters": words.listed(map(report.parameter, names)), "level": report.confidence}
        caption, alt = (words(f"likelihood.{key}.{part}", **fields) for part in ("caption", "alt"))
        if group:
            caption = words("teaching.in_group", group=report.label(group), sentence=caption)
        found[name] = Chart(caption, alt, partial(draw, report), height)

    if len(report.table(schema.Frequencies)):
        add("frequencies", "frequencies", _draw_frequencies, 2.6)
    if len(names) == 2:
        add("surface", "surface", _draw_surface, 0.8 + panels_height(curves.group.nunique()))
    else:
        scaled = "scaled_" * _is_scaled(all_rows(curves))
        add("likelihood", f"{scaled}curve", partial(_draw_curves, logs=False))
        add("loglik", f"{scaled}logs", partial(_draw_curves, logs=True))
        if _first_group(report, schema.Curves).rows.nunique() > 1:
            add("narrowing", "narrowing", _draw_narrowing, 5.2, first)
    if (_resolutions(report).error > 0).sum() > 1:
        add("resolution", "resolution", _draw_resolution, 2.8, first)
    if len(path := report.table(schema.Ascent)):
        add("ascent", "ascent", _draw_ascent, 2.6 if len(parameter_columns(path)) == 1 else 4.4, first)
    return found


def _first_group(report: Likelihood, which: type[Schema]) -> pd.DataFrame:
    """The rows of the first group that has a maximum."""
    table = report.table(which)
    return table[table.group == report.table(schema.Curves).group.iloc[0]]


def _is_scaled(curves: pd.DataFrame) -> bool:
    return bool(len(curves[["group", "rows"]].drop_duplicates()) > 1 or not abs(curves.loglik.max()) < -LOWEST_DRAWN)


def _resolutions(report: Likelihood) -> pd.DataFrame:
    best = all_rows(_first_group(report, schema.Best))
    return best[best.method == "grid"].sort_values("points")


def _draw_frequencies(report: Likelihood, figure: Figure) -> None:
    words, settings, bars = report.words, report.settings, report.table(schema.Frequencies)
    axes = figure.subplots()
    if bars.width.any():
        axes.bar(bars.x, bars["count"], width=bars.width, color=BLUE)
    else:
        count_bars(axes, bars.x, bars["count"], color=BLUE, width=0.7)
    if settings.success:
        axes.set_xticks([0, 1], [report.label("0"), report.label("1")])
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    named = isinstance(settings.response, str) and not settings.trials
    value = "teaching.proportion" if settings.trials or settings.observed else "teaching.value"
    axis_labels(figure, report.label(str(settings.response)) if named else words(value), words("likelihood.times"))


def _plot_curves(report: Likelihood, axes: Axes, curves: dict[str, pd.DataFrame], *, logs: bool, scaled: bool) -> None:
    for position, (label, curve) in enumerate(curves.items()):
        name = parameter_columns(curve)[0]
        depth = curve["drop"] if scaled else -curve.loglik
        line(axes, curve[name], depth if logs else np.exp(-depth), label=label or None, **line_style(position))
    key = ("scaled_" * scaled) + ("negative_log" if logs else "plain")
    axes.set(xlabel=report.parameter(name), ylabel=report.words(f"likelihood.axis.{key}"))
    if not logs:
        axes.set_ylim(bottom=0)
    elif len(curves) > 1:
        axes.set_ylim(-0.3, DEEPEST_DROP)


def _draw_curves(report: Likelihood, figure: Figure, *, logs: bool) -> None:
    curves, axes = all_rows(report.table(schema.Curves)), figure.subplots()
    scaled, name = _is_scaled(curves), parameter_columns(curves)[0]
    by_label = {group_text(report, group): curve for group, curve in curves.groupby("group", sort=False)}
    _plot_curves(report, axes, by_label, logs=logs, scaled=scaled)
    if len(by_label) == 1:
        best = all_rows(report.table(schema.Best)).query("method == 'mle'").dropna(subset=[name])
        axes.axvline(
            best[name].iloc[0], color=RED, linestyle="--", linewidth=1, label=report.words("likelihood.maximum")
        )
        points = all_rows(report.table(schema.Points))
        if len(points) and len(parameter_columns(points)) == 1:
            depth = best.loglik.iloc[0] * scaled - points.loglik
            heights = depth if logs else np.exp(-depth)
            axes.plot(points[name], heights, "o", color=INK, clip_on=False, label=report.words("likelihood.chosen"))
    legend(figure)


def _draw_narrowing(report: Likelihood, figure: Figure) -> None:
    subsets = _first_group(report, schema.Curves).groupby("rows")
    curves = {report.words("likelihood.rows", count=rows): curve for rows, curve in subsets}
    for axes, logs in zip(figure.subplots(2, sharex=True), (False, True), strict=True):
        _plot_curves(report, axes, curves, logs=logs, scaled=True)
    figure.axes[0].set_xlabel("")
    legend(figure)


def _draw_surface(report: Likelihood, figure: Figure) -> None:
    words, surfaces = report.words, dict(list(all_rows(report.table(schema.Curves)).groupby("group", sort=False)))
    x, y = parameter_columns(report.table(schema.Curves))
    cutoff = report.table(schema.Cutoffs).region.iloc[0]
    best, path = all_rows(report.table(schema.Best)), report.table(schema.Ascent)
    marks: dict[str, Artist] = {words("likelihood.region", level=report.confidence): Line2D([], [], color=RED)}
    looks: dict[str, Any] = {
        "grid": {"marker": "s", "color": GREEN, "fillstyle": "none"},
        "mle": {"marker": "+", "color": INK},
    }
    grid = panels(figure, [group_text(report, group) for group in surfaces])
    for axes, (group, surface) in zip(grid, surfaces.items(), strict=True):
        drops = surface.pivot(index=y, columns=x, values="drop").clip(upper=1e12)
        if min(drops.shape) > 1:
            levels = [level for level in (10, 30, 100, 300, 1000, 3000) if level > cutoff]
            contours = axes.contour(drops.columns, drops.index, drops, levels, colors=GREY, linewidths=0.8)
            axes.clabel(contours, fmt=lambda level: words.number(-level), fontsize=8)
            axes.contour(drops.columns, drops.index, drops, [cutoff], colors=RED)
            # The ascent may start far off the map.
            axes.autoscale(False)
        for method, look in looks.items():
            if len(point := best[(best.group == group) & (best.method == method)][:1]):
                (marks[words(f"likelihood.method.{method}")],) = axes.plot(
                    point[x], point[y], ls="", ms=7, mew=1.3, **look
                )
        if len(steps := path[path.group == group]):
            (marks[words("likelihood.method.ascent")],) = axes.plot(steps[x], steps[y], ".-", color=BLUE, linewidth=0.8)
    legend(figure, marks)
    axis_labels(figure, report.parameter(x), report.parameter(y))


def _draw_resolution(report: Likelihood, figure: Figure) -> None:
    searches, axes = _resolutions(report).query("error > 0"), figure.subplots()
    line(axes, searches.points.astype(float), searches.error, marker="o", color=BLUE)
    axes.set(xscale="log", yscale="log")
    axis_labels(figure, report.words("likelihood.points"), report.words("likelihood.error"))


def _draw_ascent(report: Likelihood, figure: Figure) -> None:
    path, best = _first_group(report, schema.Ascent), all_rows(_first_group(report, schema.Best))
    best = best[best.method == "mle"].iloc[0]
    names = parameter_columns(path)
    titles = [*map(report.parameter, names), report.words("likelihood.loglik")]
    for axes, column in zip(panels(figure, titles, sharex=True), [*names, "loglik"], strict=True):
        target = axes.axhline(best[column], color=RED, linestyle="--", linewidth=1)
        line(axes, path.step, path[column], marker="o", markersize=3, markeredgewidth=0, color=BLUE)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    legend(figure, {report.words("likelihood.maximum"): target})
    axis_labels(figure, report.words("likelihood.step"), "")
