"""All that inference knows of a model.

A `Model` is laid over a batch of data sets, its *members*: the groups of `by`, or a bootstrap's draws. They share
their coefficients' names and are fitted side by side. An ordinary fit is a batch of one.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import special

from verosim.arrays import Flags, Floats, Integers
from verosim.families.base import Family
from verosim.models.coefficients import Coefficients
from verosim.models.description import Description
from verosim.models.diagnosis import Diagnosis
from verosim.models.predictive import Predictive
from verosim.models.quantities import Points, Quantity
from verosim.models.scores import Scores
from verosim.numerics.objective import Objective, Obstacles, Target
from verosim.numerics.optimum import Optimum

IntervalMethod = Literal["exact", "t", "profile", "satterthwaite", "knapp_hartung", "clusters"]


class Edge(NamedTuple):
    """An end of one coordinate's axis at which the likelihood levels off."""

    place: int
    sign: int
    frees: tuple[int, ...] = ()
    """The coordinates that then have no bearing."""
    carries: tuple[int, ...] = ()
    """Those that grow without end on the way there."""


@dataclass(frozen=True)
class Geometry:
    """What a search and a profile should expect of the log-likelihood."""

    work: int
    """About how many values one evaluation computes."""
    obstacles: Obstacles = field(default_factory=Obstacles)
    is_nonlinear: bool = False
    """Whether a profile can bend back, or jump to another branch."""
    may_have_peaks: bool = False
    """Whether there can be several, so that a maximum stands only once its profiles have found none higher."""
    separable: slice | None = None
    """The coordinates that go to infinity when a covariate separates the outcomes."""
    is_curved_at_boundaries: bool = True
    """False if a boundary can be a spread that has collapsed, where the other coefficients' curvature means nothing."""
    has_costly_hessian: bool = False
    keeps_to_branch: bool = False
    """Whether a profile must follow its own peak, since a fresh search may end with the model's parts swapped."""
    log_sds: tuple[int, ...] = ()
    """The coordinates that go to -inf as random effects vanish. They come back smoothly, with no second peak."""
    edges: tuple[Edge, ...] = ()
    quadratic: tuple[int, ...] = ()
    """The coefficients that need no profile: they are never printed, or their intervals are made in another way."""
    curved_unknowns: tuple[tuple[int, ...], ...] = ()
    """The coordinates of each unknown in which an expression is not linear."""
    phases: tuple[tuple[int, ...], ...] = ()
    """The same for each unknown that adds to an angle."""
    exchanges: tuple[tuple[tuple[int, int], ...], ...] = ()
    """For each two parts of an expression that look alike, the pairs of coordinates that would change places."""
    signed: tuple[int, ...] = ()
    """The coordinates whose sign the user chose, by giving a start."""

    @staticmethod
    def decomposing(size: int) -> int:
        """What a Hessian of this size adds to a step's `work`. With hundreds of coefficients, more than the rows do."""
        return size**3 // 200

    @property
    def curved(self) -> list[int]:
        return [place for unknown in self.curved_unknowns for place in unknown]


def chi_square_cutoff(level: float, degrees: int = 1) -> float:
    return float(special.chdtri(degrees, 1 - level))


def student_cutoff(level: float | Floats, units: Floats, degrees: Floats) -> Floats:
    """m log(1 + t² / d): the deviance at the end of the t interval of a regression on m units, with d to spare."""
    degrees = np.maximum(degrees, 1)
    t = special.stdtrit(degrees, (1 + level) / 2)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(np.isinf(degrees), t**2, np.maximum(units, degrees + 1) * np.log1p(t**2 / degrees)))


class Reference(NamedTuple):
    """The regression whose deviance each target's is taken to follow. Intervals and p-values both come from it.

    Infinite degrees give the chi-square.
    """

    units: Floats
    degrees: Floats

    def cutoffs(self, level: float | Floats) -> Floats:
        return student_cutoff(level, self.units, self.degrees)

    @np.errstate(invalid="ignore")
    def p_values(self, deviance: Floats, constraints: Integers | int = 1) -> Floats:
        degrees = np.maximum(self.degrees, 1)
        ratio = np.expm1(deviance / np.maximum(self.units, degrees + 1)) * degrees / constraints
        exact = special.fdtrc(constraints, degrees, ratio)
        return np.asarray(np.where(np.isinf(degrees), special.chdtrc(constraints, deviance), exact))


