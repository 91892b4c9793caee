"""Censored data: Kaplan-Meier curves with bands, censor marks and numbers at risk, or Turnbull's; and the fit."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from verosim.answers.layouts import MAX_PANELS
from verosim.figures.chart import Chart
from verosim.figures.style import INK, TEXT_SIZE, axis_labels, legend, line_style, panels, panels_height, percent_axis
from verosim.kinds.fit import schema
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled.figures.shared import group_title, in_parts, level_name, level_place, some_groups

_MOST_BANDS = 4
_RISK_ROW = 0.22
"""Inches."""


def charts(fit: FitReport) -> dict[str, Chart]:
    found = dict[str, Chart]()
    for factor, name in fit.survival_names.items():
        steps = fit.rows(schema.LevelCdf, model="", factor=factor)
        found |= in_parts(name, list(steps["level"].unique()), partial(_chart, fit, steps), fit)
        if len(rows := fit.leading(schema.LevelCdf, factor=factor, method="adjusted").dropna(subset="probability")):
            found |= in_parts(f"{name}-adjusted", list(rows["level"].unique()), partial(_adjusted, fit, rows), fit)
    return found


def _adjusted(fit: FitReport, rows: pd.DataFrame, levels: list[str], part: list[str]) -> Chart:
    words, (factor, model), groups = fit.words, rows[["factor", "model"]].iloc[0], rows["group"].unique()[:MAX_PANELS]
    start = rows.drop_duplicates(["group", "level"]).assign(x=0.0, probability=0.0, lower=0.0, upper=0.0)
    rows, has_bands = pd.concat([start, rows]), len(levels) <= _MOST_BANDS

    def draw(figure: Figure) -> None:
        entries = {}
        for axes, group in zip(panels(figure, [group_title(fit, each) for each in groups]), groups, strict=True):
            for level in levels:
                own = rows[(rows["group"] == group) & (rows["level"] == level)]
                colour = line_style(level_place(fit, factor, level, rows["level"]))["color"]
                entries[level_name(fit, factor, level)] = _draw_steps(axes, own, colour, has_bands)
            axes.set_ylim(-0.02, 1.02)
            percent_axis(axes.yaxis, words)
        legend(figure, entries, fit.label(factor))
        axis_labels(figure, fit.response, words("charts.survival.y"))

    others = fit.labels([name for name in fit.covariates_of(model) if name != factor])
    fields = {"factor": fit.label(factor), "others": others, "model": fit.model(model), "level": fit.confidence}
    said = [words(f"charts.survival.{key}", **fields) for key in ["adjusted", *["bands"] * has_bands]]
    caption = " ".join([*said, *part, *some_groups(fit, len(groups))])
    return Chart(caption, words("charts.survival.adjusted_alt", **fields), draw, panels_height(len(groups)))


def _chart(fit: FitReport, steps: pd.DataFrame, levels: list[str], part: list[str]) -> Chart:
    words, factor, every = fit.words, steps["factor"].iloc[0], steps["level"]
    fitted = fit.leading(schema.LevelCdf, factor=factor, method="")
    groups = list(fitted["group"].unique())[:MAX_PANELS]
    is_survival = not steps["method"].eq("turnbull").any()
    risks = steps[(steps["group"] == groups[0]) & steps["at_risk"].notna()] if is_survival and not groups[1:] else None
    has_bands = is_survival and len(levels) <= _MOST_BANDS
    styles = {level: line_style(level_place(fit, factor, level, every) if factor else 0) for level in levels}

    def draw(figure: Figure) -> None:
        if risks is None:
            grid = panels(figure, [group_title(fit, group) for group in groups])
        else:
            axes, below = figure.subplots(2, sharex=True, height_ratios=[2.6, _RISK_ROW * len(levels)])
            grid = [axes]
            _draw_risks(fit, below, risks, styles)
        entries = {}
        for axes, group in zip(grid, groups, strict=True):
            for level, style in styles.items():
                data, curve = (rows[(rows["group"] == group) & (rows["level"] == level)] for rows in (steps, fitted))
                data = data.dropna(subset="probability")
                if data.empty:
                    continue
                if is_survival:
                    entries[level] = _draw_steps(axes, data, style["color"], has_bands)
                    curve = curve[curve["x"] <= data["x"].max()]
                else:
                    look = {"drawstyle": "steps-post", "color": style["color"]}
                    (entries[level],) = axes.plot(data["x"], data["probability"], **look)
                height = 1 - curve["probability"] if is_survival else curve["probability"]
                axes.plot(curve["x"], height, color=style["color"], linestyle="--", linewidth=1.1)
            if fit.data.is_skewed and not is_survival:
                axes.set_xscale("log")
            axes.set_ylim(-0.02, 1.02)
            percent_axis(axes.yaxis, words)
        if factor:
            names = {level_name(fit, factor, level): line for level, line in entries.items()}
            legend(figure, names, fit.label(factor))
        if risks is None:
            axis_labels(figure, fit.response, y)
        else:
            grid[0].set(xlabel=fit.response, ylabel=y)
            grid[0].tick_params(labelbottom=True)

    y = words("charts.survival.y" if is_survival else "charts.cdf.at_most")
    model, total = fitted["model"].iloc[0], fit.covariates[factor].values if factor else 1
    applies = {
        "kaplan_meier" if is_survival else "turnbull": True,
        "bands": has_bands,
        "independent": has_bands and (fit.descriptions[model].variances or fit.headline["alike_in"].ne("").any()),
        "censored": is_survival and steps["is_censored"].any(),
        "fitted": True,
        "averaged": len(fit.covariates_of(model)) > 1,
    }
    by = words("charts.survival.by", factor=fit.label(factor)) if factor else ""
    fields = {"by": by, "response": fit.response, "model": fit.model(model), "level": fit.confidence}
    said = fit.those("charts.survival", applies, **fields)
    said += [words("charts.curve.first", shown=every.nunique(), total=total)] * (every.nunique() < total)
    height = panels_height(len(groups)) + (0 if risks is None else 0.45 + _RISK_ROW * len(levels))
    caption = " ".join([*said, *part, *some_groups(fit, len(groups))])
    return Chart(caption, words("charts.survival.alt", **fields), draw, round(height, 2))


def _draw_steps(axes: Axes, rows: pd.DataFrame, colour: str, has_band: bool) -> Any:
    marks = rows[rows["is_censored"]]
    if has_band:
        look: dict[str, Any] = {"step": "post", "color": colour, "alpha": 0.14, "linewidth": 0}
        axes.fill_between(rows["x"], 1 - rows["upper"], 1 - rows["lower"], **look)
    axes.plot(marks["x"], 1 - marks["probability"], "|", color=colour, markersize=6, markeredgewidth=0.8)
    return axes.plot(rows["x"], 1 - rows["probability"], drawstyle="steps-post", color=colour)[0]


def _draw_risks(fit: FitReport, axes: Axes, risks: pd.DataFrame, styles: dict[str, dict[str, Any]]) -> None:
    """A row for each level, which a stroke of its colour stands for."""
    for place, (level, style) in enumerate(styles.items()):
        axes.plot(
            [-0.15, -0.08], [place] * 2, color=style["color"], transform=axes.get_yaxis_transform(), clip_on=False
        )
        for row in risks[risks["level"] == level].itertuples():
            look: dict[str, Any] = {"ha": "center", "va": "center", "size": 0.88 * TEXT_SIZE, "color": INK}
            axes.text(row.x, place, fit.words.number(row.at_risk, 12), **look)
    axes.set_xticks(np.unique(risks["x"]))
    axes.set_ylim(len(styles) - 0.5, -0.5)
    axes.set_title(fit.words("charts.survival.at_risk"), loc="left", size=0.88 * TEXT_SIZE, weight="bold", pad=3)
    axes.set_axis_off()
