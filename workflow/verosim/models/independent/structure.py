"""How a model's coefficients make its family's parameters.

Every coefficient belongs to a linear predictor: a formula, a lone constant, or one unknown of an expression.
Each parameter's rule then turns the predictors into that parameter, on the family's own link scale.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.errors import InputError, Problem, suggestion, under
from verosim.families.base import Family, Parameter, repeated
from verosim.families.distribution import finite
from verosim.language.design import Design, Part
from verosim.language.evaluation import evaluate_term
from verosim.language.expressions import Expression
from verosim.language.formulas import Formula
from verosim.language.labels import label_of
from verosim.models.coefficients import Name, Range
from verosim.models.description import Form
from verosim.models.independent.expressions import Curve, Rewriter
from verosim.numerics.jet import Jet
from verosim.numerics.links import LINKS, SINH, WIDE_SINH, Link
from verosim.numerics.objective import Obstacles
from verosim.study.fit import FitSettings
from verosim.study.model_settings import Coefficient, ModelSettings, is_formula

MAX_MODEL_COEFFICIENTS = 1_000
_EDGE = 1e-100
"""A parameter this near 0 is taken to be at it, since its logarithm's derivatives would overflow."""
_EDGE_ON_LINK = 230.0


@dataclass(frozen=True)
class Predictor:
    parameter: str
    terms: list[str]
    range: Range = field(default_factory=Range)
    """From a coefficient as it is searched to the same as it is reported."""
    matrix: Floats | None = None
    """None for a lone constant."""
    at: Callable[[pd.DataFrame], Floats] | None = None
    unknown: str | None = None
    start: float = 0.0
    unit: float = 1.0
    """Of an unknown's coordinate."""
    parts: list[list[Part]] = field(default_factory=list)
    """For each term of a formula, the variables whose product it is."""
    factors: tuple[str, ...] = ()
    """Those of the formula's variables that are labels."""
    by: str | None = None
    levels: tuple[str, ...] = ("",)
    """Of the column `by`, for each of which an unknown has a value."""


