"""How smooth each curve is: its smoothing parameters by REML, on a basis that grows until the fit stops using it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import linalg, special

from verosim.arrays import Floats, Integers
from verosim.models.latent.design import LatentDesign
from verosim.models.latent.laplace import Laplace
from verosim.models.latent.mode import Integrand, Joint, Mode
from verosim.models.latent.roughness import further_spread
from verosim.models.latent.smooths import Smooth
from verosim.models.latent.sums import Linked
from verosim.models.latent.terms import MAX_SMOOTH_CELLS
from verosim.numerics.newton import climb
from verosim.numerics.objective import Evaluation, Objective, holding
from verosim.numerics.optimum import Ending, Optimum
from verosim.numerics.ranks import dense_ranks

_TOLERANCE = 1e-5
"""Of REML's decrement. A curve then differs from the best by a few thousandths of its standard error."""
_ITERATIONS = 60
_STIFFER_STARTS = (0.0, 5.0, 10.0)
"""Added to the logarithms in turn. Loose curves of a mean and of its spread can close in on a lone row, without end."""
_USED_SHARE = 0.5
"""A basis grows if the fit has more than this share of its degrees of freedom."""
_CLEAR_PATTERN = 4.0
"""Or if its neighbouring residuals agree by so many standard errors, as when it is too coarse to see any wave."""
_MOST_WIGGLES = 600
_NO_BEND = 0.02
"""Degrees of freedom. A curve whose wiggles have fewer is straight."""
_STIFF = 60.0
"""Added to that logarithm, it leaves no wiggle."""


