"""Rows that rule a model out before any search."""

import numpy as np

from verosim.arrays import Flags
from verosim.datasets.sample import Sample
from verosim.families.base import Family
from verosim.inference.diagnosis import Diagnosis
from verosim.inference.rows import Rows, Spans
from verosim.inference.structure import Structure


def faults(sample: Sample, structure: Structure, rows: Rows, distinct: Rows) -> dict[int, Diagnosis]:
    """By line of data."""
    found: dict[int, Diagnosis] = {}
    if Spans.of(distinct, structure.family).impossible.any():
        is_bad = Spans.of(rows, structure.family).impossible & (rows.weights > 0)
        for line in np.flatnonzero(is_bad.any(axis=1)):
            found[int(line)] = _outside(sample, structure.family, rows, int(line), is_bad[line])
    for predictor in structure.predictors:
        if predictor.matrix is None or np.isfinite(predictor.matrix.sum()):
            continue
        is_cell_bad = ~np.isfinite(predictor.matrix)
        is_bad = np.asarray(is_cell_bad.any(axis=1))[rows.source] & (rows.weights > 0)
        for line in np.flatnonzero(is_bad.any(axis=1)):
            term = predictor.terms[is_cell_bad[rows.source[line, is_bad[line].argmax()]].argmax()]
            details = {"terms": [(predictor.parameter, term)], **_place(sample, rows, int(line), is_bad[line])}
            found.setdefault(int(line), Diagnosis("covariate", details))
    return found


def _place(sample: Sample, rows: Rows, line: int, is_bad: Flags) -> dict[str, str | int]:
    first = rows.source[line, is_bad.argmax()]
    return {"count": int(is_bad.sum()), "line": int(first + 1 if sample.lines is None else sample.lines[first])}


def _outside(sample: Sample, family: Family, rows: Rows, line: int, is_bad: Flags) -> Diagnosis:
    support = family.support
    values = np.where(np.isfinite(rows.lower[line]), rows.lower[line], rows.upper[line])
    reason = "support"
    if family.discrete and (is_fraction := is_bad & (values != np.floor(values))).any():
        reason, is_bad = "fraction", is_fraction
    elif not family.discrete and (rows.lower[line, is_bad] == 0).all():
        reason = "zero"
    top = "n" if family.needs_trials else "1" if family.has_trials else f"{support.upper:g}".replace("inf", "∞")
    allowed = f"{'[' if support.includes_lower else '('}{support.lower:g}, {top}{']' if family.has_trials else ')'}"
    details = {"response": sample.response, "family": family.name, "range": allowed, "value": f"{values[is_bad][0]:g}"}
    return Diagnosis(reason, {**details, **_place(sample, rows, line, is_bad)})
