"""Figures of `kind: simulation`."""

import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from verosim.figures.chart import Chart
from verosim.figures.style import BLUE, GREY, RED, axis_labels, legend, panels, panels_height
from verosim.kinds.simulation import schema
from verosim.kinds.teaching.phrases import point_text
from verosim.study.simulation import SimulationSettings
from verosim.wording.report import Report

MOST_PANELS = 12


def charts(report: Report[SimulationSettings]) -> dict[str, Chart]:
    words, rounds = report.words, report.table(schema.Rounds)
    machines = list(rounds.groupby(["group", "p"], sort=False))[:MOST_PANELS]
    observed = report.table(schema.Matches).groupby("group").successes.first()

    def draw(figure: Figure) -> None:
        titles = [
            f"{report.label(group)}: {point_text(report, {'p': p})}".removeprefix(": ") for (group, p), _ in machines
        ]
        grid = panels(figure, titles, sharex=True, sharey=not report.settings.by)
        for axes, ((group, _), played) in zip(grid, machines, strict=True):
            seen = axes.axhline(observed[group], color=GREY, linestyle="--", linewidth=1)
            looks = {"palette": {False: BLUE, True: RED}, "markers": {False: "o", True: "D"}, "linewidth": 0}
            sns.scatterplot(
                played, x="round", y="successes", hue="match", style="match", legend=False, ax=axes, **looks
            )
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        legend(figure, {words("simulation.observed"): seen})
        axis_labels(figure, words("simulation.round"), words("teaching.successes"))

    shown, total = len(machines), len(report.table(schema.Matches))
    remarks = report.those("simulation.chart", {"first": shown < total}, shown=shown, total=total)
    return {
        "machines": report.chart("simulation.chart", draw, panels_height(shown), remarks, count=rounds["round"].max())
    }
