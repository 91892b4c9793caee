"""The model in which each row comes from one of a few unseen states."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from verosim.arrays import Flags, Floats, Integers
from verosim.datasets.clusters import LEAST_CLUSTERS
from verosim.datasets.joint import JointSample
from verosim.errors import InputError
from verosim.families.base import Family
from verosim.families.quantiles import quantile
from verosim.models.coefficients import Coefficients, Name, Range
from verosim.models.description import Description
from verosim.models.diagnosis import Diagnosis
from verosim.models.independent.model import Independent
from verosim.models.interface import Geometry, Model
from verosim.models.quantities import Points, Quantity
from verosim.models.scores import Scores
from verosim.models.states import describing
from verosim.models.states.cuts import StatesCoefficients
from verosim.models.states.emission import Emission
from verosim.models.states.forward import Composition
from verosim.models.states.likelihood import Likelihood
from verosim.models.states.paths import random_paths
from verosim.models.states.predictive import Mixture
from verosim.models.states.switching import Switching
from verosim.models.states.timeline import Timeline
from verosim.numerics.objective import Target
from verosim.numerics.optimum import Optimum

MAX_COEFFICIENTS = 200
MAX_WORK = 100_000_000
"""Slots × coefficients, which the memory of one evaluation grows with."""
_WORK_PER_VALUE = 10
"""With the recursions, a value in a state costs as much as so many independent rows."""
_SCATTERED_STARTS = 4
_ORDERING_ROWS = 200
"""The rows over which a state's parameters are averaged to place it among the others."""
_SAME_CUT = 1e-5
"""Cuts this close leave a level a chance that no sample of a state could show."""
_STEP = 1e-5
"""Of a central difference, in coordinates."""


class Role(NamedTuple):
    """What a coefficient belongs to. States count from 1, and `response` is empty for switching."""

    state: int
    response: str
    parameter: str
    term: str


