"""The model of independent rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from verosim.arrays import Flags, Floats, Integers
from verosim.datasets.sample import Sample
from verosim.families.base import Family, average
from verosim.models.coefficients import SINH, Coefficients
from verosim.models.diagnosis import Diagnosis
from verosim.models.independent import screening, small_sample
from verosim.models.independent.basis import Basis, orthogonalise
from verosim.models.independent.blocks import blocks_of
from verosim.models.independent.inputs import Covariates
from verosim.models.independent.likelihood import Likelihood
from verosim.models.independent.scores import scores_of
from verosim.models.independent.starts import relocated, rescaled, scattered, starting_points, typical_values
from verosim.models.independent.structure import Structure
from verosim.models.independent.symmetries import Unknowns
from verosim.models.independent.targets import target_of
from verosim.models.interface import Geometry, IntervalMethod, Reference
from verosim.models.predictive import Predictive
from verosim.models.quantities import Points, Quantity, TailIndex
from verosim.models.regression import Regression
from verosim.models.rows import CHUNK, Rows
from verosim.models.scores import Scores
from verosim.models.spans import measures
from verosim.numerics.newton import climb
from verosim.numerics.objective import Obstacles, Target, renumbered
from verosim.numerics.optimum import Ending, Optimum
from verosim.study.model_settings import ModelSettings

_PILOT_ROWS = 4000
"""Of a sample five times as large or more, so many rows show where to start."""
_SECOND_PILOT, _PILOT_TOLERANCE, _PILOT_STEPS = 25, 0.1, 5
"""Of a very large one, one row in so many then brings the start near enough to save a pass over them all."""
_FLOAT_RESOLUTION = 27.0
"""The log of a density, in units of the value itself, that only a spread of a few rounding errors gives."""
_COLLAPSED_CURVATURE = 1e20
_COLLAPSED_GAIN = 10.0
"""In one row's log-density: that row's spread is 20,000 times smaller than the data's."""
_CERTAIN, _UNCERTAIN = 1e-6, 1e-3
"""A row whose term and gradient are this near 0 has probability 1. One that was so at the start says nothing."""


