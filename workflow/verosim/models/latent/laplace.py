"""Laplace's approximation to the likelihood with its latent effects integrated out: h(û) + ½ log |Q| - ½ log |H|.

It is exact for a normal mean. The restricted likelihood (REML) integrates over the linear coefficients too, which
only widens H's border (Wood, Journal of the Royal Statistical Society B 73, 2011). The mode û moves with the
coordinates, and one further solve with H, the adjoint, accounts for that (Kristensen and others, Journal of Statistical
Software 70, 2016). The Hessian is a difference of gradients. Where the design `is_variational`, the bound of
`variational.py` takes the place of the approximation. It has the same form, and needs no adjoint.
"""

from collections import deque
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.models.latent import variational
from verosim.models.latent.correlations import ExactField
from verosim.models.latent.curvature import Precision, ordered
from verosim.models.latent.design import LatentDesign
from verosim.models.latent.mode import Integrand, Joint, Mode
from verosim.models.latent.sums import Linked, between_rows
from verosim.models.mixed.expansion import Expansion
from verosim.numerics import differences
from verosim.numerics.objective import Evaluation

_REMEMBERED_EFFECTS, _REMEMBERED_MODES = 10_000_000, 24
_FIRST_VARIANCE = 0.1
_FAINT_CURVATURE = 0.01
_FEW_COORDINATES = 6
"""For so few, the steps that an exact Hessian saves pay for it."""
_AMPLE = 500
"""Information on every coordinate, for each effect. Beside it the determinant's own curvature is negligible."""


class _Solved(NamedTuple):
    theta: Floats
    effects: Floats
    variances: Floats | None


