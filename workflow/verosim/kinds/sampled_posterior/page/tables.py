"""The page's tables. Those about the answer are of the finding's model; the CSV files have every model."""

from typing import Any

import pandas as pd

from verosim.kinds.sampled_posterior import schema
from verosim.kinds.sampled_posterior.page.finding import chance, limits
from verosim.kinds.sampled_posterior.page.methods import distribution
from verosim.kinds.sampled_posterior.report import Sampled, Subject
from verosim.kinds.teaching.phrases import event_text
from verosim.kinds.teaching.pieces import Cells, tabulate
from verosim.site.page import Piece
from verosim.tables.schema import Schema
from verosim.wording.numbers import MISSING


def tables(report: Sampled, subject: Subject) -> dict[str, Piece]:
    say, pieces = report.say, dict[str, Piece]()
    prior: Cells = (
        {say("head.prior"): lambda row: report.prior(row["prior"])} if len(report.settings.priors) > 1 else {}
    )
    model: Cells = {say("head.model"): lambda row: report.label(row["model"])}
    of_model = say("of_model", model=report.label(subject.model)) if len(report.settings.models) > 1 else ""

    def add(name: str, rows: pd.DataFrame, labels: Cells, numbers: Cells, note: str = of_model) -> None:
        if len(rows):
            caption = say(f"table.{name}", mean=report.mean_name)
            pieces[name] = tabulate(report, caption, rows, labels | prior | numbers, len(labels | prior), note)

    def own(table: type[Schema], *keys: str) -> pd.DataFrame:
        return _priors_together(report.rows(table, model=subject.model), keys)

    def interval(row: Any) -> str:
        return MISSING if pd.isna(row["estimate"]) else report.words("common.estimate", **limits(report, row))

    estimate: Cells = {say("head.estimate"): interval}
    name: Cells = {say("head.coefficient"): lambda row: report.coefficient(row["model"], row["parameter"], row["term"])}
    measure: Cells = {say("head.measure"): lambda row: say(f"measure.{row['measure']}")}
    greater: Cells = {
        say("head.greater"): lambda row: MISSING if pd.isna(row["probability"]) else chance(report, row["probability"])
    }
    comparison: Cells = {say("head.comparison"): report.comparison}

    coefficients = own(schema.Coefficients, "parameter", "term").rename(columns={"median": "estimate"})
    moments: Cells = {report.words(f"teaching.{key}"): lambda row, key=key: row[key] for key in ("mean", "sd")}  # type: ignore[misc]
    add(
        "coefficients",
        coefficients,
        name,
        estimate | moments,
        " ".join([of_model, *_links(report, coefficients)]).strip(),
    )
    stated: Cells = {
        say("head.distribution"): lambda row: say(
            f"source.{row['source']}", distribution=distribution(report, row["distribution"], row["source"] == "given")
        ),
        say("head.before"): lambda row: report.words("common.range", lower=row["lower"], upper=row["upper"]),
    }
    add("priors", own(schema.Priors, "parameter", "term"), name, stated)
    level: Cells = {say("head.level"): lambda row: f"{report.label(row['factor'])}: {report.label(row['level'])}"}
    add("margins", own(schema.Margins, "factor", "level"), level, estimate)
    effects, pairs = (
        own(schema.Effects, "covariate", "within", "level", "measure"),
        own(schema.Pairs, "factor", "against", "level", "measure"),
    )
    add("effects", effects, comparison | measure, estimate | greater)
    # With two levels, the one pair is the effect.
    pairs = pairs[pairs.groupby("factor")["level"].transform("nunique") > 1].rename(columns={"factor": "covariate"})
    add("pairs", pairs.assign(within=""), comparison | measure, estimate | greater)
    derived: Cells = {say("head.quantity"): lambda row: report.derived(row["quantity"], row["within"])}
    add("derived", own(schema.Derived, "quantity", "within"), derived, estimate)
    predicted: Cells = {say("head.quantity"): lambda row: report.prediction(row["quantity"], row["point"])}
    add("predictions", own(schema.Predictions, "point", "quantity"), predicted, estimate)
    event: Cells = {report.words("teaching.event"): lambda row: event_text(report.words, row["event"].replace("`", ""))}
    probability: Cells = {report.words("teaching.probability"): next(iter(greater.values()))}
    add("probabilities", report.table(schema.Probabilities), (model if of_model else {}) | event, probability, "")

    checked: Cells = {
        say("head.observed"): lambda row: report.words.number(row["statistic"]),
        say("head.replicated"): lambda row: interval(row | {"estimate": row["replicated"]}),
        say("head.p"): lambda row: report.words.p_value(row["p_value"]),
        say("head.verdict"): lambda row: say(f"verdict.{row['verdict']}"),
    }
    add(
        "checks",
        own(schema.Checks, "check"),
        {say("head.statistic"): lambda row: say(f"check.{row['check']}")},
        checked,
    )

    evidence = report.table(schema.Evidence).merge(report.table(schema.Models))
    numbers: Cells = {
        say("head.log_evidence"): lambda row: report.words.fixed(row["log_evidence"], 2),
        **(probability if of_model else {}),
        say("head.ess"): lambda row: int(row["ess"]),
    }
    add("evidence", evidence, model, numbers, say("measures_differ") * (evidence.measure.nunique() > 1))
    return pieces


def _priors_together(rows: pd.DataFrame, keys: tuple[str, ...]) -> pd.DataFrame:
    """With each quantity's rows under the several priors next to each other."""
    return rows.iloc[rows.groupby(["group", *keys], sort=False).ngroup().argsort(kind="stable")]


def _links(report: Sampled, coefficients: pd.DataFrame) -> list[str]:
    links = {(row.parameter, report.link(row.model, row.parameter, row.term)) for row in coefficients.itertuples()}
    return [
        report.say("link_scale", parameter=report.parameter(parameter), link=link)
        for parameter, link in sorted(links)
        if link not in ("", "identity")
    ]
