"""The one rule by which an interval allows for noise that the model does not.

Each suspect has a variance that would be right if it were guilty. A target's variance, and its degrees of freedom, move
from the model's towards those as the evidence grows, and the widest interval stands. To wait for a significant test
would cover too little, and to allow for every suspect in full would cost well-behaved data too much power.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy import special

from verosim.arrays import Floats, Integers
from verosim.inference.fits import Fits
from verosim.inference.maxima import UNLIMITED_VARIANCE
from verosim.inference.robust.evidence import LEAST_DEGREES, excess_chance, weight_of
from verosim.inference.robust.residuals import Residuals
from verosim.inference.robust.sandwich import times
from verosim.inference.robust.suspects import Suspect, Suspects

_NEGLIGIBLE = 1.03
"""An interval that is short by no more than this factor covers 94.3% for 95%, and stays the model's own."""
_DEPENDENT = 1e-10


class Margin(NamedTuple):
    """An entry for each target."""

    error: Floats
    """The half-width of the widest interval that the data call for, on the target's own scale; 0 where none is."""
    degrees: Floats
    cause: np.ndarray
    column: np.ndarray
    """Joined by ":" where clusters are numbered within a factor, and by ", " for coordinates."""
    settled: Floats
    """As `error`, without any undeclared column that might be a consequence of the response."""
    inflation: Floats
    """The variance behind `error`, against the model's own."""


class Allowance(NamedTuple):
    """For one suspect, with an entry for each set of targets."""

    suspect: Suspect
    weight: Floats
    factor: Floats
    """On the variance that the information gives."""
    degrees: Floats
    evenness: Floats


