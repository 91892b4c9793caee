"""What undermines or limits a finding, with what to try."""

import math
import re
from typing import Any

import pandas as pd

from verosim.families import cures
from verosim.inference.independence import CLUSTERS
from verosim.inference.lack_of_fit import TREND
from verosim.kinds.fit import schema
from verosim.kinds.fit.page import clusters, independence
from verosim.kinds.fit.page.phrases import quoted
from verosim.kinds.fit.report import FitReport
from verosim.models.diagnosis import Diagnosis

MOST_REMARKS = 6
SPLINE_VALUES = 5
"""A spline of four columns needs more different values than this."""
SHAPE_CHECKS = ("ks", "cvm", "ad")
# A limit of one parameter leaves the others' estimates and intervals sound; these do not.
GRAVE_BOUNDARIES = ("separation",)


def warnings(fit: FitReport) -> list[str]:
    failed = _misfits(fit, "fail") if _beyond_chance(fit) else []
    return (
        failed + remarks(fit, "sign_changed") + _diagnoses(fit, fit.chosen[fit.chosen["reason"].isin(GRAVE_BOUNDARIES)])
    )


def notes(fit: FitReport) -> list[str]:
    words, models = fit.words, fit.table(schema.Models)
    found = [] if _beyond_chance(fit) else _misfits(fit, "fail")
    checks = independence.unanswered(fit)
    slight, grave = (
        dict.fromkeys(map(_aspect, checks.loc[checks["verdict"] == each, "check"])) for each in ("minor", "fail")
    )
    columns = dict(zip(checks["check"], checks["column"], strict=True))
    if (
        minor := [fit.check(each, columns.get(each, "")) for each in slight if each not in grave]
    ) and not fit.settings.by:
        found.append(words("fit.caution.minor", checks=words.listed(minor)))
    mild = fit.chosen[(fit.chosen["status"] == "boundary") & ~fit.chosen["reason"].isin(GRAVE_BOUNDARIES)]
    found += _diagnoses(fit, mild.drop([row.Index for row in mild.itertuples() if clusters.is_worded(fit, row)]))
    if len(failed := models[models["status"] == "failed"]):
        names = dict.fromkeys(map(fit.model, failed["model"]))
        key = "failed_in_groups" if fit.settings.by else "failed"
        found.append(
            words(f"fit.caution.{key}", models=quoted(fit, names), count=len(names), groups=failed["group"].nunique())
        )
    if lost := [fit.label(group) for group in failed["group"].unique() if group not in set(fit.groups)]:
        found.append(words("fit.caution.lost_groups", groups=quoted(fit, lost), count=len(lost)))
    found += remarks(fit, "empty_cell", "aliased", "higher_peak", "inexact") + _skipped(fit) + _omitted(fit)
    if fit.settings.truncated:
        found.append(words("fit.caution.truncated"))
    if fit.settings.bootstrap and (lost_refits := int(fit.chosen["refits_failed"].sum())):
        found.append(words("fit.caution.refits", count=lost_refits, total=int(fit.chosen["refits"].sum())))
    return found


def _omitted(fit: FitReport) -> list[str]:
    """What the tables and figures lack."""
    words, found = fit.words, []
    for table, rows in fit.leading(schema.Omitted).groupby("table", sort=False):
        names = quoted(fit, map(fit.label, rows["covariate"].unique()))
        found.append(words("fit.caution.omitted", file=f"{table}.csv", covariates=names))
    if drawn := set(fit.leading(schema.Curves)["covariate"]):
        numbers = fit.covariates_of(fit.chosen["model"].iloc[0], "number")
        if lacking := [fit.label(name) for name in numbers if name not in drawn]:
            found.append(words("fit.caution.no_curves", covariates=quoted(fit, lacking)))
    if silent := len(fit.groups) - fit.chosen["group"].nunique():
        found.append(words("fit.caution.silent_groups", count=silent, subject=fit.label(fit.subject.name)))
    return found


def _skipped(fit: FitReport) -> list[str]:
    """What a user's own family cannot give."""
    found = []
    for row in fit.usable.drop_duplicates("family").itertuples():
        if not fit.is_built_in(row.model):
            if fit.rows(schema.Cdf, model=row.model).empty:
                found.append(fit.words("fit.caution.no_tails", family=fit.family(row.family)))
            if all(fit.rows(table, model=row.model, quantity="mean").empty for table in (schema.Means, schema.Curves)):
                found.append(fit.words("fit.caution.no_moments", family=fit.family(row.family)))
    return found


def diagnosis(fit: FitReport, row: Any) -> str:
    """Why a model lies on a boundary or has failed, and the remedy."""
    return explained(fit, row.model, fit.diagnoses[row.group, row.model])


def remarks(fit: FitReport, *reasons: str) -> list[str]:
    """The notes of these reasons on the leading models, each once."""
    found = fit.leading(schema.Notes)
    told = [
        (row, explained(fit, row.model, row.diagnosis)) for row in found.itertuples() if row.diagnosis.reason in reasons
    ]
    return list(dict.fromkeys(f"{fit.label(row.group)}: " * bool(row.group) + text for row, text in told))[
        :MOST_REMARKS
    ]


