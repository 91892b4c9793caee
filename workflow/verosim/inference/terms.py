"""A test for each term, respecting marginality: type II (Fox, Applied Regression Analysis, 2016, section 8.2).

A term is dropped from the model that already lacks every interaction which holds it. Dropping is a linear constraint
on the fitted objective, so whatever else the model has stays as it is.
"""

from typing import Any

import numpy as np
from scipy import special

from verosim.arrays import Floats, Integers
from verosim.inference.fits import Fits
from verosim.inference.robust.widening import Widening
from verosim.inference.sampling import sampling
from verosim.models.description import Term
from verosim.numerics.objective import Evaluation, linear_target, renumbered
from verosim.numerics.optimum import Ending
from verosim.numerics.unfolding import climb_unfolded

_RANK_TOLERANCE = 1e-11
"""Of constraints scaled to length 1. What is left of a dependent one is rounding."""
_NO_GAIN = 1e-6


@np.errstate(all="ignore")
def term_tests(fits: Fits, members: Integers) -> list[dict[str, Any]]:
    """Columns of a table, for each term. One that the other terms already give has no statistic."""
    model, terms = fits.model, fits.model.description.terms
    work = len(terms) * model.geometry.work * len(model.coefficients)
    can_refit = work <= fits.policy.refitted_work or not fits.maxima.is_peak[members].all()
    widening = Widening.of(fits) if fits.policy.widens and terms else None
    idle, plain = _idle(fits, members), {"member": members, "parameter": "", "df_residual": np.nan}
    found = [_test(fits, members, term, idle, can_refit, widening) for term in terms]
    return found + [
        plain | each | {"model_p_value": each["p_value"], "method": each["test"]} for each in model.plain_tests()
    ]


def _test(
    fits: Fits, members: Integers, term: Term, idle: Floats, can_refit: bool, widening: Widening | None
) -> dict[str, Any]:
    higher = [
        each.weights
        for each in fits.model.description.terms
        if each.parameter == term.parameter and set(term.variables) < set(each.variables)
    ]
    before, after = (_constrained(fits, members, each, idle) for each in (higher, [*higher, term.weights]))
    df = np.trace(after - before, axis1=1, axis2=2).round().astype(int)
    gradients = _added_constraints(fits, members, before, after - before, df)
    known = sampling(fits, members, linear_target(gradients.reshape(-1, before.shape[1])), gradients.shape[1])
    statistic = np.einsum("mi,mij,mj->m", known.estimate, _inverse(known.covariance), known.estimate)
    is_f = np.isfinite(known.degrees)
    if can_refit and len(at := np.flatnonzero(~is_f & (df > 0))):
        top = _highest(fits, members[at], before[at]) if higher else fits.maxima.value[members[at]]
        gain = 2 * (top - _highest(fits, members[at], after[at]))
        statistic[at] = np.where(np.isfinite(gain), gain * (gain > _NO_GAIN), np.nan)
    statistic = np.where(df > 0, statistic / np.where(is_f, df, 1), np.nan)
    own = np.where(is_f, special.fdtrc(df, known.degrees, statistic), _p_value(fits, members, statistic, df, gradients))
    widened = (
        widening.joint_p(members, gradients, known.estimate, np.where(is_f, np.nan, statistic)) if widening else own
    )
    test = np.where(is_f, "f", "lr" if can_refit else "wald").astype(object)
    return {
        "member": members,
        "parameter": term.parameter,
        "term": term.name,
        "statistic": statistic,
        "df": df,
        "p_value": np.where(widened > own, widened, own),
        "test": test,
        "df_residual": np.where(is_f, known.degrees, np.nan),
        "model_p_value": own,
        "method": np.where(widened > own, "robust", test),
    }


def _p_value(fits: Fits, members: Integers, deviance: Floats, df: Integers, gradients: Floats) -> Floats:
    """By the most cautious reference of any constraint. With one constraint, it agrees with that one's interval."""
    references = [fits.model.reference(members, each) for each in gradients.swapaxes(0, 1)]
    return np.asarray(np.max([each.p_values(deviance, df) for each in references], axis=0))


def combination_gradients(fits: Fits, members: Integers, weights: Floats) -> Floats:
    """By member, combination and coordinate. `weights` are of the first coefficients."""
    size, owners = fits.maxima.theta.shape[1], np.repeat(members, len(weights))
    weights = np.tile(np.pad(weights, [(0, 0), (0, size - weights.shape[1])]), (len(members), 1))
    target = fits.model.coefficients.combination(owners, weights)
    return target(fits.maxima.theta[owners], np.arange(len(owners)), order=1).gradient.reshape(len(members), -1, size)


