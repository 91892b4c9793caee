"""What undermines or limits a finding, with what has been found to help."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from verosim.inference.assumptions import CLUSTERS, HAZARDS, SERIAL, SPATIAL, SPREAD
from verosim.inference.lack_of_fit import TREND
from verosim.kinds.modelled import schema
from verosim.kinds.modelled.advice import SHAPE_CHECKS, misfit_of
from verosim.kinds.modelled.page.widening import as_list, cause_of
from verosim.kinds.modelled.phrases import sentences
from verosim.kinds.modelled.report.models import AnyReport
from verosim.models.diagnosis import Diagnosis
from verosim.tables.records import first_row, records

MOST_REMARKS = 6
_OF_NOISE = ("overdispersed", "correlated", SPREAD, CLUSTERS, SPATIAL)
GRAVE = ("separation", "sign_changed", "endless_abundance")
"""A limit of one parameter leaves the others' estimates and intervals sound; these do not."""


def warnings(report: AnyReport) -> list[str]:
    failed = report.checks[report.checks["verdict"] == "fail"]
    misfits = list(_misfits(report, failed)) if report.is_beyond_chance(failed) else []
    return misfits + _diagnoses(report, grave=True)


def notes(report: AnyReport) -> list[str]:
    failed = report.checks[report.checks["verdict"] == "fail"]
    found = [] if report.is_beyond_chance(failed) else list(_misfits(report, failed))
    found += [
        *_better_models(report, failed),
        *_slight_misfits(report),
        *_diagnoses(report, grave=False),
        *failures(report),
        *_omitted(report),
    ]
    if report.settings.truncated and not report.has_baseline:
        found.append(report.words("cautions.caution.truncated"))
    return found


# Checks.


def _misfits(report: AnyReport, failed: pd.DataFrame) -> Iterator[str]:
    # A wrong mean or spread also spoils the residuals' distribution, and another family would not cure that.
    is_along, is_trend = failed["check"].str.startswith(f"{TREND}: "), failed["check"] == TREND
    is_cause = is_along | is_trend | failed["check"].isin([SPREAD, HAZARDS])
    is_echo = failed["check"].isin(SHAPE_CHECKS) & failed["group"].isin(failed.loc[is_cause, "group"])
    failed = failed[~(is_echo | is_trend & failed["group"].isin(failed.loc[is_along, "group"]))]
    failed = failed.assign(misfit=[misfit_of(row.check, row.statistic) for row in records(failed)])
    for _, rows in failed.groupby(["response", "misfit", "column"], sort=False):
        row = first_row(rows)
        remedy = _if_clusters(report, row.misfit, row.column, report.remedy(row) or _advice(report, row))
        yield report.about(row.response, sentences(_problem(report, rows), _consequence(report, row), remedy))


def _consequence(report: AnyReport, row: Any) -> str:
    """Only a fit's intervals allow for these misfits."""
    if row.misfit not in _OF_NOISE:
        return ""
    is_allowed_for = report.settings.kind == "fit" and report.settings.policy.widens
    return report.words("cautions.misfit.allowed_for" if is_allowed_for else "cautions.misfit.too_narrow")


def _if_clusters(report: AnyReport, misfit: str, factor: str, remedy: str) -> str:
    """The data cannot tell a site from a score of the response, so advice on an undeclared column has a condition."""
    name = factor.split(":")[0]
    if misfit != CLUSTERS or name in (*getattr(report.settings, "clusters", ()), ", ".join(report.settings.within)):
        return remedy
    fields = {"column": report.label(name), "columns": as_list(name), "remedy": remedy[0].lower() + remedy[1:]}
    return report.words("cautions.misfit.consequence", **fields)


def _better_models(report: AnyReport, failed: pd.DataFrame) -> Iterator[str]:
    """For what the headline's interval allows for, where no failed check has already led to advice."""
    advised = {misfit_of(row.check, row.statistic) for row in records(failed)}
    for row in records(report.headline.drop_duplicates(["speaker", "allows_for"])):
        misfit = misfit_of(row.allows_for, np.inf)
        for tried in records(report.rows(schema.Advice, model=row.speaker, misfit=misfit)):
            if misfit not in advised:
                remedy = _if_clusters(report, misfit, row.alike_in, _tried(report, tried))
                yield sentences(report.words("cautions.misfit.modelled", cause=cause_of(report, row)), remedy)


def _key(misfit: str) -> str:
    kind, _, covariate = misfit.partition(": ")
    return f"cautions.misfit.{kind}" + ("_along" if covariate else "")


def _problem(report: AnyReport, rows: pd.DataFrame) -> str:
    words, row = report.words, first_row(rows)
    seen = {
        "model": report.model(row.model),
        "covariate": report.label(row.misfit.partition(": ")[2]),
        "column": report.factor(row.column),
        "lines": words.listed(row.column.split(", ")),
        "count": len(row.column.split(", ")),
        "value": words.number(row.statistic, 2, pad=True),
        "share": words.percent(row.statistic, 2),
    }
    if not report.settings.by:
        form = "vanishes" if row.misfit == SPREAD and np.isinf(row.statistic) else "long"
        return words(f"{_key(row.misfit)}.{form}", **seen)
    groups = [report.label(group) for group in rows["group"].unique()]
    fields = {"count": len(groups), "total": len(report.groups), "groups": report.quoted(groups)}
    return words("cautions.misfit.in_groups", problem=words(f"{_key(row.misfit)}.short", **seen), **fields)


