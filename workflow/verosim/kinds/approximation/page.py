"""The page of `kind: approximation`."""

from operator import itemgetter
from typing import Any

import pandas as pd

from verosim.kinds.approximation import schema
from verosim.kinds.teaching.phrases import chance_text, event_text
from verosim.kinds.teaching.pieces import Cells, first_and_rest, groups_not_drawn, tabulate
from verosim.kinds.teaching.sliders import count_stops
from verosim.site.page import Page, Piece, Table, Widget
from verosim.study.approximation import ApproximationSettings
from verosim.wording.report import Report

Approximation = Report[ApproximationSettings]
SLIDER_TRIALS = 200
MOST_SLIDER_TRIALS = 2000


def page(report: Approximation) -> Page:
    words, summary = report.words, report.table(schema.Summary)
    chances = report.table(schema.Probabilities).merge(summary, on="group")
    estimated = report.settings.p is None

    def say(row: Any) -> str:
        if "event" not in row:
            return words("approximation.finding.moments", n=row["n"], p=row["p"], mean=row["mean"], sd=row["sd"])
        exact, corrected = (
            chance_text(words, row[name]) if row["sd"] else row[name] for name in ("exact", "corrected")
        )
        fields = {"n": row["n"], "p": words.number(row["p"], 4), "event": event_text(words, row["event"])}
        sentence = words("approximation.finding.event", exact=exact, corrected=corrected, **fields)
        if estimated:
            allowing = {"successes": row["successes"], "trials": row["trials"]}
            sentence += " " + words(
                "approximation.finding.predictive", chance=chance_text(words, row["predictive"]), **allowing
            )
        return sentence

    finding, details = first_and_rest(report, chances if len(chances) else summary, say)
    poor = summary[~summary.rule_of_thumb & (summary.sd > 0)]
    key = "approximation.poor_groups" if report.settings.by else "approximation.poor"
    notes = [words(key, count=len(poor), error=words.number(poor.max_event_error.max(), 2))] if len(poor) else []
    notes += groups_not_drawn(report, schema.Summary, schema.Masses)
    first = summary.iloc[0]
    variables = {"q": 1 - first.p, "nq": first.n - first["mean"]}
    for number, row in enumerate(chances[chances.group == first.group].to_dict("records"), 1):
        variables |= {f"event.{number}": event_text(words, row["event"]), f"first.{number}": max(row["from"] + 0.5, 0)}
    return Page(
        finding,
        details,
        notes=notes + [words("approximation.independent")] * bool(report.settings.data),
        methods=words("approximation.methods") + (" " + words("approximation.methods_estimated")) * estimated,
        pieces=_pieces(report, summary, chances),
        variables=variables,
        figure="event-1",
    )


def _pieces(report: Approximation, summary: pd.DataFrame, chances: pd.DataFrame) -> dict[str, Piece]:
    words = report.words
    moments = {"n": itemgetter("n"), "p": itemgetter("p")}
    moments |= {words(f"teaching.{name}"): itemgetter(name) for name in ("mean", "sd")}
    rule = {
        words("approximation.rule_heading"): lambda row: words("common.yes" if row["rule_of_thumb"] else "common.no")
    }
    error = {words("approximation.max_error"): lambda row: words.number(row["max_event_error"], 2)}
    pieces: dict[str, Piece] = {
        "summary": tabulate(report, words("approximation.summary"), summary, moments | rule | error, labels=0),
        "sliders": _sliders(summary.iloc[0], chances),
    }
    if len(chances):
        pieces |= {"probabilities": _probabilities(report, chances), "correction": _correction(report, chances)}
    if len(intervals := report.table(schema.Intervals)):
        method = {words("teaching.method"): lambda row: words(f"approximation.method.{row['method']}")}
        limits = {words(f"teaching.{side}"): itemgetter(side) for side in ("lower", "upper")}
        caption = words("approximation.intervals", level=report.confidence)
        pieces["intervals"] = tabulate(report, caption, intervals, method | limits)
    return pieces


def _probabilities(report: Approximation, chances: pd.DataFrame) -> Table:
    words = report.words
    names = ["exact", "corrected", "normal", "poisson", *["predictive"] * (report.settings.p is None)]
    event = {words("teaching.event"): lambda row: event_text(words, row["event"])}
    columns = event | {words(f"approximation.column.{name}"): itemgetter(name) for name in names}
    return tabulate(report, words("approximation.probabilities"), chances, columns)


def _correction(report: Approximation, chances: pd.DataFrame) -> Table:
    words = report.words

    def span(lower: float, upper: float, digits: int) -> str:
        return words("common.range", lower=words.number(lower, digits), upper=words.number(upper, digits))

    columns: Cells = {
        words("teaching.event"): lambda row: event_text(words, row["event"]),
        words("approximation.column.area"): lambda row: span(row["from"], row["to"], 12),
        "z": lambda row: span(row["z_lower"], row["z_upper"], 3),
        **{words(f"approximation.column.{name}"): itemgetter(name) for name in ("corrected", "exact")},
    }
    # As labels the limits may wrap, which leaves a phone room for the two probabilities.
    return tabulate(report, words("approximation.correction"), chances, columns, labels=3)


def _sliders(summary: Any, chances: pd.DataFrame) -> Widget:
    """They start at the analysis's own numbers, unless n is more than a slider can cover."""
    own = summary.n <= MOST_SLIDER_TRIALS
    n = int(summary.n) if own else SLIDER_TRIALS
    first = last = round(n * summary.p)
    if own and len(chances):
        first, last = max(chances["from"].iloc[0] + 0.5, 0), min(chances["to"].iloc[0] - 0.5, n)
    values = {
        "n": n,
        "stops": count_stops(1, MOST_SLIDER_TRIALS, n),
        "p": summary.p,
        "first": int(first),
        "last": int(last),
    }
    return Widget("widgets/binomial.qmd.j2", values)
