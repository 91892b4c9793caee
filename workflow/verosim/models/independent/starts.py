"""Points to start a search from, and the units of its coordinates."""

import numpy as np

from verosim.arrays import Floats
from verosim.families.base import Eta, Family, average
from verosim.models.coefficients import SINH
from verosim.models.independent.inputs import Covariates, Inputs
from verosim.models.independent.structure import Structure
from verosim.models.independent.symmetries import Unknowns
from verosim.models.rows import Rows
from verosim.models.spans import Spans, ceiling_of, floor_of
from verosim.numerics.jet import Jet
from verosim.numerics.links import LINKS

_SCATTERED_STARTS = 24
_NUDGE = 0.01
_RESCALINGS = 10.0 ** np.array([-9, -7, -5, -4, -3, -2, 2, 3, 4, 5, 7, 9])
_LOCATIONS = np.linspace(0.05, 0.95, 10)
"""Quantiles of a covariate."""


def typical_values(rows: Rows, family: Family) -> Floats:
    """One plausible value for each row, inside the support."""
    spans = Spans.of(rows, family)
    if spans.exact.all() and not spans.impossible.any():
        return spans.until
    support, first = family.support, spans.after + family.discrete
    has_first = spans.after > floor_of(family)
    has_last = spans.until < ceiling_of(family, rows.trials_or_one)
    middle = np.where(
        np.isfinite(first + spans.until), (first + spans.until) / 2, np.where(has_last, spans.until, first)
    )
    if support.point_masses:
        # A range that holds a point mass is most likely that.
        middle = np.where(has_first, np.where(has_last | np.isinf(spans.until), middle, support.upper), support.lower)
    usable = ~spans.impossible & (has_first | has_last | spans.exact)
    return np.where(usable, np.where(spans.exact, spans.until, middle), support.interior)


def starting_points(
    structure: Structure, rows: Rows, covariates: Covariates, rotations: list[Floats | None]
) -> tuple[list[Floats], Floats]:
    """Starts from the data's moments, in coordinates, and the units of those coordinates."""
    family, weights = structure.family, rows.weights
    inputs = covariates.inputs(rows.source, rotations)
    y, shift = typical_values(rows, family), np.zeros((1, 1))
    y = np.broadcast_to(y, (rows.members, rows.width))
    if inputs.offset is not None:
        shift = np.log(average(np.exp(inputs.offset), weights))
        y = y * np.exp(shift - inputs.offset)
    trends: list[tuple[Floats, Floats | float]] = [(y, 0.0)]
    lead = structure.rules[0]
    if lead.form == "formula" and lead.is_direct and family.regression_scale:
        # Without the trend taken out, the spread would start far too wide.
        scale, design = LINKS[family.regression_scale], inputs.designs[lead.predictor]
        assert design is not None
        has_zeros = family.discrete or bool(family.support.point_masses)
        padding = 0.5 if family.discrete else has_zeros * np.maximum(average(y, weights) / 10, np.finfo(float).tiny)
        linked = scale.forward(y + padding)
        trend = (_least_squares(design, linked - average(linked, weights), weights)[:, None, :] @ design)[:, 0]
        trends.insert(0, (y * np.exp(-trend) if has_zeros else scale.inverse(linked - trend), trend))

    starts: list[Floats] = []
    units = np.ones((rows.members, structure.size)) * [each.unit for each in structure.predictors for _ in each.terms]
    for level, slope in trends:
        for eta in family.starts(level, rows.trials_or_one, weights):
            eta = [eta[0] - shift, *eta[1:]]
            if not starts:
                _set_units(units, structure, eta)
            starts.append(_coefficients(structure, inputs, weights, eta, slope, rows.members) / units)
        if len(starts) == 1:
            # A likelihood with one peak needs one start.
            break
    return starts, units