def _advice(report: AnyReport, row: Any) -> str:
    """A change to the model is advised only if it has been tried. Otherwise the page says where to look."""
    for tried in records(report.rows(schema.Advice, model=row.model, misfit=row.misfit)):
        return _tried(report, tried)
    return report.words(f"{_key(row.misfit)}.remedy")


def _tried(report: AnyReport, advice: Any) -> str:
    return report.words("cautions.misfit.tried", setting=advice.setting, gain=report.words.number(advice.gain, 2))


def _slight_misfits(report: AnyReport) -> Iterator[str]:
    checks = report.checks.assign(check=report.checks["check"].replace(list(SHAPE_CHECKS), "shape"))
    grave = set(checks.loc[checks["verdict"] == "fail", "check"])
    slight = checks[(checks["verdict"] == "minor") & ~checks["check"].isin(grave)]
    if not report.settings.has_sequences:
        # The file's order may mean nothing, and has a note of its own.
        slight = slight[(slight["check"] != SERIAL) | (slight["column"] != "")]
    if len(slight) and not report.settings.by:
        names = dict.fromkeys(report.check(row.check, row.column) for row in records(slight))
        yield report.words("cautions.caution.minor", checks=report.words.listed(names))


# Boundaries and failures.


def explained(report: AnyReport, model: str, found: Diagnosis) -> str:
    """Why a model lies on a boundary or has failed, and the remedy; or a note on it."""
    words, details = report.words, found.details
    fields = details | {"response": report.response, "family": report.family(report.families[model])}
    fields["line"] = str(details.get("line"))
    for name in {"terms", "parameters"} & details.keys():
        terms = ((each, "") if isinstance(each, str) else each for each in details[name])
        fields[name] = report.quoted(report.term(model, *each) for each in terms)
    if "cells" in details:
        fields["cells"] = "; ".join(details["cells"])
    if "values" in details:
        values = map(float, details["values"])
        fields["values"] = words.listed(
            words("names.undetermined") if math.isnan(v) else words.number(v) for v in values
        )
    if "value" in details:
        fields["value"] = words.number(float(details["value"]), 8)
    keys = [f"diagnosis.{section}.{found.reason}" for section in (found.status, "remark")]
    if details.get("cells"):
        keys.insert(1, f"diagnosis.remark.{found.reason}_cells")
    return " ".join(words(key, **fields) for key in keys if words.has(key))


def _diagnoses(report: AnyReport, grave: bool) -> list[str]:
    """Of the finding's models."""
    rows = report.leading(schema.Diagnoses)
    rows = rows.assign(reason=[each.reason for each in rows["diagnosis"]])
    is_worded = np.array([report.is_worded(row) for row in records(rows)], bool)
    rows = rows[(rows["reason"].isin(GRAVE) == grave) & ~is_worded]
    found = []
    for _, alike in rows[~rows["is_note"]].groupby(["model", "reason"], sort=False):
        first = first_row(alike)
        key = "cautions.caution.boundary_in_groups" if report.settings.by else "cautions.caution.boundary"
        fields = {"model": report.model(first.model), "groups": report.quoted(map(report.label, alike["group"]))}
        found.append(report.words(key, count=len(alike), why=explained(report, first.model, first.diagnosis), **fields))
    remarks = (
        (f"{report.label(row.group)}: " if row.group else "") + explained(report, row.model, row.diagnosis)
        for row in records(rows[rows["is_note"]].head(10 * MOST_REMARKS))
    )
    return found + list(dict.fromkeys(remarks))[:MOST_REMARKS]


def failures(report: AnyReport) -> Iterator[str]:
    words, rows = report.words, report.result.table(schema.Diagnoses)
    rows = rows.loc[[not row.is_note and row.diagnosis.status == "failed" for row in records(rows)]]
    rows = rows.assign(reason=[each.reason for each in rows["diagnosis"]])
    for _, alike in list(rows.groupby(["model", "prior", "reason"], sort=False))[:MOST_REMARKS]:
        first = first_row(alike)
        key = "cautions.caution.failed_in_groups" if report.settings.by else "cautions.caution.failed"
        fields = {"model": report.attempt(first), "groups": report.quoted(map(report.label, alike["group"]))}
        yield words(key, why=explained(report, first.model, first.diagnosis), **fields)
    if report.settings.by and (lost := [each for each in rows["group"].unique() if each not in set(report.groups)]):
        yield words("cautions.caution.lost_groups", groups=report.quoted(map(report.label, lost)), count=len(lost))


def _omitted(report: AnyReport) -> Iterator[str]:
    """What the tables and figures lack."""
    words = report.words
    for table, rows in report.leading(schema.Omitted).groupby("table", sort=False):
        names = report.quoted(map(report.label, rows["covariate"].unique()))
        yield words("cautions.caution.omitted", file=f"{table}.csv", covariates=names)
    drawn = set(report.leading(schema.Curves)["covariate"])
    if drawn and (lacking := [report.label(name) for name in report.numbers_of(report.speaker) if name not in drawn]):
        yield words("cautions.caution.no_curves", covariates=report.quoted(lacking))
    name, focus = "".join(report.headline["name"].head(1)), getattr(report.settings, "focus", None)
    if len(report.headline) and (silent := len(report.groups) - report.speaking["group"].nunique()):
        yield words("cautions.caution.silent_groups", count=silent, subject=report.factor(name))
    if focus and focus not in (*report.families, name) and not set(focus.split(":")) <= set(name.split(":")):
        yield words("cautions.caution.no_focus", name=report.label(focus))
