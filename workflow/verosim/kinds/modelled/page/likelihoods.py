"""The sentences of answers that only some models give: an unseen state as a whole, and a hazard ratio that changes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from verosim.answers.changing import PERIODS
from verosim.kinds.modelled import phrases, schema
from verosim.kinds.modelled.phrases import clauses
from verosim.kinds.modelled.report.models import AnyReport
from verosim.tables.records import records


def _overall(report: AnyReport, row: Any) -> dict[str, Any]:
    rows = report.rows(schema.Answers, topic="overall", group=row.group, model=row.model, prior=row.prior)
    return {each.quantity: each for each in records(rows)}


def overall(report: AnyReport, row: Any) -> str:
    """The state of the sites, beside what the visits alone would say of it."""
    known = _overall(report, row)
    # With the estimate's digits.
    beside = known[f"naive_{row.quantity}"]._replace(lower=row.lower, upper=row.upper)
    naive, detection = (phrases.numbers(report, each)["estimate"] for each in (beside, known["detection"]))
    key = "endless" if np.isposinf(row.estimate) else row.quantity
    fields = {"value": phrases.with_interval(report, row), "naive": naive, "detection": detection}
    fields |= {"least": report.words.number(row.lower), "interval": phrases.interval_name(report)}
    clause = report.words(f"likelihoods.finding.{key}", response=report.response, **fields)
    return clauses(clause, report.place(row))


def _by_period(report: AnyReport, group: str) -> pd.DataFrame:
    rows = report.leading(schema.Answers, topic="effect", group=group)
    return rows[rows["term"].isin(PERIODS)]


def with_changing_ratio(report: AnyReport, clause: str, claim: Any) -> str:
    is_average = claim.subject == "hazard" and claim.covariate in set(_by_period(report, claim.group)["covariate"])
    return report.words("likelihoods.on_average", finding=clause) if is_average else clause


def remarks(report: AnyReport) -> Iterator[str]:
    """For an analysis of one group."""
    for row in records(report.leading(schema.Answers, topic="overall", subject="main", group="").head(1)):
        known = _overall(report, row)
        if np.isfinite((visits := known["visits_needed"]).estimate):
            ends = {end: report.words.number(getattr(visits, end), 12) for end in ("lower", "upper")}
            fields = ends | {"count": int(visits.estimate), "interval": phrases.interval_name(report)}
            detection = phrases.with_interval(report, known["detection"])
            yield report.words(f"likelihoods.visits.{row.quantity}", detection=detection, **fields)
    comparisons = _by_period(report, "").groupby(["level", "baseline"], sort=False)
    pairs = [records(own) for _, own in comparisons if len(own) == len(PERIODS)]
    for early, late in sorted(pairs, key=lambda pair: -abs(pair[0].estimate - pair[1].estimate))[:1]:
        yield report.words(
            "likelihoods.periods",
            covariate=report.label(early.covariate),
            change=phrases.change(report, early.covariate, early.level, early.baseline, early.step),
            early=phrases.with_interval(report, early),
            late=phrases.with_interval(report, late),
            response=report.response,
            time=report.words.number(float(early.at[-1].value.split()[-1]), 6),
        )
