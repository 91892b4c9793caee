"""Refits to fresh data, in blocks that each have their own random stream, so that any split gives the same result."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.errors import InputError, Problem
from verosim.inference.fits import Fits
from verosim.inference.maxima import Maxima
from verosim.inference.peaks import outcomes, search
from verosim.models.interface import Model
from verosim.numerics.cholesky_entries import CholeskyFactor
from verosim.numerics.optimum import Ending, Optimum
from verosim.numerics.secants import climb_roughly
from verosim.numerics.unfolding import climb_unfolded
from verosim.progress import tracked
from verosim.study.fit import MAX_REFITS

MAX_BOOTSTRAP_ROWS = 20_000_000
MAX_BOOTSTRAP_WORK = 10**11
_BLOCK_VALUES = 1 << 18
_BLOCK_REFITS = 500
_SCATTERED_STARTS = 8
_SMALL_SD = 2.0
"""A vanished effect starts a refit with a log sd so far below the usual start: about where chance alone puts it."""
# A refit ends with one more Newton step, which squares this error.
_REFIT_TOLERANCE = 1e-4


def block_size(rows: float) -> int:
    return int(min(max(_BLOCK_VALUES // rows, 1), _BLOCK_REFITS))


def check_size(rows: float, refits: int, models: int = 1) -> None:
    if refits > MAX_REFITS or (refits and rows > MAX_BOOTSTRAP_ROWS) or rows * refits * models > MAX_BOOTSTRAP_WORK:
        text = (
            f"{refits:,} refits of {rows:,.0f} observations are too many. The limits are {MAX_REFITS:,} refits, "
            f"{MAX_BOOTSTRAP_ROWS:,} observations, and {MAX_BOOTSTRAP_WORK:,} for their product over all models."
        )
        raise InputError(Problem("bootstrap", text))


@dataclass(frozen=True)
class Refits:
    draws: Model
    """The model over the fresh data sets."""
    theta: Floats
    coefficients: Floats
    """As tables report them; NaN where a refit failed."""
    status: Floats
    rng: np.random.Generator
    """The block's stream, for whatever else is random about these refits."""


class Bootstrap:
    """The refits of one member's fit."""

    def __init__(self, fits: Fits, member: int, seed: int) -> None:
        self.model, self.seed = fits.model.member(member), seed
        self.theta, self.is_peak = fits.maxima.theta[member], fits.maxima.is_peak[member]
        self.outward = fits.maxima.outward[member]
        self.is_estimable = ~np.isnan(fits.free[member]) | ~fits.maxima.aliased[member].any()

    def blocks(self, refits: int, chosen: slice = slice(None)) -> Iterator[tuple[int, Refits]]:
        size = block_size(self.model.counts[0])
        for number in tracked(range(-(-refits // size))[chosen], "refits"):
            yield number, self._block(np.random.default_rng([self.seed, number]), min(size, refits - number * size))

    @np.errstate(all="ignore")
    def _block(self, rng: np.random.Generator, count: int) -> Refits:
        draws, members = self.model.simulate(self.theta, rng, count), np.arange(count)
        optimum = self._search(draws)
        outcome = outcomes(draws, optimum, members, thorough=False)
        status = np.where(outcome == "", "ok", np.where(outcome == "boundary", "boundary", "failed"))
        free = draws.coefficients.free(optimum.theta, members)
        if len(edge := np.flatnonzero(status == "boundary")):
            free[edge] = _at_limits(draws, optimum.take(edge), edge)
        free[status == "failed"], free[:, ~self.is_estimable] = np.nan, np.nan
        printed = draws.coefficients.printed
        return Refits(draws, optimum.theta, printed.reported(free[:, : len(printed)]), status, rng)

    def _search(self, draws: Model) -> Optimum:
        members, (usual, *further) = np.arange(draws.members), draws.starts
        fitted = np.tile(self.theta, (draws.members, 1))
        # From a boundary there is no slope to follow back, so those refits start as the fit itself did.
        first, others = (fitted, [usual]) if self.is_peak else (usual, [fitted, *further])
        folds, is_rough = draws.coefficients.folds, draws.search_objective is not draws.objective
        if draws.geometry.edges or (is_rough and not isinstance(folds, CholeskyFactor)):
            optimum = climb_roughly(draws.search_objective, first, draws.geometry.obstacles, _REFIT_TOLERANCE)
        elif not isinstance(folds, CholeskyFactor):
            optimum = search(draws, draws.objective, members, [first], _REFIT_TOLERANCE).optimum
        else:
            obstacles, others, log_sds = draws.geometry.obstacles, [usual], list(draws.geometry.log_sds)
            if not np.delete(self.outward, np.flatnonzero(folds.pivots >= 0)).any():
                first = fitted.copy()
                first[:, log_sds] = np.maximum(first, usual - _SMALL_SD)[:, log_sds]
            rough = draws.search_objective if is_rough else None
            optimum = climb_unfolded(folds, draws.objective, first, obstacles, _REFIT_TOLERANCE, rough=rough)
        is_nonlinear = draws.geometry.is_nonlinear
        is_lost = optimum.ending >= (Ending.ASYMPTOTE if further or is_nonlinear else Ending.FLAT)
        if len(lost := np.flatnonzero(is_lost & (optimum.ending != Ending.ROUGH))):
            others += draws.scattered(usual)[:_SCATTERED_STARTS] if is_nonlinear else []
            starts = [each[lost] for each in others]
            optimum.put(
                lost, search(draws, draws.objective, lost, starts, _REFIT_TOLERANCE, optimum.take(lost)).optimum
            )
        return optimum


def _at_limits(model: Model, optimum: Optimum, members: Integers) -> Floats:
    """The free coefficients on a boundary, judged by the curvature alone: a profile for each refit is too slow."""
    maxima, coefficients = Maxima.of(model, optimum, members, 0 * optimum.theta), model.coefficients
    jacobian = np.broadcast_to(coefficients.jacobian(optimum.theta, members), optimum.hessian.shape)
    is_unlimited = np.stack([maxima.spread(each)[1] for each in jacobian.swapaxes(0, 1)], axis=1)
    free = coefficients.free(optimum.theta, members)
    return np.where(is_unlimited, (free - coefficients.free(maxima.start, members)) * np.inf, free)


def refit_table(fits: Fits, member: int, refits: int, seed: int) -> pd.DataFrame:
    """One row a refit: a column for each coefficient, and `status`."""
    if refits < 1:
        raise InputError("a bootstrap needs at least one refit.")
    check_size(fits.model.counts[member], refits)
    blocks = [(each.coefficients, each.status) for _, each in Bootstrap(fits, member, seed).blocks(refits)]
    coefficients, status = map(np.concatenate, zip(*blocks, strict=True))
    return pd.DataFrame(coefficients, columns=list(map(str, fits.model.coefficients.printed.names))).assign(
        status=status
    )


def percentile_limits(blocks: Iterable[Floats], level: float) -> Floats:
    """The lower and upper limit of each coefficient. They are values that occurred, so an infinite one stays so."""
    values = np.sort(np.concatenate(list(blocks)), axis=0)
    count = (~np.isnan(values)).sum(axis=0)
    place = np.maximum(np.floor((count + 1) * (1 - level) / 2 + 1e-9).astype(int), 1)
    return np.take_along_axis(values, np.stack([place - 1, np.maximum(count - place, 0)]), axis=0)
