"""Odds ratios, rate ratios and differences, in words."""

from typing import Any

import pandas as pd

from verosim.kinds.fit import schema
from verosim.kinds.fit.page.phrases import no_effect, with_interval
from verosim.kinds.fit.report import FitReport
from verosim.wording.report import LEVEL_SEPARATOR

WHOLE = ("distribution", "mean", "median", "order")
"""The subjects of an effect that are about the whole response."""


def on_whole(fit: FitReport, models: pd.DataFrame, covariate: str) -> pd.DataFrame:
    """The covariate's effects on the whole response, under these models of each group."""
    rows = fit.of_models(models, fit.rows(schema.Effects, covariate=covariate))
    rows, hazards = rows[rows["subject"].isin(WHOLE)], rows[rows["subject"] == "hazard"]
    # An effect of no one parameter is on the mean, which under censoring rests on a tail that nobody saw.
    if fit.censored and rows["parameter"].eq("").any() and set(rows["group"]) <= set(hazards["group"]):
        return hazards
    # A difference on a link's scale is no size to quote, and comes with an effect on the mean where there is one.
    quotable = rows[rows["measure"] != "link"]
    return quotable if len(quotable) else rows


def centre(fit: FitReport, row: Any) -> str:
    """Which summary of the response the effect is on."""
    return fit.centre if row.subject == "distribution" else str(row.subject)


def is_clear(row: Any) -> bool:
    return bool(row.lower > no_effect(row) or row.upper < no_effect(row))


def direction(row: Any) -> str:
    return "higher" if row.estimate > no_effect(row) else "lower"


def verdict(row: Any) -> str:
    return "unknown" if pd.isna(row.estimate) else direction(row) if is_clear(row) else "unclear"


def measure(fit: FitReport, row: Any) -> str:
    """What the effect's number is: `odds ratio`, `rate ratio`, `ratio of shape`."""
    name = row.measure
    if row.subject == "parameter":
        return fit.words(f"fit.measure_of.{name}", parameter=fit.term(row.model, row.parameter, ""))
    if row.subject not in (*WHOLE, "hazard"):
        return fit.words(f"fit.part.{row.subject}", measure=fit.words(f"fit.measure.{name}"))
    if name == "ratio" and centre(fit, row) == "median":
        name = "median_ratio"
    elif name == "ratio":
        name = "risk_ratio" if fit.is_proportion else "rate_ratio" if fit.settings.exposure else "ratio"
    return fit.words(f"fit.measure.{name}")


def is_share(fit: FitReport, row: Any) -> bool:
    """Whether it is a difference of two proportions, which reads best in percentage points."""
    return bool(fit.is_proportion and row.measure == "difference" and row.subject in WHOLE)


def value(fit: FitReport, row: Any, key: str = "fit.with_interval") -> str:
    if is_share(fit, row):
        scaled = row._replace(estimate=100 * row.estimate, lower=100 * row.lower, upper=100 * row.upper)
        return with_interval(fit, scaled, key=key, unit="fit.points")
    return with_interval(fit, row, key=key)


def size(fit: FitReport, row: Any) -> str:
    """As `odds ratio 0.31, 95% CI 0.12 to 0.80`."""
    return f"{measure(fit, row)} {value(fit, row, 'fit.then_interval')}"


def change(fit: FitReport, row: Any) -> str:
    """What changes, as it can open a sentence: `for each increase of 10 in dose`."""
    key = "step" if not row.level else "levels" if fit.is_factor(row.covariate) else "values"
    return fit.words(f"fit.change.{key}", **compared(fit, row))


def compared(fit: FitReport, row: Any) -> dict[str, Any]:
    level, baseline = fit.label(row.level), fit.label(row.baseline)
    if row.level and not fit.is_factor(row.covariate):
        level, baseline = fit.words.span(float(row.level), float(row.baseline))
    return {"covariate": fit.label(row.covariate), "level": level, "baseline": baseline, "step": row.step}


def partners(row: Any) -> list[str]:
    return row.interacts_with.split(LEVEL_SEPARATOR) if row.interacts_with else []


def where(fit: FitReport, row: Any) -> str:
    """The group and the partners' values: `for site “north” at depth = 10`."""
    names = partners(row)
    factors = [name for name in names if fit.is_factor(name)]
    numbers = names[len(factors) :]
    # The numbers come last, and only they are sure to hold no separator.
    pieces = row.within.rsplit(LEVEL_SEPARATOR, len(numbers) - (not factors)) if names else []
    said = [fit.for_cell(fit.settings.by, row.group), fit.for_cell(factors, pieces[0] if factors else "")]
    for name, piece in zip(numbers, pieces[bool(factors) :], strict=True):
        number = fit.words.number(float(piece.rpartition(" = ")[2]), 4)
        said.append(fit.words("fit.where.number", name=fit.label(name), value=number))
    return ", ".join(filter(None, said))


def contrast(fit: FitReport, row: Any) -> str:
    """What is compared with what, for a table: `forest, fragmented against continuous (for site “Tacul”)`."""
    text = fit.words("fit.contrast.levels" if row.level else "fit.contrast.step", **compared(fit, row))
    return f"{text} ({where(fit, row._replace(group=''))})" if row.within else text
