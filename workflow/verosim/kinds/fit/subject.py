"""What a finding is about, and which model speaks for it in each group.

The candidates come in order: `focus`, what the settings ask for, the best model's covariates by strength of evidence,
and last the response as a whole. The first that some model can answer is the subject.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from verosim.kinds.fit import schema
from verosim.language.formulas import Formula
from verosim.study.fit import FitSettings
from verosim.study.model_settings import Coefficient, is_formula
from verosim.wording.report import Report

Kind = Literal["derived", "prediction", "coefficient", "covariate", "response"]


@dataclass(frozen=True)
class Subject:
    kind: Kind
    name: str
    models: pd.DataFrame
    """The row of Models of each group's best model among those that have the subject."""


def subjects(report: Report[FitSettings], usable: pd.DataFrame) -> Iterator[Subject]:
    """All that can be answered, the finding's own first. `usable` has each group's best model first."""
    seen = set()
    for kind, name in _candidates(report, usable):
        if (kind, name) not in seen and len(rows := usable[_have(report, usable, kind, name)]):
            seen.add((kind, name))
            yield Subject(kind, name, rows.drop_duplicates("group").sort_index())


def _candidates(report: Report[FitSettings], usable: pd.DataFrame) -> Iterator[tuple[Kind, str]]:
    if focus := report.settings.focus:
        kinds: tuple[Kind, ...] = ("covariate", "derived", "coefficient", "prediction")
        yield from ((kind, focus) for kind in kinds)
    yield from (("derived", name) for name in report.table(schema.Derived)["quantity"].unique())
    predicted = report.table(schema.Predictions)["quantity"].unique()
    yield from (("prediction", name) for name in predicted if name not in ("mean", "typical", *report.settings.events))
    most_often_best = usable.drop_duplicates("group")["model"].value_counts().index[0]
    yield from (("covariate", name) for name in by_evidence(report, most_often_best))
    yield "response", ""


def _have(report: Report[FitSettings], usable: pd.DataFrame, kind: Kind, name: str) -> "pd.Series[bool]":
    if kind == "response":
        return usable["model"].notna()
    if kind == "covariate":
        return usable["model"].isin([key for key, each in report.settings.models.items() if name in each.covariates()])
    known = rows_about(report, kind, name)[["group", "model"]]
    keys = pd.MultiIndex.from_frame(usable[["group", "model"]])
    return pd.Series(keys.isin(pd.MultiIndex.from_frame(known)), usable.index)


def rows_about(report: Report[FitSettings], kind: Kind, name: str) -> pd.DataFrame:
    """Every model's estimates of a derived quantity, a prediction or a coefficient."""
    if kind != "coefficient":
        rows = report.table(schema.Derived if kind == "derived" else schema.Predictions)
        return rows[rows["quantity"] == name]
    rows = report.table(schema.Estimates)
    whole = (rows["parameter"] + ": " + rows["term"]).where(rows["term"] != "", rows["parameter"])
    unknown = [key for key, model in report.settings.models.items() if name in model.coefficients]
    is_level = rows["model"].isin(unknown) & rows["term"].str.startswith(f"{name}[")
    return rows[(whole == name) | (rows["term"] == name) | is_level]


def by_evidence(report: Report[FitSettings], model: str) -> list[str]:
    """A model's covariates, by their smallest p-value; with groups, by the median one.

    Those that interact have the same evidence, and so keep the order in which they were written.
    """
    if model not in report.settings.models:
        return []
    tests, pairs = term_tests(report, model), report.table(schema.Pairs)
    typical = tests.groupby(["parameter", "term"])["p_value"].transform("median").fillna(1)
    # A factor that acts through two parameters can be weak in the test of each, and yet move the mean far.
    paired = pairs[pairs["model"] == model].groupby(["factor", "level", "against"])["p_adjusted"].median().dropna()
    by_pairs = paired.groupby("factor").min().to_dict()

    def evidence(name: str) -> float:
        together = {column for each in tests["columns"] if name in each for column in each}
        own = [
            *typical[[bool(together & each) for each in tests["columns"]]],
            *(by_pairs.get(each, 1) for each in together),
        ]
        # One that only an expression holds has no test, and is what the curve was written for. Nor has a slope that
        # only varies at random, but that has no effect to report.
        return float(min(own, default=not report.settings.models[model].coefficients))

    return sorted(report.settings.models[model].covariates(), key=evidence)


def term_tests(report: Report[FitSettings], model: str) -> pd.DataFrame:
    """A model's rows of Terms, each with the `columns` that its term is made of."""
    settings, tests = report.settings.models[model], report.table(schema.Terms)
    formulas = [Formula(str(text)) for text in settings.parameters.values() if is_formula(text)]
    columns = {each.name: set(each.argument.names) for formula in formulas for each in formula.variables}
    columns |= {
        key: {each.by} for key, each in settings.coefficients.items() if isinstance(each, Coefficient) and each.by
    }
    parts = report.table(schema.TermParts)
    made_of = {
        ":".join(names): {column for name in names for column in columns.get(name, ())}
        for _, names in parts[parts["model"] == model].groupby(["parameter", "term"])["name"]
    }
    tests = tests[tests["model"] == model]
    return tests.assign(columns=[made_of.get(term, set()) for term in tests["term"]])
