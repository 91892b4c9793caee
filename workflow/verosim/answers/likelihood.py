"""The engine of a fit. It gives each estimand the most exact interval that the policy affords, and its p-value.

| method | where |
|---|---|
| `exact` | a single binomial or Poisson rate |
| `t`, `satterthwaite` | the mean of a normal linear model, without or with random effects |
| `profile` | anything else |
| `delta` | past a budget, unless it lies on a boundary or is a close call; for latent effects and baseline hazards |
| `robust` | where the data contradict the model's noise: see `widened.py` |
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from scipy import special

from verosim.answers.engine import (
    LIMITS,
    PLAIN_LIMITS,
    Answers,
    answers_to,
    coefficient_label,
    take,
    within_half_a_turn,
)
from verosim.answers.estimands import Estimands, Functions
from verosim.answers.multiplicity import Tube
from verosim.answers.widened import Found, p_value_at_limit, widened
from verosim.arrays import Flags, Floats, Integers
from verosim.families.support import turns_to_wrap
from verosim.inference import intervals
from verosim.inference.fits import Fits
from verosim.inference.restricted import restricted
from verosim.inference.robust.widening import Widening
from verosim.inference.sampling import sampling
from verosim.models.coefficients import Name
from verosim.numerics.composition import joined, tangent
from verosim.numerics.objective import Target
from verosim.numerics.threads import one_thread

_BLOCK_VALUES = 4_000_000
"""Functions are evaluated so many at a time that their designs and Hessians hold this many numbers."""
_OVERHEAD_ROWS = 200
"""However few the rows, a step costs as much as so many more."""
_STEPWISE_COST = 200
"""How much more a profile costs where it is followed step by step: beside a boundary, or for an expression."""
_CLOSE_CALL = 1.5
"""Wald's statistic within this factor of its cut-off might fall on the other side as a likelihood ratio."""
_SURELY_CLEAR = 10
_NO_BEARING = 1e-6
"""The share of a gradient that is only the error of numerical derivatives."""


@dataclass(frozen=True)
class _Local:
    """Some estimands at the maximum, with all that the delta method needs."""

    members: Integers
    value: Floats
    gradient: Floats
    variance: Floats
    degrees: Floats
    """Of Student's t. Infinite where the distribution is only normal in the limit."""
    is_on_boundary: Flags
    nuisance: Floats
    """What the errors of a baseline hazard add to the variance."""

    @property
    def se(self) -> Floats:
        return np.asarray(np.sqrt(self.variance + self.nuisance))

    @property
    def whole_degrees(self) -> Floats:
        """So that few different levels are needed."""
        return np.asarray(np.maximum(np.floor(self.degrees + 1e-6), 1))


@dataclass(frozen=True)
class _Plan:
    """How each of some estimands is to be answered."""

    wanted: Estimands
    local: _Local
    levels: Floats
    methods: np.ndarray
    null: Floats
    """The value that is no effect: 0, or for an angle the nearest whole turn."""

    @cached_property
    def traced(self) -> Integers:
        """Those whose limits need the estimand itself, and not only its tangent."""
        return np.flatnonzero(np.isin(self.methods, ("exact", "profile")))


