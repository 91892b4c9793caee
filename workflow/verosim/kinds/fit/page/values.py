"""Findings that are the value of something: a derived quantity, a prediction, a coefficient, or the mean itself."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from verosim.inference.solving import solved_name
from verosim.kinds.fit import schema
from verosim.kinds.fit.page.phrases import MAX_LISTED, Finding, amount, capital, extremes, with_interval
from verosim.kinds.fit.report import FitReport
from verosim.kinds.fit.subject import Subject, rows_about
from verosim.kinds.teaching.phrases import event_text
from verosim.language.labels import label_of
from verosim.study.fit import AVERAGED


def is_averaged(fit: FitReport, subject: Subject) -> bool:
    return (
        subject.kind == "prediction"
        and len(fit.usable) > len(fit.groups)
        and bool(fit.settings.average and len(fit.rows(schema.Predictions, model=AVERAGED, quantity=subject.name)))
    )


def of_subject(fit: FitReport, subject: Subject) -> Finding:
    rows = rows_about(fit, subject.kind, subject.name)
    rows = rows[rows["model"] == AVERAGED] if is_averaged(fit, subject) else fit.of_models(subject.models, rows)
    if subject.kind == "prediction":
        points = {key: "; ".join(parts) for key, parts in points_in_words(fit).items()}
        name, is_chance = predicted_name(fit, subject.name), subject.name in fit.settings.events
        clause = told(
            fit,
            name,
            rows,
            lambda row: fit.words("fit.where.point", point=points[row.point]) * bool(row.point),
            is_chance,
        )
        if fit.has_labels and not is_chance:
            first, *_, last = fit.table(schema.Categories).sort_values("value").itertuples()
            ends = {"first": fit.label(first.level), "last": fit.label(last.level), "top": int(last.value)}
            clause = fit.words("fit_responses.ordinal.numbered", finding=clause, **ends)
        return fit.words("fit.finding.averaged", finding=clause) if is_averaged(fit, subject) else clause, []
    if subject.kind == "coefficient":
        first = next(rows.itertuples())
        is_levelled = bool(len(rows) > rows["group"].nunique())
        term = fit.label(subject.name) if is_levelled else fit.term(first.model, first.parameter, first.term)

        def level(row: Any) -> str:
            return fit.words("fit.where.point", point=fit.term(row.model, row.parameter, row.term)) * is_levelled

        return told(fit, fit.words("fit.finding.estimate_of", name=term), rows, level), []
    clause = told(fit, derived_name(fit, subject.name, long=True), rows, lambda row: derived_cell(fit, row))
    if fit.settings.solve and subject.name not in fit.settings.derived:
        covariate = next(fit.rows(schema.Covariates, name=fit.settings.solve.covariate).itertuples())
        if len(fit.covariates_of(rows["model"].iloc[0], "number")) > 1:
            clause = fit.words("fit.finding.others_fixed", finding=clause)
        if ((rows["estimate"] < covariate.least) | (rows["estimate"] > covariate.most)).any():
            least, most = fit.words.span(covariate.least, covariate.most)
            clause = fit.words("fit.finding.extrapolated", finding=clause, least=least, most=most)
    return clause, []


def told(fit: FitReport, name: str, rows: pd.DataFrame, where: Callable[[Any], str], percent: bool = False) -> str:
    """Each value with its place, or of many the least and the greatest."""

    def placed(row: Any) -> str:
        places = ", ".join(filter(None, [fit.for_cell(fit.settings.by, row.group), where(row)]))
        return f"{with_interval(fit, row, percent=percent)} {places}".rstrip()

    if len(rows) <= MAX_LISTED or rows["estimate"].count() < 2:
        shown = rows if len(rows) <= MAX_LISTED else rows.sort_values("estimate").head(1)
        clause = fit.words("fit.finding.is", name=name, values=fit.words.listed(map(placed, shown.itertuples())))
    else:
        least, most = map(placed, extremes(rows))
        clause = fit.words("fit.finding.ranges", name=name, least=least, most=most)
    if len(rows) > MAX_LISTED and (unknown := int(rows["estimate"].isna().sum())):
        clause = fit.words("fit.finding.some_unknown", finding=clause, count=unknown)
    return capital(clause)


def of_response(fit: FitReport, models: pd.DataFrame) -> Finding | None:
    """The mean or median, in each cell of the models' factors."""
    rows, factors = fit.means_under(models)
    if not rows["estimate"].count():
        return None
    name = fit.words("fit.finding.the", quantity=fit.quantity(fit.centre))
    is_shared = np.allclose(rows["estimate"], rows["estimate"].iloc[0], rtol=1e-9, atol=0)
    if not (factors or fit.settings.by) or (rows["group"].nunique() == 1 and is_shared):
        rows, factors = rows.head(1).assign(cell=""), []
    clause = told(fit, name, rows, lambda row: fit.for_cell(factors, row.cell), fit.is_proportion)
    if len(rows) > 1 or fit.centre not in ("mean", "median"):
        return clause, []
    other = "mean" if fit.centre == "median" else "median"
    return clause, [
        fit.words(f"fit.finding.also_{other}", value=with_interval(fit, row))
        for row in fit.means_under(models, other)[0].dropna(subset="estimate").itertuples()
        if amount(fit, row) != amount(fit, next(rows.itertuples())) and not fit.covariates_of(row.model)
    ]


def derived_name(fit: FitReport, name: str, long: bool = False) -> str:
    solve, words = fit.settings.solve, fit.words
    if name in fit.settings.derived or not solve:
        return words("fit.finding.estimate_of", name=fit.label(name)) if long else fit.label(name)
    mean = next(each for each in solve.mean if solved_name(solve.covariate, each) == name)
    shown = words.percent(mean, 6) if fit.is_proportion else words.number(mean, 12)
    fields = {"covariate": fit.label(solve.covariate), "quantity": fit.quantity(), "mean": shown}
    return words("fit.finding.solved" if long else "fit.predicted.solved", **fields)


def derived_cell(fit: FitReport, row: Any) -> str:
    return fit.for_cell(fit.factors_of(row.model), row.within)


def predicted_name(fit: FitReport, quantity: str, long: bool = True) -> str:
    """For a sentence, or if not `long` for a table."""
    words, fields = fit.words, {}
    if quantity == "typical":
        return words("fit_clusters.typical.predicted")
    if quantity in fit.settings.events:
        key, fields = "event", {"event": event_text(words, quantity)}
    elif quantity.startswith("rmean"):
        key, fields = "restricted", {"limit": words.number(float(quantity.removeprefix("rmean")), 12)}
    elif quantity.startswith("q"):
        key, fields = "quantile", {"share": words.percent(float(quantity[1:]), 6)}
    else:
        key = "mean"
    return words(f"fit.{'finding.' * long}predicted.{key}", response=fit.response, **fields)


def points_in_words(fit: FitReport) -> dict[str, list[str]]:
    """Each point of `predict`, by its name in the table, as its covariates' values."""
    return {
        ", ".join(f"{name} = {label_of(value)}" for name, value in point.items()): [
            _point_part(fit, name, value) for name, value in point.items()
        ]
        for point in fit.settings.predict or [{}]
    }


def _point_part(fit: FitReport, name: str, value: str | float) -> str:
    column = {"trials": fit.settings.trials or fit.words("fit.trials"), "exposure": fit.settings.exposure}.get(name)
    is_level = fit.is_factor(name) or isinstance(value, str)
    shown = fit.label(label_of(value)) if is_level else fit.words.number(float(value), 12)
    return f"{fit.label(column or name)} = {shown}"
