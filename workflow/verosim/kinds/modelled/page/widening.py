"""What a page says of widened intervals."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from verosim.kinds.modelled import phrases, schema
from verosim.kinds.modelled.report.models import AnyReport
from verosim.tables.records import records

_VARIANCES = {
    "spread": "sandwich",
    "clusters": "sandwich",
    "slopes": "sandwich",
    "dispersion": "quasi",
    "serial": "correlation",
    "spatial": "correlation",
}
_MOST_CAUSES = 4


def cause_of(report: AnyReport, row: Any) -> str:
    """What an answer allows for."""
    return report.words(f"findings.allows_for.{row.allows_for}", column=report.factor(row.alike_in))


def as_list(column: str) -> str:
    """In YAML."""
    return f"[{column if column.isidentifier() else json.dumps(column, ensure_ascii=False)}]"


def of_headline(report: AnyReport) -> Iterator[str]:
    words, rows = report.words, report.headline
    for row in records(rows[rows["allows_for"] != ""].drop_duplicates("allows_for")):
        column = row.alike_in.split(":")[0]
        if (
            column in getattr(report.settings, "clusters", ())
            and np.isfinite(row.model_upper - row.model_lower)
            and row.upper == np.inf
        ):
            yield words("findings.basis.unbounded", column=report.label(column))
            continue
        key = "not_widened" if row.method == "posterior" else "widened"
        yield words(f"findings.basis.{key}", cause=cause_of(report, row))
        # Where the conclusion depends on it, the headline itself has said so.
        if len(rows) == 1 and not row.depends_on and row.settled_upper - row.settled_lower < row.upper - row.lower:
            fields = {"column": report.label(column), "columns": as_list(column)}
            yield words("findings.basis.if_not", narrow=phrases.limits(report, row, "settled_"), **fields)


def of_widening(report: AnyReport) -> Iterator[str]:
    """For a methods paragraph."""
    words, rows = report.words, report.leading(schema.Answers, method="robust")
    if rows.empty:
        return
    causes = (cause_of(report, row) for row in records(rows.drop_duplicates(["allows_for", "alike_in"])))
    variances = dict.fromkeys(words(f"cautions.widening.{_VARIANCES[each]}") for each in rows["allows_for"].unique())
    yield words(
        "cautions.widening.methods",
        causes=words.listed(list(dict.fromkeys(causes))[:_MOST_CAUSES]),
        variances=words.listed(variances),
    )
