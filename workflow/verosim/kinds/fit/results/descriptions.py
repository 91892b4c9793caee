"""What pages need to know of the models and the data, apart from any fit."""

from collections.abc import Iterator
from itertools import chain, combinations
from typing import Any

import numpy as np
import pandas as pd

from verosim.datasets.sample import Sample
from verosim.kinds.fit import schema
from verosim.kinds.fit.results.workload import Workload
from verosim.language.design import Design, Part
from verosim.language.labels import label_of
from verosim.models.independent.structure import Structure
from verosim.models.interface import chi_square_cutoff
from verosim.models.mixed.covariance import Covariance
from verosim.models.mixed.effects import Term, terms_of
from verosim.study.model_settings import Coefficient, ModelSettings
from verosim.tables.schema import Filled


def descriptions(workload: Workload) -> list[Filled]:
    sample, level = workload.sample, workload.context.level
    parameters: list[dict[str, Any]] = []
    term_parts: list[dict[str, str]] = []
    random_terms: list[dict[str, str]] = []
    for name, model in workload.models.items():
        # Laid over all rows, a model has every term that it has in any group.
        structure = Structure.of(workload.families[name], model, sample.covariates)
        parameters += [{"model": name, **row} for row in _parameters(structure)]
        varying = terms_of(structure, model, sample, np.ones(structure.size)) if model.cluster_columns() else []
        random_terms += [{"model": name, **row} for row in _random_terms(varying)]
        terms = chain(_terms(structure, model, sample.covariates), _effects(structure, varying))
        term_parts += [
            {"model": name, "parameter": parameter, "term": term, **part._asdict()}
            for (parameter, term), parts in {each[:2]: each[2] for each in terms}.items()
            for part in parts or [Part("", "")]
        ]
    return [
        schema.Parameters.of(parameters),
        schema.TermParts.of(term_parts),
        schema.RandomTerms.of(random_terms),
        schema.Covariates.of(list(_covariates(sample, workload.factors))),
        schema.AddedModels.of(
            [
                {"model": name, "base": each.base, "column": each.column, "settings": each.settings}
                for name, each in workload.remedies.models.items()
            ]
        ),
        schema.Counts.of([_counts(sample)]),
        schema.Cutoffs.of(
            [{"level": level, "interval": chi_square_cutoff(level), "region": chi_square_cutoff(level, 2)}]
        ),
    ]


def _parameters(structure: Structure) -> Iterator[dict[str, Any]]:
    for rule in structure.rules:
        yield {
            "family": structure.family.name,
            "parameter": rule.parameter.name,
            "form": rule.form,
            "link": rule.link.name,
            "measure": rule.parameter.effect(rule.link.name, alone=True).measure if rule.formula else "difference",
            "definition": rule.definition,
            "value": rule.value,
        }


def _terms(
    structure: Structure, model: ModelSettings, covariates: pd.DataFrame
) -> Iterator[tuple[str, str, list[Part]]]:
    """Each coefficient of a formula or an expression, as its parameter, its term and its parts."""
    for rule in structure.rules:
        if rule.formula:
            design = Design(rule.formula, covariates)
            for term, parts in zip(design.terms, design.parts, strict=True):
                yield rule.parameter.name, term, parts
    for predictor in structure.predictors:
        if predictor.unknown:
            given, levels = model.coefficients[predictor.unknown], [""]
            if isinstance(given, Coefficient) and given.by:
                levels = list(map(label_of, pd.Categorical(covariates[given.by]).remove_unused_categories().categories))
            for term, level in zip(predictor.terms, levels, strict=True):
                yield predictor.parameter, term, [Part(predictor.unknown, level)]


def _effects(structure: Structure, varying: list[Term]) -> Iterator[tuple[str, str, list[Part]]]:
    """As `_terms`, for what varies at random, which need not have a coefficient."""
    for term in varying:
        unknown = structure.predictors[term.predictor].unknown
        for name, parts in zip(term.names, term.design.parts[term.columns], strict=True):
            yield term.parameter, name, [Part(unknown, "")] if unknown else parts


def _random_terms(varying: list[Term]) -> Iterator[dict[str, str]]:
    for term in varying:
        effects = [*((name, "") for name in term.names), *combinations(term.names, 2)]
        for (parameter, name), (effect, other) in zip(Covariance([term]).names, effects, strict=True):
            yield {"parameter": parameter, "term": name, "factor": term.factor.name, "effect": effect, "other": other}


def _covariates(sample: Sample, factors: list[str]) -> Iterator[dict[str, Any]]:
    for name, column in sample.covariates.items():
        if name in factors:
            yield {
                "name": name,
                "type": "factor",
                **dict.fromkeys(("least", "median", "most"), np.nan),
                "values": column.nunique(),
            }
        else:
            median = np.quantile(column.to_numpy(float), 0.5, weights=sample.weights, method="inverted_cdf")
            spread = {"least": column.min(), "median": float(median), "most": column.max()}
            yield {"name": name, "type": "number", **spread, "values": column.nunique()}


def _counts(sample: Sample) -> dict[str, int]:
    weights = np.ones(len(sample)) if sample.weights is None else sample.weights
    return sample.censoring_counts() | {"zeros": int(weights @ ((sample.lower == 0) & (sample.upper == 0)))}
