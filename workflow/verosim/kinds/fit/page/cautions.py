"""What limits a fit's finding, beside what limits any model's."""

from collections.abc import Iterator

from verosim.families import EVERY
from verosim.inference.assumptions import CLUSTERS, SERIAL
from verosim.kinds.fit import schema
from verosim.kinds.fit.report import FitReport

_NOTABLE_CORRELATION = 0.1


def notes(fit: FitReport) -> list[str]:
    found = [*_undeclared_order(fit), *_skipped(fit)]
    refits = fit.leading(schema.Models)[["refits", "refits_failed"]].sum()
    if fit.settings.bootstrap and refits["refits_failed"]:
        found.append(fit.words("fit.caution.refits", count=refits["refits_failed"], total=refits["refits"]))
    return found


def _undeclared_order(fit: FitReport) -> Iterator[str]:
    checks = fit.checks
    hints = checks[
        (checks["check"] == SERIAL) & (checks["verdict"] == "minor") & (checks["statistic"] > _NOTABLE_CORRELATION)
    ]
    # Rows that are listed cluster by cluster are correlated for that reason alone.
    hints = hints[
        ~hints["group"].isin(checks.loc[(checks["check"] == CLUSTERS) & (checks["verdict"] == "fail"), "group"])
    ]
    # A formula's own date or year can give the order.
    hints = hints[~hints["group"].isin(fit.headline.loc[fit.headline["allows_for"] == SERIAL, "group"])]
    if not fit.settings.has_sequences and fit.is_beyond_chance(hints):
        groups = hints["group"].unique()
        fields = {"count": len(groups), "total": len(fit.groups), "groups": fit.quoted(map(fit.label, groups))}
        value = fit.words.number(hints["statistic"].iloc[0], 2, pad=True)
        seen = fit.words(f"fit_clusters.serial.{'in_groups' if fit.settings.by else 'seen'}", value=value, **fields)
        yield f"{seen} {fit.words('fit_clusters.serial.undeclared')}"


def _skipped(fit: FitReport) -> Iterator[str]:
    """What a user's own family cannot give."""
    for row in fit.usable.drop_duplicates("family").itertuples():
        if row.family not in EVERY:
            if fit.rows(schema.Cdf, model=row.model).empty:
                yield fit.words("fit.caution.no_tails", family=fit.family(row.family))
            if not fit.descriptions[row.model].has_mean:
                yield fit.words("fit.caution.no_moments", family=fit.family(row.family))
