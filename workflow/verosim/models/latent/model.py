"""The model of rows that share smooths, series or fields, with or without ordinary random effects."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd

from verosim.arrays import Flags, Floats, Integers
from verosim.datasets.sample import Sample
from verosim.errors import InputError
from verosim.families.base import Family
from verosim.models.coefficients import Name, Range
from verosim.models.description import Description, LatentPart
from verosim.models.diagnosis import Diagnosis
from verosim.models.independent.model import Independent
from verosim.models.independent.structure import Structure
from verosim.models.independent.targets import Requests
from verosim.models.interface import Geometry, IntervalMethod, Reference
from verosim.models.latent import starts
from verosim.models.latent.coefficients import LatentCoefficients, cluster_covariance
from verosim.models.latent.conditional import Given
from verosim.models.latent.describing import latent_description, latent_nesting
from verosim.models.latent.design import LatentDesign, Sparse
from verosim.models.latent.laplace import Laplace
from verosim.models.latent.mode import Integrand, Prior
from verosim.models.latent.scores import latent_scores
from verosim.models.latent.smoothing import Smoothing
from verosim.models.latent.targets import LatentTarget, Predictors, kriged
from verosim.models.latent.terms import latent_terms, refit_work
from verosim.models.mixed.covariance import MixedCoefficients
from verosim.models.mixed.degrees import Stratum, strata, widest_reference
from verosim.models.mixed.describing import effect_columns
from verosim.models.mixed.design import RandomDesign
from verosim.models.mixed.identification import unidentified
from verosim.models.nesting import Nesting
from verosim.models.predictive import Predictive
from verosim.models.quantities import Points, Quantity
from verosim.models.regression import Integration, Regression, SmoothCurve, places_along
from verosim.models.rows import Rows
from verosim.models.scores import Scores
from verosim.numerics.objective import Evaluation, Objective, Target, renumbered
from verosim.numerics.secants import Secants
from verosim.numerics.sparse_cholesky import Factor
from verosim.study.model_settings import ModelSettings

_NOISE = 1e-7
"""Of the log-likelihood, from the mode's tolerance and from a correlation near 1."""