@dataclass(frozen=True, eq=False)
class Smoothing:
    """The REML fit of a design with smooths."""

    objective: Laplace
    start: Floats
    """Of the coordinates before the smoothing parameters."""
    optimum: Optimum

    @staticmethod
    def of(design: LatentDesign, start: Floats) -> "Smoothing":
        found = Smoothing._fitted(design, start)
        while found.has_converged and (larger := found._grown()):
            if not (further := Smoothing._fitted(larger, start)).has_converged:
                break
            found = further
        return found

    @staticmethod
    def _fitted(design: LatentDesign, start: Floats) -> "Smoothing":
        integrand = Integrand(design, design.fixed.rows)
        first = np.concatenate(_first_smoothing(integrand, start))
        formulas = [rule.predictor for rule in design.fixed.structure.rules if rule.formula]
        integrand = integrand.integrating(formulas)
        objective = Laplace(integrand, np.isin(np.arange(len(start) + len(first)), integrand.integrated))
        for stiffer in _STIFFER_STARTS:
            found = Smoothing(objective, start, _highest(objective, np.append(start, first + stiffer)))
            if found.has_converged:
                break
        return found

    @property
    def design(self) -> LatentDesign:
        return self.objective.design

    @cached_property
    def theta(self) -> Floats:
        theta, integrated = self.optimum.theta[0].copy(), self.objective.integrand.integrated
        theta[integrated] += self._mode.trial.effects[self.design.sparse.size + self.design.wiggle_count :]
        return np.asarray(theta)

    @property
    def has_converged(self) -> bool:
        return bool(self.optimum.ending[0] < Ending.STALLED)

    @cached_property
    def _mode(self) -> Mode:
        return self.objective.mode(self.optimum.theta[0])

    @cached_property
    def bends(self) -> dict[Smooth, float]:
        """The effective degrees of freedom of each smooth's wiggles."""
        variances = (self._mode.precision.border_spread**2).sum(axis=1)
        shares = np.maximum(1 - variances * self._mode.joint.prior.border, 0)
        return {smooth: float(shares[at.effects].sum()) for smooth, at in self.design.wiggles.items()}

    @property
    def wiggles(self) -> Floats:
        return self._mode.trial.effects[self.design.sparse.size :][: self.design.wiggle_count]

    @cached_property
    def roughness(self) -> Floats:
        """See `Conditional`. The linear coefficients are free here: held, they would keep a curve from bending."""
        design, joint, spread, roots = self.design, self._mode.joint, self._mode.precision.border_spread, []
        prior, concave = joint.prior.border, joint.concave_precision(self._mode.trial.rows.second)
        information = spread.T @ concave.information @ spread
        for smooth, (at, own) in design.wiggles.items():
            for penalties in np.exp(joint.theta[own, None]) * smooth.penalties:
                roots.append(further_spread(spread[at], self.wiggles[at], penalties, prior[at], information))
        found = np.zeros((design.searched + design.wiggle_count, sum(each.shape[1] for each in roots)))
        found[np.r_[design.searched : len(found), joint.integrand.integrated]] = spread @ np.hstack(roots)
        return found

    def degrees(self, smooth: Smooth) -> float:
        """Its effective degrees of freedom, without its constant."""
        return smooth.slopes + (0.0 if self.is_straight(smooth) else self.bends[smooth])

    def used(self, smooth: Smooth) -> Integers:
        """Among its slopes and wiggles, the freest: as many as it has degrees of freedom."""
        precisions = smooth.precision(self.theta[self.design.wiggles[smooth].coordinates])
        return np.argsort(np.pad(precisions, (smooth.slopes, 0)), kind="stable")[: int(np.ceil(self.degrees(smooth)))]

    def shape(self, smooth: Smooth) -> str:
        """`flat` and `straight` are boundaries. `limited` is a curve that its basis, at its largest, may hold back."""
        if self.is_straight(smooth):
            return "straight" if smooth.slopes else "flat"
        return "limited" if smooth.has_room and self.is_too_small(smooth) else "curved"

    def is_straight(self, smooth: Smooth) -> bool:
        return self.bends[smooth] < _NO_BEND

    def p_value(self, smooth: Smooth, degrees: float) -> float:
        """Of its being flat: Wald's statistic of its slopes, plus the restricted likelihood ratio of its wiggles.

        Each smoothing parameter then lies on its boundary, and counts as a degree of freedom half of the time (Self and
        Liang, JASA 82, 1987). `degrees` are the residuals'.
        """
        own, slopes = self.design.wiggles[smooth].coordinates, np.r_[self.design.slopes[smooth]]
        places = list(self.objective.integrand.integrated)
        roots = self._mode.precision.border_spread[[self.design.wiggle_count + places.index(each) for each in slopes]]
        statistic = float(self.theta[slopes] @ np.linalg.solve(roots @ roots.T, self.theta[slopes]))
        if not self.is_straight(smooth):
            is_own = np.isin(np.arange(len(self.theta)), np.r_[own])
            start = np.append(self.start, self.theta[self.design.searched :]) + _STIFF * is_own
            stiff = _highest(replace(self.objective, is_held=self.objective.is_held | is_own), start).value[0]
            statistic += max(2 * (self.optimum.value[0] - stiff), 0) if np.isfinite(stiff) else np.nan
        axes = len(smooth.penalties)
        counts, shares = len(slopes) + np.arange(axes + 1), special.binom(axes, np.arange(axes + 1)) / 2**axes
        with np.errstate(all="ignore"):
            tails = (
                special.chdtrc(counts, statistic)
                if np.isinf(degrees)
                else special.fdtrc(counts, degrees, statistic / counts)
            )
        return float(shares @ np.where(counts > 0, tails, statistic == 0))

    def is_too_small(self, smooth: Smooth) -> bool:
        return self.bends[smooth] > _USED_SHARE * smooth.penalties.shape[1] or self._pattern(smooth) > _CLEAR_PATTERN

    def _grown(self) -> LatentDesign | None:
        design = self.design
        smooths = [
            replace(each, growth=each.growth + 1) if each.can_grow and self.is_too_small(each) else each
            for each in design.smooths
        ]
        larger = replace(design, smooths=smooths)
        # With a wiggle for nearly every row, a curve could pass through them all.
        most = min(_MOST_WIGGLES, MAX_SMOOTH_CELLS / len(design.fixed.sample), design.fixed.counts[0] / 2)
        return larger if smooths != design.smooths and larger.wiggle_count <= most else None

    def _pattern(self, smooth: Smooth) -> float:
        """How alike the rows' scores are within cells half as wide as its knots' gaps, as a standard normal."""
        weights = smooth.weights[smooth.rows]
        scores, cells = self._mode.trial.rows.first[smooth.predictor][smooth.rows] / weights, 0
        for spline, values in zip(smooth.splines, smooth.axes, strict=True):
            ranks, count = dense_ranks(spline.shares(values))
            cells = cells * 2 * spline.size + ranks * 2 * spline.size // count
        sums, squares, fourths = (np.bincount(cells, weights * each) for each in (scores, scores**2, (scores**2) ** 2))
        variance = 2 * (squares**2 - fourths).sum()
        return float((sums**2 - squares).sum() / np.sqrt(variance)) if variance > 0 else 0.0


