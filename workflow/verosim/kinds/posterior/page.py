"""The page of `kind: posterior`."""

from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import pandas as pd

from verosim.kinds.posterior import schema
from verosim.kinds.teaching.phrases import chance_text, event_text
from verosim.kinds.teaching.pieces import (
    MOST_QUOTED,
    Cells,
    event_variables,
    first_and_rest,
    groups_not_drawn,
    in_group,
    tabulate,
)
from verosim.kinds.teaching.sliders import count_stops
from verosim.language.events import Event
from verosim.site.page import Page, Piece, Widget
from verosim.study.posterior import PosteriorSettings
from verosim.wording.report import Report

Posterior = Report[PosteriorSettings]
MOST_SLIDER_TRIALS = 10_000
# With a mean of 0.5, the prior of this standard deviation is Beta(1, 1).
FLAT_SD = 12**-0.5
# The firmest of these is worth 2,500 trials at most, so the slider's trials can outweigh it.
SD_STOPS = [each / 100 for each in range(1, 51)]


def page(report: Posterior) -> Page:
    words, settings, first = report.words, report.settings, report.table(schema.Posteriors).iloc[0]
    finding, *details = _findings(report)
    methods = (words(f"posterior.methods.{key}", level=report.confidence) for key in (settings.parameter, "intervals"))
    return Page(
        finding,
        details,
        warnings=list(_overdispersion(report, "fail")),
        notes=[*_overdispersion(report, "minor"), *groups_not_drawn(report, schema.Posteriors, schema.Curves)],
        methods=" ".join(methods),
        pieces=_pieces(report, report.table(schema.Posteriors)),
        variables={"failures": first["size"] - first["count"], **event_variables(words, settings.events)},
        figure="update-1",
    )


def _findings(report: Posterior) -> Iterator[str]:
    words, posteriors, contrasts = report.words, report.table(schema.Posteriors), report.table(schema.Contrasts)
    shared = {"parameter": words(f"posterior.parameter.{report.settings.parameter}"), "level": report.confidence}

    def say(key: str, row: Any, **fields: str) -> str:
        return words(f"posterior.finding.{key}", prior=report.label(row["prior"]), **shared, **fields)

    if posteriors.group.nunique() == 2:
        likelier = contrasts.loc[contrasts.probability[:2].idxmax()]
        names = {name: report.label(likelier[name]) for name in ("group", "against")}
        yield say("contrast", likelier, chance=chance_text(words, likelier.probability), **names)
    first, rest = first_and_rest(report, posteriors, lambda row: say("estimate", row, **_estimate(report, row)))
    yield from (first, *rest)
    for row in report.table(schema.Probabilities)[:MOST_QUOTED].to_dict("records"):
        fields = {"event": event_text(words, row["event"]), "chance": chance_text(words, row["probability"])}
        yield in_group(report, row["group"], say("event", row, **fields))


def _estimate(report: Posterior, row: Any, prefix: str = "") -> dict[str, str]:
    values = {"estimate": row["mean"], "lower": row[f"{prefix}lower"], "upper": row[f"{prefix}upper"]}
    if values["lower"] <= values["estimate"] <= values["upper"]:
        return report.words.estimate(*values.values())
    # A very skewed posterior has its mean far outside its interval, so no one number of decimals suits them.
    return {name: report.words.number(value) for name, value in values.items()}


def _overdispersion(report: Posterior, verdict: str) -> Iterator[str]:
    words, checks = report.words, report.table(schema.Checks)
    checks = checks[checks.verdict == verdict]
    for direction, found in (("over", checks[checks.statistic > 1]), ("under", checks[checks.statistic <= 1])):
        if len(found):
            worst = found.loc[(found.statistic - 1).abs().idxmax()]
            fields = {"ratio": words.number(worst.statistic, 2), "widening": words.number(worst.statistic**0.5, 2)}
            sentence = words(
                f"posterior.dispersion.{direction}", family=report.family(str(report.settings.family)), **fields
            )
            if report.settings.by:
                counts = {"count": len(found), "total": report.table(schema.Posteriors).group.nunique()}
                sentence += " " + words("posterior.dispersion.groups", group=report.label(worst.group), **counts)
            remedy = f" {words(f'posterior.dispersion.remedy.{report.settings.parameter}')}"
            yield sentence + remedy * (direction == "over")


def _pieces(report: Posterior, posteriors: pd.DataFrame) -> dict[str, Piece]:
    words = report.words
    prior = {words("posterior.prior"): lambda row: report.label(row["prior"])}
    chance = {words("teaching.probability"): lambda row: chance_text(words, row["probability"])}

    def limits(prefix: str) -> Any:
        return lambda row: words("common.range", **_estimate(report, row, prefix))

    def facts(prefix: str) -> dict[str, Any]:
        named = {words(f"teaching.{name}"): itemgetter(prefix + name) for name in ("mean", "mode", "sd")}
        return {name: itemgetter(prefix + name) for name in "ab"} | named

    intervals = {words("posterior.equal_tails"): limits(""), words("posterior.densest"): limits("hdi_")}
    evidence = {words("posterior.log_evidence"): itemgetter("log_evidence")}
    level = {"level": report.confidence}
    before = posteriors.drop_duplicates("prior")
    pieces: dict[str, Piece] = {
        "beliefs": tabulate(report, words("posterior.beliefs"), before.drop(columns="group"), prior | facts("prior_")),
        "posteriors": tabulate(report, words("posterior.posteriors"), posteriors, prior | facts("")),
        "intervals": tabulate(report, words("posterior.intervals", **level), posteriors, prior | intervals | evidence),
    }
    if len(chances := report.table(schema.Probabilities)):
        event = {words("teaching.event"): lambda row: event_text(words, row["event"])}
        pieces["probabilities"] = tabulate(report, words("posterior.probabilities"), chances, prior | event | chance, 2)
    if len(contrasts := report.table(schema.Contrasts)):
        against = {words("posterior.against"): lambda row: report.label(row["against"])}
        pieces["contrasts"] = tabulate(report, words("posterior.contrasts"), contrasts, against | prior | chance, 2)
    if len(checks := report.table(schema.Checks)):
        columns: Cells = {
            words("posterior.dispersion.ratio"): itemgetter("statistic"),
            words("posterior.dispersion.p"): lambda row: words.p_value(row["p_value"]),
        }
        pieces["checks"] = tabulate(report, words("posterior.dispersion.caption"), checks, columns, labels=0)
    if report.settings.has_one_proportion and posteriors["size"].iloc[0] <= MOST_SLIDER_TRIALS:
        pieces["sliders"] = _sliders(report, posteriors.iloc[0])
    return pieces


def _sliders(report: Posterior, first: Any) -> Widget:
    limits = [limit for event in map(Event, report.settings.events) for limit in (event.lower, event.upper)]
    trials, sd = int(first["size"]), round(float(first.prior_sd), 12)
    values = {
        "mean": first.prior_mean,
        "sd": sd,
        "successes": first["count"],
        "trials": trials,
        "trial_stops": count_stops(0, MOST_SLIDER_TRIALS, trials),
        "sd_stops": sorted({sd, FLAT_SD, *SD_STOPS}),
        "flat_sd": FLAT_SD,
        "threshold": next((limit for limit in limits if 0 < limit < 1), 0.5),
    }
    return Widget("widgets/posterior.qmd.j2", values)
