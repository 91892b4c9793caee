"""What to change where a check fails. Each change is fitted before it is advised, and only one that helps is."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from verosim import families
from verosim.answers.ranking import TIE
from verosim.datasets.factors import as_factor
from verosim.datasets.sample import Sample
from verosim.errors import InputError
from verosim.inference.assumptions import CLUSTERS, HAZARDS, SPATIAL, SPREAD
from verosim.inference.estimation import estimate
from verosim.inference.lack_of_fit import TREND
from verosim.kinds.modelled.laid_out import LaidOut
from verosim.models.build import model_of
from verosim.policy import MAX_SAMPLED_PLACES, MAX_SAMPLED_ROWS
from verosim.study.model_settings import ModelSettings, is_formula

SHAPE_CHECKS = ("ks", "cvm", "ad")
_SPLINE_VALUES = 5
"""A spline of four columns needs more different values than this."""
_MOST_FAMILIES = 2
_NOTABLE_WIDENING = 1.3
_WITHOUT_PROPORTIONAL_HAZARDS = ("loglogistic", "lognormal")

Change = tuple[str, ModelSettings]
"""As YAML, and as the model that it makes."""


class _Misfit(NamedTuple):
    model: str
    name: str
    column: str
    group: int


def misfit_of(check: str, statistic: float) -> str:
    """What a failed check shows. Those of dispersion and zeros are ratios to what the model expects."""
    match check:
        case "dispersion":
            return "overdispersed" if statistic > 1 else "underdispersed"
        case "zeros":
            return "many_zeros" if statistic > 1 else "few_zeros"
        case "serial":
            return "correlated" if statistic > 0 else "alternating"
    return "shape" if check in SHAPE_CHECKS else check


def advice(laid_out: LaidOut, checks: pd.DataFrame, headlines: pd.DataFrame) -> pd.DataFrame:
    """The rows of Advice for the headline's models: for their failed checks, and for what its interval allows for.

    Each change is tried in the first group that needs it.
    """
    leading = headlines[headlines["position"] == 0]
    if leading.empty:
        return pd.DataFrame()
    subjects = {(row.group, row.speaker): row.covariate for row in leading.itertuples()}
    misfits = [
        _Misfit(row.model, misfit_of(row.check, row.statistic), row.column, row.group)
        for row in checks[checks["verdict"] == "fail"].itertuples()
        if (row.group, row.model) in subjects
    ]
    misfits += [
        _Misfit(row.speaker, misfit_of(row.allows_for, np.inf), row.alike_in, row.group)
        for row in leading[leading["allows_for"] != ""].itertuples()
        if row.upper - row.lower > _NOTABLE_WIDENING * (row.model_upper - row.model_lower) or row.method == "posterior"
    ]
    group_rows, rows = laid_out.sample.group_rows(), []
    for misfit in {each[:2]: each for each in reversed(misfits)}.values():
        changes = list(_changes(laid_out, misfit, subjects[misfit.group, misfit.model]))
        if changes and len(group_rows[misfit.group]) <= laid_out.policy.advised_rows:
            rows += _tried(laid_out, laid_out.sample.take(group_rows[misfit.group]), misfit, changes)
    return pd.DataFrame(rows)


def _tried(laid_out: LaidOut, sample: Sample, misfit: _Misfit, changes: list[Change]) -> list[dict[str, Any]]:
    """The best of the changes, if any is better than the model as it is."""
    measure, before = _information(laid_out, sample, laid_out.models[misfit.model], seeks_peaks=True)
    gains = {}
    for setting, changed in changes:
        with suppress(InputError):
            own_measure, after = _information(laid_out, _with_columns(sample, changed), changed, seeks_peaks=False)
            if own_measure == measure and before - after > TIE:
                gains[setting] = before - after
    best = max(gains, key=gains.__getitem__, default=None)
    return [{"model": misfit.model, "misfit": misfit.name, "setting": best, "gain": gains[best]}] if best else []


def _with_columns(sample: Sample, model: ModelSettings) -> Sample:
    """A change may use as labels, or as covariates, columns that the sample holds in another role."""
    around, spare = sample.surroundings, dict(sample.covariates.items()) | dict(sample.locations.items())
    if sample.sequences:
        spare = {
            around.order: pd.Series(sample.sequences.times),
            around.within: pd.Series(sample.sequences.numbers),
        } | spare
    labels = [name for name in model.cluster_columns() if name not in sample.labels]
    numbers = [name for name in model.covariates() if name not in sample.covariates]
    if not all(name in spare and spare[name].notna().all() for name in labels + numbers):
        raise InputError("the change needs a column that is incomplete, or that was not read.")
    return replace(
        sample,
        labels=sample.labels.assign(**{name: as_factor(spare[name].values) for name in labels}),
        covariates=sample.covariates.assign(**{name: spare[name].to_numpy() for name in numbers}),
    )


def _information(laid_out: LaidOut, sample: Sample, settings: ModelSettings, seeks_peaks: bool) -> tuple[str, float]:
    """The measure and the AIC, which is NaN where the fit fails."""
    model = model_of(sample, laid_out.family_of(settings), settings)
    fits = estimate(model, policy=replace(laid_out.policy, verifies=False, seeks_peaks=seeks_peaks))
    return str(model.measures[0]), float(2 * model.sizes[0] - 2 * fits.logliks[0])


def _changes(laid_out: LaidOut, misfit: _Misfit, subject: str) -> Iterator[Change]:
    """`subject` is the covariate of the headline, if it has one."""
    model, description = laid_out.models[misfit.model], laid_out.blueprints[misfit.model].description
    lead, formula = description.lead.key, model.parameters.get(description.lead.key, "~ 1")
    kind, _, covariate = misfit.name.partition(": ")
    formulas: list[tuple[str, str]] = []
    most_rows, most_places = laid_out.policy.advised_rows_with_effects, laid_out.policy.advised_places
    can_cluster = _group_size(laid_out.sample) <= most_rows
    if laid_out.settings.kind == "posterior":
        most_rows, most_places = min(most_rows, MAX_SAMPLED_ROWS), min(most_places, MAX_SAMPLED_PLACES)
    if kind == TREND and covariate:
        has_many_values = laid_out.sample.covariates[covariate].nunique() > _SPLINE_VALUES
        can_smooth = _group_size(laid_out.sample) <= most_rows
        formulas = [(lead, _curved(formula, covariate, has_many_values, can_smooth))]
    elif kind in (SPREAD, HAZARDS):
        spreads = [each for each in description.definitions if each.form == "constant" and not each.parameter.sign]
        formulas = [(each.name, f"~ {_written(misfit.column)}") for each in spreads if each.name != lead]
    elif kind in (CLUSTERS, "slopes") and is_formula(formula) and can_cluster:
        # Slopes for each of several categories take minutes to fit.
        sloped = "" if description.is_unordered else subject
        formulas = [(lead, each) for each in _clustered(str(formula), misfit.column, sloped)]
    elif kind in ("correlated", SPATIAL) and is_formula(formula):
        term, most = ("field", most_places) if kind == SPATIAL else ("ar1", most_rows)
        if _group_size(laid_out.sample) <= most and all(each.kind != term for each in model.latent_terms()):
            formulas = [(lead, f"{formula} + {each}") for each in _correlations(laid_out.sample, kind, misfit.column)]
    for key, text in formulas:
        if text:
            yield f"{key}: {json.dumps(text, ensure_ascii=False)}", model.model_copy(update={key: text})
    cures = _WITHOUT_PROPORTIONAL_HAZARDS if kind == HAZARDS else families.cures(model.family, misfit.name)
    for family in cures[:_MOST_FAMILIES]:
        own_lead = families.BUILT_IN[family].parameters[0].name
        given = {
            own_lead if key == lead else key: each for key, each in model.model_dump(exclude_defaults=True).items()
        }
        setting = f"family: {family}"
        if own_lead != lead and own_lead in given:
            setting += f", {own_lead}: {json.dumps(given[own_lead], ensure_ascii=False)}"
        yield setting, ModelSettings.model_validate(given | {"family": family})


def _curved(formula: float | str | None, covariate: str, has_many_values: bool, can_smooth: bool) -> str:
    """With a curve in place of the plain covariate; nothing if it has no such term."""
    if not is_formula(formula):
        return ""
    plain = rf"(?<=[~+*:])(\s*)(`?{re.escape(covariate)}`?)(?=\s*([+*:]|$)(?![^(]*\)))"
    curved, changes = re.subn(plain, r"\1bs(\2, 4)" if has_many_values else r"\1poly(\2, 2)", str(formula))
    smooth, alone = re.subn(
        rf"(?<=[~+])(\s*)(`?{re.escape(covariate)}`?)(?=\s*(\+|$)(?![^(]*\)))", r"\1s(\2)", str(formula)
    )
    if can_smooth and has_many_values and alone == changes == 1:
        return smooth
    return curved if changes else ""


def _clustered(formula: str, factor: str, subject: str) -> Iterator[str]:
    """With an intercept for each of the factor's clusters, and then with the subject's effect as well."""
    bar = ":".join(map(_written, factor.split(":")))
    intercept = re.search(rf"\(\s*1\s*\|\s*{re.escape(bar)}\s*\)", formula)
    is_in = bool(re.search(rf"\|[^)]*{re.escape(bar)}", formula))
    if not is_in:
        yield f"{formula} + (1 | {bar})"
    if subject and subject not in factor.split(":"):
        both = f"(1 + {_written(subject)} | {bar})"
        if intercept:
            yield formula.replace(intercept[0], both)
        else:
            yield f"{formula} + " + (f"(0 + {_written(subject)} | {bar})" if is_in else both)


def _correlations(sample: Sample, misfit: str, columns: str) -> Iterator[str]:
    """The term for a series or a field, where a column has its times or its places."""
    around = sample.surroundings
    if misfit == SPATIAL:
        axis = next(each for each in around.axes if len(each.columns) == 2)
        east, north = map(_written, axis.columns)
        yield f"field(lon={east}, lat={north})" if axis.is_geographic else f"field({east}, {north})"
    elif time := columns or around.order:
        yield f"ar1({_written(time)} | {_written(around.within)})" if around.within else f"ar1({_written(time)})"


def _group_size(sample: Sample) -> float:
    return len(sample) / len(sample.group_names)


def _written(column: str) -> str:
    return column if column.isidentifier() else f"`{column}`"
