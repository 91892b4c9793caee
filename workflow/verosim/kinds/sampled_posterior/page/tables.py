"""The page's tables. Those about the answer are of the finding's model; the CSV files have every model."""

from typing import Any

from verosim.kinds.modelled.page import tables as shared_tables
from verosim.kinds.modelled.page.tabulation import Column, estimate_columns, heading, table
from verosim.kinds.modelled.phrases import chance
from verosim.kinds.sampled_posterior import schema
from verosim.kinds.sampled_posterior.page.methods import distribution
from verosim.kinds.sampled_posterior.report import Sampled
from verosim.kinds.teaching.phrases import event_text
from verosim.site.page import Piece, Table


def tables(report: Sampled) -> dict[str, Piece]:
    makers = {
        "predictions": _plain_means,
        "coefficients": _coefficients,
        "priors": _priors,
        "probabilities": _probabilities,
        "checks": _checks,
        "evidence": _evidence,
    }
    return shared_tables.pieces(report) | {name: piece for name, make in makers.items() if (piece := make(report))}


def _plain_means(report: Sampled) -> Table | None:
    """What predictions.csv has where nothing is asked."""
    if len(report.every("prediction")):
        return None
    rows = report.table(schema.Predictions).assign(topic="mean", measure="", subject="")
    name = Column(heading(report, "quantity"), lambda row: report.quantity())
    return table(report, "predictions", rows, [name], estimate_columns(report))


def _coefficients(report: Sampled) -> Table | None:
    rows = report.of_models(report.chosen, report.every("coefficient"))
    return shared_tables.coefficients(report, "sampled.table.coefficients", rows)


def _priors(report: Sampled) -> Table | None:
    def stated(row: Any) -> str:
        return report.say(
            f"source.{row.source}", distribution=distribution(report, row.distribution, row.source == "given")
        )

    names = [Column(heading(report, "coefficient"), lambda row: report.term(row.model, row.parameter, row.term))]
    values = [
        Column(report.say("head.distribution"), stated),
        Column(report.say("head.before"), lambda row: report.words("common.range", lower=row.lower, upper=row.upper)),
    ]
    return table(report, "sampled.table.priors", report.leading(schema.Priors), names, values)


def _probabilities(report: Sampled) -> Table | None:
    event = Column(report.words("teaching.event"), lambda row: event_text(report.words, row.event.replace("`", "")))
    probability = Column(report.words("teaching.probability"), lambda row: chance(report, row.probability))
    return table(report, "sampled.table.probabilities", report.table(schema.Probabilities), [event], [probability])


def _checks(report: Sampled) -> Table | None:
    say, words = report.say, report.words

    def name(row: Any) -> str:
        return (
            say(f"check.{row.check}")
            if words.has(f"sampled.check.{row.check}")
            else report.check(row.check, row.column)
        )

    values = [
        Column(say("head.observed"), lambda row: words.number(row.statistic)),
        Column(
            say("head.replicated"),
            lambda row: words.interval(row.replicated, row.lower, row.upper) if row.lower <= row.upper else "",
        ),
        Column("p", lambda row: words.p_value(row.p_value)),
        Column(heading(report, "verdict"), lambda row: words(f"cautions.verdict.{row.verdict}")),
    ]
    names = [Column(heading(report, "check"), name)]
    return table(report, "sampled.table.checks", report.leading(schema.Checks), names, values)


def _evidence(report: Sampled) -> Table | None:
    rows = report.table(schema.Evidence).merge(report.table(schema.Models))
    values = [Column(report.say("head.log_evidence"), lambda row: report.words.fixed(row.log_evidence, 2))]
    if len(report.families) > 1:
        values.append(Column(report.words("teaching.probability"), lambda row: chance(report, row.probability)))
    values.append(Column(report.say("head.ess"), lambda row: int(row.ess)))
    notes = [report.say("measures_differ")] if rows["measure"].nunique() > 1 else []
    return table(report, "sampled.table.evidence", rows, [], values, notes, by_model=True)
