"""Figures of `kind: posterior`."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from verosim.figures.chart import Chart
from verosim.figures.marks import count_bars, line, shade
from verosim.figures.style import BLUE, GREEN, GREY, INK, RED, axis_labels, legend, line_style, panels, panels_height
from verosim.kinds.posterior import schema
from verosim.kinds.teaching.phrases import event_text, group_text
from verosim.language.events import Event
from verosim.study.posterior import PosteriorSettings
from verosim.wording.report import Report

MOST_PANELS = 6
Posterior = Report[PosteriorSettings]


def charts(report: Posterior) -> dict[str, Chart]:
    words, priors = report.words, list(report.settings.priors)[:MOST_PANELS]
    found = {f"update-{number}": _update(report, prior) for number, prior in enumerate(priors, 1)}
    height = min(panels_height(len(priors)), 3.0 if len(priors) <= 2 else np.inf)
    found["priors"] = report.chart("posterior.priors", partial(_draw_priors, report, priors), height)
    predictive = report.table(schema.Predictive)
    key = "exposure" if report.settings.family == "poisson" else "trials"
    caption = words(f"posterior.predictive.{key}", n=predictive.n.iloc[0], prior=report.label(priors[0]))
    height = panels_height(report.table(schema.Curves).group.nunique())
    found["predictive"] = Chart(caption, words("posterior.predictive.alt"), partial(_draw_predictive, report), height)
    return found | ({"sliders": found["update-1"]} if report.settings.has_one_proportion else {})


def _parameter(report: Posterior) -> str:
    return report.parameter(report.settings.parameter)


def _update(report: Posterior, prior: str) -> Chart:
    words, settings = report.words, report.settings
    caption = words(f"posterior.update.{'groups' if settings.by else 'one'}", prior=report.label(prior))
    if settings.events and not settings.by:
        caption += " " + words("posterior.update.shaded", event=event_text(words, settings.events[0]))
    return Chart(
        caption, words("posterior.update.alt", parameter=_parameter(report)), partial(_draw_update, report, prior)
    )


def _draw_update(report: Posterior, prior: str, figure: Figure) -> None:
    words, settings, axes = report.words, report.settings, figure.subplots()
    curves = report.table(schema.Curves).query("prior == @prior")
    first = curves[curves.group == curves.group.iloc[0]]
    line(axes, first.x, first.before, color=GREY, linestyle="--", label=words("posterior.prior"))
    if settings.by:
        for position, (group, curve) in enumerate(curves.groupby("group", sort=False)):
            line(axes, curve.x, curve.after, label=group_text(report, group), **line_style(position))
    else:
        line(axes, first.x, first.likelihood, color=RED, linestyle=":", label=words("teaching.likelihood"))
        line(axes, first.x, first.after, color=BLUE, label=words("posterior.posterior"))
        ends = report.table(schema.Posteriors).query("prior == @prior")[["lower", "upper"]].iloc[0]
        bar: dict[str, Any] = {"linewidth": 5, "solid_capstyle": "butt", "clip_on": False, "zorder": 3}
        axes.plot(ends, [0, 0], color=INK, label=words("posterior.credible", level=report.confidence), **bar)
        for event in map(Event, settings.events[:1]):
            shade(axes, first.x, first.after, (event.lower, event.upper))
    # A density may rise without end at a limit, and would then flatten everything else.
    heights = curves[["before", "likelihood", "after"]].replace(np.inf, np.nan)
    axes.set_ylim(0, 1.05 * min(heights.max().max(), 1.5 * max(heights.likelihood.max(), heights.after.quantile(0.97))))
    legend(figure)
    axis_labels(figure, _parameter(report), words("teaching.density"))


def _draw_priors(report: Posterior, priors: list[str], figure: Figure) -> None:
    words, curves = report.words, report.table(schema.Priors)
    facts = report.table(schema.Posteriors).drop_duplicates("prior").set_index("prior")
    marks = {}
    proportion = report.settings.parameter == "p"
    for axes, prior in zip(panels(figure, list(map(report.label, priors)), sharex=proportion), priors, strict=True):
        curve = curves[(curves.prior == prior) & np.isfinite(curves.density)]
        line(axes, curve.x, curve.density, color=BLUE)
        for name, colour, dashes in (("mean", RED, "--"), ("mode", GREEN, ":")):
            if not np.isnan(value := facts.at[prior, f"prior_{name}"]):
                marks[words(f"teaching.{name}")] = axes.axvline(value, color=colour, linestyle=dashes)
        axes.set_ylim(0, 1.1 * min(curve.density.max(), 3 * curve.density.quantile(0.9)) or 1)
    legend(figure, marks)
    axis_labels(figure, _parameter(report), words("teaching.density"))


def _draw_predictive(report: Posterior, figure: Figure) -> None:
    table = report.table(schema.Predictive)
    table = table[table.prior == table.prior.iloc[0]]
    groups = list(report.table(schema.Curves).group.unique())
    for axes, group in zip(
        panels(figure, [group_text(report, each) for each in groups], sharex=True), groups, strict=True
    ):
        rows = table[table.group == group]
        count_bars(axes, rows.value, rows.probability, color=BLUE)
    count = "teaching.count" if report.settings.family == "poisson" else "teaching.successes"
    axis_labels(figure, report.words(count), report.words("teaching.probability"))
