"""What rules a model out, or a part of it, before any search."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice, product

import numpy as np
import pandas as pd

from verosim import families
from verosim.arrays import Flags, Integers
from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem
from verosim.families.base import Family
from verosim.language.labels import label_of
from verosim.models.diagnosis import Diagnosis
from verosim.models.independent.basis import orthogonalise
from verosim.models.independent.structure import Structure, factor_columns
from verosim.models.rows import Rows
from verosim.models.spans import Spans

_NAMED = 6
"""How many cells or terms a message names."""


def check_records(sample: Sample, family: Family) -> None:
    """Refuses a family that would have to ignore part of how the data were recorded."""

    def refuse(text: str) -> None:
        raise InputError(Problem("family", text))

    if not sample.response_is_ordered and family.support.is_ordered:
        refuse(
            f"{sample.response} holds labels without an order. Use categorical, or list them in order under factors."
        )
    if sample.response_labels and not family.support.levels:
        refuse(f"{sample.response} holds labels, which have an order but no size. Use {families.suited(sample)[0]}.")
    if family.needs_trials and sample.trials is None:
        binary = _either(each for each in families.BUILT_IN.values() if each.has_trials and not each.needs_trials)
        refuse(f"{family.name} needs trials: name their column, or use {binary} for a response of 0 and 1.")
    if sample.trials is not None and not family.needs_trials and not (family.has_trials and sample.trials.max() == 1):
        refuse(f"{family.name} has no trials. Use {' or '.join(families.suited(sample))}, or remove trials.")
    if sample.exposure is not None and not family.takes_exposure:
        others = _either(each for each in families.IN_ORDER if each.takes_exposure)
        refuse(f"exposure multiplies the mean of a count, and {family.name} has none. Use {others}.")
    is_one_sided = sample.above is not None or sample.below is not None
    if family.support.circular and (is_one_sided or not np.isfinite(sample.upper - sample.lower).all()):
        refuse(f"no angle is above or below another, so {family.name} takes no censoring or truncation.")
    needs_tails = sample.rounded_to or sample.above is not None or sample.below is not None
    if not (family.has_tails or family.kinds) and (needs_tails or (sample.lower != sample.upper).any()):
        refuse(f"{family.name} needs log_cdf or log_sf for values that are censored, truncated or rounded.")


def _either(found: Iterable[Family]) -> str:
    return " or ".join(each.name for each in islice(found, 2))


def confounded(structure: Structure, aliased: Flags, rows: Rows) -> dict[int, Diagnosis]:
    """By member. Labels may leave a part of a formula undetermined, but numbers that repeat each other are a slip."""
    found: dict[int, Diagnosis] = {}
    for predictor, at in zip(structure.predictors, structure.slices, strict=True):
        numeric = [n for n, parts in enumerate(predictor.parts) if all(p.name not in predictor.factors for p in parts)]
        if predictor.matrix is None or not numeric or not aliased[:, at].any():
            continue
        is_dependent = orthogonalise(predictor.matrix[:, numeric], rows, structure.centres(predictor))[1]
        for member in np.flatnonzero(is_dependent.any(axis=1)):
            term = predictor.terms[numeric[is_dependent[member].argmax()]]
            found.setdefault(int(member), Diagnosis("confounded", {"terms": [(predictor.parameter, term)]}))
    return found


def only_zeros(structure: Structure, aliased: Flags, rows: Rows) -> dict[int, Diagnosis]:
    """By member. Zeros say nothing of the values above a hurdle, so a level of them needs a term in `zero`."""
    found: dict[int, Diagnosis] = {}
    lead, last = structure.rules[0], structure.rules[-1]
    if lead.parameter.part != "positive" or lead.formula is None:
        return found
    predictor, is_positive = structure.predictors[lead.predictor], rows.upper > 0
    assert predictor.matrix is not None
    positive = replace(rows, weights=rows.weights * (is_positive | ~is_positive.any(axis=1, keepdims=True)))
    is_lost = orthogonalise(predictor.matrix, positive)[1] & ~aliased[:, structure.slices[lead.predictor]]
    columns = {variable.name: set(variable.argument.names) for variable in lead.formula.variables}
    for member, place in np.argwhere(is_lost):
        names = {name for part in predictor.parts[place] for name in columns[part.name]}
        if last.form != "expression" and names.isdisjoint(last.formula.names if last.formula else ()):
            details = {"parameters": [predictor.parameter], "columns": " + ".join(sorted(names))}
            found.setdefault(int(member), Diagnosis("only_zeros", details))
    return found


def aliasing(structure: Structure, aliased: Flags, covariates: pd.DataFrame) -> list[Diagnosis]:
    """Why one member, of these covariates, leaves some coefficients undetermined."""
    cells, terms = list[str](), list[tuple[str, str]]()
    for rule in structure.rules:
        if rule.formula is None:
            continue
        predictor, factors = structure.predictors[rule.predictor], factor_columns(rule.formula, covariates)
        empty: dict[tuple[str, ...], list[str]] = {}
        for place in np.flatnonzero(aliased[structure.slices[rule.predictor]]):
            crossed = tuple(part.name for part in predictor.parts[place] if part.name in factors)
            if crossed not in empty:
                empty[crossed] = _empty_cells({name: factors[name] for name in crossed})
            terms += [] if empty[crossed] else [(predictor.parameter, predictor.terms[place])]
        cells += next(filter(None, empty.values()), [])
    notes = [Diagnosis("empty_cell", {"cells": _some(list(dict.fromkeys(cells)))})] if cells else []
    return notes + (
        [Diagnosis("aliased", {"terms": terms[:_NAMED] + [("", "…")] * (len(terms) > _NAMED)})] if terms else []
    )


def _empty_cells(factors: dict[str, pd.Categorical]) -> list[str]:
    seen = set(pd.DataFrame(factors).drop_duplicates().itertuples(index=False))
    every = product(*(each.remove_unused_categories().categories for each in factors.values()))
    empty = islice((cell for cell in every if cell not in seen), _NAMED + 1) if factors else ()
    return [
        f"({', '.join(f'{name} = {label_of(level)}' for name, level in zip(factors, cell, strict=True))})"
        for cell in empty
    ]


def whole_levels(structure: Structure, covariates: pd.DataFrame, source: Integers, is_chosen: Flags) -> list[str]:
    """The levels of the formulas' factors all of whose rows, among those of `source`, are chosen."""
    cells = []
    for formula in filter(None, (rule.formula for rule in structure.rules)):
        for name, labels in factor_columns(formula, covariates).items():
            codes = labels.codes[source]
            whole = labels.categories[np.setdiff1d(codes[is_chosen], codes[~is_chosen])]
            cells += [f"({name} = {label_of(level)})" for level in whole]
    return _some(list(dict.fromkeys(cells)))


