"""The model of rows in clusters."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from verosim.arrays import ONLY, Flags, Floats, Integers
from verosim.datasets.sample import Sample
from verosim.errors import InputError
from verosim.families.base import Family
from verosim.families.binomial import Binomial
from verosim.models.clustering import Clustering, Standardised
from verosim.models.description import Description
from verosim.models.diagnosis import Diagnosis
from verosim.models.independent.model import Independent
from verosim.models.independent.small_sample import is_normal_linear
from verosim.models.independent.structure import Structure
from verosim.models.interface import Geometry, IntervalMethod, Reference
from verosim.models.mixed import integration
from verosim.models.mixed.averaged import averaged_target
from verosim.models.mixed.clustering import FittedClusters, standardised
from verosim.models.mixed.conditional import Conditional
from verosim.models.mixed.covariance import Covariance, MixedCoefficients
from verosim.models.mixed.degrees import Stratum, strata, widest_reference
from verosim.models.mixed.describing import effect_columns, with_random_effects
from verosim.models.mixed.design import RandomDesign
from verosim.models.mixed.effects import terms_of
from verosim.models.mixed.identification import unidentified
from verosim.models.mixed.integration import is_exact
from verosim.models.mixed.marginal import Marginal
from verosim.models.mixed.normal import NormalMarginal
from verosim.models.mixed.scores import mixed_scores
from verosim.models.mixed.starts import first_start, scattered
from verosim.models.mixed.turns import angle_sizes
from verosim.models.predictive import Predictive
from verosim.models.quantities import Points, Quantity
from verosim.models.regression import Integration, Regression
from verosim.models.rows import Rows
from verosim.models.scores import Scores
from verosim.numerics import differences
from verosim.numerics.newton import climb
from verosim.numerics.objective import Objective, Obstacles, Target
from verosim.numerics.optimum import Ending, Optimum
from verosim.numerics.secants import Secants, climb_roughly
from verosim.study.model_settings import ModelSettings

_LAPLACE_NOISE = 1e-8
"""Its gradient's third derivatives are differences."""
_NORMAL_NOISE = 1e-12
_PILOT_ROWS, _PILOT_CLUSTERS, _LEAST_THINNING = 12_000, 300, 5
"""A sample with five times as many rows and clusters starts from the fit of so many."""
_PILOT_TOLERANCE, _PILOT_STEPS, _PILOT_REACH = 0.1, 8, 2.0
"""That fit ends well within its own standard errors, in a few steps, and counts if it stays this near the start."""
_NEARLY_CONVERGED = 1e-8
_WRAPPING_SD = 0.8
"""In radians. Of narrower effects, not one in ten thousand passes half a turn."""
_COLLAPSED_SD = -12.0
"""The logarithm of a residual spread, beside that of the same model without clusters, that only an exact fit gives."""


