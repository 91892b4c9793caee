"""From a model to its fits: the search, and the profiles that verify whatever is doubtful about where it ended."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Generic, TypeVar

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.inference.fits import Fits
from verosim.inference.maxima import Maxima
from verosim.inference.peaks import Peaks, is_overflowing, outcomes, search
from verosim.inference.profile.coefficients import coefficient_limits, profile_ends
from verosim.inference.profile.limits import FAR_FROM_START, Limits
from verosim.inference.profile.sides import HigherPointError
from verosim.models.diagnosis import Diagnosis
from verosim.models.equal_peaks import EqualPeaks, with_others_fitted
from verosim.models.interface import Model
from verosim.numerics.curvature import Curvature
from verosim.numerics.objective import Objective, renumbered
from verosim.numerics.optimum import SAME_HEIGHT, Ending, Optimum
from verosim.policy import Policy

_Model = TypeVar("_Model", bound=Model)
USUAL_LEVEL = 0.95
_MOST_RESTARTS = 5
_FURTHER_ROUNDS = 3
"""Of scattered starts, for an expression whose first round found no peak."""
_VAGUE_VARIANCE = 4.0
_SAME_ASYMPTOTE = 0.01
"""A restart that gains less has only gone further along the same asymptote."""
_CERTAIN = -1e-7
"""A log-likelihood above this is a probability of 1, which a search stops just short of."""


@np.errstate(all="ignore")
def maximise(
    model: _Model,
    level: float | None = None,
    objective_of: Callable[[Model], Objective] = lambda model: model.objective,
    starts: Sequence[Floats] = (),
    policy: Policy | None = None,
) -> Fits[_Model]:
    """With a `level`, every maximum is verified by its profiles at that level; without, only the doubtful ones.

    `objective_of` gives another way to a model's own objective. `starts` are tried before the model's.
    """
    policy = policy or Policy()
    work = _Maximisation(model, objective_of(model), policy)
    work.search(starts)
    # Too rough an integral is itself a cause of searches that stall.
    while finer := work.finer():
        # From a boundary there is no slope to follow back.
        model, near = finer, np.where(work.maxima.is_peak[:, None], work.optimum.theta, finer.starts[0])
        work = _Maximisation(model, objective_of(model), policy)
        work.search([near], alone=True)
    is_doubtful = policy.verifies and (work.optimum.ending != Ending.PEAK)[work.usable].any()
    is_doubtful |= policy.seeks_peaks and model.geometry.may_have_peaks
    if level is None and not is_doubtful:
        free = np.full(model.starts[0].shape, np.nan)
        free[work.usable] = _estimable(model, work.maxima.take(work.usable), work.usable)
        return work.fits(free, {})
    level = level or USUAL_LEVEL
    found = work.verified(level)
    return work.fits(
        _determined(found, work.usable, model, work.maxima), {level: profile_ends(model, work.usable, found)}
    )


class _Maximisation(Generic[_Model]):
    def __init__(self, model: _Model, objective: Objective, policy: Policy) -> None:
        self.policy = policy
        self.model, self.objective, self.everyone = model, objective, np.arange(model.members)
        self.optimum, self.kept_signs = Optimum.impossible(model.starts[0]), np.zeros(model.starts[0].shape)
        self.faults, self.notes = dict(model.faults), dict[int, Diagnosis]()

    def search(self, given: Sequence[Floats], alone: bool = False) -> None:
        """From the given starts and, unless they are to be tried `alone`, the model's."""
        model = self.model
        if len(members := np.delete(self.everyone, list(self.faults))):
            starts = [each[members] for each in given] + ([] if alone else model.first_starts(members))
            self._adopt(members, search(model, self.objective, members, starts))
        is_nonlinear = model.geometry.is_nonlinear
        is_lost = self.optimum.ending >= (Ending.ASYMPTOTE if is_nonlinear else Ending.FLAT)
        if is_nonlinear:
            # A peak that hardly pins its coefficients is one of many.
            covariance = Curvature.of(np.nan_to_num(self.optimum.hessian)).inverse()
            is_lost |= covariance.diagonal(axis1=1, axis2=2).max(axis=1, initial=0) > _VAGUE_VARIANCE
        # Other starts are of no use while the integral is too rough.
        if len(lost := members[is_lost[members]]) and not self.finer():
            rounds = range(1, 1 + _FURTHER_ROUNDS) if is_nonlinear else [0]
            starts = [each for number in rounds for each in model.scattered(model.starts[0][lost], number)]
            starts = self._with_linear_fitted(lost, starts) if model.geometry.curved else starts
            self._adopt(lost, search(model, self.objective, lost, starts, earlier=self.optimum.take(lost)))
        self._conclude()

    def finer(self) -> _Model | None:
        """The model with a more exact integral, if one is needed where the search ended."""
        return self.model.refined(self.optimum.theta[0]) if np.isfinite(self.optimum.value[0]) else None

    def _with_linear_fitted(self, members: Integers, starts: list[Floats]) -> list[Floats]:
        is_curved = np.isin(np.arange(len(self.model.coefficients)), self.model.geometry.curved)
        objective = renumbered(self.objective, np.tile(members, len(starts)))
        return np.split(with_others_fitted(objective, np.concatenate(starts), is_curved), len(starts))

    def verified(self, level: float) -> Limits:
        """Profiles every coefficient, and searches again from any higher point, until the maxima stand."""
        size = len(self.model.coefficients)
        # Profiles that keep to their branch are slow, and often lead higher, which makes the rest of them a waste.
        restarts, may_stop = 0, self.model.geometry.keeps_to_branch and self.model.members == 1
        while True:
            restarts += 1
            try:
                maxima = replace(self.maxima, is_provisional=np.full(self.model.members, may_stop))
                found = coefficient_limits(self.model, maxima, self.usable, level)
            except HigherPointError as point:
                may_stop = self._restart(dict([point.args]), is_last=restarts >= _MOST_RESTARTS)
                self._conclude()
                continue
            members = np.repeat(self.usable, size)
            confounded = np.flatnonzero(found.is_arbitrary & ~self._is_on_boundary(found)[members])
            # Each member's first higher point: from a later one, far out on an asymptote, a search sees only a ridge.
            higher = dict(found.higher if self.model.geometry.is_nonlinear else reversed(found.higher))
            if not (higher and self._restart(higher, is_last=restarts >= _MOST_RESTARTS)):
                if not len(confounded):
                    return found
                names = self.model.coefficients.names
                self.faults |= {
                    members[each]: Diagnosis("confounded", {"terms": [names[each % size]]}) for each in confounded
                }
            self._conclude()

    def _is_on_boundary(self, found: Limits) -> Flags:
        """By member: whether coefficients that may take any value are explained by a limit, and not by confounding.

        Some other coefficient is then infinite, or rows are certain that any one of several limits would make so.
        """
        shape = len(self.usable), len(self.model.coefficients)
        estimates, is_arbitrary = (each.reshape(shape) for each in (found.estimate, found.is_arbitrary))
        is_explained = self._is_certain
        is_explained[self.usable] |= (np.isinf(estimates) & ~is_arbitrary).any(axis=1)
        for place in np.flatnonzero(is_arbitrary.any(axis=1) & ~is_explained[self.usable]):
            member = self.usable[place]
            cells = self.model.member(member).separated_cells(estimates[place], self.optimum.theta[member])
            is_explained[member] = cells is not None
        return is_explained

    def _restart(self, points: dict[int, Floats], is_last: bool) -> bool:
        """False if nothing higher came of it: the point was rounding, or a rival that is set aside."""
        members = np.array(list(points))
        old = self.optimum.take(members)
        starts = [np.array(list(points.values())), self.model.starts[0][members]]
        peaks = search(self.model, self.objective, members, starts, earlier=old)
        new = peaks.optimum
        is_rival = (peaks.kept_signs != 0) & (self.kept_signs[members] == 0)
        if not ((new.value > old.value + SAME_HEIGHT).any() or is_rival.any()):
            return False
        has_gone_on = (new.value < old.value + _SAME_ASYMPTOTE)[:, None]
        new.drift = np.where(has_gone_on, old.drift + new.theta - old.theta, new.drift)
        if is_last:
            new.ending[:] = Ending.STALLED
        self._adopt(members, peaks)
        return True

    def _adopt(self, members: Integers, peaks: Peaks) -> None:
        self.optimum.put(members, peaks.optimum)
        is_still_kept = self.kept_signs[members] * peaks.optimum.theta > 0
        self.kept_signs[members] = np.where(is_still_kept, self.kept_signs[members], peaks.kept_signs)
        for member, theta in zip(members.tolist(), peaks.optimum.theta, strict=True):
            if (note := self.notes.get(member)) and note.reason == "sign_changed":
                places = list(map(self.model.coefficients.names.index, note.details["terms"]))
                if (theta * self.model.starts[0][member] > 0)[places].any():
                    del self.notes[member]
        self.notes |= peaks.notes

    def _conclude(self) -> None:
        self.outcome = outcomes(self.model, self.optimum, self.everyone)
        for member, fault in self.faults.items():
            self.outcome[member] = fault.reason
        self.usable = np.flatnonzero((self.outcome == "") | (self.outcome == "boundary"))
        self.maxima = replace(Maxima.of(self.model, self.optimum, self.everyone, self.kept_signs), policy=self.policy)
        if self.model.geometry.exchanges:
            orders = EqualPeaks(self.model, self.objective, self.optimum, self.everyone).kept_orders()
            self.maxima = replace(self.maxima, kept_orders=orders)

    @property
    def _is_certain(self) -> Flags:
        """Whether every row is fitted with probability 1."""
        is_high: Flags = ~self.maxima.is_peak & (self.optimum.value > _CERTAIN)
        return is_high & ~self.model.has_densities if is_high.any() else is_high

    def fits(self, free: Floats, profiled: dict[float, Floats]) -> Fits[_Model]:
        diagnoses = [self._diagnosis(member, free[member]) for member in range(len(free))]
        logliks, notes = np.full(len(free), np.nan), [list[Diagnosis]() for _ in free]
        logliks[self.usable] = np.where(self._is_certain, 0.0, self.optimum.value)[self.usable]
        for member in self.usable.tolist():
            notes[member] = self.model.notes(member) + ([self.notes[member]] if member in self.notes else [])
        return Fits(self.model, self.maxima, free, logliks, diagnoses, notes, profiled, policy=self.policy)

    def _diagnosis(self, member: int, free: Floats) -> Diagnosis:
        outcome, theta, names = self.outcome[member], self.optimum.theta[member], self.model.coefficients.names
        if outcome in ("confounded", "no_maximum") and self.model.geometry.is_nonlinear:
            places = np.flatnonzero(is_overflowing(self.model, theta[None], np.array([member])))
            if len(places):
                return Diagnosis("overflow", {"terms": [names[place] for place in places]})
        if member in self.faults or outcome not in ("boundary", "confounded"):
            return self.faults.get(member) or Diagnosis(outcome)
        if outcome == "confounded":
            flattest = Curvature.of(self.optimum.hessian[member : member + 1]).directions[0, :, 0]
            return Diagnosis(outcome, {"terms": [names[np.abs(flattest).argmax()]]})
        if self.optimum.ending[member] == Ending.CONSTRAINT:
            return self.model.constraint_diagnosis()
        return self.model.member(member).limit_diagnosis(free, theta)


