"""What a page says of how much a model explains, of covariates that move together, and of a meta-analysis's spread."""

from collections.abc import Iterator

import pandas as pd

from verosim.inference.explained import MEASURES
from verosim.kinds.fit import schema
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.page.tabulation import Column
from verosim.kinds.modelled.phrases import numbers, sentences
from verosim.tables.records import records
from verosim.wording.numbers import MISSING

_LARGE_INFLATION = 10
"""The customary limit, for one coefficient: an interval over three times as wide as it would be alone."""


def columns(fit: FitReport, models: pd.DataFrame) -> list[Column]:
    """For these rows of Models, each measure that some have."""

    def column(name: str) -> Column:
        return Column(fit.words(f"explained.name.{name}"), lambda row: _shown(fit, name, getattr(row, name)))

    return [column(name) for name in MEASURES if models[name].notna().any()]


def _shown(fit: FitReport, name: str, value: float) -> str:
    if pd.isna(value):
        return MISSING
    return fit.words.as_percent(fit.words.fixed(100 * value)) if name == "i2" else fit.words.fixed(value, 2)


def key(fit: FitReport, models: pd.DataFrame) -> list[str]:
    """What those measures are."""
    is_mixed = models["icc"].notna()
    applies = {"r2": (models["r2"].notna() & ~is_mixed).any(), "mixed": is_mixed.any(), "i2": models["i2"].count()}
    return fit.those("explained.key", applies)


def note(fit: FitReport) -> list[str]:
    """Under the results to cite."""
    models = fit.leading(schema.Models, group="")
    said = [f"{each.heading}\xa0=\xa0{each.cell(row)}" for row in records(models) for each in columns(fit, models)]
    return [f"{'; '.join(said)}.", *key(fit, models)] if said else []


def heterogeneity(fit: FitReport) -> list[str]:
    """The pooled value of a meta-analysis must not be read without it."""
    words, models = fit.words, fit.leading(schema.Models, group="").dropna(subset="i2")
    if models.empty:
        return []
    share = _shown(fit, "i2", models["i2"].iloc[0])
    said = [words(f"explained.{'residual_' if fit.covariates_of(fit.speaker) else ''}heterogeneity", i2=share)]
    for row in records(fit.leading(shared.Answers, topic="mean", quantity="new_study").head(1)):
        where = f", {fit.where(row.at)}" if row.at else ""
        said.append(words("explained.new_study", where=where, level=fit.confidence, **numbers(fit, row)))
    return [sentences(*said)]


def collinearity(fit: FitReport) -> Iterator[str]:
    """Terms of one covariate, such as a number and its square, are bound to move together, and are passed over."""
    terms = fit.leading(schema.Terms)
    covariates = {
        (model, each.parameter, each.name): each.covariates
        for model, description in fit.descriptions.items()
        for each in description.terms
        if len(each.variables) == 1
    }
    large = terms[terms["vif"] ** (1 / terms["df"].clip(lower=1)) > _LARGE_INFLATION]
    is_alone = [
        sum(other[:2] == own[:2] and bool(names & covariates[own]) for other, names in covariates.items()) == 1
        for own in large[["model", "parameter", "term"]].itertuples(index=False, name=None)
    ]
    if len(large := large.loc[is_alone]):
        least, most = (fit.words.number(each, 3) for each in large["vif"].agg(["min", "max"]))
        values = most if least == most else fit.words("common.range", lower=least, upper=most)
        names = large["term"].unique()
        yield fit.words("explained.collinear", count=len(names), terms=fit.quoted(map(fit.label, names)), values=values)


def unlisted(fit: FitReport) -> list[str]:
    return [fit.words("explained.unlisted")] if fit.table(schema.Rows).empty else []
