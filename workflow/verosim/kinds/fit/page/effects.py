"""Odds ratios, rate ratios and differences, in words."""

from typing import Any

from verosim.kinds.fit import schema
from verosim.kinds.fit.page.phrases import no_effect, with_interval
from verosim.kinds.fit.report import FitReport

# In these, a ratio of means is also the ratio of medians.
SCALE_FAMILIES = ("lognormal", "weibull", "gamma", "exponential")


def on_centre(fit: FitReport, model: str, covariate: str) -> list[Any]:
    """The covariate's effects, provided that they alone decide which way it moves the mean."""
    effects = fit.rows(schema.Effects, model=model, covariate=covariate).query("parameter != ''")
    return list(effects.itertuples()) if len(effects) and _moves_centre_alone(fit, model) else []


def _moves_centre_alone(fit: FitReport, model: str) -> bool:
    forms = fit.rows(schema.Parameters, model=model)["form"]
    return fit.is_built_in(model) and bool(forms.iloc[1:].isin(["constant", "fixed"]).all())


def is_clear(row: Any) -> bool:
    return bool(row.lower > no_effect(row) or row.upper < no_effect(row))


def direction(row: Any) -> str:
    return "higher" if row.estimate > no_effect(row) else "lower"


def measure(fit: FitReport, row: Any) -> str:
    """What the effect's number is: `odds ratio`, `rate ratio`, `ratio of shape`."""
    name, family = row.measure, fit.families[row.model]
    link = fit.rows(schema.Parameters, model=row.model, parameter=row.parameter)["link"].iloc[0]
    if row.parameter == "meanlog":
        is_of_mean = link == "identity"
    else:
        is_of_mean = name == "ratio" or (row.parameter in ("mean", "p") and not family.startswith("zi"))
    if not _moves_centre_alone(fit, row.model):
        # The ratio that a lognormal's `meanlog` gives is that of medians, whatever `sdlog` does.
        name = "median_ratio" if row.parameter == "meanlog" and is_of_mean else ""
    elif not is_of_mean:
        name = ""
    elif name == "ratio" and fit.centre == "median" and family in SCALE_FAMILIES:
        name = "median_ratio"
    elif name == "ratio":
        name = "risk_ratio" if fit.is_proportion else "rate_ratio" if fit.settings.exposure else "ratio"
    return fit.words(
        f"fit.measure.{name}" if name else f"fit.measure_of.{row.measure}", parameter=fit.parameter(row.parameter)
    )


def size(fit: FitReport, row: Any) -> str:
    """As `odds ratio 0.31, 95% CI 0.12 to 0.80`."""
    return f"{measure(fit, row)} {with_interval(fit, row, key='fit.then_interval')}"


def contrast(fit: FitReport, row: Any) -> str:
    """What is compared with what: `forest, fragmented against continuous (Tacul)`."""
    covariate = fit.label(row.covariate)
    if not row.level:
        text = fit.words("fit.contrast.step", covariate=covariate, step=row.step)
    else:
        if fit.rows(schema.Covariates, name=row.covariate)["type"].eq("number").all():
            level, baseline = fit.words.span(float(row.level), float(row.baseline))
        else:
            level, baseline = fit.label(row.level), fit.label(row.baseline)
        text = fit.words("fit.contrast.levels", covariate=covariate, level=level, baseline=baseline)
    return f"{text} ({fit.label(row.within)})" if row.within else text