def _estimable(model: Model, maxima: Maxima, members: Integers) -> Floats:
    free = model.coefficients.free(maxima.theta, members)
    if maxima.aliased.any():
        jacobian = np.broadcast_to(model.coefficients.jacobian(maxima.theta, members), (*free.shape, free.shape[1]))
        free[np.stack([maxima.is_inestimable(each) for each in jacobian.swapaxes(0, 1)], axis=1)] = np.nan
    return free


def _determined(found: Limits, usable: Integers, model: Model, maxima: Maxima) -> Floats:
    """The free coefficients as their profiles show them.

    Where any one of several limits would do, as for counts that are all zero, the first that the search went towards
    is reported. None is needed beside a definite limit, unless that is only a spread's and leaves a term unexplained.
    """
    free: Floats = np.full(model.starts[0].shape, np.nan)
    estimate, is_arbitrary = (each.reshape(len(usable), free.shape[1]) for each in (found.estimate, found.is_arbitrary))
    jacobian, way = model.coefficients.jacobian(maxima.theta[usable], usable), (maxima.theta - maxima.start)[usable]
    has_gone = np.abs(np.vecdot(jacobian, way[:, None])) > FAR_FROM_START * np.linalg.norm(jacobian, axis=2)
    is_term = np.array([bool(name.term) for name in model.coefficients.names], bool)
    is_term[min(model.geometry.log_sds, default=len(is_term)) :] = False
    is_needless = (np.isinf(estimate) & ~is_arbitrary).any(axis=1, keepdims=True) & ~(is_term & has_gone)
    is_needless |= (np.isinf(estimate) & ~is_arbitrary & is_term).any(axis=1, keepdims=True)
    is_candidate = np.isinf(estimate) & is_arbitrary & ~is_needless
    is_candidate &= has_gone | ~(is_candidate & has_gone).any(axis=1, keepdims=True)
    is_first = is_candidate & (is_candidate.cumsum(axis=1) == 1)
    free[usable] = np.where(is_arbitrary & ~is_first, np.nan, estimate)
    return free
