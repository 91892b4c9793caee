"""One model fitted to several groups at once: the search for each maximum, and what it turned out to be."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from verosim.arrays import Flags, Floats, Integers
from verosim.errors import InputError, Problem
from verosim.families.base import Family
from verosim.inference import screening
from verosim.inference.diagnosis import Diagnosis
from verosim.inference.inputs import Covariates
from verosim.inference.likelihood import Basis, Evaluation, Likelihood, blocks_of, chunks
from verosim.inference.newton import TOLERANCE, Curvature, End, Summit, climb, cross_plateaus
from verosim.inference.profile import Limits, Maxima, limits, linear_target
from verosim.inference.rows import Rows, Spans
from verosim.inference.sample import Sample
from verosim.inference.starts import orthogonalise, scattered, starting_points
from verosim.inference.structure import Structure
from verosim.study.fit import ModelSettings

_PILOT_ROWS = 4000
_MOST_REFITS = 5
_FLOAT_RESOLUTION = 27.0
"""The log of a density, in units of the value itself, that only a spread of a few rounding errors gives."""


class Problems:
    """A model laid over samples: everything that does not depend on the coefficients."""

    def __init__(
        self, sample: Sample, family: Family, settings: ModelSettings | None, groups: Sequence[Integers] | None = None
    ) -> None:
        check_fits_design(sample, family)
        self.sample, self.family = sample, family
        self.structure = Structure.of(family, settings, sample.covariates)
        self.covariates = Covariates.of(self.structure, sample.covariates, sample.exposure)
        self.keys = [_numbers(sample.covariates[name]) for name in self.structure.columns]
        self.keys += [] if sample.exposure is None else [sample.exposure]
        self.rows = Rows.of(sample, groups)
        self.distinct = self.rows.collapsed(self.keys)
        self.faults = screening.faults(sample, self.structure, self.rows, self.distinct)

        rotations: list[Floats | None] = []
        for predictor in self.structure.predictors:
            if predictor.matrix is None or predictor.unknown:
                rotations.append(None)
                continue
            orthogonal = orthogonalise(predictor.matrix, self.distinct)
            rotations.append(orthogonal.rotation)
            for line in np.flatnonzero(orthogonal.dependent >= 0):
                self.faults.setdefault(
                    int(line),
                    Diagnosis(
                        "confounded", {"terms": [(predictor.parameter, predictor.terms[orthogonal.dependent[line]])]}
                    ),
                )
        is_large = self.distinct.width > 5 * _PILOT_ROWS
        self.pilot = self.distinct.thinned(_PILOT_ROWS) if is_large else self.distinct
        self.starts, units = starting_points(self.structure, self.pilot, self.covariates, rotations)
        self.basis = Basis(rotations, units)

    def likelihood(self, rows: Rows, basis: Basis | None = None, by_row: bool = False) -> Likelihood:
        basis, keys = basis or self.basis, None if by_row else self.keys
        return Likelihood(self.structure, basis, blocks_of(rows, self.family, self.covariates, basis, keys))


def _numbers(column: pd.Series) -> Floats:
    return np.asarray(column.array.codes if isinstance(column.dtype, pd.CategoricalDtype) else column)


def check_fits_design(sample: Sample, family: Family) -> None:
    """Refuses a family that would have to ignore part of how the data were recorded."""

    def refuse(text: str) -> None:
        raise InputError(Problem("family", text))

    if family.needs_trials and sample.trials is None:
        refuse(f"{family.name} needs trials: name their column, or use bernoulli for a response of 0 and 1.")
    if sample.trials is not None and not family.needs_trials and not (family.has_trials and sample.trials.max() == 1):
        refuse(f"{family.name} has no trials. Use binomial or betabinomial, or remove trials.")
    if sample.exposure is not None and (family.has_trials or not family.discrete or family.parameters[0].link != "log"):
        refuse(f"exposure multiplies the mean of a count, and {family.name} has none. Use poisson or negbinomial.")
    needs_tails = sample.rounded_to or sample.above is not None or sample.below is not None
    if not family.has_tails and (needs_tails or (sample.lower != sample.upper).any()):
        refuse(f"{family.name} needs log_cdf or log_sf for values that are censored, truncated or rounded.")


def search(likelihood: Likelihood, lines: Integers, starts: Sequence[Floats], tolerance: float = TOLERANCE) -> Summit:
    """The best summit from all the starts, each of which has a point for every one of `lines`."""
    every = np.tile(lines, len(starts))

    def objective(theta: Floats, which: Integers, barrier: float) -> Evaluation:
        return likelihood(theta, every[which], barrier)

    found = climb(objective, np.concatenate(starts), likelihood.structure.obstacles, tolerance).best_of(len(lines))
    cross_plateaus(objective, found, likelihood.structure.obstacles)
    return found


def outcomes(likelihood: Likelihood, summit: Summit, lines: Integers, home: Floats, thorough: bool = True) -> Floats:
    """For each line "", "boundary", or the reason of a failure."""
    names = np.array(["", "boundary", "boundary", "confounded", "no_maximum", "impossible"], dtype=object)
    outcome = names[summit.end]
    sharpest = np.abs(summit.hessian).max(axis=(1, 2), initial=0)
    suspects = np.flatnonzero(
        (summit.end != End.IMPOSSIBLE) & (thorough | (summit.end != End.PEAK) | (sharpest > 1e14))
    )
    if len(suspects) and not likelihood.structure.family.discrete and likelihood.structure.size:
        density, relative = _peak_density(likelihood, summit.theta[suspects], lines[suspects])
        is_unbounded = relative > _FLOAT_RESOLUTION
        if (is_lost := summit.end[suspects] >= End.RIDGE).any():
            is_unbounded |= is_lost & (sharpest[suspects] > 1e20)
            is_unbounded |= is_lost & (density > _peak_density(likelihood, home[suspects], lines[suspects])[0] + 10)
        outcome[suspects[is_unbounded]] = "unbounded"
    return np.asarray(outcome)


def _peak_density(likelihood: Likelihood, theta: Floats, lines: Integers) -> Floats:
    """The highest log-density of any exact row: as it is, and in units of that row's value."""
    structure, coefficients = likelihood.structure, theta * likelihood.units(lines)
    family = structure.family
    highest = np.full((2, len(lines)), -np.inf)
    for whole in likelihood.blocks:
        if whole.data is None:
            continue
        for places, picked, columns in chunks(lines, whole.weights.shape[1]):
            block = whole.pick(picked, columns)
            eta = [each.value for each in block.inputs.etas(structure, coefficients[places])]
            density = np.where(block.weights > 0, block.log_terms(family, eta).value, -np.inf)
            assert block.until is not None
            room = np.minimum(np.abs(block.until), family.support.upper - block.until)
            found = np.stack([density.max(axis=1), (density + np.log(room)).max(axis=1)])
            highest[:, places] = np.fmax(highest[:, places], found)
    return highest


