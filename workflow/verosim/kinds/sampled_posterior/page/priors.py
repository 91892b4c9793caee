"""How much the answer owes to the priors."""

from collections.abc import Iterator

import pandas as pd

from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.phrases import value_name
from verosim.kinds.sampled_posterior import schema
from verosim.kinds.sampled_posterior.report import Sampled
from verosim.kinds.teaching.pieces import MOST_QUOTED, in_group

_SENSITIVE = 0.25
"""In widths of the interval: about one posterior standard deviation."""
_UNLEARNT = 0.8
"""A posterior interval this wide, beside the prior's, owes little to the data."""


def _movement(report: Sampled) -> tuple[float, pd.DataFrame]:
    """How far the priors move the estimate that they move most, in widths of its interval; and that estimate's rows."""
    rows = report.under_each_prior
    if rows["prior"].nunique() < 2:
        return 0.0, rows[:0]
    by_estimand = rows.assign(width=(rows["upper"] - rows["lower"]).fillna(1)).groupby("estimand")
    shares = ((by_estimand["estimate"].max() - by_estimand["estimate"].min()) / by_estimand["width"].first()).fillna(0)
    return float(shares.max()), rows[rows["estimand"] == shares.idxmax()]


def sensitivity(report: Sampled) -> Iterator[str]:
    share, rows = _movement(report)
    if len(rows) > 1:
        least, *_, most = rows.sort_values("estimate").itertuples()
        fields = {key: report.words.number(row.estimate, pad=True) for key, row in (("least", least), ("most", most))}
        fields |= {"low": report.prior(least.prior), "high": report.prior(most.prior)}
        key = "event" if least.topic == "event" else "one"
        yield in_group(
            report, least.group, report.say(f"sensitivity.{key}", share=report.words.percent(share, 2), **fields)
        )


def warnings(report: Sampled) -> Iterator[str]:
    for row in report.leading(schema.Conflicts).head(MOST_QUOTED).itertuples():
        name, value = (
            report.term(row.model, row.parameter, row.term),
            report.words.interval(row.estimate, row.lower, row.upper),
        )
        yield in_group(
            report, row.group, report.say("caution.contradicted", name=name, value=value, prior=report.prior(row.prior))
        )
    if _movement(report)[0] > _SENSITIVE:
        yield report.say("caution.sensitive")


def notes(report: Sampled) -> Iterator[str]:
    first = report.chosen.head(1).merge(report.table(schema.Leading))[["group", "model", "prior"]]
    keys = [*first, "parameter", "term"]
    rows = first.merge(report.table(schema.Coefficients)).merge(
        report.table(schema.Priors), on=keys, suffixes=("", "_before")
    )
    is_told = rows[keys].merge(report.table(schema.Conflicts), "left", indicator=True)["_merge"] == "both"
    is_apart = (rows["lower"] > rows["upper_before"]) | (rows["upper"] < rows["lower_before"])
    is_unlearnt = rows["upper"] - rows["lower"] > _UNLEARNT * (rows["upper_before"] - rows["lower_before"])
    flags = {
        "conflict": is_apart & ~is_told,
        "unlearnt": is_unlearnt & ~is_apart & ~is_told,
        "heavy": rows["mean"].isna(),
    }
    for key, flagged in flags.items():
        if names := [report.term(row.model, row.parameter, row.term) for row in rows[flagged].itertuples()]:
            yield report.say(f"caution.{key}", names=report.quoted(names))
    yield from _undefined(report)
    if report.usable["measure"].nunique() > 1:
        yield report.say("measures_differ")
    if report.settings.by:
        yield report.say("caution.one_group", group=report.label(report.groups[0]))


def _undefined(report: Sampled) -> Iterator[str]:
    rows = report.leading(shared.Answers)
    rows = rows[rows["estimate"].isna() & rows["topic"].isin(["derived", "prediction", "margin"])]
    if names := dict.fromkeys(value_name(report, row, long=False) for row in rows.itertuples()):
        yield report.say("caution.undefined", names=report.quoted(names))