class Widening:
    """Of maximum-likelihood fits. Nothing is computed until it is asked for, and then only once."""

    _known: ClassVar["WeakKeyDictionary[Fits, Widening]"] = WeakKeyDictionary()

    def __init__(self, fits: Fits) -> None:
        self._model, self._theta, self._usable = fits.model, fits.maxima.theta, fits.usable
        self._covariance, self._is_peak = np.nan_to_num(fits.maxima.covariance, posinf=0, neginf=0), fits.maxima.is_peak
        self._policy, self.shortcuts = fits.policy, set[str]()
        """The budgets that it has passed so far."""

    @classmethod
    def of(cls, fits: Fits) -> "Widening":
        return cls._known.get(fits) or cls._known.setdefault(fits, cls(fits))

    @cached_property
    @np.errstate(all="ignore")
    def residuals(self) -> Residuals | None:
        scores = self._model.scores(self._theta) if len(self._usable) and self._theta.size else None
        return Residuals.of(scores, self._covariance) if scores and scores.predictors else None

    @cached_property
    @np.errstate(all="ignore")
    def suspects(self) -> Suspects | None:
        return Suspects(self.residuals, self._policy, self.shortcuts) if self.residuals else None

    @np.errstate(all="ignore")
    def margin(self, members: Integers, gradient: Floats, level: float) -> Margin:
        gradients, count = np.nan_to_num(gradient, posinf=0, neginf=0)[:, None], len(members)
        usual, degrees = self._own(members, gradients)
        least = _NEGLIGIBLE * special.stdtrit(degrees, (1 + level) / 2) * np.sqrt(usual)
        (widest, settled), inflation = np.zeros((2, count)), np.ones(count)
        degrees, (cause, column) = np.full(count, np.inf), np.full((2, count), "", object)
        for suspect, weight, factor, own_degrees, _ in self._allowances(members, gradients):
            width = special.stdtrit(own_degrees, (1 + level) / 2) * np.sqrt(factor)
            width = np.where((weight > 0) & (width > least), width, 0)
            is_wider = width > widest
            widest[is_wider], degrees[is_wider] = width[is_wider], own_degrees[is_wider]
            cause[is_wider], column[is_wider] = suspect.cause, suspect.name
            inflation[is_wider] = (factor / usual)[is_wider]
            settled = np.maximum(settled, width) if suspect.is_settled else settled
        error = np.nan_to_num(np.sqrt(_summed(gradients, self._covariance, members)))
        return Margin(widest * error, degrees, cause.astype(str), column.astype(str), settled * error, inflation)

    @np.errstate(all="ignore")
    def joint_p(
        self, members: Integers, gradients: Floats, estimates: Floats, deviances: Floats | float = np.nan
    ) -> Floats:
        """That each set of targets is all 0, by Rao and Scott's correction of Wald's F; NaN if nothing is allowed for.

        `gradients` are (sets, width, coordinates), and a set's rows may be dependent or zero. Where a set has a
        deviance, that stands in for Wald's statistic, which means nothing on a boundary.
        """
        gradients = np.nan_to_num(gradients, posinf=0, neginf=0)
        covariance = times(gradients, self._covariance, members) @ gradients.mT
        scales = np.nan_to_num(np.linalg.diagonal(covariance) ** -0.5, posinf=0)
        sizes, axes = np.linalg.eigh(covariance * scales[:, None] * scales[:, :, None])
        whitening = (axes * np.where(sizes > _DEPENDENT, sizes**-0.5, 0)[:, None]).mT * scales[:, None]
        rank, gradients = (sizes > _DEPENDENT).sum(axis=1), whitening @ gradients
        wald = (np.vecdot(whitening, np.nan_to_num(estimates)[:, None]) ** 2).sum(axis=1)
        ratio = np.where(np.isnan(deviances), wald, deviances) / rank
        factor, degrees = self._own(members, gradients)
        least, found = _f_tail(rank, degrees, ratio / factor / _NEGLIGIBLE**2), np.full(len(members), np.nan)
        for _, weight, factor, degrees, evenness in self._allowances(members, gradients):
            p_value = _f_tail(np.maximum(rank * evenness, 1), degrees, ratio / factor)
            found = np.fmax(found, np.where((weight > 0) & (p_value > least), p_value, np.nan))
        return found

    @np.errstate(invalid="ignore")
    def _own(self, members: Integers, gradients: Floats) -> tuple[Floats, Floats]:
        """The factor on the information's variance, and the degrees of freedom, of the model's own interval."""
        count, width, size = gradients.shape
        reference = self._model.reference(np.repeat(members, width), gradients.reshape(count * width, size))
        units, degrees = (np.broadcast_to(each, count * width).reshape(count, width) for each in reference)
        degrees = np.maximum(degrees, 1)
        return np.fmax(units / degrees, 1).max(axis=1), degrees.min(axis=1)

    def _allowances(self, members: Integers, gradients: Floats) -> Iterator[Allowance]:
        if not len(members) or not (suspects := self.suspects):
            return
        residuals, (own_factor, own_degrees) = suspects.residuals, self._own(members, gradients)
        directions = times(gradients, residuals.turn, members)
        total, scored = (_summed(gradients, each, members) for each in (self._covariance, residuals.scored_covariance))
        is_usable = np.isin(members, self._usable) & (scored > 0)
        variances, sizes = (
            np.vecdot(each, gradients) for each in (times(gradients, self._covariance, members), gradients)
        )
        is_unlimited = ~self._is_peak[members] & (variances > UNLIMITED_VARIANCE * sizes).any(axis=1)
        factors: dict[Suspect, Floats] = {}

        def part(suspect: Suspect, at: Integers) -> tuple[Floats, Floats, Floats, Floats | float]:
            value, share, degrees, evenness = suspect.estimator(members[at], directions[at], scored[at])
            return value / (share * scored[at]), share * np.minimum(scored / total, 1)[at], degrees, evenness

        for suspect in suspects.all:
            weight = weight_of(suspect.test.p_value)[members]
            if suspect.totals and weight.any():
                weight *= np.fmax(suspect.totals.relevance(members, directions), is_unlimited)
            weight = np.maximum(weight, np.broadcast_to(suspect.is_declared, suspect.applies.shape)[members])
            tries = np.broadcast_to(suspect.tries, suspect.applies.shape)[members]
            at = np.flatnonzero(is_usable & suspect.applies[members] & ((weight > 0) | np.isfinite(tries)))
            if not len(at):
                continue
            ratio, share, degrees, evenness = part(suspect, at)
            if np.isfinite(tries).any():
                usual = np.max([own_factor, *(factors.get(each, own_factor) for each in suspect.after)], axis=0)[at]
                if residuals.scores.shifts is not None:
                    usual = np.fmax(usual, part(suspects.rows, at)[0])
                chance = tries[at] * excess_chance(ratio / usual, degrees)
                is_heard = residuals.is_effect(directions[at]) | (suspect.cause in ("serial", "spatial"))
                weight[at] = np.maximum(weight[at], weight_of(chance) * is_heard)
            if suspect.cause != "dispersion":
                # The others rest on a target's own residuals, which are only rounding where it is fitted perfectly.
                ratio = np.where(is_unlimited[at], np.nan, ratio)
            if suspect.totals:
                # Clusters of nothing but zeros are taken to differ as the others do.
                pooled, pooled_degrees = (each[members[at]] for each in suspect.totals.dispersion)
                ratio, degrees = np.where(is_unlimited[at], [pooled, pooled_degrees], [ratio, degrees])
            is_known = ~np.isnan(ratio) & (degrees > LEAST_DEGREES) & (share > _DEPENDENT)
            found = Allowance(suspect, 0 * weight, own_factor.copy(), own_degrees.copy(), np.ones(len(members)))
            ratio, share, degrees, evenness = (
                np.broadcast_to(each, len(at))[is_known] for each in (ratio, share, degrees, evenness)
            )
            at = at[is_known]
            found.weight[at] = weight = weight[at]
            factor = own_factor[at] + share * (ratio - own_factor[at])
            # Its degrees of freedom count as far as its part of the variance does.
            weighed = weight * np.fmin(share * ratio / factor, 1)
            found.factor[at] += weight * (factor - own_factor[at])
            found.degrees[at] = 1 / (weighed / np.maximum(degrees, 1) + (1 - weighed) / own_degrees[at])
            found.evenness[at] += weighed * (evenness - 1)
            factors[suspect] = found.factor
            yield found


def _summed(gradients: Floats, covariances: Floats, members: Integers) -> Floats:
    """The variances of each set's targets."""
    return np.asarray(np.vecdot(times(gradients, covariances, members), gradients).sum(axis=1))


def _f_tail(above: Floats, below: Floats, ratio: Floats) -> Floats:
    exact: Floats = special.fdtrc(above, below, ratio)
    return np.where(np.isinf(below), special.chdtrc(above, above * ratio), exact)
