"""A structure as a `Description`, and its formulas' differences as targets."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.families.numerical import differentiate
from verosim.language.design import Part
from verosim.language.expressions import Expression
from verosim.models.coefficients import Coefficients, Name
from verosim.models.description import Definition, Description, Term
from verosim.models.independent.structure import Predictor, Rule, Structure
from verosim.numerics.composition import combined
from verosim.numerics.jet import Jet
from verosim.numerics.objective import Target


def description_of(structure: Structure) -> Description:
    family = structure.family
    definitions = [
        Definition(rule.parameter, rule.form, link, rule.definition, rule.value, _crossings(structure, rule))
        for rule in structure.rules
        # The scale on which a constant is searched is no part of the model.
        for link in [rule.parameter.link if rule.form == "constant" else rule.link.name]
    ]
    parts = {
        Name(predictor.parameter, term): own
        for predictor in structure.predictors
        for term, own in zip(predictor.terms, _parts(predictor), strict=False)
    }
    has_mean = family.has_moments and not family.support.circular
    terms = list(_terms(structure))
    return Description(family.name, definitions, structure.names, structure.columns, parts, {}, terms, has_mean)


def _parts(predictor: Predictor) -> list[list[Part]]:
    """Of each of its terms. A lone constant has none."""
    return [[Part(predictor.unknown, level)] for level in predictor.levels] if predictor.unknown else predictor.parts


def _columns_of_variables(rule: Rule) -> dict[str, frozenset[str]]:
    return {each.name: frozenset(each.argument.names) for each in rule.formula.variables} if rule.formula else {}


def _crossings(structure: Structure, rule: Rule) -> tuple[frozenset[str], ...]:
    if rule.formula:
        columns = _columns_of_variables(rule)
        terms = structure.predictors[rule.predictor].parts
        return tuple(frozenset().union(*(columns[part.name] for part in parts)) for parts in terms if parts)
    if rule.form != "expression" or rule.is_known:
        return ()
    names = Expression(rule.definition).names
    unknowns = [each for each in structure.predictors if each.unknown in names]
    return (frozenset([*names, *(each.by for each in unknowns if each.by)]).intersection(structure.columns),)


def _terms(structure: Structure) -> Iterator[Term]:
    unit, rules = np.eye(structure.size), {rule.parameter.name: rule for rule in structure.rules}
    for predictor, at in zip(structure.predictors, structure.slices, strict=True):
        own = unit[at]
        if predictor.unknown and predictor.by and len(own) > 1:
            yield Term(predictor.parameter, (predictor.unknown,), frozenset([predictor.by]), own[1:] - own[0])
        places: dict[tuple[str, ...], list[int]] = {}
        for place, parts in enumerate(predictor.parts):
            places.setdefault(tuple(part.name for part in parts), []).append(place)
        columns = _columns_of_variables(rules[predictor.parameter])
        for variables, rows in places.items():
            if variables:
                is_level_wise = variables == _stands_for_intercept(predictor, places)
                weights = own[rows[1:]] - own[rows[0]] if is_level_wise else own[rows]
                covariates = frozenset().union(*(columns[name] for name in variables))
                yield Term(predictor.parameter, variables, covariates, weights)


def _stands_for_intercept(predictor: Predictor, places: dict[tuple[str, ...], list[int]]) -> tuple[str, ...] | None:
    """Without an intercept, the first factor has a column for every level. It is absent when they are equal."""
    main_factors = [each for each in places if len(each) == 1 and each[0] in predictor.factors]
    has_intercept = () in places
    if has_intercept or not main_factors or "[T." in predictor.terms[places[main_factors[0]][0]]:
        return None
    return main_factors[0]


def formula_weights(structure: Structure, parameter: str, frame: pd.DataFrame, size: int) -> Floats:
    """See `Model.formula_weights`. The model has `size` coefficients, of which the structure's come first."""
    number = next(rule.predictor for rule in structure.rules if rule.parameter.name == parameter)
    at, weights = structure.predictors[number].at, np.zeros((len(frame), size))
    assert at, "only a formula has a design"
    weights[:, structure.slices[number]] = at(frame)
    return weights


def has_proportional_hazards(structure: Structure) -> bool:
    family, (first, *others) = structure.family, structure.rules
    if not first.is_direct or any(each.form not in ("constant", "fixed") for each in others):
        return False
    return family.log_hazard_slope([np.zeros(1)] * len(family.parameters)) is not None


def log_hazard_ratios(structure: Structure, coefficients: Coefficients, changes: Target, members: Integers) -> Target:
    """Function i is the log hazard ratio of the first parameter's change i, under the member `members[i]`."""
    family, others = structure.family, structure.rules[1:]
    estimated = [each for each in others if each.form == "constant"]

    def log_ratio(change: Jet, *constants: Jet) -> Jet:
        given = {each.parameter.name: jet for each, jet in zip(estimated, constants, strict=True)}
        etas = [given.get(each.parameter.name) or Jet(each.parameter.to_link(each.value)) for each in others]
        etas = [Jet(0.0), *etas]
        centre = [np.broadcast_to(each.value, change.value.shape)[:, None] for each in etas]
        slope = differentiate(lambda eta: np.asarray(family.log_hazard_slope(eta)), centre, family)
        first = {key: each[:, 0] for key, each in slope.first.items()}
        second = {key: each[:, 0] for key, each in slope.second.items()}
        return Jet.of(change * Jet(slope.value[:, 0], first, second).compose(etas))

    places = [np.full(len(members), structure.slices[each.predictor].start) for each in estimated]
    return combined(log_ratio, [changes, *(coefficients.target(members, each) for each in places)])