@dataclass(frozen=True)
class Rule:
    parameter: Parameter
    form: Form
    link: Link
    definition: str = ""
    predictor: int = -1
    value: float = np.nan
    formula: Formula | None = None
    curve: Curve | None = None
    references: set[str] = field(default_factory=set)
    """The other parameters that an expression uses."""
    is_known: bool = False
    """Whether it is an expression of columns alone, with nothing to estimate, as each study's own sd is."""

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
            with under(parameter.name):
                structure.rules.append(structure._rule(parameter, settings, covariates, weights, rewriter))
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
    def names(self) -> list[Name]:
        return [Name(each.parameter, term) for each in self.predictors for term in each.terms]

    @cached_property
    def obstacles(self) -> Obstacles:
        constraints = any(rule.can_leave_range for rule in self.rules)
        return Obstacles(constraints, any(rule.curve and rule.curve.softened for rule in self.rules))

    @property
    def running_off(self) -> tuple[int, ...]:
        """The places of the constants that are often most likely at infinity."""
        return tuple(self.slices[rule.predictor].start for rule in self.rules if rule.link == SINH)

    @cached_property
    def is_nonlinear(self) -> bool:
        return any(rule.form == "expression" and not rule.is_known for rule in self.rules)

    @property
    def separable(self) -> slice | None:
        """The coefficients of the first parameter, if it is a formula in a model without expressions, with its cuts."""
        lead = self.rules[0]
        if self.intercepts_of_lead:
            return slice(0, self.size)
        return self.slices[lead.predictor] if lead.form == "formula" and not self.is_nonlinear else None

    @property
    def intercepts_of_lead(self) -> list[int]:
        """The places of the cut points' constants, if they stand in for the first parameter's intercept."""
        lead, *cuts = self.rules
        if lead.form != "formula" or lead.parameter.has_intercept or not lead.is_direct:
            return []
        if not all(each.parameter.is_cut and each.form in ("constant", "formula") and each.is_direct for each in cuts):
            return []
        if any(self.predictors[each.predictor].terms[:1] not in ([""], ["Intercept"]) for each in cuts):
            return []
        return [self.slices[each.predictor].start for each in cuts]

    def centres(self, predictor: Predictor) -> bool:
        """Whether its columns are centred, because cut points stand in for its intercept."""
        return predictor is self.predictors[0] and bool(self.intercepts_of_lead)

    def baselines(self, covariates: pd.DataFrame) -> list[str]:
        """For each coefficient, the first level of each factor in its formula. A group may lack the usual one."""
        texts = {}
        for rule in self.rules:
            factors = factor_columns(rule.formula, covariates) if rule.formula else {}
            firsts = (f"{name} = {label_of(each.categories[each.codes.min()])}" for name, each in factors.items())
            texts[rule.parameter.name] = ", ".join(firsts)
        return [texts[parameter] for parameter, _ in self.names]

    def completed(self, frame: pd.DataFrame, covariates: pd.DataFrame) -> pd.DataFrame:
        """With some value in each column that it lacks, for a quantity on which those have no bearing."""
        anyone = np.zeros(len(frame), np.intp)
        return frame.assign(**{name: covariates[name].array.take(anyone) for name in self.columns if name not in frame})

    def at_rows(self, rows: Integers | slice) -> "Structure":
        """A copy that keeps only these rows of its designs."""
        kept = [p if p.matrix is None else replace(p, matrix=p.matrix[rows].copy(), at=None) for p in self.predictors]
        return replace(self, predictors=kept)

    def etas(
        self,
        linear: Sequence[Floats],
        inputs: dict[str, Floats],
        offset: Floats | None,
        derivatives: bool,
        softness: float,
    ) -> list[Jet]:
        """Each parameter on the family's link scale, with derivatives by the linear predictors."""
        jets = [Jet.variable(value, number, derivatives) for number, value in enumerate(linear)]
        found: dict[str, Jet] = {}
        for rule in self._in_order:
            others = {
                each.name: LINKS[each.link].natural(found[each.name])
                for each in self.family.parameters
                if each.name in rule.references
            }
            eta = self._eta(rule, jets, inputs | others, softness)
            has_offset = offset is not None and rule is self.rules[0]
            found[rule.parameter.name] = Jet(eta.value + offset, eta.first, eta.second) if has_offset else eta
        return [found[rule.parameter.name] for rule in self.rules]

    @cached_property
    def _in_order(self) -> list[Rule]:
        """Each after those that it uses."""
        rules = {rule.parameter.name: rule for rule in self.rules}
        return [
            rules[name]
            for name in TopologicalSorter({name: rule.references for name, rule in rules.items()}).static_order()
        ]

    def _eta(self, rule: Rule, jets: list[Jet], inputs: dict[str, Any], softness: float) -> Jet:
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
        if given is None and not parameter.has_intercept:
            given = 0.0
        if given is None:
            link = SINH if parameter.may_run_off else own_link
            self.predictors.append(Predictor(parameter.name, [""], Range(link)))
            return Rule(parameter, "constant", link, predictor=len(self.predictors) - 1)
        if not isinstance(given, str):
            return Rule(parameter, "fixed", own_link, label_of(given), value=given)
        if is_formula(given):
            formula = Formula(given)
            # Knots and centres are learnt from the rows as often as each occurred.
            learnt_from = (
                covariates.iloc[repeated(weights)] if formula.is_stateful and weights is not None else covariates
            )
            design = Design(formula, learnt_from)
            if not parameter.has_intercept:
                design.drop_intercept()
            matrix = design.matrix if learnt_from is covariates else design.at(covariates)
            self.predictors.append(
                Predictor(
                    parameter.name,
                    design.terms,
                    matrix=matrix,
                    at=design.at,
                    parts=design.parts,
                    factors=tuple(factor_columns(formula, covariates.head(1))),
                )
            )
            link = LINKS[settings.links.get(parameter.name, parameter.link)]
            return Rule(parameter, "formula", link, given, len(self.predictors) - 1, formula=formula)
        expression = Expression(given)
        if not expression.names:
            return Rule(parameter, "fixed", own_link, given, value=float(expression.evaluate({})))
        known, references = {each.unknown for each in self.predictors}, settings.references(parameter.name)
        for name, coefficient in settings.coefficients.items():
            if name in expression.names and name not in known:
                is_amplitude = name in rewriter.amplitudes(expression)
                self.predictors.append(_unknown(parameter.name, name, coefficient, covariates, is_amplitude))
        return Rule(
            parameter,
            "expression",
            LINKS["identity"],
            given,
            curve=rewriter.curve(expression, references),
            references=references,
            is_known=not references and settings.coefficients.keys().isdisjoint(expression.names),
        )


