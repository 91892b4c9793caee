"""Figures of `kind: posterior` with `models`. All are of the finding's group and model."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from verosim.figures.chart import Chart
from verosim.figures.marks import line
from verosim.figures.style import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    MARKERS,
    axis_labels,
    legend,
    named_rows,
    panels,
    panels_height,
)
from verosim.kinds.modelled.figures import estimates, forest, latent, levels, means, overall
from verosim.kinds.modelled.phrases import capital, clauses, comparison, measure, no_effect, value_name
from verosim.kinds.sampled_posterior import schema
from verosim.kinds.sampled_posterior.report import Sampled
from verosim.study.posterior import PosteriorSettings
from verosim.wording.report import Report

_PANELS = 8
_MOST_FIGURES = 4
_MOST_PRIORS = 4
_MOST_INTERVALS = 40


def charts(plain: Report[PosteriorSettings]) -> dict[str, Chart]:
    report = Sampled.of(plain)
    if not report.groups:
        return {}
    found = estimates.charts(report) | means.charts(report) | forest.charts(report) | overall.charts(report)
    if not report.descriptions[report.speaker].has_mean:
        found |= levels.charts(report)
    found |= latent.charts(report) | _updates(report)
    if len(rows := report.under_each_prior.dropna(subset="lower")) > 1:
        found["answer"] = _answer(report, rows)
    if len(rows := report.leading(schema.Replicates)):
        caption = report.say("figure.replicates") + f" {report.say('figure.censored')}" * bool(report.settings.censored)
        found["replicates"] = Chart(
            caption, report.say("figure.replicates_alt"), partial(_draw_replicates, report, rows)
        )
    return found


def _answer(report: Sampled, every: pd.DataFrame) -> Chart:
    rows = every[every["estimand"] < _MOST_INTERVALS // every["prior"].nunique()]
    caption = [report.say("figure.answer_by_prior" if rows["prior"].nunique() > 1 else "figure.answer")]
    if len(rows) < len(every):
        caption.append(report.say("figure.first_rows"))
    labels = [
        comparison(report, row) if row.measure else clauses(value_name(report, row, long=False), report.where(row.at))
        for row in rows.itertuples()
    ]
    draw, height = (
        partial(_draw_answer, report, rows.assign(label=labels)),
        1.1 + 0.45 * len(set(labels)) + 0.18 * len(rows),
    )
    return Chart(" ".join(caption), report.say("figure.answer_alt"), draw, height)


def _updates(report: Sampled) -> dict[str, Chart]:
    densities = report.leading(schema.Densities)
    priors, names = densities.prior.unique(), list(dict.fromkeys(zip(densities.parameter, densities.term, strict=True)))
    caption = report.say("figure.update")
    if len(priors) > _MOST_PRIORS or len(names) > _PANELS * _MOST_FIGURES:
        caption += " " + report.say("figure.first_only", priors=_MOST_PRIORS, coefficients=_PANELS * _MOST_FIGURES)
    found = {}
    for number, first in enumerate(range(0, len(names), _PANELS)[:_MOST_FIGURES], 1):
        own = names[first : first + _PANELS]
        draw = partial(_draw_update, report, densities[densities.prior.isin(priors[:_MOST_PRIORS])], own)
        found[f"update-{number}"] = Chart(caption, report.say("figure.update_alt"), draw, panels_height(len(own)))
    return found


def _draw_update(report: Sampled, densities: pd.DataFrame, names: list[tuple[str, str]], figure: Figure) -> None:
    priors = list(densities.prior.unique())
    titles = [report.term(densities.model.iloc[0], *each) for each in names]
    for axes, (parameter, term) in zip(panels(figure, titles), names, strict=True):
        own = densities[(densities.parameter == parameter) & (densities.term == term)]
        for prior, curve in own.groupby("prior", sort=False):
            colour = COLOURS[priors.index(prior)]
            line(axes, curve.x, curve.before, color=colour, linestyle="--", linewidth=1.1)
            line(axes, curve.x, curve.after, color=colour)
        # A prior may rise without end at a limit, and would then flatten everything else.
        axes.set_ylim(0, 1.05 * min(own[["before", "after"]].max(axis=None), 1.5 * own.after.max()))
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.set_yticks([])
    ink = INK if len(priors) > 1 else BLUE
    entries = {
        report.words("posterior.prior"): Line2D([], [], color=ink, linestyle="--", linewidth=1.1),
        report.words("posterior.posterior"): Line2D([], [], color=ink),
    }
    if len(priors) > 1:
        entries |= {
            report.prior(each): Line2D([], [], color=COLOURS[place], linewidth=5) for place, each in enumerate(priors)
        }
    legend(figure, entries)
    axis_labels(figure, "", report.words("teaching.density"))


def _draw_answer(report: Sampled, rows: pd.DataFrame, figure: Figure) -> None:
    axes, labels, priors = figure.subplots(), list(rows.label.unique()), list(rows.prior.unique())
    for place, prior in enumerate(priors):
        own, colour = rows[rows.prior == prior], COLOURS[place % len(COLOURS)]
        y = own.label.map(labels.index) + 0.7 * ((place + 0.5) / len(priors) - 0.5)
        axes.hlines(y, own.lower, own.upper, color=colour)
        axes.plot(own.estimate, y, MARKERS[place % len(MARKERS)], color=colour, label=report.prior(prior))
    named_rows(axes, labels)
    first = next(rows.itertuples())
    name = capital(measure(report, first)) if first.measure else report.say("head.estimate")
    if first.measure:
        axes.set_xscale("log" if no_effect(first) and rows.lower.min() > 0 else "linear")
        axes.axvline(no_effect(first), color=GREY, linestyle=":", linewidth=1)
    legend(figure, None if len(priors) > 1 else {}, report.words("posterior.prior"))
    axis_labels(figure, name, "")


def _draw_replicates(report: Sampled, rows: pd.DataFrame, figure: Figure) -> None:
    axes = figure.subplots()
    axes.fill_betweenx(
        rows.share, rows.lower, rows.upper, color=BLUE, alpha=0.2, linewidth=0, label=report.say("figure.band")
    )
    axes.plot(rows.replicated, rows.share, color=BLUE, linewidth=1, linestyle="--", label=report.say("figure.typical"))
    axes.plot(rows.observed, rows.share, color=INK, label=report.words("common.data"))
    # The most extreme replicates of a skewed family would leave the data a sliver.
    least, most = rows.observed.min(), rows.observed.max()
    if (span := most - least) > 0:
        axes.set_xlim(
            np.fmax(rows.lower.min(), least - span) - span / 50, np.fmin(rows.upper.max(), most + span) + span / 50
        )
    legend(figure)
    is_share = report.settings.trials or report.settings.observed
    name = report.say("figure.share", response=report.response) if is_share else report.response
    axis_labels(figure, name, report.say("figure.cumulative"))
