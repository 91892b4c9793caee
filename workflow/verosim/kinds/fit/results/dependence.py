"""Which covariates each parameter depends on, and which of them act together."""

from itertools import chain

from verosim.language.expressions import Expression
from verosim.models.independent.structure import Rule, Structure
from verosim.study.model_settings import Coefficient, ModelSettings


def acting_together(structure: Structure, settings: ModelSettings, rule: Rule) -> list[set[str]]:
    """The columns of each term of a formula. An expression is one term."""
    if rule.formula:
        columns = {each.name: each.argument.names for each in rule.formula.variables}
        terms = structure.predictors[rule.predictor].parts
        return [{name for part in parts for name in columns[part.name]} for parts in terms]
    if rule.form != "expression":
        return []
    names = Expression(rule.definition).names
    unknowns = [settings.coefficients[name] for name in names if name in settings.coefficients]
    levelled = [each.by for each in unknowns if isinstance(each, Coefficient) and each.by]
    return [set(chain(names, levelled)) & set(structure.columns)]


def partners(covariate: str, terms: list[set[str]]) -> set[str]:
    """The covariates on whose values this one's effect depends."""
    return {name for term in terms if covariate in term for name in term} - {covariate}
