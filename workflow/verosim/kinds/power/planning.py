"""What is planned for: the focus, the units that are counted, the models that can be, and what a pilot says."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem, suggestion
from verosim.families.base import Family
from verosim.kinds.fit import schema
from verosim.kinds.fit.analysis import FitPlan
from verosim.kinds.interface import Context
from verosim.kinds.modelled.laid_out import LaidOut
from verosim.kinds.modelled.schema import Clusters, Headlines
from verosim.kinds.power.trials import covariates_in
from verosim.kinds.splitting import carry_out
from verosim.language.formulas import Formula
from verosim.models.coefficients import Name
from verosim.study.fit import FitSettings
from verosim.study.model_settings import ModelSettings, is_formula
from verosim.study.power import ROWS, PowerSettings

MOST_WIDENING = 1.25
"""A pilot whose interval had to be widened more has noise that its model would not simulate: the size would be too
small by over a third."""
_UNPLANNED = {
    "cox": "Its baseline hazard is no coefficient: plan with a weibull, whose hazards are proportional too.",
    "categorical": "Plan for one comparison of its labels, with a bernoulli.",
    **dict.fromkeys(("occupancy", "nmixture"), "Loop over the tables of fit.simulate()."),
}


class Pilot(NamedTuple):
    model: str
    estimates: dict[Name, float]
    finding: dict[str, Any]
    """Its row of Headlines about the focus."""
    widening: float
    clusters: dict[str, int]


def focus_of(settings: PowerSettings, sample: Sample) -> str:
    known = list(map(str, sample.covariates))
    if not known:
        raise InputError(Problem("model", "power is that of a covariate's effect. Give a formula, such as ~ arm."))
    if settings.focus is None and len(known) > 1:
        raise InputError(Problem("focus", f"name the covariate whose effect is to be detected: {', '.join(known)}."))
    focus = settings.focus or known[0]
    if not covariates_in(focus, sample) <= set(known):
        text = f'power is that of a covariate or an interaction, and there is no "{focus}".{suggestion(focus, known)}'
        raise InputError(Problem("focus", text))
    return focus


def units_of(settings: PowerSettings) -> list[str]:
    columns = list(dict.fromkeys(name for model in settings.models.values() for name in model.cluster_columns()))
    if not settings.sizes and len(columns) > 1:
        raise InputError(Problem("sizes", f"name what there are to be more of: {', '.join(columns)} or rows."))
    return list(settings.sizes) or columns or [ROWS]


def family_of(analysis: FitSettings, settings: PowerSettings, sample: Sample, context: Context) -> Family:
    """A design has no response to show an ordinal's levels, so its cut points do."""
    if not settings.like:
        levels = np.arange(1.0, max(sum(bool(re.fullmatch(r"cut\d+", name)) for name in settings.values), 1) + 2)
        sample = replace(sample, lower=levels, upper=levels)
    return LaidOut(analysis, sample, context).family_of(*analysis.models.values())


def check_model(model: ModelSettings) -> None:
    """Refuses the models whose coefficients would mean something else in another design."""
    if model.family in _UNPLANNED:
        raise InputError(Problem("model", f"{model.family} models cannot be planned for. {_UNPLANNED[model.family]}"))
    formulas = [Formula(str(text)) for text in model.parameters.values() if is_formula(text)]
    parts = [part for each in formulas for part in (each, *(term.effects for term in each.random))]
    learnt = [each.name for part in parts for each in part.variables if each.transform not in (None, "C")]
    learnt += [each.name for each in model.latent_terms() if each.kind != "ar1"]
    if learnt:
        text = f"{learnt[0]} takes its shape from the rows, so it cannot be carried to another design."
        raise InputError(Problem("model", f"{text} Plan with terms that are written out, such as x + I(x^2)."))


def pilot_of(analysis: FitSettings, sample: Sample, context: Context) -> Pilot:
    result = carry_out(FitPlan(analysis, sample, context, for_pages=False))
    rows = result.table(Headlines)
    rows = rows[rows["name"] == ":".join(sorted(covariates_in(str(analysis.focus), sample)))]
    if rows.empty:
        raise InputError(Problem("focus", "no model of the pilot could estimate its effect. Give data and model."))
    finding = rows.iloc[0].to_dict()
    with np.errstate(all="ignore"):
        ends = rows[["lower", "upper", "model_lower", "model_upper"]].to_numpy(float)[0]
        ends = np.log(ends) if finding["measure"].endswith("ratio") else ends
        widening = float(np.nan_to_num((ends[1] - ends[0]) / (ends[3] - ends[2]), nan=1))
    if widening > MOST_WIDENING:
        cause = ": ".join(filter(None, (finding["allows_for"], finding["alike_in"])))
        text = (
            f"the pilot's data are noisier than its model allows ({cause}), so simulating that model would promise too "
            "much. Give the model that the pilot's page advises, or set intervals: model to trust this one."
        )
        raise InputError(Problem("like", text))
    own, factors = (each[each["model"] == finding["model"]] for each in map(result.table, (schema.Estimates, Clusters)))
    clusters = dict(zip(factors["factor"], factors["count"], strict=True))
    names = map(Name, own["parameter"], own["term"])
    estimates = dict(zip(names, own["reml"].fillna(own["estimate"]), strict=True))
    return Pilot(finding["model"], estimates, {str(key): each for key, each in finding.items()}, widening, clusters)
