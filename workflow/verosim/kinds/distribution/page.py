"""The page of `kind: distribution`."""

import math
from operator import itemgetter
from typing import Any

import pandas as pd

from verosim.kinds.distribution import schema
from verosim.kinds.teaching.phrases import event_text, point_text
from verosim.kinds.teaching.pieces import event_variables, first_and_rest, tabulate
from verosim.language.events import Event
from verosim.site.page import Page, Piece, Table, Widget
from verosim.study.distribution import DistributionSettings
from verosim.wording.report import Report

Distribution = Report[DistributionSettings]
CDF_ROWS = 25
STANDARD_NORMAL = {"mean": 0, "sd": 1}


def page(report: Distribution) -> Page:
    words, settings = report.words, report.settings
    moments, chances = report.table(schema.Moments), report.table(schema.Probabilities)
    family = report.family(settings.family)

    def values(row: Any) -> str:
        return point_text(report, settings.values[row["set"] - 1] | ({"n": settings.trials} if settings.trials else {}))

    def say(row: Any) -> str:
        fields = {"family": family, "values": values(row)}
        if "event" in row:
            chance = words.number(row["probability"], 4)
            return words("distribution.finding.event", event=event_text(words, row["event"]), chance=chance, **fields)
        return words("distribution.finding.moments", mean=row["expected"], sd=row["standard_deviation"], **fields)

    named = {words("distribution.values"): values}
    shown = {"mean": "expected", "variance": "variance", "sd": "standard_deviation", "median": "median"}
    columns = named | {words(f"teaching.{name}"): itemgetter(column) for name, column in shown.items()}
    pieces: dict[str, Piece] = {
        "moments": tabulate(report, words("distribution.moments"), moments, columns),
        "cdf": _cdf(report, report.table(schema.Cdf).query("set == 1"), values({"set": 1})),
    }
    if len(chances):
        event = {words("teaching.event"): lambda row: event_text(words, row["event"])}
        columns = named | event | {words("teaching.probability"): itemgetter("probability")}
        pieces["probabilities"] = tabulate(report, words("distribution.probabilities"), chances, columns, labels=2)
    if settings.family == "normal":
        pieces["calculator"] = _calculator(settings)
    if len(chances) or len(moments) == 1:
        finding, details = first_and_rest(report, chances if len(chances) else moments, say)
    else:
        means = {"least": moments.expected.min(), "most": moments.expected.max()}
        finding, details = words("distribution.finding.gallery", count=len(moments), family=family, **means), []
    events = event_variables(words, settings.events)
    methods = words("distribution.methods", family=family)
    return Page(finding, details, methods=methods, pieces=pieces, variables=events, figure="gallery")


def _cdf(report: Distribution, cdf: pd.DataFrame, values: str) -> Piece:
    words = report.words
    if report.settings.family == "normal" and report.settings.values[0] == STANDARD_NORMAL:
        areas = cdf.cdf[cdf.x >= 0].tolist()
        rows = [
            [words.fixed(tenths / 10, 1), *(words.fixed(area, 4) for area in areas[10 * tenths : 10 * tenths + 10])]
            for tenths in range(len(areas) // 10)
        ]
        header = ["z", *(words.fixed(each / 100, 2) for each in range(10))]
        return Widget("widgets/wide_table.qmd.j2", {"table": Table(words("distribution.normal_table"), header, rows)})
    step = next(each for each in (1, 2, 5, 10, 20, 50, 100) if len(cdf) <= each * CDF_ROWS)
    rows = [[words.number(x, 12), words.fixed(area, 4)] for x, area in zip(cdf.x[::step], cdf.cdf[::step], strict=True)]
    return Table(words("distribution.cdf", values=values), ["x", "P(X ≤ x)"], rows)


def _calculator(settings: DistributionSettings) -> Widget:
    values = settings.values[0]
    event = Event(settings.events[0] if settings.events else f"X <= {values['mean'] + values['sd']!r}")
    fields = values | {"lower": event.lower, "upper": event.upper}
    texts = {name: f"{value:.15g}" if math.isfinite(value) else "" for name, value in fields.items()}
    return Widget("widgets/normal.qmd.j2", texts)
