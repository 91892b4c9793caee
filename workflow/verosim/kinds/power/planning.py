"""What is planned for: the focus, the units that are counted, the models that can be, and what a pilot says."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem, suggestion
from verosim.kinds.fit import schema
from verosim.kinds.fit.analysis import FitPlan
from verosim.kinds.interface import Context
from verosim.kinds.modelled.advice import misfit_of
from verosim.kinds.modelled.schema import Advice, Clusters, Headlines
from verosim.kinds.power.trials import covariates_in
from verosim.kinds.splitting import carry_out
from verosim.language.formulas import Formula
from verosim.language.labels import quoted
from verosim.models.coefficients import Name
from verosim.models.regression import Regression
from verosim.study.fit import FitSettings
from verosim.study.power import ROWS, PowerSettings
from verosim.tables.result import Result
from verosim.wording.words import Words

MOST_WIDENING = 1.25
"""A pilot whose interval had to be widened more has noise that its model would not simulate: the size would be too
small by over a third."""
_FIRST_CATEGORY = "baseline"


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


def group_of(settings: PowerSettings, sample: Sample) -> Sample:
    """Each group of a pilot is analysed alone, and so is planned for alone."""
    names = sample.group_names if settings.by else ()
    if settings.group in names:
        return sample.take(sample.group_rows()[names.index(settings.group)])
    if names:
        raise InputError(Problem("group", f"name the pilot's group to plan for: {quoted(names)}."))
    if settings.group is not None:
        raise InputError(Problem("group", "the pilot has no by. Remove this key."))
    return sample


def with_categories(settings: PowerSettings, sample: Sample) -> Sample:
    """A design has no response to show its categories, so the values name them, or give their cut points."""
    odds = dict.fromkeys(found[1] for name in settings.values if (found := re.match(r"odds\[(.+?)\](:|$)", name)))
    cuts = [name for name in settings.values if re.fullmatch(r"cut\d+", name)]
    labels = (_FIRST_CATEGORY, *odds) if odds else tuple(map(str, range(1, len(cuts) + 2))) if cuts else ()
    return replace(sample, response_labels=labels)


def check_model(settings: PowerSettings, model: Regression) -> None:
    """Whatever a model learns from a response, beside its coefficients, must come from a pilot or be given."""
    description = model.description
    if description.smooths and not settings.like:
        text = f"only a pilot can give the curve of {description.smooths[0].term.name}."
        raise InputError(Problem("model", f"{text} Name one in like, or write the curve out, as in x + I(x^2)."))
    if model.nuisance_size and not (settings.like or settings.baseline_median):
        text = "give the median time to the event at the baseline, and censored_at if follow-up ends; or a pilot."
        raise InputError(Problem("baseline_median", text))
    if settings.baseline_median and not model.nuisance_size:
        raise InputError(Problem("baseline_median", "is for cox. This model's times follow from its values."))
    slopes = [
        term.effects for each in description.definitions if each.form == "formula" for term in Formula(each.text).random
    ]
    if learnt := [each.name for part in slopes for each in part.variables if each.transform in ("poly", "bs")]:
        text = f"the random effects of {learnt[0]} would change their units with the size."
        raise InputError(Problem("model", f"{text} Write its terms out, as in x + I(x^2)."))


def linked(claims: pd.DataFrame, column: str = "estimate") -> "pd.Series[float]":
    """On the scale on which no effect is 0."""
    values = claims[column].astype(float)
    with np.errstate(all="ignore"):
        return values.where(~claims["measure"].str.endswith("ratio"), np.log(values))


def _fitted(analysis: FitSettings, sample: Sample, context: Context) -> tuple[Result, pd.DataFrame]:
    """With its row of Headlines about the focus."""
    result = carry_out(FitPlan(analysis, sample, context, for_pages=analysis.checks))
    rows = result.table(Headlines)
    rows = rows[rows["name"] == ":".join(sorted(covariates_in(str(analysis.focus), sample)))]
    if rows.empty:
        raise InputError(Problem("focus", "no model of the pilot could estimate its effect. Give data and model."))
    return result, rows.head(1)


def _too_noisy(finding: Any, advice: pd.DataFrame, declared: Collection[str]) -> Problem:
    cause = Words("en")(f"findings.allows_for.{finding.allows_for}", column=finding.alike_in)
    said = [f"the pilot's data show {cause}, which its model leaves out, so simulating it would promise too much."]
    advice = advice[advice["model"] == finding.model].sort_values("gain", ascending=False)
    curing = advice[advice["misfit"] == misfit_of(finding.allows_for, np.inf)]
    changes = [
        f"Make this change to the pilot's model: {{{each}}}." for each in (*curing["setting"], *advice["setting"])
    ]
    changes += [f"Add (1 | {finding.alike_in}) to the pilot's formula."] if finding.allows_for == "clusters" else []
    said.append(changes[0] if changes else "Give the pilot a model that allows for that.")
    if finding.allows_for == "clusters" and (column := finding.alike_in.split(":")[0]) not in declared:
        said.append(f"If {column} labels no units of the design, give the pilot not_clusters: [{column}].")
    return Problem("like", " ".join([*said, "Or set intervals: model, for a plan that warns that it is too small."]))


def pilot_of(analysis: FitSettings, sample: Sample, context: Context) -> Pilot:
    result, rows = _fitted(analysis, sample, context)
    widens, finding = analysis.policy.widens, rows.iloc[0].to_dict()
    robust = rows if widens else _fitted(analysis.model_copy(update={"intervals": "robust"}), sample, context)[1]
    wide, narrow = (linked(robust, f"{each}upper") - linked(robust, f"{each}lower") for each in ("", "model_"))
    widening = float((wide / narrow).fillna(1).iloc[0])
    if widens and widening > MOST_WIDENING:
        advice = _fitted(analysis.model_copy(update={"checks": True}), sample, context)[0].table(Advice)
        raise InputError(_too_noisy(rows.iloc[0], advice, analysis.clusters))
    own, factors = (
        each[each["model"] == finding["model"]] for each in (result.table(schema.Estimates), result.table(Clusters))
    )
    clusters = dict(zip(factors["factor"], factors["count"], strict=True))
    names = map(Name, own["parameter"], own["term"])
    estimates = dict(zip(names, own["reml"].fillna(own["estimate"]), strict=True))
    return Pilot(finding["model"], estimates, {str(key): each for key, each in finding.items()}, widening, clusters)