@dataclass(frozen=True, eq=False)
class Independent(Regression):
    sample: Sample
    structure: Structure
    covariates: Covariates
    keys: list[Floats]
    rows: Rows
    distinct: Rows
    basis: Basis
    coefficients: Coefficients
    faults: Mapping[int, Diagnosis]
    starts: list[Floats]

    @classmethod
    @np.errstate(all="ignore")
    def of(
        cls,
        sample: Sample,
        family: Family,
        settings: ModelSettings | None = None,
        groups: Sequence[Integers] | None = None,
    ) -> Self:
        """`groups` has the rows of each member. Without it the whole sample is the only one."""
        screening.check_records(sample, family)
        family = family.for_sample(sample)
        structure = Structure.of(family, settings, sample.covariates, sample.weights)
        fitted = cls._as_fitted(structure, sample)
        covariates = Covariates.of(fitted, sample.covariates, sample.exposure)
        keys = [_numbers(sample.covariates[name]) for name in structure.columns]
        keys += [] if sample.exposure is None else [sample.exposure]
        rows = Rows.of(sample, groups)
        distinct = rows.collapsed(keys)
        rotations: list[Floats | None] = [None] * len(structure.predictors)
        aliased = np.zeros((rows.members, structure.size), bool)
        for number, (predictor, at) in enumerate(zip(fitted.predictors, structure.slices, strict=True)):
            if predictor.matrix is not None and not predictor.unknown:
                rotations[number], aliased[:, at] = orthogonalise(predictor.matrix, distinct, fitted.centres(predictor))
        faults = screening.only_zeros(structure, aliased, distinct) | screening.confounded(fitted, aliased, distinct)
        faults |= screening.faults(sample, structure, rows, distinct)
        starts, units = starting_points(structure, _pilot(distinct), covariates, rotations)
        basis = Basis(rotations, units, aliased)
        starts = [np.where(aliased, 0.0, each) for each in starts]
        coefficients = basis.coefficients(structure)
        return cls(sample, structure, covariates, keys, rows, distinct, basis, coefficients, faults, starts)

    @staticmethod
    def _as_fitted(structure: Structure, sample: Sample) -> Structure:
        """Its designs, less whatever part has no bearing on the likelihood."""
        return structure

    def _likelihood(self, rows: Rows, merges: bool = True) -> Likelihood:
        blocks = blocks_of(rows, self.family, self.covariates, self.basis, self.keys if merges else None)
        return Likelihood(self.structure, self.basis, blocks)

    @cached_property
    def objective(self) -> Likelihood:
        return self._likelihood(self.distinct)

    @cached_property
    def pilot(self) -> Likelihood:
        """That of some rows from all over a large sample, or of the whole of a small one."""
        return self._likelihood(_pilot(self.distinct)) if _is_large(self.distinct) else self.objective

    @cached_property
    def geometry(self) -> Geometry:
        structure, unknowns = self.structure, self.unknowns
        has_several_starts = len(self.starts) > 1 and bool(structure.columns)
        return Geometry(
            self.objective.width,
            structure.obstacles._replace(steepening=structure.running_off),
            structure.is_nonlinear,
            may_have_peaks=self._has_formula_on_spread or has_several_starts or structure.is_nonlinear,
            separable=structure.separable,
            is_curved_at_boundaries=self.family.has_regular_limits,
            curved_unknowns=tuple(unknowns.places[name] for name in unknowns.curved),
            phases=tuple(unknowns.places[name] for name in unknowns.phases),
            exchanges=unknowns.exchanges,
            signed=tuple(
                place
                for predictor, at in zip(structure.predictors, structure.slices, strict=True)
                if predictor.range.link.name == SINH.name and predictor.start
                for place in range(at.start, at.stop)
            ),
        )

    @cached_property
    def unknowns(self) -> Unknowns:
        return Unknowns(self.structure)

    def periods(self, values: Floats) -> Floats:
        return self.unknowns.periods(values)

    @property
    def _has_formula_on_spread(self) -> bool:
        """A formula on a spread or on the extra zeros can give several peaks, unless the rows are many."""
        return any(rule.form == "formula" for rule in self.structure.rules[1:]) and not _is_large(self.distinct)

    @cached_property
    def counts(self) -> Floats:
        return np.broadcast_to(self.distinct.weights.sum(axis=1), self.members)

    @cached_property
    def has_densities(self) -> Flags:
        return np.broadcast_to(measures(self.distinct, self.family) != "probability", self.members)

    def member(self, number: int) -> Self:
        if self.members == 1:
            return self
        return replace(
            self,
            rows=self.rows.member(number),
            distinct=self.distinct.member(number),
            basis=self.basis.member(number),
            coefficients=self.coefficients.of_member(number),
            faults={0: self.faults[number]} if number in self.faults else {},
            starts=[each[number : number + 1] for each in self.starts],
        )

    def first_starts(self, members: Integers) -> list[Floats]:
        starts = super().first_starts(members)
        if self.structure.is_nonlinear or (self._has_formula_on_spread and len(starts) > 1):
            starts += self.scattered(starts[0])
        if not _is_large(self.distinct) or len(members) > 1:
            return starts
        pilot = renumbered(self.pilot, np.repeat(members, len(starts)))
        found = climb(pilot, np.concatenate(starts), Obstacles())
        # A boundary among the pilot's few rows proves nothing.
        points = np.where((found.ending == Ending.PEAK)[:, None], found.theta, np.concatenate(starts))
        highest = np.unique(-np.round(found.value, 3), return_index=True)[1][:3]
        # The peak of the user's own start stays first, as it decides between peaks of equal height.
        points = points[list(dict.fromkeys([0] * self.structure.is_nonlinear + highest.tolist()))]
        if (more := self.distinct.width // _SECOND_PILOT) > 4 * _PILOT_ROWS and (found.ending == Ending.PEAK).all():
            larger = renumbered(self._likelihood(self.distinct.thinned(more)), np.repeat(members, len(points)))
            found = climb(larger, points, Obstacles(), _PILOT_TOLERANCE, iterations=_PILOT_STEPS)
            points = np.where((found.ending == Ending.PEAK)[:, None], found.theta, points)
        return list(points[:, None])

    def scattered(self, start: Floats, round_number: int = 0) -> list[Floats]:
        starts = scattered(self.structure, start, round_number)
        if round_number == 1:
            starts += rescaled(self.unknowns, start) + relocated(self.unknowns, self.covariates, start)
        return starts

    def is_unbounded(self, optimum: Optimum, members: Integers) -> Flags:
        if self.family.discrete or not self.structure.size:
            return super().is_unbounded(optimum, members)
        # At an ordinary peak a spread has collapsed in all rows or in none.
        rows = self.pilot if optimum.is_ordinary.all() else self.objective
        density, relative = rows.highest_densities(optimum.theta, members)
        is_unbounded: Flags = relative > _FLOAT_RESOLUTION
        if (is_lost := optimum.ending >= Ending.FLAT).any():
            # Beside the data's own spread, and not the start's: a poor start makes any density look high.
            gain = density + np.log(np.nan_to_num(self._spread[members], nan=np.inf))
            # An unknown's curvature can be huge merely because its start is of the wrong size.
            pairs = zip(self.structure.predictors, self.structure.slices, strict=True)
            scaled = [place for each, at in pairs if not each.unknown for place in range(at.start, at.stop)]
            has_collapsed = np.abs(optimum.hessian[:, scaled, scaled]).max(axis=1, initial=0) > _COLLAPSED_CURVATURE
            is_unbounded |= is_lost & (has_collapsed | (gain > _COLLAPSED_GAIN))
        return is_unbounded

    @cached_property
    def _spread(self) -> Floats:
        """The standard deviation of each member's values; NaN if they are all equal."""
        values, weights = typical_values(self.distinct, self.family), self.distinct.weights
        spread = np.sqrt(average((values - average(values, weights)) ** 2, weights))[:, 0]
        return np.where(spread > 1e-15 * np.abs(values).max(axis=1), spread, np.nan)

    def separated_cells(self, free: Floats, theta: Floats) -> list[str] | None:
        formulas = [self.structure.slices[rule.predictor] for rule in self.structure.rules if rule.form == "formula"]
        if not any(np.isinf(free[at]).any() for at in formulas):
            return None
        (values, slopes), at_start = self.contributions(theta), self.contributions(self.starts[0][0])[0]
        is_certain = np.maximum(np.abs(values), np.abs(slopes).max(axis=1)) < _CERTAIN
        if not (is_certain & (np.abs(at_start) > _UNCERTAIN)).any():
            return None
        return screening.whole_levels(self.structure, self.sample.covariates, self.rows.source[0], is_certain)

    def constraint_diagnosis(self) -> Diagnosis:
        if self.structure.obstacles.corners:
            return Diagnosis("corner")
        return Diagnosis("edge", {"parameters": [r.parameter.name for r in self.structure.rules if r.can_leave_range]})

    def notes(self, member: int) -> list[Diagnosis]:
        aliased = self.coefficients.of_member(member).aliased[0]
        if not aliased.any():
            return []
        return screening.aliasing(
            self.structure, aliased, self.sample.covariates.iloc[self.rows.member(member).source[0]]
        )

    def target(self, quantity: Quantity, points: Points, members: Integers) -> Target:
        return target_of(self.structure, self.basis, quantity, points, members)

    def tail_index(self, members: Integers) -> Target | None:
        if not self.family.mean_may_be_infinite:
            return None
        return self.target(TailIndex(), Points(self.points().frame.iloc[:1]), members)

    def reference(self, members: Integers, gradient: Floats) -> Reference:
        return Reference(*(each[members] for each in small_sample.reference(self.structure, self.distinct, self.sizes)))

    @cached_property
    def interval_methods(self) -> list[IntervalMethod]:
        return small_sample.methods(self.structure, self.distinct)

    def exact_limits(self, level: float, free: Floats) -> Floats:
        ends, method = super().exact_limits(level, free), np.array(self.interval_methods)
        if (is_rate := method == "exact").any():
            found = small_sample.rate_limits(self.structure, self.distinct, self.sample.exposure, level)
            ends[:, is_rate, 0] = found[:, is_rate]
        if (is_normal := method == "t").any():
            ends[:, is_normal, -1] = small_sample.log_sd_limits(free[:, -1], self.counts, self.sizes, level)[
                :, is_normal
            ]
        return ends

    def simulate(self, theta: Floats, rng: np.random.Generator, count: int) -> Self:
        return self.over(self.recorder.samples(self.etas(theta[None], self.recorder.rows.source), rng, count))

    def over(self, rows: Rows) -> Self:
        """A batch of one, with other responses at its covariates: a member for each."""
        starts = [np.tile(each, (rows.members, 1)) for each in self.starts]
        return replace(self, rows=rows, distinct=rows.collapsed(self.keys), starts=starts)

    def predictive(self, theta: Floats, rng: np.random.Generator) -> Predictive:
        rows = self.rows if (self.rows.weights == 1).all() else self.recorder.rows
        return Predictive(self.family, rows, self.etas(theta, rows.source))

    def etas(self, theta: Floats, source: Integers) -> list[Floats]:
        # A piece at a time, so as not to copy the whole design.
        pieces = []
        for first in range(0, source.shape[1], CHUNK):
            inputs = self.covariates.inputs(source[:, first : first + CHUNK], self.basis.rotations)
            pieces.append([each.value for each in inputs.etas(self.structure, theta * self.basis.units)])
        return [
            parts[0] if parts[0].shape[1] == 1 else np.concatenate(parts, axis=1) for parts in zip(*pieces, strict=True)
        ]

    def contributions(self, theta: Floats) -> tuple[Floats, Floats]:
        values, slopes = self._likelihood(self.rows, merges=False).by_row(theta[None], self.rows.source[0])
        return values[0], slopes[0]

    def scores(self, theta: Floats) -> Scores:
        inputs = self.covariates.inputs(self.rows.source, self.basis.rotations)
        etas = inputs.etas(self.structure, theta * self.basis.units, derivatives=True)
        return scores_of(self, self.rows, inputs, self.basis, etas)

    @property
    def frequencies(self) -> Floats | None:
        return None if self.sample.weights is None else self.rows.weights[0]


def _is_large(rows: Rows) -> bool:
    return rows.width > 5 * _PILOT_ROWS


def _pilot(rows: Rows) -> Rows:
    return rows.thinned(_PILOT_ROWS) if _is_large(rows) else rows


def _numbers(column: pd.Series) -> Floats:
    return np.asarray(column.array.codes if isinstance(column.dtype, pd.CategoricalDtype) else column)