@dataclass(frozen=True, eq=False)
class Laplace:
    """An `Objective`, of all the design's coordinates.

    Each search for a mode starts from that of the nearest recent point. That saves time, and changes no result by more
    than the tolerance.
    """

    integrand: Integrand
    is_held: Flags
    """The coordinates that need no rows in the Hessian."""
    is_restricted: bool = False
    """For a normal mean: whether the determinant is REML's. Its coordinates stay, and peak at REML's estimates."""
    is_rough: bool = False
    """Whether the Hessian by the first predictor's coordinates may take the rows' curvatures as given."""
    wiggles: Floats | None = None
    """From which a member's first search starts."""
    _recent: dict[int, deque[_Solved]] = field(default_factory=dict)
    _last: list[tuple[tuple[int, float, bytes], Mode]] = field(default_factory=list)

    @property
    def design(self) -> LatentDesign:
        return self.integrand.design

    @np.errstate(all="ignore")
    def __call__(self, theta: Floats, which: Integers, *, order: int = 2, barrier: float = 0.0) -> Evaluation:
        count, size = theta.shape
        found = Evaluation(np.zeros(count), np.zeros((count, size)), np.zeros((count, *[size * (order > 1)] * 2)))
        points, slopes, bends = self.design.saturated(theta)
        for number, (point, member) in enumerate(zip(points, which, strict=True)):
            try:
                mode = self._mode(point, member, barrier)
                whole = self._whole(mode)
                found.value[number] = mode.trial.value + (mode.joint.prior.log_determinant - whole.log_determinant) / 2
                if order:
                    found.gradient[number] = self._gradient(mode, whole)
                if order > 1:
                    found.hessian[number] = self._hessian(mode, found.gradient[number])
            except np.linalg.LinAlgError:
                found.value[number] = -np.inf
        if order > 1:
            found.hessian[:] *= slopes[:, :, None] * slopes[:, None, :]
            found.hessian[:, np.arange(size), np.arange(size)] += found.gradient * bends
        return self.design.fixed.basis.pinning_aliased(
            found._replace(gradient=found.gradient * slopes), theta, 0 * which
        )

    def mode(self, theta: Floats, member: int = 0) -> Mode:
        return self._mode(self.design.saturated(theta)[0], member, 0.0)

    def _mode(self, theta: Floats, member: int, barrier: float) -> Mode:
        key = member, barrier, theta.tobytes()
        if self._last and self._last[0][0] == key:
            return self._last[0][1]
        is_dear = self.integrand.is_dear and not self.design.is_exact
        nearby = [mode.precision for _, mode in self._last if is_dear]
        self._last.clear()
        unknown = np.full(self.integrand.terms.width, _FIRST_VARIANCE) if self.design.is_variational else None
        cold = _Solved(theta, np.zeros(self.integrand.size), unknown)
        most = min(_REMEMBERED_MODES, 1 + _REMEMBERED_EFFECTS // self.integrand.size)
        recent = self._recent.setdefault(member, deque(maxlen=most))
        near = cold
        if recent:
            near = recent[np.abs(np.array([each.theta for each in recent]) - theta).sum(axis=1).argmin()]
        elif self.wiggles is not None:
            near = cold._replace(effects=np.pad(self.wiggles, (self.integrand.first_wiggle, 0)))
        try:
            mode = _found(Joint(self.integrand, theta, member, barrier, near.variances), near.effects, *nearby)
        except np.linalg.LinAlgError:
            if near is cold:
                raise
            mode = _found(Joint(self.integrand, theta, member, barrier, cold.variances), cold.effects)
        recent.appendleft(_Solved(theta.copy(), mode.trial.effects, mode.joint.variances))
        self._last.append((key, mode))
        return mode

    def _whole(self, mode: Mode) -> Precision:
        """The precision of all that is integrated out."""
        return self._with_lead(mode) if self.is_restricted else mode.precision

    @cached_property
    def _wider(self) -> Integrand:
        """With the leading coordinates: the first predictor's, or for a rough Hessian those of all its peers."""
        has_peers = self.is_rough and self.design.fixed.description.is_unordered
        return self.integrand.integrating([*range(len(self.integrand.linear))] if has_peers else [0])

    def _with_lead(self, mode: Mode) -> Precision:
        prior = np.append(mode.joint.prior.border, self._wider.vague)
        return Precision.of(self._wider.effects, mode.precision.factor, mode.trial.rows.second, prior)

    def information(self, mode: Mode) -> Floats:
        """On the leading coordinates, with the rows' curvatures taken as given."""
        root = self._with_lead(mode).root[self.design.wiggle_count :, self.design.wiggle_count :]
        return np.asarray(root @ root.T - np.diag(self._wider.vague))

    def skew(self, mode: Mode) -> Floats:
        """From the effects' mode to their mean, to first order. Draws about the mode would make counts seem too low."""
        return mode.precision.solve(self.integrand.to_effects(self._determinant_slopes(mode, mode.precision)))

    def _gradient(self, mode: Mode, whole: Precision) -> Floats:
        integrand, trial, gradient = self.integrand, mode.trial, np.zeros(len(mode.joint.theta))
        slopes = self._determinant_slopes(mode, whole)
        # The density's own slope is 0 at the mode. Keeping it corrects for what the search for the mode has left.
        adjoint = mode.precision.solve(integrand.to_effects(slopes) + trial.gradient)
        moves = integrand.shifted([np.zeros(1)] * len(trial.linear), adjoint)
        varying = integrand.varying
        linked = between_rows(trial.rows.second, {each: moves[each] for each in varying})
        for predictor, slope in trial.rows.first.items():
            slope = slope + slopes[predictor] + linked.get(predictor, 0.0)
            for other in varying:
                slope = slope + trial.rows.second.get(ordered(predictor, other), 0.0) * moves[other]
            matrix, places = integrand.linear[predictor]
            gradient[places] = slope @ matrix
        self._add_prior_slopes(gradient, mode, whole, adjoint)
        return gradient

    def _determinant_slopes(self, mode: Mode, whole: Precision) -> dict[int, Floats]:
        """Of -½ log |H|, by each row's predictors."""
        slopes = {predictor: np.zeros(self.integrand.terms.width) for predictor in mode.trial.rows.first}
        if mode.joint.variances is not None:
            return slopes
        trial, covariances = mode.trial, whole.row_covariances()
        bends, rows_at = trial.rows.second, mode.joint.rows
        if isinstance(bends, Linked):
            rows_at = bends.held
            slopes |= {key: each / 2 for key, each in bends.trace_slopes(whole.block_roots(), covariances).items()}
        third = Expansion.of(
            trial.rows,
            lambda moves: rows_at([each + moves.get(n, 0.0) for n, each in enumerate(trial.linear)]),
            {one: self.design.units[one] for one, _ in covariances},
            order=1,
        ).third
        for (one, other), covariance in covariances.items():
            for predictor, slope in slopes.items():
                slope += third[one].get(ordered(other, predictor), 0.0) * covariance / (2 if one == other else 1)
        return slopes

    def _add_prior_slopes(self, gradient: Floats, mode: Mode, whole: Precision, adjoint: Floats) -> None:
        """Each is half of d log |Q| - tr(M dQ), where M is the effects' second moment and the adjoint's share."""
        design, theta, first = self.design, mode.joint.theta, self.integrand.first_wiggle
        effects, spread = mode.trial.effects, whole.sparse_spread
        left = np.column_stack([spread, effects[:first], adjoint[:first]])
        right = np.column_stack([spread, (effects + adjoint)[:first], effects[:first]])
        for (term, at), run in zip(design.terms.items(), design.sparse.entry_runs, strict=True):
            inverse, own = whole.factor.inverse[design.sparse.slots[run]], theta[at.coordinates]
            if term is design.lone_field:
                gradient[at.coordinates] = self._lone_field_slopes(mode, inverse, left, right)
                continue
            moments = (inverse + _products(left[at.effects], right[at.effects], term.entries)) * design.sparse.counts[
                run
            ]
            gradient[at.coordinates] = [(each.log_determinant - each.values @ moments) / 2 for each in term.slopes(own)]
        variances = (whole.border_spread[: len(effects) - first] ** 2).sum(axis=1)
        excess = 1 / mode.joint.prior.border - variances - (effects * (effects + 2 * adjoint))[first:]
        for smooth, at in design.wiggles.items():
            gradient[at.coordinates] = np.exp(theta[at.coordinates]) * (smooth.penalties @ excess[at.effects]) / 2

    def _lone_field_slopes(self, mode: Mode, inverse: Floats, left: Floats, right: Floats) -> Floats:
        """The same without the dense products that dQ takes: half of tr((Q M Q - Q) dK), for a covariance K.

        The rows add only a diagonal D to Q, so that Q H⁻¹ Q - Q = D H⁻¹ D - D.
        """
        field, prior, counts = self.design.lone_field, mode.joint.prior, self.design.sparse.counts
        assert field and isinstance(field.correlation, ExactField)
        log_sd, log_range = mode.joint.theta[self.design.processes[field]]
        times, changes = field.correlation.times, field.correlation.own_slopes(log_range)
        added = self.integrand.effects.sparse[field.predictor].T @ mode.trial.rows.second[(field.predictor,) * 2]
        pulls = times(prior.values, right)
        by_sd = prior.values @ (inverse * counts) + (left * pulls).sum() - len(field)
        by_range = added @ times(inverse * changes, added[:, None])[:, 0]
        by_range += (times(prior.values, left) * times(changes, pulls)).sum()
        return np.array([by_sd, np.exp(2 * log_sd) * by_range / 2])

    def _hessian(self, mode: Mode, gradient: Floats) -> Floats:
        joint, lead = mode.joint, self._wider.integrated
        is_rough = self.is_rough and (len(lead) > _FEW_COORDINATES or len(lead) > len(self.integrand.linear[0].places))
        least, information = _AMPLE * self.integrand.size, cache(partial(self.information, mode))
        has_closed_form = not self.is_held[lead].any() and (
            self.design.is_exact
            or is_rough
            or (self.integrand.terms.width > least and (np.linalg.eigvalsh(information()) > least).all())
        )
        places = np.setdiff1d(np.flatnonzero(~self.is_held), lead if has_closed_form else [])
        hessian = np.zeros((len(gradient),) * 2)
        if len(places):
            beside = (
                self._gradient_beside(mode, replace(joint, theta=point))
                for point in differences.shifted(joint.theta[None], places, central=True)
            )
            moved = list(islice(beside, len(places)))
            hessian = differences.hessian_from(gradient[None], np.array(moved), places)[0]
            if _has_ridge(hessian[np.ix_(places, places)]):
                hessian = differences.hessian_from(gradient[None], np.array([*moved, *beside]), places)[0]
        if has_closed_form:
            hessian[np.ix_(lead, lead)] = -information()
        # There the likelihood is linear in the variance, and differences would show only rounding. With no cross
        # terms, a search does not wander along the ridge on which a shorter range makes up for a larger sd.
        faint = np.flatnonzero(self.design.is_vanishing(joint.theta))
        faint = faint[np.abs(hessian[faint, faint]) < _FAINT_CURVATURE]
        hessian[faint] = hessian[:, faint] = 0
        hessian[faint, faint] = 2 * gradient[faint]
        return hessian

    def _gradient_beside(self, known: Mode, joint: Joint) -> Floats:
        is_laplace = joint.variances is None
        mode = (
            joint.mode_beside(known) if is_laplace else variational.settled(joint, known.trial.effects, known.precision)
        )
        return self._gradient(mode, self._whole(mode))


def _has_ridge(hessian: Floats) -> bool:
    """Whether some curvature is no larger than the error of forward differences, so that it needs central ones."""
    scales = np.sqrt(np.abs(hessian.diagonal()))
    scaled = np.nan_to_num(hessian / np.outer(scales, scales), posinf=0, neginf=0)
    return bool(np.abs(np.linalg.eigvalsh(scaled)).min() < 10 * differences.STEP)


def _found(joint: Joint, start: Floats, nearby: Precision | None = None) -> Mode:
    return joint.mode(start, nearby) if joint.variances is None else variational.settled(joint, start, nearby)


def _products(left: Floats, right: Floats, entries: Integers) -> Floats:
    """These entries of left @ right'."""
    if entries.shape[1] > len(left) ** 2 / 4:
        return np.asarray((left @ right.T).take(entries[0] * len(left) + entries[1]))
    return np.asarray(sum(one[entries[0]] * other[entries[1]] for one, other in zip(left.T, right.T, strict=True)))
