"""How a model's coefficients make its family's parameters.

Every coefficient belongs to a linear predictor: a formula, a lone constant, or one unknown of an expression.
Each parameter's rule then turns the predictors into that parameter, on the family's own link scale.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.errors import InputError, Problem, suggestion
from verosim.families.base import Family, Parameter, repeated
from verosim.families.distribution import finite
from verosim.inference.expressions import Curve, Rewriter
from verosim.language.expressions import Expression
from verosim.language.formulas import Formula
from verosim.language.labels import label_of
from verosim.numerics.jet import Jet
from verosim.numerics.links import LINKS, Link
from verosim.study.fit import Coefficient, ModelSettings, is_formula

MAX_MODEL_COEFFICIENTS = 1_000
# Even near zero and logarithmic far from it, so that an unknown can cross zero and also reach infinity.
_SINH = Link("sinh", -np.inf, np.inf, np.arcsinh, np.sinh, lambda x: (np.cosh(x), np.sinh(x)))
_EDGE = 1e-100
_EDGE_ON_LINK = 230.0


class Obstacles(NamedTuple):
    """What can stop Newton's method short of a maximum."""

    walls: bool = False
    """Some coefficients would put a parameter out of its range."""
    corners: bool = False


@dataclass(frozen=True)
class Range:
    """Maps the whole line onto a coefficient's allowed values: lower + width × inverse link."""

    link: Link = LINKS["identity"]
    origin: float = 0.0
    width: float = 1.0

    @staticmethod
    def between(lower: float | None, upper: float | None, typical: float) -> "Range":
        if lower is not None:
            return Range(LINKS["log"], lower) if upper is None else Range(LINKS["logit"], lower, upper - lower)
        return Range(_SINH, width=abs(typical) or 1.0) if upper is None else Range(LINKS["log"], upper, -1.0)

    def value(self, free: Floats) -> Floats:
        return self.origin + self.width * self.link.inverse(free)

    def free(self, value: Floats) -> Floats:
        return self.link.forward((value - self.origin) / self.width)

    def jet(self, free: Jet) -> Jet:
        if self.link.name == "identity":
            return free
        return free.through(self.value(free.value), *(self.width * each for each in self.link.slopes(free.value)))


@dataclass(frozen=True)
class Predictor:
    parameter: str
    terms: list[str]
    range: Range = Range()
    """From a coefficient as it is searched to the same as it is reported."""
    matrix: Floats | None = None
    """None for a lone constant."""
    at: Callable[[pd.DataFrame], Floats] | None = None
    unknown: str | None = None
    start: float = 0.0


@dataclass(frozen=True)
class Rule:
    parameter: Parameter
    form: Literal["constant", "fixed", "formula", "expression"]
    link: Link
    definition: str = ""
    predictor: int = -1
    value: float = np.nan
    formula: Formula | None = None
    curve: Curve | None = None

    @property
    def is_direct(self) -> bool:
        return self.form in ("constant", "formula") and self.link.name == self.parameter.link

    @property
    def can_leave_range(self) -> bool:
        leaves = self.link.lower < self.parameter.lower or self.link.upper > self.parameter.upper
        return leaves and self.form != "fixed"


