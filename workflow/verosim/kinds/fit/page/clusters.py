"""What a page says of a mixed model: how many clusters there are, and how much they differ."""

from typing import Any

import numpy as np
import pandas as pd

from verosim.kinds.fit import schema
from verosim.kinds.fit.page.phrases import capital, numbers, with_interval
from verosim.kinds.fit.page.values import is_averaged
from verosim.kinds.fit.report import FitReport

_ALIKE = 0.02
"""Two means that differ by less than this share of their interval are not worth telling apart."""


def counted(fit: FitReport, models: pd.DataFrame) -> str:
    """As `18 clusters by subject`, over all groups; nothing without random effects."""
    rows = fit.of_models(models, fit.table(schema.Clusters)).drop_duplicates(["group", "factor"])
    counts = rows.groupby("factor", sort=False)["count"].sum()
    return fit.words.listed(
        fit.words("fit_clusters.count.later" if place else "fit_clusters.count.first", count=count, factor=name)
        for place, (name, count) in enumerate(zip(map(fit.factor, counts.index), counts, strict=True))
    )


def with_counts(fit: FitReport, clause: str) -> str:
    """The finding, with the clusters on which its intervals rest."""
    mixed = fit.chosen[fit.chosen["integration"] != ""].drop_duplicates("group")
    if mixed.empty or is_averaged(fit, fit.subject):
        return clause
    key = "finding_in_groups" if len(mixed) < len(fit.groups) else "finding"
    fields = {"rows": int(mixed["n"].sum()), "clusters": counted(fit, mixed), "total": len(fit.groups)}
    clause = fit.words(f"fit_clusters.count.{key}", finding=clause, count=len(mixed), **fields)
    # verosim adds an intercept alone, and no check looks for slopes that differ.
    is_assumed = any(model in fit.added and fit.covariates_of(model) for model in mixed["model"])
    return fit.words("fit_clusters.count.same_effects", finding=clause) if is_assumed else clause


def paragraphs(fit: FitReport) -> list[str]:
    """One for each factor of the finding's model. With groups, the table of estimates has them."""
    rows = fit.leading(schema.Estimates).merge(fit.table(schema.RandomTerms))
    if fit.settings.by or rows.empty:
        return []
    rows = rows[rows["model"] == rows["model"].iloc[0]]
    said = []
    for factor, own in rows.groupby("factor", sort=False):
        sentences = [*_range(fit, own["model"].iloc[0], str(factor))]
        for row in own.itertuples():
            sentences += _correlation(fit, row) if row.other else _spread(fit, row)
        said.append(" ".join(sentences))
    return said + _typical(fit, rows["model"].iloc[0])


def _range(fit: FitReport, model: str, factor: str) -> list[str]:
    words, factors = fit.words, fit.factors_of(model)
    said = []
    for row in fit.by_own_cells(fit.rows(schema.ClusterRanges, model=model, factor=factor), factors).itertuples():
        means = fit.rows(schema.Means, model=model, quantity=row.quantity)
        if not _differ(row.low, row.high, (means["upper"] - means["lower"]).min()):
            continue
        ends = words.estimate(row.low, row.low, row.high, percent=fit.is_proportion)
        held = [
            fit.for_cell(factors, row.cell),
            words("fit_clusters.range.medians") * bool(fit.covariates_of(model, "number")),
            words("fit_clusters.range.others") * (len(fit.rows(schema.Clusters, model=model)) > 1),
        ]
        fields = {"factor": fit.factor(factor), "quantity": fit.quantity(row.quantity), "level": fit.confidence}
        clause = words("fit_clusters.range.clause", **fields, **ends)
        if fit.measure_of_effects(model, fit.lead(model)) == "ratio" and row.low > 0:
            clause = words("fit_clusters.range.times", clause=clause, times=words.alike(*_beside_one(row))[0])
        where = "; ".join(filter(None, held))
        said.append(f"{clause} ({where})." if where else f"{clause}.")
    return said


def _beside_one(row: Any) -> tuple[float, float, float]:
    """The ratio of the ends, as an interval from 1 that gives it its digits."""
    return row.high / row.low, 1.0, row.high / row.low


def _differ(one: float, other: float, width: float) -> bool:
    """Beside the width of an interval, as random effects with an sd of 0 still move a mean in its last digits."""
    return bool(np.isfinite(one - other) and abs(one - other) > _ALIKE * (width if np.isfinite(width) else abs(one)))


