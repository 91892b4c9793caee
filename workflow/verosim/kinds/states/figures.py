"""Figures of `kind: states`. A state has the same colour, dashes and marker in all of them."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from verosim.figures.chart import Chart, Drawing
from verosim.figures.marks import line
from verosim.figures.style import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    PALE,
    axis_labels,
    legend,
    line_style,
    named_rows,
    panels,
    panels_height,
    percent_axis,
)
from verosim.kinds.modelled.figures.shared import covariate_scale
from verosim.kinds.states import schema
from verosim.kinds.states.report import StatesReport
from verosim.study.states import StatesSettings
from verosim.wording.report import Report

MARKERS = "o^sDvP"


def charts(source: Report[StatesSettings]) -> dict[str, Chart]:
    report = StatesReport.of(source)
    if report.described is None:
        return {}
    words, found = report.words, dict[str, Chart]()

    def add(name: str, draw: Drawing, height: float, *remarks: str, **fields: str) -> None:
        found[name] = report.chart(f"states.figure.{name.partition('-')[0]}", draw, height, remarks, **fields)

    responses = list(report.table(schema.Responses).itertuples())
    for number, response in enumerate(responses, 1):
        remark = words("states.figure.logarithmic") * response.is_logged
        draw = partial(_draw_distribution, report, response)
        add(f"distribution-{number}", draw, 3.2, remark, response=report.label(response.response))
    for number, (covariate, rows) in enumerate(report.table(schema.Switches).groupby("covariate", sort=False), 1):
        remarks = [report.held(but=covariate), words("states.figure.first_levels") * bool(rows["is_cut"].any())]
        height = panels_height(len(report.states), 1 if rows["level"].iloc[0] else 2) + 0.4
        draw = partial(_draw_switching, report, rows)
        add(f"switching-{number}", draw, height, *remarks, covariate=report.label(covariate))
    decoded = report.table(schema.Decoded)
    if len(report.states) > 1:
        count, part = decoded["sequence"].nunique(), ""
        if len(decoded) < report.facts["rows"]:
            part = words("states.figure.part", shown=len(decoded), total=int(report.facts["rows"]))
        if report.settings.declares_sequences and decoded["value"].notna().any():
            draw = partial(_draw_decoded, report, responses[0])
            add("decoded", draw, 1.2 + 1.4 * count, part, response=report.label(responses[0].response))
        if decoded["east"].notna().any():
            track = report.settings.coordinates
            scale = words("states.figure.scale", column=report.label(track.x)) if track and track.x else ""
            add("track", partial(_draw_track, report), 4.2 if count == 1 else 2.8 * -(-count // 2), scale, part)
    if count := report.table(schema.Residuals)["response"].nunique():
        add("residuals", partial(_draw_residuals, report), panels_height(count) + 0.4)
    return found


def _angle_ticks(axis: Any) -> None:
    axis.set_ticks(np.pi * np.linspace(-1, 1, 5), ["−π", "−π/2", "0", "π/2", "π"])


def _draw_distribution(report: StatesReport, response: Any, figure: Figure) -> None:
    words, axes = report.words, figure.subplots()
    bins, expected = (report.own(each, response=response.response) for each in (schema.Histograms, schema.Expected))
    widths = bins["right"] - bins["left"]
    bars: dict[str, Any] = {"color": PALE, "edgecolor": "white", "linewidth": 0.5, "align": "edge"}
    axes.bar(bins["left"], bins["height"], widths, label=words("states.figure.observed"), **bars)
    dots: dict[str, Any] = {"marker": "o", "markersize": 4} if response.is_discrete else {}
    total = expected.groupby("x", as_index=False)["height"].sum()
    line(axes, total["x"], total["height"], color=INK, linewidth=1.1, label=words("states.figure.model"), zorder=4)
    for state, own in expected.groupby("state") if len(report.states) > 1 else ():
        line(axes, own["x"], own["height"], label=report.state(state), linewidth=2.4, **line_style(state - 1), **dots)
    if response.is_logged:
        axes.set_xscale("log")
    elif response.is_angle:
        _angle_ticks(axes.xaxis)
    elif response.is_discrete:
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    # A density may rise without end at a limit, and would then flatten the bars.
    axes.set_ylim(0, 1.05 * min(max(bins["height"].max(), total["height"].max()), 1.6 * bins["height"].max()))
    legend(figure)
    axis_labels(figure, report.label(response.response), words("states.figure.density"))


def _draw_switching(report: StatesReport, rows: pd.DataFrame, figure: Figure) -> None:
    words, marks = report.words, {}
    titles = [words("states.figure.leaving", state=report.state(each)) for each in report.states]
    is_factor = bool(rows["level"].iloc[0])
    grid = panels(figure, titles, 1 if is_factor else 2, sharex=True)
    for axes, (_, leaving) in zip(grid, rows.groupby("from"), strict=True):
        for place, (state, own) in enumerate(leaving.groupby("to")):
            style = line_style(state - 1)
            if is_factor:
                y = own["x"] + 0.2 * (place - (len(report.states) - 2) / 2)
                axes.hlines(y, own["lower"], own["upper"], color=style["color"])
                axes.plot(own["estimate"], y, MARKERS[state - 1], color=style["color"])
                named_rows(axes, list(map(report.label, own["level"])))
            else:
                axes.fill_between(own["x"], own["lower"], own["upper"], color=style["color"], alpha=0.18, linewidth=0)
                line(axes, own["x"], own["estimate"], **style)
                axes.set_ylim(0, min(1.05 * np.nanmax(leaving[["estimate", "upper"]]), 1.02))
                covariate_scale(report, axes, rows["covariate"].iloc[0], own["x"])
            marks[state] = axes.lines[-1]
        percent_axis(axes.xaxis if is_factor else axes.yaxis, words)
    legend(figure, {report.state(state): marks[state] for state in sorted(marks)}, words("charts.to_state"))
    labels = report.label(rows["covariate"].iloc[0]), words("states.figure.chance")
    axis_labels(figure, *(labels[::-1] if is_factor else labels))


def _by_sequence(report: StatesReport, figure: Figure, columns: int, **sharing: Any) -> list[tuple[Axes, pd.DataFrame]]:
    names, parts = zip(*report.table(schema.Decoded).groupby("sequence", sort=False), strict=True)
    return list(zip(panels(figure, report.sequence_names(names), columns, **sharing), parts, strict=True))


def _draw_states(report: StatesReport, axes: Axes, rows: pd.DataFrame, x: str, y: str) -> None:
    for state in report.states:
        own = rows[rows["state"] == state]
        style: dict[str, Any] = {"color": COLOURS[state - 1], "markersize": 3.8, "markeredgewidth": 0, "zorder": 3}
        axes.plot(own[x], own[y], MARKERS[state - 1], label=report.state(state), **style)


def _draw_decoded(report: StatesReport, response: Any, figure: Figure) -> None:
    for axes, rows in _by_sequence(report, figure, 1, sharex=True, sharey=True):
        whole = rows.set_index("step")["value"].reindex(range(1, rows["step"].max() + 1))
        axes.plot(whole.index, whole, color=PALE, linewidth=0.8)
        _draw_states(report, axes, rows, "step", "value")
        if response.is_logged:
            axes.set_yscale("log")
        elif response.is_angle:
            _angle_ticks(axes.yaxis)
    legend(figure, title=report.words("charts.state"))
    axis_labels(figure, report.words("states.figure.step"), report.label(response.response))


def _draw_track(report: StatesReport, figure: Figure) -> None:
    assert report.settings.coordinates
    unit = " km" if report.settings.coordinates.lat else ""
    for axes, rows in _by_sequence(report, figure, 2):
        points = rows[["east", "north"]].to_numpy()
        # A row's step leads to the next position.
        steps = np.stack([points[:-1], points[1:], np.nan * points[1:]], axis=1)
        for state in report.states:
            own = steps[(rows["state"] == state).to_numpy()[:-1]]
            axes.plot(*own.reshape(-1, 2).T, color=COLOURS[state - 1], linewidth=0.9)
        _draw_states(report, axes, rows, "east", "north")
        axes.plot(0, 0, "*", color=INK, markersize=9, zorder=4, label=report.words("states.figure.start"))
        axes.set_aspect("equal", adjustable="datalim")
        axes.set_axis_off()
        if (extent := np.nan_to_num(np.fmax.reduce(points) - np.fmin.reduce(points)).max()) > 0:
            length = float(f"{extent / 3:.1g}")
            left, below = np.fmin.reduce(points) - [0, extent / 10]
            axes.plot([left, left + length], [below, below], color=INK, linewidth=2, solid_capstyle="butt")
            text = report.words.number(length) + unit
            axes.annotate(text, (left + length / 2, below), (0, -4), textcoords="offset points", ha="center", va="top")
    legend(figure)


def _draw_residuals(report: StatesReport, figure: Figure) -> None:
    names, parts = zip(*report.table(schema.Residuals).groupby("response", sort=False), strict=True)
    for axes, rows in zip(panels(figure, list(map(report.label, names)), sharex=True), parts, strict=True):
        axes.axline((0, 0), slope=1, color=GREY, linewidth=1)
        sns.scatterplot(x=rows["expected"], y=rows["score"], color=BLUE, s=10, linewidth=0, ax=axes)
    axis_labels(figure, report.words("states.figure.expected"), report.words("states.figure.residual"))