def factor_columns(formula: Formula, covariates: pd.DataFrame) -> dict[str, pd.Categorical]:
    """The variables of a formula that are labels."""
    columns = {each.name: evaluate_term(each.argument.tree, covariates) for each in formula.variables}
    return {
        each.name: pd.Categorical(columns[each.name])
        for each in formula.variables
        if each.transform == "C" or isinstance(columns[each.name], pd.Categorical)
    }


def _unknown(
    parameter: str, name: str, given: float | Coefficient, covariates: pd.DataFrame, is_amplitude: bool
) -> Predictor:
    settings = given if isinstance(given, Coefficient) else Coefficient(start=given)
    unit = 1.0
    allowed = Range.between(settings.min, settings.max, settings.start)
    if is_amplitude and settings.min is None and settings.max is None:
        allowed, settings = Range(WIDE_SINH), settings.model_copy(update={"start": settings.start or 1.0})
    if settings.random and settings.min is None and settings.max is None:
        # Its random effects add to it on its own scale.
        allowed, unit = Range(), abs(settings.start) or 1.0
    with np.errstate(divide="ignore"):
        start = float(allowed.free(np.asarray(settings.start)))
    # A start on a limit moves a little inside it.
    start = start if np.isfinite(start) else np.sign(start) * 4
    if settings.by is None:
        return Predictor(parameter, [name], allowed, unknown=name, start=start, unit=unit)
    design = Design(Formula(f"~ 0 + C(`{settings.by}`)"), covariates)
    prefix = len(Formula(f"~ C(`{settings.by}`)").variables[0].name)
    terms, levels = [name + term[prefix:] for term in design.terms], tuple(parts[0].level for parts in design.parts)
    return Predictor(
        parameter, terms, allowed, design.matrix, design.at, name, start, unit, by=settings.by, levels=levels
    )


def unknown_parameter(family: Family, key: str) -> Problem:
    name, known = key.removeprefix("links."), [each.name for each in family.parameters]
    hint = suggestion(name, [*known, *ModelSettings.model_fields]) or f" It has {', '.join(known)}."
    if key in FitSettings.model_fields:
        hint = f" Move {key} out of the model, and put it beside response."
    return Problem(key, f'{family.name} has no parameter "{name}".{hint}')


def check_names(family: Family, settings: ModelSettings) -> None:
    """Everything that is wrong with a model whatever the data."""
    known = {each.name: each for each in family.parameters}
    problems: list[Problem] = []
    for key in (*settings.parameters, *(f"links.{name}" for name in settings.links)):
        if key.removeprefix("links.") not in known:
            problems.append(unknown_parameter(family, key))
    if settings.strata() and not family.has_strata:
        problems.append(Problem("family", f"{family.name} has no strata. Use cox, or add that column as a plain term."))
    if settings.unit and not family.has_units:
        remedy = f"For rows that are alike, add (1 | {settings.unit}) to a formula."
        problems.append(Problem("unit", f"is for occupancy and nmixture. {remedy}"))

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
            remedy = "The family sets the link: ordinal or ordinalprobit." if parameter.moves == "order" else ""
            text = f"{link} is for probabilities. {remedy or 'Use log or identity.'}"
            problems.append(Problem(f"links.{name}", text))
    for name in settings.coefficients.keys() - used:
        problems.append(Problem(f"coefficients.{name}", "no expression uses it. Remove it, or check its spelling."))
    try:
        TopologicalSorter({name: settings.references(name) for name in settings.parameters}).prepare()
    except CycleError as error:
        one, other, *_ = error.args[1]
        problems.append(
            Problem(other, f"uses {one}, which depends on {other} in turn. Define one of them without the other.")
        )
    if problems:
        raise InputError(*sorted(problems))
