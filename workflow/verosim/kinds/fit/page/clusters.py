"""What a page says of a mixed model: how much its clusters differ."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from verosim.kinds.fit import schema
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.page.tables import differ, typical_means
from verosim.kinds.modelled.phrases import capital, numbers, sentences, with_interval
from verosim.models.coefficients import Name
from verosim.models.description import Variance


def paragraph(fit: FitReport) -> str:
    """Of the finding's model. With groups, the table of estimates has it all."""
    variances = fit.descriptions[fit.speaker].variances
    if fit.settings.by or not variances:
        return ""
    estimates = {
        Name(row.parameter, row.term): row for row in fit.leading(shared.Answers, topic="coefficient").itertuples()
    }
    said: list[str] = []
    for factor in dict.fromkeys(each.factor for each in variances.values()):
        said += _range(fit, factor)
        for name, variance in variances.items():
            if variance.factor == factor and variance.other:
                said += _correlation(fit, estimates[name], variance)
            elif variance.factor == factor:
                said += _spread(fit, estimates[name], variance, estimates.get(Name(name.parameter, variance.effect)))
    return sentences(*said, *_typical(fit))


def _held(fit: FitReport, cell: str, *more: str) -> str:
    medians = fit.words("fit_clusters.range.medians") if fit.numbers_of(fit.speaker) else ""
    where = "; ".join(filter(None, [fit.for_cell(fit.factors_of(fit.speaker), cell), medians, *more]))
    return f" ({where})" if where else ""


def _range(fit: FitReport, factor: str) -> Iterator[str]:
    words, model = fit.words, fit.speaker
    if len(fit.leading(shared.Answers, quantity="new_study")):
        return  # The prediction interval says it, and allows for the mean's uncertainty too.
    for row in fit.by_own_cells(fit.leading(schema.ClusterRanges, factor=factor), fit.factors_of(model)).itertuples():
        means = fit.leading(shared.Answers, topic="mean", quantity=row.quantity)
        if not differ(row.low, row.high, (means["upper"] - means["lower"]).min()):
            continue
        ends = words.estimate(row.low, row.low, row.high, percent=fit.is_proportion)
        fields = {"factor": fit.factor(factor), "quantity": fit.quantity(row.quantity), "level": fit.confidence}
        clause = words("fit_clusters.range.clause", **fields, **ends)
        if fit.descriptions[model].lead.effect().measure == "ratio" and row.low > 0:
            times = words.alike(row.high / row.low, 1.0, row.high / row.low)[0]
            clause = words("fit_clusters.range.times", clause=clause, times=times)
        others = words("fit_clusters.range.others") if len(fit.leading(shared.Clusters)) > 1 else ""
        yield f"{clause}{_held(fit, row.cell, others)}."


def _fields(fit: FitReport, row: Any, variance: Variance) -> dict[str, str]:
    effect, other = (
        fit.whole_effect(row.model, row.parameter, each)
        for each in (variance.effect, variance.other or variance.effect)
    )
    scale = fit.scale_of(fit.descriptions[row.model][row.parameter])
    return {
        "effect": effect,
        "other": other,
        "factor": fit.factor(variance.factor),
        "scale": scale,
        "level": fit.confidence,
    }


def _spread(fit: FitReport, row: Any, variance: Variance, average: Any) -> Iterator[str]:
    """`average` is the coefficient that the effects vary around, if there is one."""
    words, fields, description = fit.words, _fields(fit, row, variance), fit.descriptions[row.model]
    if row.estimate == 0:
        yield words("fit_clusters.spread.none", upper=words.number(row.upper, 2), **fields)
        return
    yield words("fit_clusters.spread.sd", value=with_interval(fit, row), **fields)
    parts, definition = description.parts[Name(row.parameter, variance.effect)], description[row.parameter]
    if not parts:
        yield from _origin(fit, row, variance)
    elif definition is description.lead and definition.form == "formula" and average and np.isfinite(average.estimate):
        if (measure := definition.effect().measure) == "link":
            return
        steps = fit.leading(shared.Answers, topic="effect", covariate=parts[0].name)["step"].dropna()
        step, is_ratio = next(iter(steps), 1.0), measure != "difference"
        ends = step * (average.estimate + fit.normal_score * row.estimate * np.array([-1, -1, 1]))
        shown = words.estimate(*(np.exp(ends) if is_ratio else ends), landmark=int(is_ratio))
        key = "contrast" if parts[0].level else "slope"
        yield words(
            f"fit_clusters.spread.{key}", measure=words(f"names.measure.{measure}"), step=step, **shown, **fields
        )
        yield from _partners_at_baseline(fit, row, parts[0].name)


def _origin(fit: FitReport, row: Any, intercept: Variance) -> Iterator[str]:
    """Where slopes vary too, the sd of the intercepts holds only where those covariates are 0."""
    description = fit.descriptions[row.model]
    varying = [
        part
        for name, each in description.variances.items()
        if (name.parameter, each.factor) == (row.parameter, intercept.factor)
        for part in description.parts[Name(name.parameter, each.effect)]
    ]
    if varying:
        yield fit.words("fit_clusters.spread.origin", where=_at_origin(fit, [part.name for part in varying]))


def _partners_at_baseline(fit: FitReport, row: Any, covariate: str) -> Iterator[str]:
    if partners := fit.descriptions[row.model][row.parameter].partners(covariate):
        yield fit.words("fit_clusters.spread.range_origin", where=_at_origin(fit, sorted(partners)))


def _at_origin(fit: FitReport, names: list[str]) -> str:
    keys = {name: "first_level" if fit.is_factor(name) else "zero" for name in names}
    return fit.words.listed(fit.words(f"fit_clusters.spread.{key}", name=fit.label(name)) for name, key in keys.items())


def _correlation(fit: FitReport, row: Any, variance: Variance) -> Iterator[str]:
    """Only on its boundary. Elsewhere the table says enough."""
    if abs(row.estimate) == 1:
        yield capital(fit.words("fit_clusters.spread.perfect", **_fields(fit, row, variance), **numbers(fit, row)))


def _typical(fit: FitReport) -> Iterator[str]:
    if (rows := typical_means(fit, fit.means_under(fit.chosen)[0])) is None:
        return
    row = next(rows.loc[[(rows["typical"] - rows["estimate"]).abs().idxmax()]].itertuples())
    fields = {
        "typical": numbers(fit, row._replace(estimate=row.typical))["estimate"],
        "mean": numbers(fit, row)["estimate"],
    }
    if fields["typical"] != fields["mean"]:
        cell = fit.cells(rows.loc[[row.Index]], fit.factors_of(fit.speaker))[0]
        yield fit.words("fit_clusters.typical.paragraph", quantity=fit.quantity(), where=_held(fit, cell), **fields)
