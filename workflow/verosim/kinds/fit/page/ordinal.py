"""What a page says of an ordered response."""

from verosim.kinds.fit import schema
from verosim.kinds.fit.report import FitReport


def notes(fit: FitReport) -> list[str]:
    rows = fit.leading(schema.Categories)
    if rows.empty or not any(map(fit.covariates_of, rows["model"].unique())):
        return []
    if fit.descriptions[fit.speaker].is_unordered:
        return []
    is_of_odds = fit.descriptions[fit.speaker].lead.effect().measure == "odds_ratio"
    found = [fit.words(f"fit_responses.ordinal.{'proportional' if is_of_odds else 'probit'}")]
    if fit.data.labels:
        ends = rows.sort_values("value").iloc[[0, -1]]
        ranks = (f"{row.value:.0f} = {fit.label(row.level)}" for row in ends.itertuples())
        found.append(fit.words("fit_responses.ordinal.ranks", response=fit.response, ranks=" … ".join(ranks)))
    return found