@dataclass(frozen=True, eq=False)
class Latent(Regression):
    """Its members share one design, so they are a data set or its draws, never the groups of `by`.

    The smoothing parameters are chosen once, from the real data, and are no coordinates of its own. In their place
    stand the standard normals of `targets.py`, which add -z²/2 to the log-likelihood and are 0 at its maximum.
    """

    design: LatentDesign
    sample: Sample
    structure: Structure
    keys: list[Floats]
    rows: Rows
    faults: Mapping[int, Diagnosis]
    starts: list[Floats]
    smoothing: Smoothing | None
    is_restricted: bool = False

    @staticmethod
    def of(sample: Sample, family: Family, settings: ModelSettings) -> "Latent":
        fixed = Independent.of(sample, family, settings)
        terms, smooths = latent_terms(fixed.structure, settings, sample, fixed.basis.units[0])
        return Latent.of_design(LatentDesign(fixed, Sparse(terms), smooths))

    @classmethod
    @np.errstate(all="ignore")
    def of_design(cls, design: LatentDesign) -> Self:
        fixed, terms, smooths = design.fixed, design.sparse.terms, design.smooths
        faults, start, smoothing = _unidentified(design) | dict(fixed.faults), starts.first_start(design), None
        if smooths and not faults:
            smoothing = Smoothing.of(design, start)
            if smoothing.has_converged:
                design, start = smoothing.design, starts.after_smoothing(smoothing)
            else:
                faults, smoothing = {0: Diagnosis("no_maximum")}, None
        keys = [*(term.design[0][0] for term in terms), *fixed.keys]
        padded = [np.pad(start, (0, design.width - len(start)))[None]]
        return cls(design, fixed.sample, fixed.structure, keys, fixed.rows, faults, padded, smoothing)

    @property
    def distinct(self) -> Rows:  # type: ignore[override]
        return self.rows

    @property
    def quadrature(self) -> Objective | None:
        """Of the searched coordinates, where the model has a better integral than Laplace's."""
        return None

    @property
    def integration(self) -> Integration:
        if self.quadrature:
            return "quadrature"
        if self.design.is_variational:
            return "variational"
        return "" if not self.design.terms else "exact" if self.design.is_exact else "laplace"

    @cached_property
    def coefficients(self) -> LatentCoefficients:  # type: ignore[override]
        unprinted = (Name("latent", str(number + 1)) for number in range(self.design.width - self.design.printed))
        return LatentCoefficients.of(self.design, self.conditional, dict.fromkeys(unprinted, Range()))

    @cached_property
    def description(self) -> Description:
        return latent_description(self.structure, self.design.sparse.terms, self.design.smooths)

    def nesting(self, rows: Integers | slice = slice(None)) -> Nesting:
        return latent_nesting(self, self.design.smooths, rows)

    @property
    def cluster_counts(self) -> dict[str, int]:
        factors = [each.series for each in self.design.processes] + [each.term.factor for each in self.design.clusters]
        return {each.name: len(each.levels) for each in factors if each}

    def cluster_effects(self, theta: Floats) -> dict[str, Any]:
        effects = [each for term in self.design.clusters for each in self.conditional(theta[0]).of_clusters(term)]
        return effect_columns(effects) if effects else {}

    @np.errstate(all="ignore")
    def smooth_tests(self) -> list[dict[str, Any]]:
        if not (smoothing := self.smoothing):
            return []
        spare = self.reference(np.zeros(1, np.intp), np.zeros((1, self.design.width))).degrees[0]
        return [
            {
                "parameter": smooth.parameter,
                "term": smooth.name,
                "edf": smoothing.degrees(smooth),
                "p_value": smoothing.p_value(smooth, max(spare, 1)),
                "basis": smooth.slopes + smooth.penalties.shape[1],
                "shape": smoothing.shape(smooth),
                "weights": np.eye(self.design.width)[self.design.places_of(smooth)[smoothing.used(smooth)]],
            }
            for smooth in self.design.smooths
        ]

    def latent_effects(self, theta: Floats, part: LatentPart, frame: pd.DataFrame) -> Floats:
        design, effects, found = self.design, np.stack([self._effects(point) for point in theta]), np.zeros(len(frame))
        for smooth in (each for each in design.smooths if (each.parameter, each.term) == part[:2]):
            wiggles = effects[:, design.sparse.size :][:, design.wiggles[smooth].effects]
            found += smooth.matrix_at(frame) @ np.hstack([theta[:, design.slopes[smooth]], wiggles]).mean(axis=0)
        for process in (each for each in design.processes if (each.parameter, each.term) == part[:2]):
            found += kriged(design, process, theta, effects, frame)[0].mean(axis=0)
        return found

    def _effects(self, theta: Floats, member: int = 0) -> Floats:
        """The most likely ones; or those of a posterior's draw, which follow its coordinates."""
        return theta[self.design.width :] if len(theta) > self.design.width else self.conditional(theta, member).effects

    def formula_weights(self, parameter: str, frame: pd.DataFrame) -> Floats:
        weights, design = super().formula_weights(parameter, frame), self.design
        for smooth in (each for each in design.smooths if each.parameter == parameter):
            weights[:, design.places_of(smooth)] = smooth.matrix_at(frame)
        return weights

    def smooth_curves(self) -> list[SmoothCurve]:
        found = []
        for smooth in (each for each in self.design.smooths if len(each.axes) == 1):
            x = places_along(smooth.axes[0], self.smooth_degrees(smooth.term.columns[0]))
            weights = np.zeros((len(x), self.design.width))
            weights[:, self.design.places_of(smooth)] = smooth.columns([x])
            found.append(SmoothCurve(smooth.parameter, smooth.term, smooth.level or "", x, weights))
        return found

    def smooth_degrees(self, covariate: str) -> float:
        """Of a term with a curve for each level, the most that any has."""
        by_term: dict[tuple[str, str], float] = {}
        for smooth in (each for each in self.design.smooths if covariate in each.term.columns and self.smoothing):
            assert self.smoothing
            key = smooth.parameter, smooth.term.name
            by_term[key] = max(by_term.get(key, 0), self.smoothing.degrees(smooth), 1)
        return sum(by_term.values())

    @cached_property
    def _laplace(self) -> Laplace:
        integrand = self._over_sample if self.rows is self.design.fixed.rows else Integrand(self.design, self.rows)
        is_held = np.arange(self.design.searched + len(self._smoothness)) >= self.design.searched
        return Laplace(
            integrand, is_held, self.is_restricted, wiggles=self.smoothing.wiggles if self.smoothing else None
        )

    @property
    def _smoothness(self) -> Floats:
        count = sum(len(each.penalties) for each in self.design.smooths)
        return self.smoothing.theta[self.design.searched :] if self.smoothing else np.zeros(count)

    def with_smoothness(self, theta: Floats) -> Floats:
        return _with_smoothness(self.design.searched, self._smoothness, theta)

    @property
    def _evaluate(self) -> Callable[..., Evaluation]:
        """No bound method: what the model caches must not refer to it, or its arrays would outlive it."""
        return partial(_with_normals, self.design.searched, self._smoothness)

    @cached_property
    def objective(self) -> Objective:
        return partial(self._evaluate, self.quadrature or self._laplace)

    @cached_property
    def search_objective(self) -> Objective:
        return partial(self._evaluate, self.quadrature or Secants(replace(self._laplace, is_rough=True)))

    def first_starts(self, members: Integers) -> list[Floats]:
        """A large field is first searched with a quarter of its neighbours, at a small part of the cost."""
        found = self.starts[0][members]
        if self.design.is_approximate:
            found = replace(self, design=self.design.with_fewer_neighbours(4))._approached(found, members)
        return [self._approached(found, members)]

    def _approached(self, points: Floats, members: Integers) -> Floats:
        objectives, obstacles = (
            (renumbered(self.search_objective, each) for each in members[:, None]),
            self.geometry.obstacles,
        )
        pairs = zip(objectives, points[:, None], strict=True)
        return np.concatenate([starts.approached(self.design, rough, start, obstacles) for rough, start in pairs])

    @np.errstate(all="ignore")
    def loglik_error(self, theta: Floats) -> float:
        """How far half the neighbours move it. That can be little by chance, so it is at least two sds of the error.

        An error's variance is twice its mean, and the mean is some 30 times larger with a quarter of the neighbours.
        """
        if not self.design.is_approximate:
            return 0.0
        rougher = (Integrand(self.design.with_fewer_neighbours(divisor), self.rows) for divisor in (2, 4))
        laplaces = chain([self._laplace], (Laplace(each, self._laplace.is_held) for each in rougher))
        own, half, quarter = (self._evaluate(each, theta, np.zeros(1, np.intp), order=0).value[0] for each in laplaces)
        return float(max(abs(half - own), np.sqrt(abs(quarter - own)) / 2))

    @cached_property
    def geometry(self) -> Geometry:
        means = range(self.structure.slices[0].stop if self.is_restricted else 0)
        return Geometry(
            int(2 * refit_work(self.design.sparse.terms, self.rows.width)),
            self.structure.obstacles._replace(noise=_NOISE),
            separable=self.structure.separable,
            edges=self.design.edges(self.is_restricted),
            quadratic=(*means, *range(self.design.printed, self.design.width)),
            log_sds=self.design.log_scales,
        )

    @property
    def counts(self) -> Floats:
        return np.broadcast_to(self.design.fixed.counts, self.members)

    @property
    def has_densities(self) -> Flags:
        return np.broadcast_to(self.design.fixed.has_densities, self.members)

    @property
    def sizes(self) -> Integers:
        """A smooth counts as its slopes and its smoothing parameters: its wiggles are integrated out."""
        return np.full(self.members, self.design.searched + len(self._smoothness) - self.coefficients.aliased.sum())

    def member(self, number: int) -> Self:
        if self.members == 1:
            return self
        return replace(self, rows=self.rows.member(number), starts=[each[[number]] for each in self.starts])

    def scattered(self, start: Floats, round_number: int = 0) -> list[Floats]:
        return starts.scattered(self.design, start, round_number)

    def relabelled(self, theta: Floats) -> Floats:
        return starts.without_white_processes(self.design, theta, self.starts[0][0])

    def vanished(self, theta: Floats, effect: int) -> list[Floats]:
        """Of the clusters' effects, which come last. The geometry's edges serve the others."""
        known = self.coefficients.printed
        if not isinstance(known, MixedCoefficients):
            return []
        effect -= len(self.geometry.log_sds) - known.covariance.effects
        return known.vanished(theta, effect) if effect >= 0 else []

    def constraint_diagnosis(self) -> Diagnosis:
        return self.design.fixed.constraint_diagnosis()

    def notes(self, member: int) -> list[Diagnosis]:
        return self.design.fixed.notes(0)

    @property
    def _has_reml(self) -> bool:
        return self.design.nugget is not None and bool(self.design.terms)

    def restricted(self) -> Self | None:
        return replace(self, is_restricted=True) if self._has_reml and not self.is_restricted else None

    @property
    def interval_methods(self) -> list[IntervalMethod]:
        return ["satterthwaite" if self._has_reml else "clusters" if self.design.clusters else "profile"] * self.members

    def mean_covariance(self, theta: Floats) -> Floats:
        """The unprinted coordinates are all the mean's, and come last."""
        count, aliased = len(self._over_sample.linear[0].places), self.coefficients.aliased[0]
        found = np.tile(np.eye(count + self.design.width - self.design.searched), (len(theta), 1, 1))
        pinning = np.diag(aliased[self._over_sample.linear[0].places])
        for own, point in zip(found, self.with_smoothness(theta), strict=True):
            own[:count, :count] = np.linalg.inv(self._laplace.information(self._laplace.mode(point)) + pinning)
        return found

    def reference(self, members: Integers, gradient: Floats) -> Reference:
        """That of the rows, less what the smooths use up, or of any clusters that a target rests on."""
        design, covariance = self.design, cluster_covariance(self.design.sparse.terms)
        units, degrees = design.fixed.reference(0 * members, gradient)
        bends = sum(self.smoothing.bends.values()) if self.smoothing else 0.0
        found = Reference(units - bends, degrees - bends - (design.searched - design.printed))
        own = gradient[:, np.r_[: self.structure.size, design.printed - len(covariance) : design.printed]]
        return widest_reference(found, self._strata, own)

    @cached_property
    def _strata(self) -> list[Stratum]:
        covariance = cluster_covariance(self.design.sparse.terms)
        return (
            list(strata(self.design.fixed, RandomDesign(covariance.terms), covariance).values()) if covariance else []
        )

    @cached_property
    def conditional(self) -> Given:
        known = np.zeros((self.design.searched + self.design.wiggle_count, 0))
        with_smoothness = partial(_with_smoothness, self.design.searched, self._smoothness)
        return Given(self._laplace, with_smoothness, self.smoothing.roughness if self.smoothing else known)

    def target(self, quantity: Quantity, points: Points, members: Integers) -> Target:
        requests = Requests(self.structure, self.design.fixed.basis, points, 0 * members)
        predictors = Predictors(self.design, self.conditional, points)
        return LatentTarget(predictors, requests, np.repeat(members, len(points)), quantity)

    def simulate(self, theta: Floats, rng: np.random.Generator, count: int) -> Self:
        """With new series, fields and clusters, and the smooths as they were fitted."""
        if not self.can_simulate:
            raise InputError(
                "a model with latent effects cannot be bootstrapped where values are only known to lie in intervals, "
                "or where its family can draw none. Remove bootstrap."
            )
        effects = self._fresh_effects(theta, rng, count)
        rows = self.recorder.samples(
            self._etas(np.tile(theta, (count, 1)), effects, self.recorder.rows.source), rng, count
        )
        return replace(self, rows=rows, starts=[np.tile(each[0], (count, 1)) for each in self.starts])

    def predictive(self, theta: Floats, rng: np.random.Generator) -> Predictive:
        """Given one draw of the effects from their distribution given the data, as for a mixed model."""
        rows = self.recorder.rows if self.members == 1 else self.rows
        return Predictive(self.family, rows, self._etas(theta, self._likely_effects(theta, rng), rows.source))

    def _fresh_effects(self, theta: Floats, rng: np.random.Generator, count: int) -> Floats:
        prior = Prior.of(self._over_sample, self.design.saturated(self.with_smoothness(theta[None])[0])[0])
        drawn = Factor(self.design.sparse.pattern, prior.in_slots(self.design)).draw(rng, count).T
        wiggles = self._effects(theta)[self.design.sparse.size :] if self.smoothing else np.zeros(0)
        return np.hstack([drawn, np.tile(wiggles, (count, 1))])

    def _likely_effects(self, theta: Floats, rng: np.random.Generator) -> Floats:
        if not (effects := theta[:, self.design.width :]).size:
            given = (self.conditional(point, member) for member, point in enumerate(theta))
            effects = np.stack([each.draw(rng) + self._laplace.skew(each.mode) for each in given])
        return effects

    def etas(self, theta: Floats, source: Integers) -> list[Floats]:
        """With each row's own most likely effects."""
        effects = np.stack([self.conditional(point, member).effects for member, point in enumerate(theta)])
        return self._etas(theta, effects, source)

    def without_effects(self, theta: Floats) -> tuple[list[Floats], Floats] | None:
        """The smooths stay, as a covariate's line would."""
        design, lead, source = self.design, self.structure.rules[0], self.rows.source
        if design.summed or design.processes or not lead.is_direct or set(design.sparse.matrices) != {lead.predictor}:
            return None
        effects = np.stack([self._effects(point, member) for member, point in enumerate(theta)])
        effects[:, : design.sparse.size] = 0
        added = np.zeros((len(theta), source.shape[1]))
        for term, at in design.terms.items():
            loadings = term.design[1][:, source[0]]
            added += np.einsum("er,pef,fr->pr", loadings, term.covariances(theta[:, at.coordinates]), loadings)
        return self._etas(theta, effects, source), added

    @cached_property
    def _over_sample(self) -> Integrand:
        return Integrand(self.design, self.design.fixed.rows)

    def _etas(self, theta: Floats, effects: Floats, source: Integers) -> list[Floats]:
        """`effects` have a row for each point."""
        integrand, fixed = self._over_sample, self.design.fixed
        by_point = [
            integrand.shifted(integrand.fixed_part(point), own)
            for point, own in zip(self.design.saturated(theta)[0], effects, strict=True)
        ]
        linear = [np.stack(each)[:, source[0]] for each in zip(*by_point, strict=True)]
        inputs = fixed.covariates.inputs(source, fixed.basis.rotations)
        return [each.value for each in inputs.parameters(self.structure, linear)]

    def scores(self, theta: Floats) -> Scores | None:
        return latent_scores(self.conditional(theta[0])) if self.rows is self.design.fixed.rows else None

    def contributions(self, theta: Floats) -> tuple[Floats, Floats]:
        """The effects link all the rows, which are therefore one unit."""
        found = self.objective(theta[None], np.zeros(1, np.intp), order=1)
        return found.value, found.gradient


def _with_smoothness(searched: int, smoothness: Floats, theta: Floats) -> Floats:
    return np.hstack([theta[:, :searched], np.tile(smoothness, (len(theta), 1))])


def _with_normals(
    searched: int,
    smoothness: Floats,
    laplace: Objective,
    theta: Floats,
    which: Integers,
    *,
    order: int = 2,
    barrier: float = 0.0,
) -> Evaluation:
    value, gradient, own = laplace(_with_smoothness(searched, smoothness, theta), which, order=order, barrier=barrier)
    hessian, normals = np.tile(-np.eye(theta.shape[1]), (len(theta), 1, 1)) if order > 1 else own, theta[:, searched:]
    hessian[:, :searched, :searched] = own[:, :searched, :searched]
    return Evaluation(value - np.vecdot(normals, normals) / 2, np.hstack([gradient[:, :searched], -normals]), hessian)


def _unidentified(design: LatentDesign) -> dict[int, Diagnosis]:
    if not (covariance := cluster_covariance(design.sparse.terms)):
        return {}
    coefficients = MixedCoefficients.of(design.fixed.coefficients, covariance)
    return unidentified(design.fixed, RandomDesign(covariance.terms), coefficients)
