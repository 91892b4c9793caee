"""Models against each other: information criteria, and likelihood-ratio tests of those that nest."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from verosim.arrays import Floats, Integers
from verosim.families.base import Parameter
from verosim.models.coefficients import Name
from verosim.models.independent.structure import Rule, Structure
from verosim.models.interface import Model
from verosim.models.regression import regression
from verosim.numerics.links import LINKS

_NO_GAIN = 1e-6
"""A smaller deviance is the optimiser's rounding."""


@np.errstate(all="ignore")
def ranking(models: pd.DataFrame, has_trials: bool) -> pd.DataFrame:
    """Adds the criteria to a table of group, measure, n, k and loglik. Each group and measure is ranked apart."""
    n, k, deviance = models["n"], models["k"], -2 * models["loglik"]
    aic = deviance + 2 * k
    aicc = (aic + 2 * k * (k + 1) / (n - k - 1)).where(n > k + 1)
    is_small = ((n <= k + 1) & aic.notna()).groupby(models["group"]).transform("any") | has_trials
    score, rivals = aic.where(is_small, aicc), [models["group"], models["measure"]]
    delta = score - score.groupby(rivals).transform("min")
    odds = np.exp(-delta / 2)
    return models.assign(
        aic=aic,
        aicc=aicc,
        bic=deviance + k * np.log(n),
        delta=delta,
        weight=odds / odds.groupby(rivals).transform("sum"),
        criterion=np.where(is_small, "aic", "aicc"),
        rank=delta.round(6).groupby(rivals).rank(method="first"),
    )


@dataclass(frozen=True)
class Contender:
    """What a test needs of a fit. It keeps few rows, so that every model of a large analysis can be held at once."""

    structure: Structure
    sizes: Integers
    logliks: Floats
    variances: frozenset[Name]
    """The standard deviations and correlations of its random effects."""

    @staticmethod
    def of(fitted: Model, logliks: Floats, rows: Integers | slice = slice(None)) -> "Contender":
        """`rows` must be enough to tell whether one design lies within another."""
        model = regression(fitted)
        lead = model.structure.rules[0].parameter.name
        # A family and the one that extends it may call their first parameter differently.
        own = [each._replace(parameter="") if each.parameter == lead else each for each in model.coefficients.names]
        return Contender(model.structure.at_rows(rows), model.sizes, logliks, frozenset(own[model.structure.size :]))


@dataclass(frozen=True)
class LikelihoodRatio:
    """For the members in which both models were fitted."""

    members: Integers
    statistic: Floats
    degrees: Integers
    on_boundary: bool

    @property
    def p_value(self) -> Floats:
        """On a boundary, half of all samples gain nothing from that parameter: an even mixture of two chi-squares."""
        tail = special.chdtrc(self.degrees, self.statistic)
        if self.on_boundary:
            tail = (tail + np.where(self.degrees > 1, special.chdtrc(self.degrees - 1, self.statistic), 0)) / 2
        return np.where(self.statistic == 0, 1.0, tail)


def likelihood_ratio(small: Contender, large: Contender) -> LikelihoodRatio | None:
    """None unless the small model can be shown to lie inside the large one."""
    gain, degrees = 2 * (large.logliks - small.logliks), large.sizes - small.sizes
    members = np.flatnonzero(~np.isnan(gain) & (degrees > 0))
    if not len(members) or (on_boundary := _nests_on_boundary(small.structure, large.structure)) is None:
        return None
    if not small.variances <= large.variances:
        return None
    on_boundary |= any(each.term.startswith("sd(") for each in large.variances - small.variances)
    return LikelihoodRatio(members, np.where(gain > _NO_GAIN, gain, 0.0)[members], degrees[members], on_boundary)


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