class LikelihoodEngine:
    def __init__(self, fits: Fits, level: float, members: Integers | None = None) -> None:
        self.fits, self.level = fits, level
        self.members = fits.usable if members is None else members
        self._tangents: WeakKeyDictionary[Functions, tuple[Target, Flags, Target]] = WeakKeyDictionary()

    @cached_property
    def reported(self) -> Fits:
        """The fits that answers are of: REML's, where there are any."""
        return restricted(self.fits) or self.fits

    @one_thread()
    @np.errstate(all="ignore")
    def answer(self, wanted: Sequence[Estimands]) -> list[Answers]:
        plans = [self._plan(each) for each in wanted]
        found = self._with_p_values(plans, self._intervals(plans))
        return [self._answers(plan, each) for plan, each in zip(plans, found, strict=True)]

    @np.errstate(all="ignore")
    def estimates(self, wanted: Estimands) -> Floats:
        local = self._local(wanted)
        if not local.is_on_boundary.any():
            return wanted.natural(local.value)
        plan, value = self._plan(replace(wanted, is_tested=False)), local.value.copy()
        if len(plan.traced):
            # Only a profile tells whether an estimate is infinite or arbitrary, but its limits are not needed.
            value[plan.traced] = self._traced([plan], slack=np.inf)[0][0]
        found = answers_to(wanted.label, local.members, wanted.repeats, estimate=wanted.natural(value))
        return np.asarray((within_half_a_turn(found) if wanted.is_angle else found)["estimate"])

    @np.errstate(all="ignore")
    def screen(self, wanted: Estimands) -> tuple[Floats, Floats]:
        """On a boundary the variance says nothing of how clear a comparison is, so it counts as 1.

        That favours what runs off to infinity. A difference stays small, and is judged by its likelihood ratio.
        """
        local = self._local(wanted)
        gap, error = local.value - _null(wanted, local), np.where(local.is_on_boundary, 1, local.se)
        is_small = local.is_on_boundary & (np.abs(gap) < _SURELY_CLEAR) & (wanted.label.measure == "difference")
        if wanted.is_tested and len(rows := np.flatnonzero(self._first_few(local, is_small, np.abs(gap) / local.se))):
            deviances = intervals.deviance_at(self.reported, local.members[rows], _gap(wanted).target(rows), 0.0 * rows)
            error[rows] = np.abs(gap[rows]) / np.sqrt(deviances)
        return gap, error

    @np.errstate(all="ignore")
    def coefficients(self, tested: Collection[Name] = ()) -> Answers:
        """Of every coefficient, as tables report them. Those that are `tested` are compared with 0."""
        fits, coefficients = self.fits, self.fits.model.coefficients
        members = np.repeat(self.members, len(coefficients))
        places = np.tile(range(len(coefficients)), len(self.members))
        label = coefficient_label(coefficients.names, len(self.members))
        if not len(members):
            return answers_to(label, members)
        wanted = Estimands.of(label, Functions.of(members, coefficients.target(members, places)), np.asarray)
        plan, found = self._free_coefficients(wanted, places)
        if len(rows := np.flatnonzero([coefficients.names[place] in tested for place in places])):
            found.p_value[rows] = self.answer([replace(wanted.take(rows), is_tested=True)])[0]["p_value"]
        found = self._widened(plan, found)

        shape, free = (2, -1, len(coefficients)), (found.ends, found.model_ends, found.settled_ends)
        ends = np.concatenate([intervals.in_order(coefficients, each.reshape(shape)).reshape(2, -1) for each in free])
        plain = intervals.coefficient_intervals(fits, self.level, small_sample=False)[:, members, places]
        is_term = [coefficients.range_of(place).link.name == "identity" for place in range(len(coefficients))]
        answers = answers_to(
            label,
            members,
            estimate=self.reported.estimates[members, places],
            se=np.where(np.array(is_term)[places], found.se, np.nan),
            likeliest=fits.estimates[members, places],
            likeliest_se=fits.standard_errors[members, places],
            p_value=found.p_value,
            p_adjusted=found.p_value,
            **dict(zip((*LIMITS, *PLAIN_LIMITS), (*ends, *plain), strict=True)),
            **found.texts,
        )
        return take(answers, np.flatnonzero(places < len(coefficients.printed)))

    def _free_coefficients(self, wanted: Estimands, places: Integers) -> tuple[_Plan, Found]:
        """Verifying a maximum has already profiled them."""
        plan = self._plan(wanted)
        if self.reported is not self.fits:
            half = np.where(plan.local.is_on_boundary, np.nan, self._half_widths(plan.local, plan.levels))
            ends = intervals.free_limits(self.reported, self.level, small_sample=False)[:, wanted.members, places]
            is_profiled = plan.methods == "profile"
            estimate = np.where(is_profiled, self.reported.free[wanted.members, places], plan.local.value)
            return plan, self._found(plan, estimate, np.where(is_profiled, ends, estimate + [[-1], [1]] * half))
        methods = np.array(self.fits.model.interval_methods, object)[wanted.members]
        is_spread = (methods == "t") & ~self._is_of_mean(plan.local)
        methods = np.where(is_spread, "exact", np.where(np.isin(methods, ("exact", "t")), methods, "profile"))
        ends = intervals.free_limits(self.fits, self.level, small_sample=True)[:, wanted.members, places]
        plan = replace(plan, methods=methods)
        return plan, self._found(plan, self.fits.free[wanted.members, places], ends)

    # Choosing a method.

    def _local(self, wanted: Estimands) -> _Local:
        maxima, members = self.reported.maxima.take(wanted.members), wanted.members
        planes, is_unlimited, errors = self._tangent(wanted.functions)
        target = wanted.made_of(planes, wanted.places)
        value, gradient, _ = target(maxima.theta, np.arange(len(wanted)), order=1)
        known = sampling(self.fits, members, tangent(value, gradient, maxima.theta))
        is_on_boundary = is_unlimited[wanted.places].any(axis=1) | ~np.isfinite(value)
        is_on_boundary |= ~maxima.is_regular & (not self.fits.model.geometry.is_curved_at_boundaries)
        is_inestimable = maxima.is_inestimable(gradient)
        value = np.where(is_inestimable, np.nan, value)
        nuisance = np.zeros(len(wanted))
        if size := self.fits.model.nuisance_size:
            at = wanted.made_of(errors, wanted.places)(np.zeros((len(wanted), size)), np.arange(len(wanted)), order=1)
            nuisance = np.vecdot(at.gradient, at.gradient)
        is_on_boundary &= ~is_inestimable
        return _Local(members, value, gradient, known.covariance[:, 0, 0], known.degrees, is_on_boundary, nuisance)

    def _tangent(self, functions: Functions) -> tuple[Target, Flags, Target]:
        """With whether each function runs off to infinity with the maximum, and its tangent in the nuisance errors."""
        if functions not in self._tangents:
            maxima = self.reported.maxima.take(functions.members)
            size = max(maxima.theta.shape[1], 1)
            step = max(_BLOCK_VALUES // (size * max(size, functions.rows)), 1)
            blocks = np.array_split(np.arange(len(functions)), -(-len(functions) // step))
            theta = np.pad(maxima.theta, [(0, 0), (0, self.fits.model.nuisance_size)])
            parts = [functions.build(each)(theta[each], np.arange(len(each)), order=1)[:2] for each in blocks]
            value, gradient = map(np.concatenate, zip(*parts, strict=True))
            gradient, errors = np.split(gradient, [maxima.theta.shape[1]], axis=1)
            by_errors = tangent(value, errors, np.zeros(errors.shape))
            self._tangents[functions] = tangent(value, gradient, maxima.theta), maxima.spread(gradient)[1], by_errors
        return self._tangents[functions]

    def _plan(self, wanted: Estimands) -> _Plan:
        local = self._local(wanted)
        if wanted.band_points:
            wanted = replace(wanted, multiplicity=Tube.along(local.gradient, self._covariance, wanted.band_points))
        degrees, places = np.unique(local.whole_degrees, return_inverse=True)
        levels = np.array([wanted.multiplicity.single_level(self.level, each) for each in degrees])[places]
        null, own = _null(wanted, local), np.array(self.fits.model.interval_methods, object)[local.members]
        if wanted.is_known:
            return _Plan(wanted, local, levels, np.full(len(wanted), "observed", object), null)
        if self.reported is not self.fits:
            return _Plan(wanted, local, levels, np.where(self._is_of_variances(local), "profile", own), null)
        is_profiled = np.full(len(wanted), self._is_affordable(wanted))
        if wanted.priority != "aside":
            is_profiled |= local.is_on_boundary
        if wanted.is_tested:
            is_profiled |= self._is_close_call(local, np.abs(local.value - null) / self._half_widths(local, levels))
        is_profiled &= local.is_on_boundary | ~self._is_of_latent(local)
        is_profiled &= local.nuisance == 0
        # A derived quantity may be a ratio of means, whose interval is Fieller's.
        is_student = (own == "t") & self._is_of_mean(local) & (wanted.label.topic != "derived")
        methods = np.select([own == "exact", is_student, is_profiled], ["exact", "t", "profile"], "delta")
        return _Plan(wanted, local, levels, methods.astype(object), null)

    def _is_affordable(self, wanted: Estimands) -> bool:
        policy, geometry, maxima = self.fits.policy, self.fits.model.geometry, self.fits.maxima
        count = int(np.bincount(wanted.members).max())
        if wanted.priority == "aside":
            return count <= policy.profiled_asides
        if wanted.priority == "asked":
            return count * (geometry.work + wanted.functions.rows) <= policy.profiled_asked_work
        rows = geometry.work + wanted.places.shape[1] * wanted.functions.rows + _OVERHEAD_ROWS
        is_stepwise = geometry.is_nonlinear or not maxima.is_regular[self.members].all()
        work = count * rows * (maxima.theta.shape[1] + 10) * (_STEPWISE_COST if is_stepwise else 1)
        return bool(work <= policy.profiled_table_work)

    def _is_close_call(self, local: _Local, clarity: Floats) -> Flags:
        """`clarity` is the distance from no effect, in half-widths."""
        return self._first_few(local, (clarity > 1 / _CLOSE_CALL) & (clarity < _CLOSE_CALL), clarity)

    def _first_few(self, local: _Local, is_doubted: Flags, clarity: Floats) -> Flags:
        """As many of those as each member can afford to profile, the clearest first."""
        close = np.flatnonzero(is_doubted)
        close = close[np.lexsort((-clarity[close], local.members[close]))]
        ranks = np.arange(len(close)) - np.searchsorted(local.members[close], local.members[close])
        return np.isin(np.arange(len(clarity)), close[ranks < self.fits.policy.close_calls])

    @staticmethod
    def _is_of_mean(local: _Local) -> Flags:
        """In a normal linear model, whose last coordinate is the spread."""
        return np.asarray(
            np.abs(local.gradient[:, -1:]).sum(axis=1) <= _NO_BEARING * np.abs(local.gradient).sum(axis=1)
        )

    def _is_of_variances(self, local: _Local) -> Flags:
        """In a normal mixed model. Such a target is too lopsided for Student's t."""
        return np.asarray(
            ~local.gradient[:, self.fits.model.geometry.separable].any(axis=1) & ~self._is_of_latent(local)
        )

    def _is_of_latent(self, local: _Local) -> Flags:
        """Of a smooth, or of a series or field as it was observed. They are known by a normal approximation alone."""
        return np.asarray(local.gradient[:, len(self.fits.model.coefficients.printed) :].any(axis=1))

    @property
    def _covariance(self) -> Floats:
        """Of a batch of one."""
        return np.asarray(self.reported.maxima.pinned_covariance[0])

    # Intervals and p-values.

    def _half_widths(self, local: _Local, levels: Floats, is_whole: bool = True) -> Floats:
        """Unless they are whole, they are of the coordinates' errors alone."""
        cutoffs = self.fits.model.reference(local.members, local.gradient).cutoffs(levels)
        critical = np.where(np.isfinite(local.degrees), special.stdtrit(local.degrees, (1 + levels) / 2), cutoffs**0.5)
        return np.asarray(critical * (local.se if is_whole else np.sqrt(local.variance)))

    def _intervals(self, plans: list[_Plan]) -> list[Found]:
        """All the profiles take their steps together, which is far quicker."""
        traced = self._traced([plan for plan in plans if len(plan.traced)])
        found = []
        for plan in plans:
            half = np.where(plan.local.is_on_boundary, np.nan, self._half_widths(plan.local, plan.levels))
            numbers = plan.local.value + np.stack([np.zeros(len(half)), -half, half])
            if len(plan.traced):
                numbers[:, plan.traced] = traced.pop(0)
            found.append(self._found(plan, numbers[0], numbers[1:]))
        return found

    def _traced(self, plans: list[_Plan], slack: float = 0.0) -> list[Floats]:
        if not plans:
            return []
        counts = [len(plan.traced) for plan in plans]
        target = joined([plan.wanted.target(plan.traced) for plan in plans], counts)
        members = np.concatenate([plan.local.members[plan.traced] for plan in plans])
        levels = np.concatenate([plan.levels[plan.traced] for plan in plans])
        found = intervals.interval(self.reported, members, target, levels, self.reported is self.fits, slack)
        return np.split(found, np.cumsum(counts)[:-1], axis=1)

    @staticmethod
    def _found(plan: _Plan, estimate: Floats, ends: Floats) -> Found:
        is_student = np.isin(plan.methods, ("t", "satterthwaite", "knapp_hartung"))
        return Found.of(estimate, ends, np.where(is_student, np.sqrt(plan.local.variance), np.nan), plan.methods)

    def _with_p_values(self, plans: list[_Plan], found: list[Found]) -> list[Found]:
        tested = [(plan, each) for plan, each in zip(plans, found, strict=True) if plan.wanted.is_tested]
        for (plan, each), profiled in zip(tested, self._deviances([plan for plan, _ in tested]), strict=True):
            local = plan.local
            deviance = (local.value - plan.null) ** 2 / local.se**2
            student = 2 * special.stdtr(local.degrees, -np.sqrt(deviance))
            deviance[plan.traced] = profiled
            p_value = self.fits.model.reference(local.members, local.gradient).p_values(deviance)
            p_value = np.where(np.isfinite(local.degrees) & (plan.methods != "profile"), student, p_value)
            # A constrained search can stall, or end on another branch than the profile's. The interval then decides.
            by_limit = p_value_at_limit(each.estimate - plan.null, each.ends - plan.null, plan.levels, local.degrees)
            is_clear = (each.ends[0] > plan.null) | (each.ends[1] < plan.null)
            if self.fits.model.geometry.obstacles.steepening:
                # No effect is then likely enough on a second ridge, so the evidence against it is marginal at best.
                by_limit = np.where(is_clear & (p_value > 1 - plan.levels), (1 - plan.levels) * (1 - 1e-6), by_limit)
            agrees = np.where(is_clear, p_value <= 1 - plan.levels, p_value >= 1 - plan.levels)
            each.p_value[:] = np.where(np.isnan(each.estimate), np.nan, np.where(agrees, p_value, by_limit))
        return found

    def _deviances(self, plans: list[_Plan]) -> list[Floats]:
        """The likelihood-ratio statistic of no effect, for each plan's traced estimands."""
        keys = [(plan.wanted.functions, plan.wanted.places[plan.traced].tobytes()) for plan in plans]
        distinct = {key: plan for key, plan in zip(keys, plans, strict=True) if len(plan.traced)}
        if not distinct:
            return [np.empty(0)] * len(plans)
        own = list(distinct.values())
        counts = [len(plan.traced) for plan in own]
        target = joined([_gap(plan.wanted).target(plan.traced) for plan in own], counts)
        members = np.concatenate([plan.local.members[plan.traced] for plan in own])
        nulls = np.concatenate([plan.null[plan.traced] for plan in own])
        deviances = intervals.deviance_at(self.reported, members, target, nulls)
        by_key = dict(zip(distinct, np.split(deviances, np.cumsum(counts)[:-1]), strict=True))
        return [by_key.get(key, np.empty(0)) for key in keys]

    def _widened(self, plan: _Plan, found: Found) -> Found:
        if not self.fits.policy.widens:
            return found
        local, is_compared = plan.local, plan.wanted.is_tested or plan.wanted.label.topic == "coefficient"

        def profiled(rows: Integers, levels: Floats) -> Floats:
            return intervals.interval(self.fits, local.members[rows], plan.wanted.target(rows), levels)[1:]

        half, null = self._half_widths(local, plan.levels, is_whole=False), plan.null if is_compared else None
        return widened(Widening.of(self.fits), found, local.members, local.gradient, plan.levels, half, null, profiled)

    def _answers(self, plan: _Plan, found: Found) -> Answers:
        wanted, local = plan.wanted, plan.local
        plain = np.full((2, len(wanted)), np.nan)
        if wanted.label.topic == "derived":
            plain = self._plain_profile(wanted)
            # The reported cut-off is never the lower one, so its interval is open wherever the profile's is.
            found = Found.of(found.estimate, np.where(np.isinf(plain), plain, found.ends), found.se, plan.methods)
        found = self._widened(plan, found)
        linked = np.stack([found.estimate, *found.ends, *found.model_ends, *found.settled_ends, *plain])
        answers = answers_to(
            wanted.label,
            local.members,
            wanted.repeats,
            p_value=found.p_value,
            p_adjusted=wanted.multiplicity.adjusted(found.p_value, local.whole_degrees),
            strength=np.abs(local.value - plan.null) / np.where(local.is_on_boundary, 1, local.se),
            is_simultaneous=plan.levels > self.level + 1e-9,
            **dict(zip(("estimate", *LIMITS, *PLAIN_LIMITS), wanted.natural(linked), strict=True)),
            **found.texts,
        )
        return within_half_a_turn(answers) if wanted.is_angle else answers

    def _plain_profile(self, wanted: Estimands) -> Floats:
        """At the chi-square cut-off, as coefficients have it."""
        target, levels = wanted.target(np.arange(len(wanted))), np.full(len(wanted), self.level)
        return intervals.profile_interval(self.fits, wanted.members, target, levels, small_sample=False)[1:]


def _null(wanted: Estimands, local: _Local) -> Floats:
    return -np.nan_to_num(turns_to_wrap(local.value)) if wanted.is_angle else np.zeros(len(wanted))


def _gap(wanted: Estimands) -> Estimands:
    """Two means are equal on every scale at once, and their link's is the one on which a search does best."""
    return replace(wanted, combine=np.subtract) if wanted.places.shape[1] == 2 else wanted