@dataclass
class Structure:
    """A model, laid over one table of covariates."""

    family: Family
    rules: list[Rule] = field(default_factory=list)
    predictors: list[Predictor] = field(default_factory=list)
    inputs: dict[str, Expression] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)

    @staticmethod
    def of(
        family: Family, settings: ModelSettings | None, covariates: pd.DataFrame, weights: Floats | None = None
    ) -> "Structure":
        settings = settings or ModelSettings(family=family.name)
        check_names(family, settings)
        starts = {
            name: each.start if isinstance(each, Coefficient) else each for name, each in settings.coefficients.items()
        }
        rewriter = Rewriter(starts, covariates)
        structure = Structure(family, inputs=rewriter.inputs, columns=list(settings.covariates()))
        for parameter in family.parameters:
            try:
                structure.rules.append(structure._rule(parameter, settings, covariates, weights, rewriter))
            except InputError as error:
                raise error.under(parameter.name) from None
        if structure.size > MAX_MODEL_COEFFICIENTS:
            raise InputError(f"it has {structure.size:,} coefficients, and the limit is {MAX_MODEL_COEFFICIENTS:,}.")
        return structure

    @cached_property
    def size(self) -> int:
        return sum(len(each.terms) for each in self.predictors)

    @cached_property
    def slices(self) -> list[slice]:
        ends = np.cumsum([len(each.terms) for each in self.predictors])
        return [slice(end - len(each.terms), end) for each, end in zip(self.predictors, ends, strict=True)]

    @property
    def names(self) -> list[tuple[str, str]]:
        return [(each.parameter, term) for each in self.predictors for term in each.terms]

    @cached_property
    def obstacles(self) -> Obstacles:
        walls = any(rule.can_leave_range for rule in self.rules)
        return Obstacles(walls, any(rule.curve and rule.curve.softened for rule in self.rules))

    @cached_property
    def is_nonlinear(self) -> bool:
        return any(rule.form == "expression" for rule in self.rules)

    def at_rows(self, rows: Integers | slice) -> "Structure":
        """A copy that keeps only these rows of its designs."""
        kept = [p if p.matrix is None else replace(p, matrix=p.matrix[rows].copy(), at=None) for p in self.predictors]
        return replace(self, predictors=kept)

    def reported(self, coefficients: Floats) -> Floats:
        """Coefficients, along the last axis, on the scale that tables give them."""
        parts = [each.range.value(coefficients[..., at]) for each, at in zip(self.predictors, self.slices, strict=True)]
        return np.concatenate(parts, axis=-1) if parts else coefficients

    def coefficient_jet(self, coefficients: Floats, from_reported: bool = False) -> tuple[Floats, Floats, Floats]:
        """The same or its inverse, with both derivatives."""
        results = np.zeros((3, *coefficients.shape))
        for each, at in zip(self.predictors, self.slices, strict=True):
            given = Jet.variable(coefficients[..., at], 0)
            scale = each.range
            jet = scale.link.linked((given - scale.origin) / scale.width) if from_reported else scale.jet(given)
            for result, part in zip(results, (jet.value, jet.first[0], jet.second.get((0, 0), 0.0)), strict=True):
                result[..., at] = part
        return results[0], results[1], results[2]

    def etas(
        self, linear: Sequence[Floats], inputs: dict[str, Floats], derivatives: bool, softness: float
    ) -> list[Jet]:
        """Each parameter on the family's link scale, with derivatives by the linear predictors."""
        jets = [Jet.variable(value, number, derivatives) for number, value in enumerate(linear)]
        return [self._eta(rule, jets, inputs, softness) for rule in self.rules]

    def _eta(self, rule: Rule, jets: list[Jet], inputs: dict[str, Floats], softness: float) -> Jet:
        if rule.is_direct:
            return jets[rule.predictor]
        if rule.form == "fixed":
            return Jet(np.full((1, 1), finite(rule.parameter.to_link(rule.value))))
        if rule.curve:
            pairs = zip(self.predictors, jets, strict=True)
            natural = rule.curve.evaluate(inputs | {p.unknown: p.range.jet(j) for p, j in pairs if p.unknown}, softness)
        elif rule.parameter.link == "logit" and rule.link.log_tails:
            return rule.link.log_odds(jets[rule.predictor])
        else:
            natural = rule.link.natural(jets[rule.predictor])
        if rule.parameter.link == "identity":
            return natural
        eta, value = LINKS[rule.parameter.link].linked(natural), natural.value
        on_edge = (value >= 0) & (value < _EDGE) | (value == rule.parameter.upper)
        return Jet(np.where(value < _EDGE, -1, 1) * _EDGE_ON_LINK).where(on_edge, eta) if np.any(on_edge) else eta

    def _rule(
        self,
        parameter: Parameter,
        settings: ModelSettings,
        covariates: pd.DataFrame,
        weights: Floats | None,
        rewriter: Rewriter,
    ) -> Rule:
        given, own_link = settings.parameters.get(parameter.name), LINKS[parameter.link]
        if given is None:
            self.predictors.append(Predictor(parameter.name, [""], Range(own_link)))
            return Rule(parameter, "constant", own_link, predictor=len(self.predictors) - 1)
        if not isinstance(given, str):
            return Rule(parameter, "fixed", own_link, label_of(given), value=given)
        if is_formula(given):
            formula = Formula(given)
            # Knots and centres are learnt from the rows as often as each occurred.
            learnt_from = (
                covariates.iloc[repeated(weights)] if formula.is_stateful and weights is not None else covariates
            )
            design = formula.design(learnt_from)
            matrix = design.matrix if learnt_from is covariates else design.at(covariates)
            self.predictors.append(Predictor(parameter.name, design.terms, matrix=matrix, at=design.at))
            link = LINKS[settings.links.get(parameter.name, parameter.link)]
            return Rule(parameter, "formula", link, given, len(self.predictors) - 1, formula=formula)
        expression = Expression(given)
        if not expression.names:
            return Rule(parameter, "fixed", own_link, given, value=float(expression.evaluate({})))
        known = {each.unknown for each in self.predictors}
        for name, coefficient in settings.coefficients.items():
            if name in expression.names and name not in known:
                self.predictors.append(_unknown(parameter.name, name, coefficient, covariates))
        return Rule(parameter, "expression", LINKS["identity"], given, curve=rewriter.curve(expression))


