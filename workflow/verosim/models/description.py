"""A model as plain data: how it makes each parameter, and what each coefficient means.

Tables, sentences and figures know a model by this alone. It is stored with the results, so pages need no model.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from verosim.arrays import Floats
from verosim.families.parameter import Effect, Parameter
from verosim.language.design import Part
from verosim.language.latent_terms import LatentTerm
from verosim.models.coefficients import Name

Form = Literal["constant", "fixed", "formula", "expression", "strata"]


@dataclass(frozen=True)
class Definition:
    """How a model makes one parameter."""

    parameter: Parameter
    form: Form
    link: str
    text: str = ""
    """As the user wrote it."""
    value: float = np.nan
    """Of a fixed parameter."""
    crossings: tuple[frozenset[str], ...] = ()
    """The covariates that act together in each column of a formula. An expression has one set of them all."""

    @property
    def name(self) -> str:
        return self.parameter.name

    @property
    def key(self) -> str:
        """Under which the settings give it. All categories share `odds`."""
        return self.name.partition("[")[0]

    @property
    def covariates(self) -> frozenset[str]:
        return frozenset().union(*self.crossings)

    @property
    def is_direct(self) -> bool:
        """Whether it is linear on the family's own link."""
        return self.form in ("constant", "formula") and self.link == self.parameter.link

    def partners(self, covariate: str) -> set[str]:
        """The covariates on whose values this one's effect depends."""
        return {name for crossing in self.crossings if covariate in crossing for name in crossing} - {covariate}

    def effect(self, *, alone: bool = True) -> Effect:
        """What a difference in its formula is. `alone` says that no other parameter depends on the same covariate."""
        return self.parameter.effect(self.link, alone=alone) if self.form == "formula" else _PLAIN_DIFFERENCE


_PLAIN_DIFFERENCE = Effect("difference", "parameter")


class Variance(NamedTuple):
    """What an sd or a correlation of random effects is of."""

    factor: str
    effect: str
    other: str = ""
    """The second effect of a correlation."""


class LatentPart(NamedTuple):
    """A smooth, a series or a field in one parameter's formula."""

    parameter: str
    term: LatentTerm
    names: tuple[Name, ...] = ()
    """Of a series' or a field's two coefficients: its sd, and its rho or range."""
    halving: float = np.nan
    """The distance at which its correlation is a half, in ranges."""

    @property
    def is_drawn(self) -> bool:
        """Whether each of its axes is a function of one column of its own."""
        return len(self.term.columns) == len(self.term.axes)


@dataclass(frozen=True)
class Term:
    """What one test is about: a term of a formula, or an expression's coefficient that has a value for each level."""

    parameter: str
    variables: tuple[str, ...]
    covariates: frozenset[str]
    weights: Floats
    """The term is absent when each of these combinations of the first coefficients is 0."""

    @property
    def name(self) -> str:
        return ":".join(self.variables)


@dataclass(frozen=True)
class Description:
    family: str
    definitions: list[Definition]
    """The first is of the parameter that findings are about."""
    names: list[Name]
    """Of the coefficients."""
    columns: list[str]
    """All that it reads of a row, apart from the response and the labels of clusters."""
    parts: dict[Name, list[Part]] = field(default_factory=dict)
    """Of each term and random effect: `dose:site[T.b]` has the parts `dose`, and `site` at the level `b`."""
    variances: dict[Name, Variance] = field(default_factory=dict)
    terms: list[Term] = field(default_factory=list)
    has_mean: bool = True
    """Whether rows have a mean that can be averaged as an amount. A direction cannot."""
    smooths: tuple[LatentPart, ...] = ()
    processes: tuple[LatentPart, ...] = ()
    """Its series and fields."""
    locators: tuple[str, ...] = ()
    """The times, places and labels that a prediction may give, to say where it lies among the latent effects."""

    mean_of: str = ""
    """What that mean is, if not the response's own: `occupancy`, `abundance`, or `restricted` to the `horizon`."""
    horizon: float = np.nan
    is_unordered: bool = False
    """Whether the response is categories without an order."""

    @property
    def has_margins(self) -> bool:
        return self.has_mean or self.is_unordered

    @property
    def strata(self) -> set[str]:
        """The covariates whose levels each have a baseline hazard."""
        return {name for each in self.definitions if each.form == "strata" for name in each.covariates}

    def __getitem__(self, parameter: str) -> Definition:
        return next(each for each in self.definitions if each.name == parameter)

    @property
    def lead(self) -> Definition:
        return self.definitions[0]

    @property
    def covariates(self) -> list[str]:
        """The columns that have an effect to estimate. A known sd has none, nor a slope that only varies at random."""
        return [name for name in self.columns if self.using(name)]

    @property
    def smooth_columns(self) -> set[str]:
        return {name for each in self.smooths for name in each.term.columns}

    @property
    def nugget(self) -> Name | None:
        """The rows' own noise, if a series or a field in a normal mean can take all of it."""
        is_normal = self.family in ("normal", "lognormal") and self.definitions[1].form == "constant"
        return Name(self.definitions[1].name, "") if is_normal and self.processes else None

    @property
    def is_nonlinear(self) -> bool:
        return any(each.form == "expression" and each.crossings for each in self.definitions)

    def smooth(self, parameter: str, name: str) -> LatentTerm:
        return next(each.term for each in self.smooths if (each.parameter, each.term.name) == (parameter, name))

    def link_of(self, parameter: str, term: str) -> str:
        """The scale of a formula's coefficient, unless it is the parameter's own."""
        links = (each.link for each in self.definitions if each.name == parameter and each.form == "formula")
        link = next(links, "identity")
        return link if term and link != "identity" else ""

    def using(self, covariate: str) -> list[Definition]:
        return [each for each in self.definitions if covariate in each.covariates]

    def partners(self, covariate: str) -> set[str]:
        return {name for each in self.definitions for name in each.partners(covariate)}
