"""What to change where a check fails. Each change is fitted before it is advised, and only one that helps is."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pandas as pd

from verosim import families
from verosim.answers.ranking import TIE
from verosim.datasets.sample import Sample
from verosim.errors import InputError
from verosim.inference.estimation import estimate
from verosim.inference.lack_of_fit import TREND
from verosim.kinds.modelled.laid_out import LaidOut
from verosim.models.build import model_of
from verosim.study.model_settings import ModelSettings, is_formula

SHAPE_CHECKS = ("ks", "cvm", "ad")
_SPLINE_VALUES = 5
"""A spline of four columns needs more different values than this."""
_MOST_FAMILIES = 2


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
    """The rows of Advice for the headline's models. Each change is tried in the first group that needs it."""
    speakers = headlines.loc[headlines["position"] == 0, ["group", "speaker"]].rename(columns={"speaker": "model"})
    failed = checks[checks["verdict"] == "fail"]
    if failed.empty or speakers.empty:
        return pd.DataFrame()
    failed = speakers.drop_duplicates().merge(failed)
    failed = failed.assign(misfit=[misfit_of(row.check, row.statistic) for row in failed.itertuples()])
    group_rows, rows = laid_out.sample.group_rows(), []
    for row in failed.drop_duplicates(["model", "misfit"]).itertuples():
        if len(group_rows[row.group]) <= laid_out.policy.advised_rows:
            rows += _tried(laid_out, laid_out.sample.take(group_rows[row.group]), row.model, row.misfit)
    return pd.DataFrame(rows)


def _tried(laid_out: LaidOut, sample: Sample, name: str, misfit: str) -> list[dict[str, Any]]:
    """The best of the changes, if any is better than the model as it is."""
    if not (changes := list(_changes(laid_out, name, misfit))):
        return []
    measure, before = _information(laid_out, sample, laid_out.models[name])
    gains = {}
    for setting, changed in changes:
        with suppress(InputError):
            own_measure, after = _information(laid_out, sample, changed)
            if own_measure == measure and before - after > TIE:
                gains[setting] = before - after
    best = max(gains, key=gains.__getitem__, default=None)
    return [{"model": name, "misfit": misfit, "setting": best, "gain": gains[best]}] if best else []


def _information(laid_out: LaidOut, sample: Sample, settings: ModelSettings) -> tuple[str, float]:
    """The measure and the AIC, which is NaN where the fit fails."""
    model = model_of(sample, laid_out.family_of(settings), settings)
    return str(model.measures[0]), float(2 * model.sizes[0] - 2 * estimate(model).logliks[0])


def _changes(laid_out: LaidOut, name: str, misfit: str) -> Iterator[tuple[str, ModelSettings]]:
    """Each as YAML, and as the model that it makes."""
    model, lead = laid_out.models[name], laid_out.blueprints[name].description.lead.name
    kind, _, covariate = misfit.partition(": ")
    if kind == TREND and covariate:
        has_many_values = laid_out.sample.covariates[covariate].nunique() > _SPLINE_VALUES
        if formula := _curved(model.parameters.get(lead), covariate, has_many_values):
            yield f"{lead}: {json.dumps(formula, ensure_ascii=False)}", model.model_copy(update={lead: formula})
    for family in families.cures(model.family, misfit)[:_MOST_FAMILIES]:
        own_lead = families.BUILT_IN[family].parameters[0].name
        given = {
            own_lead if key == lead else key: each for key, each in model.model_dump(exclude_defaults=True).items()
        }
        setting = f"family: {family}"
        if own_lead != lead and own_lead in given:
            setting += f", {own_lead}: {json.dumps(given[own_lead], ensure_ascii=False)}"
        yield setting, ModelSettings.model_validate(given | {"family": family})


def _curved(formula: float | str | None, covariate: str, has_many_values: bool) -> str:
    """With a curve in place of the plain covariate; nothing if it has no such term."""
    if not is_formula(formula):
        return ""
    plain = rf"(?<=[~+*:])(\s*)(`?{re.escape(covariate)}`?)(?=\s*([+*:]|$)(?![^(]*\)))"
    curved, changes = re.subn(plain, r"\1bs(\2, 4)" if has_many_values else r"\1poly(\2, 2)", str(formula))
    return curved if changes else ""
