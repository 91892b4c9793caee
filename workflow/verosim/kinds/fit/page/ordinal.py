"""What a page says of an ordered response."""

import pandas as pd

from verosim.kinds.fit import schema
from verosim.kinds.fit.page.phrases import Finding, with_interval
from verosim.kinds.fit.report import FitReport


def of_response(fit: FitReport, models: pd.DataFrame) -> Finding | None:
    """The commonest level and the median one, where a single distribution describes every row."""
    rows = fit.of_models(models, fit.table(schema.Categories)).dropna(subset="estimate").sort_values("value")
    if rows.empty or fit.settings.by or fit.covariates_of(rows["model"].iloc[0]):
        return None
    words = fit.words
    first, second, *_ = rows.sort_values("estimate", ascending=False, kind="stable").itertuples()
    median = rows.loc[rows["estimate"].cumsum().round(6) >= 0.5, "level"].iloc[0]
    fields = {"response": fit.response, "median": fit.label(median), "level": fit.label(first.level)}
    clause = words(
        "fit_responses.ordinal.commonest" if second.estimate < first.lower else "fit_responses.ordinal.close",
        share=with_interval(fit, first, percent=True),
        second=fit.label(second.level),
        second_share=with_interval(fit, second, percent=True),
        **fields,
    )
    return clause, []


def notes(fit: FitReport) -> list[str]:
    rows = fit.leading(schema.Categories)
    if rows.empty or not any(map(fit.covariates_of, rows["model"].unique())):
        return []
    found = [fit.words("fit_responses.ordinal.proportional")]
    if fit.has_labels:
        ends = rows.sort_values("value").iloc[[0, -1]]
        ranks = (f"{row.value:.0f} = {fit.label(row.level)}" for row in ends.itertuples())
        found.append(fit.words("fit_responses.ordinal.ranks", response=fit.response, ranks=" … ".join(ranks)))
    return found