def explained(fit: FitReport, model: str, found: Diagnosis) -> str:
    details = found.details
    fields = details | {
        "response": fit.response,
        "family": fit.family(fit.families[model]),
        "line": str(details.get("line")),
    }
    for name in ("terms", "parameters"):
        if name in details:
            fields[name] = quoted(fit, (_term(fit, model, each) for each in details[name]))
    if "cells" in details:
        fields["cells"] = "; ".join(details["cells"])
    if "values" in details:
        fields["values"] = fit.words.listed(
            fit.words("fit.undetermined") if math.isnan(each) else fit.words.number(each)
            for each in map(float, details["values"])
        )
    if "value" in details:
        fields["value"] = fit.words.number(float(details["value"]), 8)
    keys = (f"diagnosis.{section}.{found.reason}" for section in (found.status, "remark"))
    return " ".join(fit.words(key, **fields) for key in keys if fit.words.has(key))


def _term(fit: FitReport, model: str, term: str | tuple[str, str]) -> str:
    return fit.term(model, term, "") if isinstance(term, str) else fit.term(model, *term)


def _diagnoses(fit: FitReport, rows: pd.DataFrame) -> list[str]:
    found = []
    for _, alike in rows.groupby(["model", "reason"], sort=False):
        first = next(alike.itertuples())
        key = "fit.caution.boundary_in_groups" if fit.settings.by else "fit.caution.boundary"
        groups = quoted(fit, map(fit.label, alike["group"]))
        found.append(
            fit.words(key, model=fit.model(first.model), groups=groups, count=len(alike), why=diagnosis(fit, first))
        )
    return found


def _aspect(check: str) -> str:
    return "shape" if check in SHAPE_CHECKS else check


def _beyond_chance(fit: FitReport) -> bool:
    return fit.is_beyond_chance(independence.unanswered(fit).query("verdict == 'fail'"))


def _misfits(fit: FitReport, verdict: str) -> list[str]:
    checks = independence.unanswered(fit)
    checks = checks[checks["verdict"] == verdict]
    # A mean of the wrong shape also spoils the residuals' distribution, and another family would not cure that.
    along = checks["check"].str.startswith(f"{TREND}: ")
    bent = checks.loc[along | (checks["check"] == TREND), "group"]
    is_echo = checks["check"].isin(SHAPE_CHECKS) & checks["group"].isin(bent)
    checks = checks[~(is_echo | (checks["check"] == TREND) & checks["group"].isin(checks.loc[along, "group"]))]
    keys = [_misfit_key(row) for row in checks.itertuples()]
    found = []
    for key, rows in checks.assign(key=keys).groupby("key", sort=False):
        row = next(rows.itertuples())
        words, family = fit.words, fit.families[row.model]
        key, _, covariate = (CLUSTERS if row.column else str(key)).partition(": ")
        key += "_along" * bool(covariate)
        seen = {"covariate": fit.label(covariate), "model": fit.model(row.model), **_seen(fit, row)}
        if fit.settings.by:
            groups = [fit.label(group) for group in rows["group"].unique()]
            fields = {"count": len(groups), "total": len(fit.groups), "groups": quoted(fit, groups)}
            problem = words("fit.misfit.in_groups", problem=words(f"fit.misfit.{key}.short", **seen), **fields)
        else:
            problem = words(f"fit.misfit.{key}.long", **seen)
        if key == CLUSTERS:
            remedy = independence.remedy(fit, row.model, row.column)
        elif better := next((each for each in cures(family, key) if each not in fit.families.values()), None):
            remedy = words("fit.misfit.try_family", family=fit.family(better), name=better)
        elif covariate and (curved := _curved(fit, row.model, covariate)):
            remedy = words("fit.misfit.try_formula", setting=curved)
        else:
            remedy = words(f"fit.misfit.{key}.remedy")
        found.append(f"{problem} {remedy}")
    return found


def _seen(fit: FitReport, row: Any) -> dict[str, Any]:
    words, zeros = fit.words, int(fit.table(schema.Counts)["zeros"].iloc[0])
    expected = words.number(zeros / row.statistic, 2) if row.statistic else ""
    return {
        "value": words.number(row.statistic, 2, pad=True),
        "share": words.percent(row.statistic, 2),
        "column": fit.label(row.column),
        "count": zeros,
        "expected": expected,
    }


def _curved(fit: FitReport, model: str, covariate: str) -> str:
    """The first parameter's formula with a curve in place of the plain covariate; nothing if it has no such term."""
    first, known = fit.rows(schema.Parameters, model=model).iloc[0], fit.rows(schema.Covariates, name=covariate).iloc[0]
    plain = rf"(?<=[~+*:])(\s*)(`?{re.escape(covariate)}`?)(?=\s*([+*:]|$)(?![^(]*\)))"
    curve = r"\1bs(\2, 4)" if known["values"] > SPLINE_VALUES else r"\1poly(\2, 2)"
    formula, changes = re.subn(plain, curve, first["definition"])
    return f'{first["parameter"]}: "{formula}"' if changes and first["form"] == "formula" else ""


def _misfit_key(row: Any) -> str:
    if row.check == CLUSTERS:
        return f"{CLUSTERS}: {row.column}"
    if row.check.startswith(TREND):
        return str(row.check)
    match _aspect(row.check):
        case "dispersion":
            return "overdispersed" if row.statistic > 1 else "underdispersed"
        case "zeros":
            return "many_zeros" if row.statistic > 1 else "few_zeros"
        case "serial":
            return "correlated" if row.statistic > 0 else "alternating"
    return "shape"