def _some(names: list[str]) -> list[str]:
    return names[:_NAMED] + ["…"] * (len(names) > _NAMED)


def faults(sample: Sample, structure: Structure, rows: Rows, distinct: Rows) -> dict[int, Diagnosis]:
    """By member."""
    found: dict[int, Diagnosis] = {}
    if Spans.of(distinct, structure.family).impossible.any():
        is_bad = Spans.of(rows, structure.family).impossible & (rows.weights > 0)
        for member in np.flatnonzero(is_bad.any(axis=1)):
            found[int(member)] = _outside(sample, structure.family, rows, int(member), is_bad[member])
    for predictor in structure.predictors:
        if predictor.matrix is None or np.isfinite(predictor.matrix.sum()):
            continue
        is_cell_bad = ~np.isfinite(predictor.matrix)
        is_bad = np.asarray(is_cell_bad.any(axis=1))[rows.source] & (rows.weights > 0)
        for member in np.flatnonzero(is_bad.any(axis=1)):
            term = predictor.terms[is_cell_bad[rows.source[member, is_bad[member].argmax()]].argmax()]
            details = {"terms": [(predictor.parameter, term)], **_place(sample, rows, int(member), is_bad[member])}
            found.setdefault(int(member), Diagnosis("covariate", details))
    return found


def _place(sample: Sample, rows: Rows, member: int, is_bad: Flags) -> dict[str, str | int]:
    first = rows.source[member, is_bad.argmax()]
    return {"count": int(is_bad.sum()), "line": sample.line_of(first)}


def _outside(sample: Sample, family: Family, rows: Rows, member: int, is_bad: Flags) -> Diagnosis:
    support = family.support
    values = np.where(np.isfinite(rows.lower[member]), rows.lower[member], rows.upper[member])
    reason = "angle" if support.circular else "support"
    if family.discrete and (is_fraction := is_bad & (values != np.floor(values))).any():
        reason, is_bad = "fraction", is_fraction
    elif not family.discrete and (rows.lower[member, is_bad] == 0).all():
        reason = "zero"
    top = "n" if family.needs_trials else "1" if family.has_trials else f"{support.upper:g}".replace("inf", "∞")
    is_closed = family.has_trials or support.upper in support.point_masses
    allowed = f"{'[' if support.includes_lower else '('}{support.lower:g}, {top}{']' if is_closed else ')'}"
    details = {"response": sample.response, "family": family.name, "range": allowed, "value": f"{values[is_bad][0]:g}"}
    details["cure"] = _cure(sample.take(rows.member(member).source[0]), family, reason)
    return Diagnosis(reason, {**details, **_place(sample, rows, member, is_bad)})


def _cure(sample: Sample, family: Family, reason: str) -> str:
    """The first family that holds every value: of this one's cures, and then of those that suit the response."""
    rows, names = Rows.of(sample), [*families.cures(family.name, reason), *families.suited(sample)]
    return next((name for name in names if not Spans.of(rows, families.BUILT_IN[name]).impossible.any()), names[-1])
