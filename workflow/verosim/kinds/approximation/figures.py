"""Figures of `kind: approximation`."""

from functools import partial

from matplotlib.figure import Figure

from verosim.figures.chart import Chart
from verosim.figures.marks import count_bars, line, shade
from verosim.figures.style import BLUE, COLOURS, PALE, RED, axis_labels, legend, panels, panels_height, wrapped
from verosim.kinds.approximation import schema
from verosim.kinds.teaching.phrases import event_text, group_text
from verosim.study.approximation import ApproximationSettings
from verosim.wording.report import Report

MOST_EVENTS = 6
MOST_INTERVALS = 24


def charts(report: Report[ApproximationSettings]) -> dict[str, Chart]:
    events = list(dict.fromkeys(report.settings.events))[:MOST_EVENTS]
    found = {f"event-{number}": _comparison(report, event) for number, event in enumerate(events, 1)}
    found["sliders"] = _comparison(report, None)
    if len(report.table(schema.Intervals)):
        found["limits"] = _limits(report)
    return found


def _comparison(report: Report[ApproximationSettings], event: str | None) -> Chart:
    remarks = [report.words("approximation.bars.shaded", event=event_text(report.words, event))] if event else []
    draw, height = partial(_draw_comparison, report, event), panels_height(report.table(schema.Masses).group.nunique())
    return report.chart("approximation.bars", draw, height, remarks, n=report.settings.n)


def _draw_comparison(report: Report[ApproximationSettings], event: str | None, figure: Figure) -> None:
    words, bell, chances = report.words, report.table(schema.Bell), report.table(schema.Probabilities)
    groups = dict(list(report.table(schema.Masses).groupby("group", sort=False)))
    grid = panels(figure, [group_text(report, group) for group in groups])
    for axes, (group, masses) in zip(grid, groups.items(), strict=True):
        curve = bell[bell.group == group]
        count_bars(axes, masses.x, masses.probability, color=PALE, label=words("approximation.binomial"))
        line(axes, curve.x, curve.density, color=RED, label=words("approximation.normal"))
        if event:
            span = chances.loc[chances.event == event, ["from", "to"]].iloc[0].tolist()
            for bar, inside in zip(axes.patches, masses.x.between(*span), strict=True):
                bar.set_facecolor(COLOURS[5] if inside else PALE)
            hatching = {"color": None, "facecolor": "none", "edgecolor": RED, "hatch": "////", "alpha": 0.7}
            shade(axes, curve.x, curve.density, span, label=words("approximation.area"), **hatching)
    legend(figure)
    axis_labels(figure, words("teaching.successes"), words("teaching.probability"))


def _limits(report: Report[ApproximationSettings]) -> Chart:
    words, table = report.words, report.table(schema.Intervals).merge(report.table(schema.Summary)[["group", "p"]])
    if report.settings.by:
        table = table[table.method == "exact"][:MOST_INTERVALS]
        names = [report.label(group) for group in table.group]
    else:
        names = [words(f"approximation.method.{method}") for method in table.method]

    def draw(figure: Figure) -> None:
        axes, rows = figure.subplots(), range(len(table))
        axes.hlines(rows, table.lower, table.upper, color=BLUE)
        axes.plot(table.p, rows, "o", color=BLUE)
        axes.set_yticks(rows, [wrapped(name) for name in names])
        axes.set(xlabel="p", ylim=(len(table) - 0.5, -0.5))

    key = "approximation.limits.groups" if report.settings.by else "approximation.limits.methods"
    caption = words(key, level=report.confidence, count=len(table))
    return Chart(caption, words("approximation.limits.alt"), draw, 0.9 + 0.32 * len(table))