def _least_squares(design: Floats, target: Floats, weights: Floats) -> Floats:
    weighted = design * (weights / weights.sum(axis=1, keepdims=True))[:, None, :]
    gram = weighted @ design.swapaxes(1, 2) + 1e-14 * np.eye(design.shape[1])
    wanted = np.broadcast_to(target, (max(len(target), len(design)), design.shape[2]))
    try:
        return np.asarray(np.linalg.solve(gram, weighted @ wanted[:, :, None])[:, :, 0])
    except np.linalg.LinAlgError:
        # Confounded terms, which are reported before any search.
        return np.asarray((weighted @ wanted[:, :, None])[:, :, 0])


def _coefficients(
    structure: Structure, inputs: Inputs, weights: Floats, eta: Eta, trend: Floats | float, members: int
) -> Floats:
    start = np.zeros((members, structure.size))
    for predictor, at in zip(structure.predictors, structure.slices, strict=True):
        start[:, at] = predictor.start
    for number, (rule, target) in enumerate(zip(structure.rules, eta, strict=True)):
        if rule.predictor < 0:
            continue
        if not rule.is_direct:
            target = np.nan_to_num(rule.link.forward(rule.parameter.from_link(target)))
        design = inputs.designs[rule.predictor]
        wanted = target if design is None else _least_squares(design, target + (0 if number else trend), weights)
        start[:, structure.slices[rule.predictor]] = wanted
    return start


def _set_units(units: Floats, structure: Structure, eta: Eta) -> None:
    for rule, linked, unit in zip(structure.rules, eta, structure.family.units(eta), strict=True):
        if rule.predictor < 0:
            continue
        if not rule.is_direct:
            unit = unit * rule.link.linked(LINKS[rule.parameter.link].natural(Jet.variable(linked, 0))).first[0]
        units[:, structure.slices[rule.predictor]] = np.where(np.isfinite(unit) & (unit > 0), unit, 1.0)


def scattered(structure: Structure, start: Floats, round_number: int = 0) -> list[Floats]:
    """Further starts, the same on every run. An expression's unknowns vary over orders of magnitude and in sign."""
    rng = np.random.default_rng(round_number)
    starts = []
    for _ in range(_SCATTERED_STARTS if structure.is_nonlinear else 4):
        other = start.copy()
        for predictor, at in zip(structure.predictors, structure.slices, strict=True):
            change, allowed = rng.normal(0, 2.5) * (rng.random() < 0.7), predictor.range
            # Never the very start: at a whole exponent alone, a negative base has a power.
            change = change or _NUDGE
            if not predictor.unknown:
                other[:, at] += (
                    0 if structure.is_nonlinear else rng.normal(0, 1 + 2 * bool(at.start), at.stop - at.start)
                )
            elif allowed.link.name != SINH.name:
                other[:, at] += change
            else:
                given = allowed.value(np.asarray(predictor.start)) or 1.0
                other[:, at] = allowed.free(given * np.exp(change) * rng.choice([1, 1, 1, -1]))
        starts.append(other)
    return starts


def rescaled(unknowns: Unknowns, start: Floats) -> list[Floats]:
    """For a start in the wrong units, where an exponential overflows or vanishes: all curved unknowns, then each."""
    given = {each.unknown: each.range.value(np.asarray(each.start)) or 1.0 for each in unknowns.structure.predictors}
    choices = dict.fromkeys([tuple(unknowns.curved), *((name,) for name in unknowns.curved)])
    return [
        _with_values(unknowns, start, {name: given[name] * factor for name in names})
        for names in choices
        for factor in _RESCALINGS
    ]


def relocated(unknowns: Unknowns, covariates: Covariates, start: Floats) -> list[Floats]:
    """For a peak or a bend that starts away from the data's: with its place moved along the covariate."""
    return [
        _with_values(unknowns, start, {name: value})
        for name, covariate in dict(unknowns.locations).items()
        for value in np.quantile(covariates.values[covariate], _LOCATIONS)
    ]


def _with_values(unknowns: Unknowns, start: Floats, values: dict[str, float]) -> Floats:
    """A value outside its unknown's limits gives NaN, from which no search goes anywhere."""
    start = start.copy()
    for predictor in unknowns.structure.predictors:
        if predictor.unknown in values:
            free = predictor.range.free(np.asarray(values[predictor.unknown]))
            start[:, unknowns.places[predictor.unknown]] = free / predictor.unit
    return start