@dataclass(frozen=True, eq=False)
class Mixed(Regression):
    """Its members share one design, so they are a data set or its draws, never the groups of `by`."""

    fixed: Independent
    """The same model without its random effects, over the real data."""
    design: RandomDesign
    coefficients: MixedCoefficients
    sample: Sample
    structure: Structure
    keys: list[Floats]
    rows: Rows
    """Sorted by their clusters, with which `keys` start."""
    faults: Mapping[int, Diagnosis]
    starts: list[Floats]
    nodes: list[int]
    """The number of quadrature nodes in use, then those that `refined` may go on to."""
    error: float = 0.0
    """Of the integral, as `refined` last measured it."""
    is_restricted: bool = False
    is_drawn: bool = False
    """Whether it serves a posterior's draws."""
    is_unwrapped: bool = False
    """Whether effects on a direction proved wide enough to wrap, which this model's integral does not allow for."""

    @staticmethod
    @np.errstate(all="ignore")
    def of(sample: Sample, family: Family, settings: ModelSettings) -> "Mixed":
        fixed = Independent.of(sample, family, settings)
        design = RandomDesign(terms_of(fixed.structure, settings, sample, fixed.basis.units[0]))
        coefficients = MixedCoefficients.of(fixed.coefficients, Covariance(design.terms))
        keys = [*design.keys, *fixed.keys]
        rows = fixed.rows.sorted([each[None] for each in design.keys])
        nodes = (
            [1]
            if settings.integration == "laplace" or is_exact(fixed.structure, design, fixed.rows)
            else integration.ladder(design)
        )
        starts = [first_start(fixed, coefficients.covariance)]
        faults = unidentified(fixed, design, coefficients) | dict(fixed.faults)
        model = Mixed(fixed, design, coefficients, sample, fixed.structure, keys, rows, faults, starts, nodes)
        return model if faults else model._after_pilot()

    def _after_pilot(self) -> Self:
        """With very many clusters, a fit to some of them shows where to start and how many nodes to use."""
        (start,), components = self.starts, self.design.components
        one_in = min(self.rows.width // _PILOT_ROWS, (components.max() + 1) // _PILOT_CLUSTERS)
        if one_in < _LEAST_THINNING:
            return self
        is_chosen = (np.arange(components.max() + 1) % one_in == 0)[components[self.rows.source[0]]]
        pilot = replace(self, rows=self.rows.masked(is_chosen[None]))
        found = climb(pilot.objective, start, Obstacles(), _PILOT_TOLERANCE, iterations=_PILOT_STEPS, value_only=True)
        # A variance that is on its way to 0 among so few clusters proves nothing.
        if found.ending[0] != Ending.PEAK or np.abs(found.theta - start).max() > _PILOT_REACH:
            return self
        finer = pilot.refined(found.theta[0], one_in) or pilot
        return replace(finer, rows=self.rows, starts=[found.theta])

    @property
    def distinct(self) -> Rows:  # type: ignore[override]
        return self.rows

    @cached_property
    def is_normal(self) -> bool:
        """Whether it is a linear mixed model in the classical sense, to which REML applies."""
        is_linear = is_normal_linear(self.structure) or self.has_known_sd
        return is_linear and is_exact(self.structure, self.design, self.fixed.rows)

    @cached_property
    def _has_a_study_in_each_row(self) -> bool:
        """Whether it is the classical meta-analysis: independent rows, each with its known sd and its own effect."""
        is_one_effect = len(self.design.predictors) == 1 and np.ptp(self.design.loadings) == 0
        is_each_row = len(self.design.factors[0].levels) == self.fixed.counts[0]
        return bool(self.is_normal and self.has_known_sd and is_one_effect and is_each_row)

    @property
    def integration(self) -> Integration:
        if is_exact(self.structure, self.design, self.fixed.rows):
            return "exact"
        return "quadrature" if self.marginal.has_analytic_hessian else "laplace"

    @property
    def cluster_counts(self) -> dict[str, int]:
        return {each.name: len(each.levels) for each in self.design.factors}

    @cached_property
    def marginal(self) -> Marginal:
        return Marginal(self.fixed, self.design, self.coefficients.covariance, self.rows, self.nodes[0], self.is_drawn)

    @cached_property
    def _pooled_marginal(self) -> Marginal:
        """The same likelihood from the distinct rows alone, as the repeated trials of an experiment are few."""
        keys = [*self.keys, *self.design.loadings]
        is_summed = self.members > 1 and self.family.name in ("binomial", "bernoulli") and self.rows.is_plain.all()
        rows = self.rows.summed(keys) if is_summed else self.rows.pooled(keys)
        if rows.width == self.rows.width:
            return self.marginal
        found = Marginal(self.fixed, self.design, self.coefficients.covariance, rows, self.nodes[0], self.is_drawn)
        if is_summed:
            found.constants += _log_orders(self.rows) - _log_orders(rows)
        return found

    @cached_property
    def objective(self) -> Marginal | NormalMarginal:
        if not self.is_normal:
            return self._pooled_marginal
        found = NormalMarginal.of(self.fixed, self.design, self.coefficients.covariance, self.rows)
        return found.restricted() if self.is_restricted else found

    @cached_property
    def search_objective(self) -> Objective:
        found = self.objective if self.is_normal else self._pooled_marginal.for_searches()
        return Secants(found) if self.objective.is_sparse and self.members == 1 else found

    def first_starts(self, members: Integers) -> list[Floats]:
        """Where each gradient takes a large factor, those of a Hessian are saved for the last step."""
        (start,) = super().first_starts(members)
        if not isinstance(self.search_objective, Secants):
            return [start]
        found = climb_roughly(self.search_objective, start, self.geometry.obstacles, _NEARLY_CONVERGED)
        return [found.theta if found.ending[0] == Ending.PEAK else start]

    def restricted(self) -> Self | None:
        return replace(self, is_restricted=True) if self.is_normal and not self.is_restricted else None

    def refined(self, theta: Floats, copies: int = 1) -> Self | None:
        """For so many `copies` of these rows."""
        is_blind = self.family.support.circular and not self.is_unwrapped and not self.marginal.turns
        if is_blind and self._widest_angle(theta[None]) > _WRAPPING_SD:
            return replace(self, is_unwrapped=True)
        if len(self.nodes) == 1:
            return None

        def loglik(nodes: int) -> float:
            if self.marginal.rule:
                objective = self.marginal.with_nodes(nodes)
            else:
                objective = self.marginal if nodes == 1 else replace(self, nodes=[nodes]).marginal
            return copies * float(objective(theta[None], ONLY, order=0).value[0])

        nodes, error = integration.enough(self.nodes, loglik, self._tolerance)
        if nodes == self.nodes[0]:
            return None
        return replace(self, nodes=self.nodes[self.nodes.index(nodes) :], error=error)

    def for_draws(self) -> Self:
        """Without the nodes that only a profile's far end needs."""
        fewer = integration.ladder(self.design, integration.FREE_VALUES_A_DRAW)
        return replace(
            self, is_drawn=True, nodes=fewer if self.nodes == integration.ladder(self.design) else self.nodes
        )

    def finer(self) -> Self | None:
        return replace(self, nodes=self.nodes[1:]) if len(self.nodes) > 1 else None

    @property
    def _tolerance(self) -> float:
        return integration.TOLERANCE if len(self.design.factors) == 1 else integration.CROSSED_TOLERANCE

    @cached_property
    def geometry(self) -> Geometry:
        log_sds = self.structure.size + np.flatnonzero(self.coefficients.covariance.is_diagonal)
        # The fit without random effects has chosen among an expression's peaks, at a small part of the cost.
        shared = Geometry(0, separable=self.structure.separable, log_sds=tuple(log_sds.tolist()))
        if self.is_normal:
            return replace(shared, work=len(self.design.factors[0].levels), obstacles=Obstacles(noise=_NORMAL_NOISE))
        noise = max(self._tolerance, self.error) if self.nodes[0] > 1 else _LAPLACE_NOISE
        return replace(
            shared,
            work=self.rows.width * self.marginal.count,
            obstacles=self.structure.obstacles._replace(noise=noise),
            has_costly_hessian=not self.marginal.has_analytic_hessian,
        )

    @property
    def counts(self) -> Floats:
        return np.broadcast_to(self.fixed.counts, self.members)

    @property
    def has_densities(self) -> Flags:
        return np.broadcast_to(self.fixed.has_densities, self.members)

    def member(self, number: int) -> Self:
        if self.members == 1:
            return self
        return replace(self, rows=self.rows.member(number), starts=[each[[number]] for each in self.starts])

    def over(self, rows: Rows) -> Self:
        """The same design with other responses, a member for each. The rows must be in the order of `keys`."""
        return replace(self, rows=rows, starts=[np.tile(each[0], (rows.members, 1)) for each in self.starts])

    def scattered(self, start: Floats, round_number: int = 0) -> list[Floats]:
        return scattered(self.fixed, self.coefficients.covariance, start, round_number)

    def is_unbounded(self, optimum: Optimum, members: Integers) -> Flags:
        """Where the effects fit every row exactly. The search cannot follow a spread that far, and stalls."""
        spreads = [
            at.start
            for at, each in zip(self.structure.slices[1:], self.structure.predictors[1:], strict=True)
            if each.matrix is None
        ]
        travel = np.abs(optimum.theta - self.starts[0][members])[:, spreads].max(axis=1, initial=0)
        return np.asarray(self.has_densities[members] & (optimum.ending > Ending.FLAT) & (travel > -_COLLAPSED_SD))

    def separated_cells(self, free: Floats, theta: Floats) -> list[str] | None:
        return self.fixed.separated_cells(free[: self.structure.size], theta[: self.structure.size])

    def vanished(self, theta: Floats, effect: int) -> list[Floats]:
        return self.coefficients.vanished(theta, effect)

    def uniform(self, theta: Floats) -> Floats | None:
        if not (self.family.support.circular and self.marginal.turns and self._widest_angle(theta) > _WRAPPING_SD):
            return None
        theta, first = theta.copy(), self.structure.size
        # The first effect on the direction: its intercept, where it has one.
        effect = np.flatnonzero(self.marginal.turns.sizes)[0]
        theta[:, self.geometry.log_sds[effect]] = self.marginal.turns.greatest_log_sds[effect] + 1
        theta[:, first:] *= self.coefficients.covariance.is_diagonal
        return theta

    def _widest_angle(self, theta: Floats) -> float:
        """The greatest standard deviation of an effect on a direction, in radians."""
        sds = np.linalg.norm(self.coefficients.covariance.factor(theta[:, self.structure.size :]), axis=1)
        return float((sds.max(axis=1) * angle_sizes(self.structure, self.design)).max())

    def constraint_diagnosis(self) -> Diagnosis:
        return self.fixed.constraint_diagnosis()

    def limit_diagnosis(self, free: Floats, theta: Floats) -> Diagnosis:
        found, covariance = super().limit_diagnosis(free, theta), self.coefficients.covariance
        has_vanished = covariance.is_diagonal & (theta - self.starts[0][0] < -5)[self.structure.size :]
        return Diagnosis("singular") if not found.reason and has_vanished.any() else found

    def notes(self, member: int) -> list[Diagnosis]:
        inexact = [Diagnosis("inexact", {"error": float(f"{self.error:.2g}")})]
        unwrapped = [Diagnosis("unwrapped")] if self.is_unwrapped else []
        return self.fixed.notes(0) + (inexact if self.error > integration.NOTABLE_ERROR else []) + unwrapped

    def target(self, quantity: Quantity, points: Points, members: Integers) -> Target:
        return averaged_target(self.fixed, self.design, self.coefficients.covariance, quantity, points, members)

    @cached_property
    def strata(self) -> list[Stratum]:
        return list(strata(self.fixed, self.design, self.coefficients.covariance).values())

    def reference(self, members: Integers, gradient: Floats) -> Reference:
        return widest_reference(self.fixed.reference(0 * members, gradient), self.strata, gradient)

    def mean_covariance(self, theta: Floats) -> Floats:
        assert isinstance(self.objective, NormalMarginal)
        covariance = self.objective.mean_covariance(theta)
        if not (self._has_a_study_in_each_row and (parts := self.without_effects(theta))):
            return covariance
        # Scaled by the studies' own scatter (Knapp and Hartung, Statistics in Medicine 22, 2003).
        (means, log_sds), between = parts
        squares = ((self.rows.lower - means) ** 2 / (np.exp(2 * log_sds) + between)).sum(axis=1)
        return np.asarray(covariance * (squares / (self.counts[0] - self.fixed.sizes[0]))[:, None, None])

    def without_effects(self, theta: Floats) -> tuple[list[Floats], Floats] | None:
        lead, size, source = self.structure.rules[0], self.structure.size, self.rows.source
        if not lead.is_direct or set(self.design.predictors) != {lead.predictor}:
            return None
        root = self.coefficients.covariance.factor(theta[:, size:])
        added = np.einsum("er,efp->fpr", self.design.loadings[:, source[0]], root)
        return self.fixed.etas(theta[:, :size], source), (added**2).sum(axis=0)

    @cached_property
    def description(self) -> Description:
        return with_random_effects(self.fixed.description, self.structure, self.design.terms)

    def cluster_effects(self, theta: Floats) -> dict[str, Any]:
        return effect_columns(self.conditional(theta).reported())

    def clustering(self, theta: Floats) -> Clustering:
        size, modes = self.structure.size, [each[0] for each in self.conditional(theta).effects]
        root = self.coefficients.covariance.factor(theta[:, size:])[:, :, 0]
        return FittedClusters(self.fixed, self.design, theta[:, :size], root, modes)

    def standardised(self, kept: Collection[int], units: Mapping[str, float]) -> Standardised:
        return standardised(self.fixed, self.design, kept, units)

    @property
    def interval_methods(self) -> list[IntervalMethod]:
        if self._has_a_study_in_each_row:
            return ["knapp_hartung"] * self.members
        return ["satterthwaite" if self.is_normal else "clusters"] * self.members

    def simulate(self, theta: Floats, rng: np.random.Generator, count: int) -> Self:
        if not self.can_simulate:
            raise InputError(
                "a model with random effects cannot be bootstrapped where values are only known to lie in intervals, "
                "or where its family can draw none. Remove bootstrap."
            )
        factor = self.coefficients.covariance.factor(theta[None, self.structure.size :])[:, :, 0]
        effects = [
            each
            for term in self.design.terms
            for each in np.tensordot(
                factor[term.effects, term.effects],
                rng.standard_normal((len(term.names), count, len(term.factor.levels))),
                1,
            )
        ]
        return self.over(self.recorder.samples(self._etas(theta[None], effects, self.recorder.rows.source), rng, count))

    def conditional(self, theta: Floats) -> Conditional:
        """The effects given each member's data."""
        return Conditional.of(self.marginal, self.design, theta)

    def predictive(self, theta: Floats, rng: np.random.Generator) -> Predictive:
        """Given one draw of the effects from their distribution given the data, under which the rows are independent
        and follow their family (Waagepetersen, Scandinavian Journal of Statistics 33, 2006)."""
        rows = self.recorder.rows if self.members == 1 else self.rows
        effects = Conditional.of(self.marginal, self.design, theta, rng).effects
        # The first effect of each factor, which is its intercept if it has one.
        places = np.cumsum([0, *self.design.widths[:-1]])
        drawn = [(self.design.clusters[each], effects[each]) for each in places]
        return Predictive(self.family, rows, self._etas(theta, effects, rows.source), effects=drawn)

    def etas(self, theta: Floats, source: Integers) -> list[Floats]:
        """With each row's own most likely effects."""
        return self._etas(theta, self.conditional(theta).effects, source)

    def _etas(self, theta: Floats, effects: list[Floats], source: Integers) -> list[Floats]:
        """`effects` are by effect, point and cluster."""
        inputs = self.fixed.covariates.inputs(source, self.fixed.basis.rotations)
        linear = inputs.linear(self.structure, theta[:, : self.structure.size] * self.fixed.basis.units)
        design = self.design
        for predictor, loading, clusters, effect in zip(
            design.predictors, design.loadings, design.clusters, effects, strict=True
        ):
            linear[predictor] = linear[predictor] + loading[source] * effect[:, clusters[source[0]]]
        return [each.value for each in inputs.parameters(self.structure, linear)]

    @property
    def unit_of_rows(self) -> Integers:
        return self.design.components

    def scores(self, theta: Floats) -> Scores | None:
        return mixed_scores(self.marginal, self.design, self.rows, theta)

    def contributions(self, theta: Floats) -> tuple[Floats, Floats]:
        """Of each cluster, or of each set of clusters that crossing links."""
        places = np.arange(len(theta))
        values = self.marginal.by_component(
            np.concatenate([theta[None], differences.shifted(theta[None], places, True)])
        )
        return values[0], differences.slopes(values[0], values[1:], places).T


def _log_orders(rows: Rows) -> Floats:
    """For each member, of the number of ways in which its rows' successes can fall among their trials."""
    return np.asarray((rows.weights * Binomial().prepare(rows.lower, rows.trials_or_one)[2]).sum(axis=1))