def _unknown(parameter: str, name: str, given: float | Coefficient, covariates: pd.DataFrame) -> Predictor:
    settings = given if isinstance(given, Coefficient) else Coefficient(start=given)
    allowed = Range.between(settings.min, settings.max, settings.start)
    with np.errstate(divide="ignore"):
        start = float(allowed.free(np.asarray(settings.start)))
    # A start on a limit moves a little inside it.
    start = start if np.isfinite(start) else np.sign(start) * 4
    if settings.by is None:
        return Predictor(parameter, [name], allowed, unknown=name, start=start)
    design = Formula(f"~ 0 + C(`{settings.by}`)").design(covariates)
    prefix = len(Formula(f"~ C(`{settings.by}`)").variables[0].name)
    return Predictor(
        parameter, [name + term[prefix:] for term in design.terms], allowed, design.matrix, design.at, name, start
    )


def check_names(family: Family, settings: ModelSettings) -> None:
    """Everything that is wrong with a model whatever the data."""
    known = {each.name: each for each in family.parameters}
    problems: list[Problem] = []
    for key in (*settings.parameters, *(f"links.{name}" for name in settings.links)):
        if (name := key.removeprefix("links.")) not in known:
            hint = suggestion(name, [*known, *ModelSettings.model_fields]) or f" It has {', '.join(known)}."
            problems.append(Problem(key, f'{family.name} has no parameter "{name}".{hint}'))
    used: set[str] = set()
    for name, parameter in known.items():
        given, link = settings.parameters.get(name), settings.links.get(name)
        if isinstance(given, str) and not is_formula(given):
            expression = Expression(given)
            used |= set(expression.names)
            given = given if expression.names else float(expression.evaluate({}))
        if isinstance(given, float | int):
            at_limit = any(values.get(name) == given for values in family.special_cases.values())
            if not (parameter.lower < given < parameter.upper or at_limit):
                problems.append(Problem(name, f"must lie between {parameter.lower:g} and {parameter.upper:g}."))
        if link and not is_formula(given):
            problems.append(Problem(f"links.{name}", f"a link applies to a formula. Give one, as in {name}: ~ dose."))
        elif link and LINKS[link].upper == 1 and parameter.upper != 1:
            problems.append(Problem(f"links.{name}", f"{link} is for probabilities. Use log or identity."))
    for name in settings.coefficients.keys() - used:
        problems.append(Problem(f"coefficients.{name}", "no expression uses it. Remove it, or check its spelling."))
    if problems:
        raise InputError(*sorted(problems))
