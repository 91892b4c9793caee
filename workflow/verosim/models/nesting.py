"""Whether one regression is a special case of another."""

from dataclasses import dataclass, replace

import numpy as np

from verosim.arrays import Floats
from verosim.families.base import Parameter
from verosim.models.coefficients import Name
from verosim.models.independent.structure import Rule, Structure
from verosim.numerics.links import LINKS


@dataclass(frozen=True)
class Nesting:
    """It keeps few rows, so that every model of a large analysis can be held at once."""

    structure: Structure
    variances: frozenset[Name]
    """The standard deviations and correlations of the random effects."""

    @staticmethod
    def of(structure: Structure, names: list[Name]) -> "Nesting":
        lead = structure.rules[0].parameter.name
        # A family and the one that extends it may call their first parameter differently.
        own = [each._replace(parameter="") if each.parameter == lead else each for each in names]
        return Nesting(structure, frozenset(own[structure.size :]))

    def on_boundary_of(self, large: "Nesting") -> bool | None:
        """Whether it holds a parameter of the large model at its limit; None unless it can be shown to lie inside."""
        if not self.variances <= large.variances:
            return None
        on_boundary = _nests_on_boundary(self.structure, large.structure)
        if on_boundary is None:
            return None
        return on_boundary or any(each.term.startswith("sd(") for each in large.variances - self.variances)


def _nests_on_boundary(small: Structure, large: Structure) -> bool | None:
    """Whether the small model holds a parameter of the large one at its limit; None if it does not nest."""
    name = small.family.general_name
    implied = {} if name == large.family.general_name else large.family.special_cases.get(name)
    if implied is None or len(small.rules) + len(implied) != len(large.rules):
        return None
    counterparts, on_boundary = iter(small.rules), False
    for rule in large.rules:
        parameter = rule.parameter
        if parameter.name in implied:
            inner: Rule | None = Rule(parameter, "fixed", rule.link, value=implied[parameter.name])
        else:
            inner = _restated(next(counterparts), parameter, large.family.reciprocals.get(name) == parameter.name)
        if inner is None or not _contains(large, rule, small, inner):
            return None
        # With a formula there, its slopes vanish at the boundary; the plain chi-square is then the cautious choice.
        on_boundary |= rule.form == "constant" and inner.value in (parameter.lower, parameter.upper)
    return on_boundary


def _restated(rule: Rule, parameter: Parameter, is_reciprocal: bool) -> Rule | None:
    """A special case's rule as one for the wider family's parameter, which equals it, up to sign, on their links."""
    if rule.parameter.link == parameter.link and not is_reciprocal:
        return rule
    if rule.form == "fixed":
        linked = rule.parameter.to_link(rule.value)
        return replace(rule, value=float(parameter.from_link(-linked if is_reciprocal else linked)))
    return replace(rule, link=LINKS[parameter.link]) if rule.is_direct else None


def _contains(large: Structure, outer: Rule, small: Structure, inner: Rule) -> bool:
    if outer.form == "fixed":
        return inner.value == outer.value
    if "expression" in (outer.form, inner.form):
        if "".join(outer.definition.split()) != "".join(inner.definition.split()):
            return False
        unknowns = {each.unknown: each for each in large.predictors}
        return all(
            (other := unknowns.get(each.unknown)) is not None
            and other.range == each.range
            and _spans(other.matrix, each.matrix)
            for each in small.predictors
            if each.unknown
        )
    matrix = large.predictors[outer.predictor].matrix
    if inner.form == "fixed":
        with np.errstate(all="ignore"):
            return bool(outer.link.forward(np.asarray(inner.value)) == 0) or _spans(matrix, None)
    predictor = small.predictors[inner.predictor]
    if inner.form == "formula" and inner.link != outer.link:
        return _spans(None, predictor.matrix) and _spans(matrix, None)
    return _spans(matrix, predictor.matrix)


def _spans(outer: Floats | None, inner: Floats | None) -> bool:
    """Whether the inner columns are combinations of the outer ones. None is a column of ones."""
    if outer is None:
        return inner is None or bool((inner == inner[0]).all())
    wanted = np.ones((len(outer), 1)) if inner is None else inner
    missing = [column for column in wanted.T if not any(np.array_equal(column, each) for each in outer.T)]
    if not missing:
        return True
    if not np.isfinite(outer.sum() + wanted.sum()):
        return False
    scaled, target = outer / np.maximum(np.abs(outer).max(axis=0), 1e-300), np.column_stack(missing)
    residual = target - scaled @ np.linalg.lstsq(scaled, target)[0]
    return bool(
        (np.abs(residual).max(axis=0) <= 1e-8 * np.ptp(target, axis=0) + 1e-11 * np.abs(target).max(axis=0)).all()
    )
