"""One model fitted to several groups at once: the search for each maximum, and what it turned out to be."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.datasets.sample import Sample
from verosim.families.base import Family
from verosim.inference.diagnosis import Diagnosis
from verosim.inference.inputs import CHUNK
from verosim.inference.newton import End, Summit, climb
from verosim.inference.problems import Problems
from verosim.inference.profile import Limits, Maxima, chi_square_cutoff, limits, linear_target
from verosim.inference.rows import Spans
from verosim.inference.search import outcomes, search
from verosim.inference.starts import scattered
from verosim.numerics.curvature import Curvature
from verosim.study.fit import ModelSettings

_MOST_REFITS = 5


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
        if structure.is_nonlinear or (self._is_rugged and len(starts) > 1):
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
        self.maxima = Maxima.of(summit, self.home, self.structure)

    def etas(self, line: int, source: Integers) -> list[Floats]:
        """The fitted parameters at these rows, a piece at a time so as not to copy the whole design."""
        basis, pieces = self.problems.basis.line(line), []
        for first in range(0, source.shape[1], CHUNK):
            inputs = self.problems.covariates.inputs(source[:, first : first + CHUNK], basis.rotations)
            pieces.append([each.value for each in inputs.etas(self.structure, self.summit.theta[line] * basis.units)])
        return [
            parts[0] if parts[0].shape[1] == 1 else np.concatenate(parts, axis=1) for parts in zip(*pieces, strict=True)
        ]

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
            is_explained = np.bincount(lines, np.isinf(found.estimate) & ~found.is_arbitrary, self.lines) > 0
            is_excused = is_explained[lines] | self._is_certain[lines]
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
        limits = next(iter(self._profiles.values()), None) or self.profile(
            [np.full(self.lines, chi_square_cutoff(0.95))]
        )
        estimate, is_arbitrary = (
            each.reshape(len(self.usable), self.structure.size) for each in (limits.estimate, limits.is_arbitrary)
        )
        # Where any one of several limits would do, as for counts that are all zero, the first is the one reported.
        is_first = (
            is_arbitrary
            & (is_arbitrary.cumsum(axis=1) == 1)
            & ~(np.isinf(estimate) & ~is_arbitrary).any(axis=1, keepdims=True)
        )
        found[self.usable] = np.where(is_arbitrary & ~is_first, np.nan, estimate)
        return found

    @property
    def needs_profile(self) -> bool:
        """Whether a profile could still change the maximum or its status."""
        may_have_peaks = self._is_rugged or (len(self.problems.starts) > 1 and bool(self.structure.columns))
        return may_have_peaks or self.structure.is_nonlinear or not self.maxima.is_peak[self.usable].all()

    @property
    def _is_rugged(self) -> bool:
        """A formula on a spread or on the extra zeros can give several peaks, unless the rows are many."""
        has_formula = any(rule.form == "formula" for rule in self.structure.rules[1:])
        return has_formula and self.problems.pilot is self.problems.distinct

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