def _constrained(fits: Fits, members: Integers, weights: list[Floats], idle: Floats) -> Floats:
    """For each member, the projection onto the coordinates that these constraints set to 0."""
    size = fits.maxima.theta.shape[1]
    if not sum(map(len, weights)):
        return np.zeros((len(members), size, size))
    rows = combination_gradients(fits, members, np.concatenate(weights))
    rows = rows / np.linalg.norm(rows, axis=2, keepdims=True)
    if idle.any():
        # Whatever an idle direction can satisfy is no constraint on the fit.
        rows = rows - _projection((rows @ idle).swapaxes(1, 2)) @ rows
    return _projection(rows)


def _idle(fits: Fits, members: Integers) -> Floats:
    """By member, as columns: the directions on which no row bears. They are the aliased coordinates and, under a
    hurdle, the size of the other values in a level of zeros."""
    maxima = fits.maxima.take(members)
    aliased = maxima.aliased[:, None, :] * np.eye(maxima.theta.shape[1])
    if maxima.is_peak.all() or not fits.model.description.lead.parameter.part:
        return np.asarray(aliased)
    # At the maximum, the way to a boundary is just as flat. At the start it is not.
    sizes, axes = np.linalg.eigh(np.nan_to_num(fits.model.objective(maxima.start, members).hessian))
    is_flat = np.abs(sizes) < _RANK_TOLERANCE * np.abs(sizes).max(axis=1, keepdims=True)
    return np.concatenate([aliased, axes * is_flat[:, None]], axis=2)


def _projection(rows: Floats) -> Floats:
    _, sizes, directions = np.linalg.svd(rows, full_matrices=False)
    kept = directions * (sizes > _RANK_TOLERANCE)[:, :, None]
    return np.asarray(kept.swapaxes(1, 2) @ kept)


def _added_constraints(fits: Fits, members: Integers, before: Floats, added: Floats, df: Integers) -> Floats:
    """By member, constraint and coordinate: the added ones, given the earlier ones."""
    size, width = added.shape[1], max(int(df.max()), 1)
    rows = np.linalg.eigh(added)[1].swapaxes(1, 2)[:, -width:] @ added
    if before.any():
        covariance = sampling(fits, members, linear_target(np.tile(np.eye(size), (len(members), 1))), size).covariance
        rows = rows - rows @ covariance @ before @ _inverse(before @ covariance @ before)
    return np.asarray(rows)


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray(np.vecdot(matrices, vectors[:, None, :]))


def _inverse(covariance: Floats) -> Floats:
    return np.asarray(np.linalg.pinv(np.nan_to_num(covariance), _RANK_TOLERANCE, hermitian=True))


def _highest(fits: Fits, members: Integers, held: Floats) -> Floats:
    """The maximum of each member's log-likelihood, with the coordinates that `held` projects onto at 0."""
    model, maxima, free = fits.model, fits.maxima.take(members), np.eye(held.shape[1]) - held

    def objective(theta: Floats, which: Integers, *, order: int = 2, barrier: float = 0.0) -> Evaluation:
        own, off = free[which], _times(held[which], theta)
        at = model.objective(theta - off, members[which], order=order, barrier=barrier)
        if not order:
            return at._replace(value=at.value - np.vecdot(off, off) / 2)
        # The held coordinates get a curvature of their own, so that the maximum is a single point.
        hessian = own @ at.hessian @ own - held[which] if order > 1 else at.hessian
        return Evaluation(at.value - np.vecdot(off, off) / 2, _times(own, at.gradient) - off, hessian)

    nearest = maxima.theta - _times(maxima.covariance @ _inverse(held @ maxima.covariance @ held), maxima.theta)
    first = np.where(maxima.is_peak[:, None], nearest, maxima.start)
    folds, obstacles = model.coefficients.folds, model.geometry.obstacles
    best = climb_unfolded(folds, objective, _times(free, first), obstacles)
    is_doubted = (best.ending != Ending.PEAK) | model.geometry.may_have_peaks
    for start in model.starts:
        if len(again := np.flatnonzero(is_doubted & (start[members] != first).any(axis=1))):
            points = _times(free[again], start[members[again]])
            best.improve(again, climb_unfolded(folds, renumbered(objective, again), points, obstacles))
    return np.where(best.ending < Ending.STALLED, best.value, np.nan)