@dataclass(frozen=True, eq=False)
class States(Model):
    sample: JointSample
    composition: Composition
    timeline: Timeline
    faults: Mapping[int, Diagnosis]
    starts: list[Floats]
    peaks: tuple[Floats, ...] = ()
    """Where a search among many starts has shown that the fit should begin."""
    has_left_stationary: bool = False
    """Whether the start is estimated because the data contradict the default, and not because the user asked."""
    about: int = 0
    """The response that checks and predictions are about."""

    @staticmethod
    def of(sample: JointSample, pooled: list[Independent], switching: Switching, timeline: Timeline) -> "States":
        """`pooled` has each response's model of one state."""
        pairs = zip(pooled, sample.responses.values(), strict=True)
        composition = Composition([Emission(each, recorded.rows, each.rows) for each, recorded in pairs], switching)
        if composition.size > MAX_COEFFICIENTS or composition.size * len(timeline) > MAX_WORK:
            raise InputError(
                f"it has {composition.size:,} coefficients and {len(timeline):,} steps. The limits are "
                f"{MAX_COEFFICIENTS} coefficients, and {MAX_WORK:,} for their product. Use fewer states or terms."
            )
        start = [np.tile(each.starts[0], switching.states) for each in pooled] + [
            np.zeros((1, switching.size + switching.own_initial.size))
        ]
        return States(sample, composition, timeline, {}, [composition.cuts.coordinates(np.hstack(start))])

    def excerpt(self, slots: int) -> Self:
        """The same model of a part of the data."""
        timeline = self.timeline.excerpt(slots)
        emissions = [each.within(timeline.slots >= 0) for each in self.composition.emissions]
        return replace(self, composition=replace(self.composition, emissions=emissions), timeline=timeline)

    def with_estimated_initial(self) -> Self:
        switching = replace(self.composition.switching, estimates_initial=True)
        starts = [np.pad(start, ((0, 0), (0, switching.own_initial.size))) for start in self.starts]
        composition = replace(self.composition, switching=switching)
        return replace(self, composition=composition, starts=starts, peaks=(), has_left_stationary=True)

    def focused(self, response: int) -> Self:
        """The same model for the checks and predictions of one response, with all that it has worked out."""
        view = replace(self, about=response)
        vars(view).update(vars(self) | vars(view))
        return view

    @property
    def emission(self) -> Emission:
        return self.composition.emissions[self.about]

    @cached_property
    def roles(self) -> list[Role]:
        switching = self.composition.switching
        own = [
            Role(state + 1, emission.name, *name)
            for emission in self.composition.emissions
            for state in range(switching.states)
            for name in emission.pooled.coefficients.names
        ]
        moves = [
            Role(origin + 1, "", f"to {other + 1}", term)
            if switching.is_chain
            else Role(other + 1, "", "against 1", term)
            for origin, other in switching.moves
            for term in switching.terms
        ]
        initial = [Role(other + 1, "", "initial against 1", "Intercept") for _, other in switching.own_initial.moves]
        return own + moves + initial

    @cached_property
    def coefficients(self) -> Coefficients:  # type: ignore[override]
        composition, matrix, ranges = (
            self.composition,
            np.eye(self.composition.size),
            list[tuple[slice, Range]](),
        )
        for response, emission in enumerate(composition.emissions):
            for state in range(composition.states):
                at, own = composition.of_state(response, state), emission.pooled.coefficients
                matrix[at, at] = own.matrix[0]
                ranges += [(slice(at.start + part.start, at.start + part.stop), each) for part, each in own.ranges]
        at = composition.of_switching
        matrix[at, at] = np.kron(np.eye(len(composition.switching.moves)), composition.switching.rotation)
        names = [
            Name(f"{response} {parameter} [{state}]" if response else f"{state} {parameter}", term)
            for state, response, parameter, term in self.roles
        ]
        aliased = np.zeros((1, composition.size), bool)
        ranges.append((slice(at.start, composition.size), Range()))
        return StatesCoefficients(names, ranges, matrix[None], aliased, composition.cuts, composition.shares)

    @cached_property
    def objective(self) -> Likelihood:
        return Likelihood.of(self.composition, self.timeline)

    @cached_property
    def geometry(self) -> Geometry:
        log_odds = slice(self.composition.of_switching.start, self.composition.size)
        return Geometry(
            _WORK_PER_VALUE * len(self.timeline) * self.composition.states * len(self.composition.emissions),
            # A switch that is never made stays so whatever the other coefficients do, as in a separation.
            separable=log_odds if self.composition.switching.size else None,
            has_costly_hessian=self.composition.states > 1,
            keeps_to_branch=self.composition.states > 1,
        )

    @cached_property
    def is_observed(self) -> Flags:
        """For each slot, whether it has any response."""
        is_observed = np.zeros(len(self.timeline), bool)
        for emission in self.composition.emissions:
            is_observed[emission.slots(self.timeline.slots)] = True
        return is_observed

    @property
    def counts(self) -> Floats:
        return np.full(self.members, float(self.is_observed.sum()))

    @property
    def has_densities(self) -> Flags:
        return np.full(self.members, any(each.pooled.has_densities[0] for each in self.composition.emissions))

    @property
    def family(self) -> Family:
        return self.emission.family

    def member(self, number: int) -> Self:
        if self.members == 1:
            return self
        emissions = [replace(each, rows=each.rows.member(number)) for each in self.composition.emissions]
        starts = [each[number : number + 1] for each in self.starts]
        return replace(self, composition=replace(self.composition, emissions=emissions), starts=starts)

    def first_starts(self, members: Integers) -> list[Floats]:
        return [each[None] for each in self.peaks] or super().first_starts(members)

    def scattered(self, start: Floats, round_number: int = 0) -> list[Floats]:
        rng = np.random.default_rng(round_number)
        return [start + rng.normal(0, 0.5, start.shape[1]) for _ in range(_SCATTERED_STARTS)]

    def is_spurious(self, theta: Floats, members: Integers) -> Flags:
        return self.objective.has_collapsed(theta, members)

    def is_unbounded(self, optimum: Optimum, members: Integers) -> Flags:
        if self.composition.states > 1:
            return self.is_spurious(optimum.theta, members)
        found = np.zeros(len(members), bool)
        for response, emission in enumerate(self.composition.emissions if self.members == 1 else ()):
            at = self.composition.of_response(response)
            found |= emission.pooled.is_unbounded(
                replace(optimum, theta=optimum.theta[:, at], hessian=optimum.hessian[:, at, at]), members
            )
        return found

    def relabelled(self, theta: Floats) -> Floats:
        """With the states in the order of the first response's median; in a tie, of its mean, then of the next's."""
        composition, keys = self.composition, list[Floats]()
        for response, emission in enumerate(composition.emissions if composition.states > 1 else ()):
            few = replace(emission, rows=emission.pooled.rows.thinned(_ORDERING_ROWS))
            eta = [each.mean(axis=2) for each in few.etas(composition.by_state(theta, response))]
            family, trials = emission.family, np.asarray(few.rows.trials_or_one.max())
            keys += [quantile(family, np.asarray(0.5), eta, trials)] if family.has_tails else []
            keys += [family.moments(eta, trials)[0]] if family.has_moments else []
            keys += eta
        theta = theta.copy()
        for point, order in enumerate(np.lexsort(np.broadcast_arrays(*keys[::-1])) if keys else ()):
            if (np.diff(order) < 0).any():
                for response in range(len(composition.emissions)):
                    at = composition.of_response(response)
                    theta[point, at] = theta[point, at].reshape(len(order), -1)[order].ravel()
                switching, at = composition.switching, composition.of_switching
                theta[point, at] = switching.relabelled(theta[point, at], order)
                if switching.estimates_initial:
                    at = composition.of_initial
                    theta[point, at] = switching.own_initial.relabelled(theta[point, at], order)
        return theta

    def limit_diagnosis(self, free: Floats, theta: Floats) -> Diagnosis:
        is_gone, initial = np.isinf(free), self.composition.of_initial
        if is_gone[initial].any() and not is_gone[: initial.start].any():
            return Diagnosis("never_first")
        is_gone[initial] = False
        terms = [(str(self.coefficients.names[place]), "") for place in np.flatnonzero(is_gone)]
        if is_gone[self.composition.of_switching].any():
            return Diagnosis("rare_switch", {"terms": terms})
        values = [f"{each:g}" for each in self.coefficients.reported(free)[is_gone]]
        if terms:
            return Diagnosis("limit", {"terms": terms, "values": values})
        met = [place for at in self.composition.cuts.sets for place in at[:, :-1][np.diff(free[at]) < _SAME_CUT]]
        terms = [(str(self.coefficients.names[place]), "") for place in met]
        return Diagnosis("absent_level", {"terms": terms}) if terms else Diagnosis()

    def notes(self, member: int) -> list[Diagnosis]:
        return [Diagnosis("initial_estimated")] if self.has_left_stationary else []

    def target(self, quantity: Quantity, points: Points, members: Integers) -> Target:
        raise InputError("each state has a mean of its own. Use the fit's summaries.")

    @cached_property
    def description(self) -> Description:
        return describing.description_of(self.composition, self.coefficients.names)

    def formula_weights(self, parameter: str, frame: pd.DataFrame) -> Floats:
        return describing.formula_weights(self.composition, self.coefficients.names, parameter, frame)

    @property
    def can_simulate(self) -> bool:
        return all(each.recorder.is_parametric for each in self.composition.emissions)

    def simulate(self, theta: Floats, rng: np.random.Generator, count: int) -> Self:
        if not self.can_simulate:
            raise InputError(
                "these responses cannot be drawn afresh, since a family has no draws or no value is exact."
            )
        paths, emissions = random_paths(self.objective, theta, rng, count), []
        for response, emission in enumerate(self.composition.emissions):
            states = paths[:, emission.slots(self.timeline.slots)]
            etas = emission.etas(self.composition.by_state(theta[None], response))
            eta = [np.take_along_axis(each[0], states, axis=0) for each in etas]
            emissions.append(replace(emission, rows=emission.recorder.samples(eta, rng, count)))
        starts = [np.tile(each, (count, 1)) for each in self.starts]
        return replace(self, composition=replace(self.composition, emissions=emissions), starts=starts, peaks=())

    def predictive(self, theta: Floats, rng: np.random.Generator) -> Mixture:
        emission, shares = self.emission, self.objective.predicted(theta, np.arange(len(theta)))
        eta = emission.etas(self.composition.by_state(theta, self.about))
        return Mixture(self.family, emission.rows, eta, shares[..., emission.slots(self.timeline.slots)])

    def contributions(self, theta: Floats) -> tuple[Floats, Floats]:
        """Of each observed row given the earlier ones, whose scores are uncorrelated; by central differences."""
        steps = _STEP * np.eye(len(theta))
        points = np.concatenate([theta[None], theta + steps, theta - steps])
        values = self.objective.log_chances(points, np.zeros(len(points), np.intp))[:, self.is_observed]
        above, below = np.split(values[1:], 2)
        return values[0], (above - below).T / (2 * _STEP)

    @property
    def unit_of_rows(self) -> Integers:
        # A joint sample's values are the rows' places in the table.
        slots = self.timeline.slots[np.argsort(self.sample.lower)]
        return np.asarray((np.cumsum(self.is_observed) - 1)[slots[self.is_observed[slots]]])

    def scores(self, theta: Floats) -> Scores | None:
        """Only several sequences can show more than the chain allows for."""
        assert self.sample.sequences
        if len(self.sample.sequences.names) < LEAST_CLUSTERS:
            return None
        return Scores.of_gradients(
            self.sample, self.timeline.rows[self.is_observed], self.contributions(theta[0])[1], ()
        )

    @property
    def response(self) -> tuple[str, Floats]:
        values = np.full(len(self.timeline), np.nan)
        values[self.emission.slots(self.timeline.slots)] = self.emission.values[0]
        return self.emission.name, values[self.is_observed]

    def points(self, covariates: Mapping[str, object] | None = None) -> Points:
        return self.emission.pooled.points(covariates)