def _fields(fit: FitReport, row: Any) -> dict[str, str]:
    effects = {
        key: fit.whole_effect(row.model, row.parameter, getattr(row, key) or row.effect) for key in ("effect", "other")
    }
    own = fit.rows(schema.Parameters, model=row.model, parameter=row.parameter).iloc[0]
    # A lognormal's meanlog is a logarithm, though its link is the identity.
    link = {"difference": "identity", "ratio": "log", "odds_ratio": "logit"}.get(own["measure"], own["link"])
    scale = fit.words("fit_clusters.spread.scale", link=fit.words(f"fit.link.{link}")) * (link != "identity")
    return effects | {"factor": fit.factor(row.factor), "scale": scale, "level": fit.confidence}


def _spread(fit: FitReport, row: Any) -> list[str]:
    words, fields = fit.words, _fields(fit, row)
    if row.estimate == 0:
        return [words("fit_clusters.spread.none", upper=words.number(row.upper, 2), **fields)]
    said = [words("fit_clusters.spread.sd", value=with_interval(fit, row), **fields)]
    own = fit.rows(schema.Estimates, model=row.model, parameter=row.parameter, term=row.effect)["estimate"]
    name, level = fit.term_parts[row.model, row.parameter, row.effect][0]
    measure = fit.measure_of_effects(row.model, row.parameter)
    is_slope = name and fit.form(row.model, row.parameter) == "formula" and row.parameter == fit.lead(row.model)
    if is_slope and measure != "link" and own.count() and np.isfinite(own).all():
        step = next(iter(fit.rows(schema.Effects, model=row.model, covariate=name)["step"].dropna()), 1.0)
        ends = step * (own.iloc[0] + fit.normal_score * row.estimate * np.array([-1, -1, 1]))
        is_ratio = measure != "difference"
        shown = words.estimate(*(np.exp(ends) if is_ratio else ends), landmark=int(is_ratio))
        key, shown["step"] = "contrast" if level else "slope", words.number(step)
        said.append(words(f"fit_clusters.spread.{key}", measure=words(f"fit.measure.{measure}"), **shown, **fields))
    return said


def _correlation(fit: FitReport, row: Any) -> list[str]:
    """Only on its boundary. Elsewhere the table says enough."""
    if abs(row.estimate) != 1:
        return []
    return [capital(fit.words("fit_clusters.spread.perfect", **_fields(fit, row), **numbers(fit, row)))]


def typical_means(fit: FitReport, means: pd.DataFrame) -> pd.DataFrame | None:
    """These rows of Means with the column `typical`, if some cell's differs from its mean."""
    if means.empty or (means["quantity"] != "mean").any():
        return None
    typical = fit.means_under(means.drop_duplicates(["group", "model"]), "typical")[0]
    rows = means.merge(typical[["group", "model", "cell", "estimate"]].rename(columns={"estimate": "typical"}), "left")
    return rows if any(_differ(row.estimate, row.typical, row.upper - row.lower) for row in rows.itertuples()) else None


def _typical(fit: FitReport, model: str) -> list[str]:
    means, factors = fit.means_under(fit.chosen[fit.chosen["model"] == model])
    if (rows := typical_means(fit, means)) is None:
        return []
    words, gaps = fit.words, (rows["typical"] - rows["estimate"]).abs()
    row = next(rows.loc[[gaps.idxmax()]].itertuples())
    shown = words.estimate(row.typical, row.lower, row.upper, percent=fit.is_proportion)["estimate"]
    fields = {"typical": shown, "mean": numbers(fit, row, fit.is_proportion)["estimate"]}
    if fields["typical"] == fields["mean"]:
        return []
    held = [
        fit.for_cell(factors, row.cell),
        words("fit_clusters.range.medians") * bool(fit.covariates_of(model, "number")),
    ]
    where = "; ".join(filter(None, held))
    return [
        words("fit_clusters.typical.paragraph", quantity=fit.quantity(), where=f" ({where})" * bool(where), **fields)
    ]


def is_worded(fit: FitReport, row: Any) -> bool:
    """Whether a model's boundary is one of its sds and correlations alone, which `paragraphs` gives as a result."""
    if fit.settings.by or row.reason != "limit":
        return False
    return all((row.model, *term) in fit.random_terms for term in fit.diagnoses[row.group, row.model].details["terms"])