class Model(ABC):
    """Immutable. Arrays have an entry for each member, and `theta` a row for each of `members`, unless told."""

    coefficients: Coefficients
    faults: Mapping[int, Diagnosis]
    """The members that cannot be fitted, whatever the coefficients."""
    starts: list[Floats]
    """Points to search from. The first is well inside the parameter space, and is the user's where there is one."""

    @property
    @abstractmethod
    def description(self) -> Description: ...

    # The likelihood.

    @property
    @abstractmethod
    def objective(self) -> Objective:
        """Each member's log-likelihood, with every constant."""

    @property
    def search_objective(self) -> Objective:
        """The same values and gradients, with a Hessian that need only be near enough to take steps by."""
        return self.objective

    @property
    @abstractmethod
    def geometry(self) -> Geometry: ...

    @property
    @abstractmethod
    def counts(self) -> Floats:
        """The number of observations."""

    @property
    @abstractmethod
    def has_densities(self) -> Flags:
        """Whether the likelihood holds a density, which cannot be compared with a probability."""

    @property
    @abstractmethod
    def family(self) -> Family:
        """That of the response which predictions are about."""

    @property
    def members(self) -> int:
        return len(self.starts[0])

    @property
    def sizes(self) -> Integers:
        """The number of coefficients that the data determine."""
        return np.broadcast_to(len(self.coefficients) - self.coefficients.aliased.sum(axis=1), self.members)

    @abstractmethod
    def member(self, number: int) -> Self:
        """The model of that member alone, in the same coordinates."""

    # The search.

    def first_starts(self, members: Integers) -> list[Floats]:
        """The starts that a fit tries, where it is worth more than `starts`."""
        return [each[members] for each in self.starts]

    @abstractmethod
    def scattered(self, start: Floats, round_number: int = 0) -> list[Floats]:
        """Further starts around each row of `start`, the same on every run and other ones in each round."""

    def refined(self, theta: Floats) -> Self | None:
        """The model with a more exact integral, if its own is too rough at the first member's point."""
        return None

    def finer(self) -> Self | None:
        """The model with the next more exact integral, if there is one."""
        return None

    def is_unbounded(self, optimum: Optimum, members: Integers) -> Flags:
        """Whether a search ended where the likelihood grows without limit, as a density does when its spread is 0."""
        return np.zeros(len(members), bool)

    def is_spurious(self, theta: Floats, members: Integers) -> Flags:
        """Whether each point is no candidate for the maximum, however high, as when a mixture's part fits one row."""
        return np.zeros(len(members), bool)

    def relabelled(self, theta: Floats) -> Floats:
        """Each point as it is reported, where others are the same model with its parts in another order."""
        return theta

    def periods(self, values: Floats) -> Floats:
        """Of the geometry's phases, at each row of reported coefficients. NaN for the other coefficients."""
        return np.full(values.shape, np.nan)

    def separated_cells(self, free: Floats, theta: Floats) -> list[str] | None:
        """For a batch of one: None unless infinite coefficients make rows certain; then any whole levels of those."""
        return None

    def vanished(self, theta: Floats, effect: int) -> list[Floats]:
        """The points with one of the geometry's `log_sds` at next to nothing, in each way in which it can get there."""
        return []

    def uniform(self, theta: Floats) -> Floats | None:
        """The points with the clusters' directions spread evenly around the circle, if that may be as likely."""
        return None

    def tail_index(self, members: Integers) -> Target | None:
        """A function for each member that reaches 1 where means become infinite, if they can."""
        return None

    def constraint_diagnosis(self) -> Diagnosis:
        """What it means that a search ended against one of the geometry's obstacles."""
        return Diagnosis("corner")

    def limit_diagnosis(self, free: Floats, theta: Floats) -> Diagnosis:
        """What it means that a batch of one ended on an asymptote, with these free coefficients infinite."""
        if not (gone := np.isinf(free)).any():
            return Diagnosis()
        terms = [self.coefficients.names[place] for place in np.flatnonzero(gone)]
        values = [f"{each:g}" for each in self.coefficients.reported(free)[gone]]
        if (cells := self.separated_cells(free, theta)) is None:
            return Diagnosis("limit", {"terms": terms, "values": values})
        return Diagnosis("separation", {"terms": terms, "values": values, "cells": cells})

    def notes(self, member: int) -> list[Diagnosis]:
        """What a reader should know of this member's fit, whatever its coefficients."""
        return []

    def with_effects(self, theta: Floats, rng: np.random.Generator) -> Floats:
        """Draws from a posterior, as targets take them: with a draw of any latent effects in further columns."""
        return theta

    # Intervals.

    @abstractmethod
    def target(self, quantity: Quantity, points: Points, members: Integers) -> Target:
        """The quantity on its link scale: a function for each member and point, in that order."""

    @abstractmethod
    def formula_weights(self, parameter: str, frame: pd.DataFrame) -> Floats:
        """For a parameter with a formula: the weights of the coefficients in it, at each row of covariates."""

    @property
    def has_proportional_hazards(self) -> bool:
        return False

    def log_hazard_ratios(self, changes: Target, members: Integers) -> Target:
        """Where hazards are proportional: those of some changes in the first parameter's formula."""
        raise NotImplementedError

    def smooth_degrees(self, covariate: str) -> float:
        """The effective degrees of freedom of the smooths along it. Their many coefficients overstate how it bends."""
        return 0.0

    @property
    def nuisance_size(self) -> int:
        """Of the independent, standard normal errors in what it estimates beside its coefficients: a baseline hazard.

        A target whose `theta` has so many further zeros gives its gradient by those errors too.
        """
        return 0

    def with_own_curves(self, covariate: str) -> Self:
        """With a baseline hazard: the model whose predictions give each level of this covariate its own."""
        raise NotImplementedError

    def halves(self) -> tuple[float, Self, Self]:
        """With a baseline hazard: the time of the middle event, and the models of the time up to it and after it."""
        raise NotImplementedError

    def plain_tests(self) -> list[dict[str, object]]:
        """For a batch of one: rows for its terms' table, of the tests without a model that its readers expect."""
        return []

    def reference(self, members: Integers, gradient: Floats) -> Reference:
        """For targets of these gradients."""
        return Reference(self.counts[members], (self.counts - np.maximum(self.sizes - 1, 1))[members])

    def cutoffs(self, level: float, members: Integers, gradient: Floats) -> Floats:
        """The deviance at which the model's own interval ends."""
        return self.reference(members, gradient).cutoffs(level)

    def restricted(self) -> Self | None:
        """The same model with the restricted (REML) likelihood, if that is the one to report."""
        return None

    def mean_covariance(self, theta: Floats) -> Floats:
        """Of a restricted model: the covariance of the mean's coordinates, given the variances at each point."""
        raise NotImplementedError

    @property
    def interval_methods(self) -> list[IntervalMethod]:
        return ["profile"] * self.members

    def exact_limits(self, level: float, free: Floats) -> Floats:
        """The lower and upper limit of each free coefficient that has them in closed form; NaN for the others."""
        return np.full((2, *free.shape), np.nan)

    # Fresh data, and checks. These are for a batch of one, or for its draws.

    @property
    def can_simulate(self) -> bool:
        """False if `simulate` can only resample the data."""
        return True

    @abstractmethod
    def simulate(self, theta: Floats, rng: np.random.Generator, count: int) -> Self:
        """The same model over `count` data sets drawn at one point, and recorded as the real one was."""

    @abstractmethod
    def predictive(self, theta: Floats, rng: np.random.Generator) -> Predictive:
        """Each observation beside the distribution that it should follow, independently of the others."""

    @property
    def trend_covariates(self) -> dict[str, Floats | None]:
        """What a check of trend looks along: each covariate's value in each row, or None for labels."""
        return {}

    @abstractmethod
    def contributions(self, theta: Floats) -> tuple[Floats, Floats]:
        """At one point: each independent unit's share of the log-likelihood, and of its gradient."""

    def scores(self, theta: Floats) -> Scores | None:
        """At a point for each member, for intervals that assume less than the model. Without them, none is widened."""
        return None

    @property
    def unit_of_rows(self) -> Integers:
        """For each row that was fitted, in the table's order, the place of its unit among those."""
        return np.arange(len(self.response[1]))

    @property
    def is_in_sequence(self) -> bool:
        """Whether the order of the rows is known to be that of the observations."""
        return True

    @property
    def sequence(self) -> tuple[Integers, Floats] | None:
        """Each row's sequence and its time there, unless the rows are simply in order."""
        return None

    @property
    def frequencies(self) -> Floats | None:
        """How often each of those units occurred, if not once."""
        return None

    @property
    @abstractmethod
    def response(self) -> tuple[str, Floats]:
        """Its name, and a value for each row."""

    @abstractmethod
    def points(self, covariates: Mapping[str, object] | None = None) -> Points:
        """The rows that were fitted, or the rows of a user's table of covariates."""