class Batch:
    """The fits of one model, one a line of data."""

    @np.errstate(all="ignore")
    def __init__(
        self,
        sample: Sample,
        family: Family,
        settings: ModelSettings | None = None,
        groups: Sequence[Integers] | None = None,
    ) -> None:
        self.problems = problems = Problems(sample, family, settings, groups)
        self.family, self.structure = family, problems.structure
        self.lines, size = problems.rows.lines, self.structure.size
        self.likelihood = problems.likelihood(problems.distinct)
        self.home = problems.starts[0]
        self.to_coefficients = problems.basis.matrix(self.structure)
        nothing = np.full(self.lines, -np.inf)
        slopes, bends = np.zeros((self.lines, size)), np.zeros((self.lines, size, size))
        self.summit = Summit(
            self.home.copy(), nothing, slopes, bends, np.full(self.lines, End.IMPOSSIBLE), -nothing, slopes.copy()
        )
        lines = np.array([line for line in range(self.lines) if line not in problems.faults], int)
        if len(lines):
            self.summit.put(lines, search(self.likelihood, lines, self._starts(lines)))
        if size and len(lost := lines[self.summit.end[lines] >= End.RIDGE]) and not self.structure.is_nonlinear:
            self.summit.improve(lost, search(self.likelihood, lost, scattered(self.structure, self.home[lost])))
        self._conclude()

    def _starts(self, lines: Integers) -> list[Floats]:
        problems, structure = self.problems, self.structure
        starts = [each[lines] for each in problems.starts]
        if structure.is_nonlinear:
            starts += scattered(structure, starts[0])
        if problems.pilot is problems.distinct or len(lines) > 1:
            return starts
        # A few of very many rows show where to start. A boundary among those few proves nothing.
        pilot = problems.likelihood(problems.pilot)
        every = np.repeat(lines, len(starts))
        found = climb(lambda theta, which, barrier: pilot(theta, every[which], barrier), np.concatenate(starts))
        points = np.where((found.end == End.PEAK)[:, None], found.theta, np.concatenate(starts))
        distinct = np.unique(-np.round(found.value, 3), return_index=True)[1]
        return [points[place : place + 1] for place in distinct[:3]]

    def _conclude(self) -> None:
        summit = self.summit
        self._profiles: dict[tuple[bytes, ...], Limits] = {}
        self._diagnoses: list[Diagnosis] = []
        self.outcome = outcomes(self.likelihood, summit, np.arange(self.lines), self.home)
        for line, fault in self.problems.faults.items():
            self.outcome[line] = fault.reason
        self.usable = np.flatnonzero((self.outcome == "") | (self.outcome == "boundary"))
        self.maxima = Maxima.of(summit, self.home)

    @cached_property
    def counts(self) -> Floats:
        return np.asarray(self.problems.distinct.weights.sum(axis=1))

    @cached_property
    def has_densities(self) -> Flags:
        """Whether each line's likelihood is a density, which cannot be compared with a probability."""
        rows = self.problems.distinct
        exact = Spans.of(rows, self.family).exact.any(axis=1) & (not self.family.discrete)
        return np.broadcast_to(exact, self.lines)

    @np.errstate(all="ignore")
    def profile(self, cutoffs: Sequence[Floats]) -> Limits:
        """The coefficients and their limits, before any transformation; requests go by usable line, then coefficient.

        Where a profile finds a better point than the maximum, the line is refitted from there.
        """
        key = tuple(each.tobytes() for each in cutoffs)
        size, attempts = self.structure.size, 0
        while key not in self._profiles:
            lines = np.repeat(self.usable, size)
            target = linear_target(self.to_coefficients[self.usable].reshape(len(lines), size))
            found = limits(self.likelihood, self.maxima, lines, target, [each[lines] for each in cutoffs])
            higher, attempts = dict(found.higher), attempts + 1
            # An arbitrary coefficient is only a boundary if some other one explains it, or every row is certain.
            is_gone = np.isinf(found.estimate)
            is_explained = np.bincount(lines, is_gone & ~found.is_arbitrary, self.lines) > 0
            is_excused = (is_gone & is_explained[lines]) | self._is_certain[lines]
            confounded = np.flatnonzero(found.is_arbitrary & ~is_excused)
            if higher:
                better = np.array(list(higher))
                old = self.summit.take(better)
                new = search(self.likelihood, better, [np.array(list(higher.values())), self.home[better]])
                new.drift = np.where(
                    (new.value < old.value + 0.01)[:, None], old.drift + new.theta - old.theta, new.drift
                )
                self.summit.put(better, new)
                if attempts >= _MOST_REFITS:
                    self.summit.end[better] = End.STALLED
            elif len(confounded):
                for request in confounded:
                    self.problems.faults[lines[request]] = Diagnosis(
                        "confounded", {"terms": [self.structure.names[request % size]]}
                    )
            else:
                self._profiles[key] = found
                break
            self._conclude()
        return self._profiles[key]

    def coefficients(self) -> Floats:
        """Before any transformation. Infinite on a boundary; NaN if failed, or if every value is as likely."""
        found = np.full((self.lines, self.structure.size), np.nan)
        if not self.needs_profile:
            found[self.usable] = (self.to_coefficients @ self.summit.theta[:, :, None])[self.usable, :, 0]
            return found
        limits = next(iter(self._profiles.values()), None) or self.profile([np.ones(self.lines)])
        estimate, is_arbitrary = (
            each.reshape(len(self.usable), self.structure.size) for each in (limits.estimate, limits.is_arbitrary)
        )
        # Where any one of several limits would do, as for counts that are all zero, the first is the one reported.
        is_first = (
            is_arbitrary
            & (is_arbitrary.cumsum(axis=1) == 1)
            & ~(np.isinf(estimate) & ~is_arbitrary).any(axis=1)[:, None]
        )
        found[self.usable] = np.where(is_arbitrary & ~is_first, np.nan, estimate)
        return found

    @property
    def needs_profile(self) -> bool:
        return self.structure.is_nonlinear or not self.maxima.is_peak[self.usable].all()

    def diagnoses(self) -> list[Diagnosis]:
        if not self._diagnoses:
            coefficients = self.coefficients()
            self._diagnoses = [self._diagnosis(line, coefficients[line]) for line in range(self.lines)]
        return self._diagnoses

    def logliks(self) -> Floats:
        has_failed = np.array([each.status == "failed" for each in self.diagnoses()])
        return np.where(has_failed, np.nan, np.where(self._is_certain, 0.0, self.summit.value))

    @property
    def _is_certain(self) -> Flags:
        """Whether every row is fitted with probability 1, a supremum that the search stops a hair short of."""
        return ~self.maxima.is_peak & ~self.has_densities & (self.summit.value > -1e-7)

    def _diagnosis(self, line: int, coefficients: Floats) -> Diagnosis:
        outcome, structure = self.outcome[line], self.structure
        if line in self.problems.faults or outcome not in ("boundary", "confounded"):
            return self.problems.faults.get(line) or Diagnosis(outcome)
        if outcome == "confounded":
            flattest = Curvature.of(self.summit.hessian[line : line + 1]).directions[0, :, 0]
            return Diagnosis(outcome, {"terms": [structure.names[np.abs(flattest).argmax()]]})
        if self.summit.end[line] == End.WALL:
            walled = [rule.parameter.name for rule in structure.rules if rule.can_leave_range]
            return Diagnosis("corner") if structure.obstacles.corners else Diagnosis("edge", {"parameters": walled})
        gone = np.isinf(coefficients)
        if not gone.any():
            return Diagnosis()
        lead, terms = structure.rules[0], [structure.names[place] for place in np.flatnonzero(gone)]
        if lead.form == "formula" and gone[structure.slices[lead.predictor]].any():
            return Diagnosis("separation", {"terms": terms})
        return Diagnosis(
            "limit", {"terms": terms, "values": [f"{each:g}" for each in structure.reported(coefficients)[gone]]}
        )