def _first_smoothing(integrand: Integrand, start: Floats) -> list[Floats]:
    """Such that half of the wiggles are free. From the stiff side a search would find no slope to follow."""
    design = integrand.design
    bends = Joint(integrand, start).rows(integrand.fixed_part(start)).second
    information = np.zeros(design.wiggle_count)
    for predictor, border in integrand.effects.border.items():
        weights = np.abs(np.nan_to_num(bends.get((predictor, predictor), np.zeros(integrand.terms.width))))
        information[border.places] = border.squares(weights).diagonal()
        if isinstance(bends, Linked) and (linked := bends.between({predictor: border.matrix})):
            information[border.places] += np.abs(np.vecdot(border.matrix.T, linked[predictor].T))
    ratios = [information[at.effects] / each.penalties.sum(axis=0) for each, at in design.wiggles.items()]
    return [np.full(len(s.penalties), np.log(np.median(own))) for s, own in zip(design.smooths, ratios, strict=True)]


def _working(mode: Mode) -> Objective:
    """REML by the smoothing parameters alone, were the likelihood the normal one that it is near this mode. It needs no
    pass over the rows (Wood, Goude and Shaw, Applied Statistics 64, 2015)."""
    design, prior, information = mode.joint.integrand.design, mode.joint.prior.border, mode.precision.information
    pull = (information + np.diag(prior)) @ mode.trial.effects[design.sparse.size :]
    vague = np.pad(prior[design.wiggle_count :], (design.wiggle_count, 0))
    penalties = linalg.block_diag(
        *(each.penalties for each in design.smooths), np.zeros((0, len(prior) - design.wiggle_count))
    )

    def evaluate(theta: Floats, which: Integers, *, order: int = 2, barrier: float = 0.0) -> Evaluation:
        parts = np.exp(theta.T) * penalties
        precisions = parts.sum(axis=0) + vague
        covariance = np.linalg.inv(information + np.diag(precisions))
        effects, shares = covariance @ pull, parts / precisions
        value = pull @ effects + np.log(precisions).sum() + np.linalg.slogdet(covariance)[1]
        gradient = parts @ (1 / precisions - covariance.diagonal() - effects**2)
        moments = covariance * (covariance + 2 * np.outer(effects, effects))
        hessian = np.diag(gradient) - shares @ shares.T + parts @ moments @ parts.T
        return Evaluation(*(np.asarray(each)[None] / 2 for each in (value, gradient, hessian)))

    return evaluate


def _highest(laplace: Laplace, start: Floats) -> Optimum:
    """Values and gradients are exact. The working model gives the curvature by the smoothing parameters, and where
    nothing else is searched, the start."""
    obstacles, own = laplace.design.fixed.structure.obstacles, slice(laplace.design.searched, None)
    of_others = replace(laplace, is_held=laplace.is_held | (np.arange(len(start)) >= own.start))

    def objective(theta: Floats, which: Integers, *, order: int = 2, barrier: float = 0.0) -> Evaluation:
        found = of_others(theta, which, barrier=barrier)
        for number in np.flatnonzero(np.isfinite(found.value)):
            _, slopes, bends = _working(laplace.mode(theta[number]))(theta[[number], own], which)
            found.hessian[number, own, own] = bends[0] + np.diag(found.gradient[number, own] - slopes[0])
        return found

    if of_others.is_held.all():
        with suppress(np.linalg.LinAlgError):
            pilot = climb(
                holding(_working(laplace.mode(start)), laplace.is_held[own]), start[None, own], obstacles, _TOLERANCE
            )
            start = np.append(start[: own.start], pilot.theta)
    search = partial(climb, obstacles=obstacles, tolerance=_TOLERANCE, iterations=_ITERATIONS, value_only=True)
    found = search(holding(objective, laplace.is_held), start[None])
    # Where REML is all but level, only the exact curvature has the right sign.
    return found if found.ending[0] < Ending.STALLED else search(holding(laplace, laplace.is_held), found.theta)
