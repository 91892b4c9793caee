"""Odds ratios, rate ratios and differences, in words."""

from typing import Any

import pandas as pd

from verosim.site.kinds.fit.phrases import setting, with_interval
from verosim.wording.fit_report import FitReport


def on_centre(fit: FitReport, model: str, covariate: str) -> pd.DataFrame:
    """The covariate's effects, provided that they alone decide which way it moves the mean."""
    effects = fit.rows("effects", model=model, covariate=covariate)
    return effects if len(effects) and _moves_centre_alone(fit, model) else effects.iloc[:0]


def _moves_centre_alone(fit: FitReport, model: str) -> bool:
    forms = fit.rows("parameters", model=model)["form"]
    built_in = fit.words.has(f"families.name.{fit.families[model]}")
    return built_in and bool(forms.iloc[1:].isin(["constant", "fixed"]).all())


def _no_effect(row: Any) -> int:
    return 1 if row.measure.endswith("ratio") else 0


def is_clear(row: Any) -> bool:
    return bool(row.lower > _no_effect(row) or row.upper < _no_effect(row))


def direction(row: Any) -> str:
    return "higher" if row.estimate > _no_effect(row) else "lower"


def measure(fit: FitReport, row: Any) -> str:
    """What the effect's number is: `odds ratio`, `rate ratio`, `ratio of shape`."""
    name = row.measure
    if not _moves_centre_alone(fit, row.model):
        return fit.words(f"fit.measure_of.{name}", parameter=fit.parameter(row.parameter))
    if name == "ratio":
        name = "risk_ratio" if fit.is_proportion else "rate_ratio" if fit.settings.exposure else "ratio"
    return fit.words(f"fit.measure.{name}")


def size(fit: FitReport, row: Any) -> str:
    """As `odds ratio 0.31, 95% CI 0.12 to 0.80`."""
    return f"{measure(fit, row)} {with_interval(fit, row, key='fit.then_interval')}"


def contrast(fit: FitReport, row: Any) -> str:
    """What is compared with what: `forest: fragmented against continuous (Tacul)`."""
    covariate = fit.label(row.covariate)
    if not row.level:
        text = fit.words("fit.contrast.unit", covariate=covariate)
    else:
        is_number = fit.rows("covariates", name=row.covariate)["type"].eq("number").all()
        level, baseline = (setting(fit, each) if is_number else fit.label(each) for each in (row.level, row.baseline))
        text = fit.words("fit.contrast.levels", covariate=covariate, level=level, baseline=baseline)
    return f"{text} ({fit.label(row.within)})" if row.within else text
