"""What a methods paragraph says of widened intervals."""

from collections.abc import Iterator

from verosim.kinds.modelled import schema
from verosim.kinds.modelled.report.models import AnyReport

_VARIANCES = {
    "spread": "sandwich",
    "clusters": "sandwich",
    "slopes": "sandwich",
    "dispersion": "quasi",
    "serial": "correlation",
    "spatial": "correlation",
}
_MOST_CAUSES = 4


def of_widening(report: AnyReport) -> Iterator[str]:
    words, rows = report.words, report.leading(schema.Answers, method="robust")
    if rows.empty:
        return
    causes = (
        words(f"findings.allows_for.{row.allows_for}", column=report.factor(row.alike_in))
        for row in rows.drop_duplicates(["allows_for", "alike_in"]).itertuples()
    )
    variances = dict.fromkeys(words(f"cautions.widening.{_VARIANCES[each]}") for each in rows["allows_for"].unique())
    yield words(
        "cautions.widening.methods",
        causes=words.listed(list(dict.fromkeys(causes))[:_MOST_CAUSES]),
        variances=words.listed(variances),
    )
