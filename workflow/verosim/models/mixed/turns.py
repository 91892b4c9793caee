"""Random effects on a direction, which wrap: a cluster's likelihood is the same after every whole turn of its effects.

The integrand then has a mode for each turn, an *image* of the nearest. Each gets adaptive quadrature of its own, and
the normal approximations at all the modes share out the integrand between them (the balance heuristic: Veach and
Guibas, SIGGRAPH 1995). The shares add up to 1 everywhere, so the sum is the whole integral however the images overlap.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from verosim.arrays import Floats
from verosim.families.support import TURN
from verosim.models.independent.structure import Structure
from verosim.models.mixed.design import RandomDesign
from verosim.models.mixed.mode import Mode, ModeSearch
from verosim.numerics.quadrature import Rule
from verosim.numerics.small_matrices import times, transposed

UNIFORM_SD = 5.5
"""In radians. A wrapped normal so wide is uniform to within 1e-6, so no wider one need be integrated."""
_REACH = 6.0
"""In standard deviations of the effects: images further out weigh under 1e-8."""
_NEGLIGIBLE = -18.0
"""The same as the logarithm of an image's weight, once the data are known."""
_MOST_TURNS, _MOST_TURNS_OF_ONE_LEVEL, _MOST_IMAGES = 6, 2, 27
_ANGLES = np.array([0, 1, -1, 2, -2, 3, -3, 4, -4]) * TURN / 9
_ACROSS = np.array([0, 0.8, -0.8, 1.6, -1.6, 2.4, -2.4])


@dataclass(frozen=True)
class Images:
    """Arrays end in the axes (image, point, cluster)."""

    offsets: Floats
    """By effect: from the mode, in the coordinates in which its normal approximation is a standard one."""
    log_weights: Floats
    """Beside the mode's own."""

    def log_shares(self, rule: Rule, points: slice) -> Floats:
        """Of the integrand, at each image's nodes in turn: by node, point and cluster."""
        offsets, log_weights = self.offsets[:, :, points], self.log_weights[:, points]
        nodes = offsets[:, :, None] + rule.nodes[:, None, :, None, None]
        own = log_weights[:, None] - (rule.nodes**2).sum(axis=0)[:, None, None] / 2
        total = np.full(own.shape, -np.inf)
        for offset, log_weight in zip(offsets.swapaxes(0, 1), log_weights, strict=True):
            total = np.logaddexp(total, log_weight - ((nodes - offset[:, None, None]) ** 2).sum(axis=0) / 2)
        return np.asarray((own - total).reshape(-1, *own.shape[2:]))


@dataclass(frozen=True)
class Turns:
    """Of a model with one factor."""

    steps: Floats
    """By effect, a column for each change that adds whole turns: to all rows, then to each further level of a slope."""
    sizes: Floats
    """By effect: the radians that a unit of it typically adds, or 0 if it is not on the direction."""

    @staticmethod
    def of(structure: Structure, design: RandomDesign) -> "Turns | None":
        if not (sizes := angle_sizes(structure, design)).any():
            return None
        kinds = np.unique(design.loadings.T * (sizes > 0), axis=0)
        turns = np.ones((len(kinds), 1))
        if len(kinds) == np.count_nonzero(sizes):
            turns = np.append(turns, np.eye(len(kinds))[:, 1:], axis=1)
        steps = np.linalg.lstsq(kinds, TURN * turns)[0]
        is_whole = np.isclose(kinds @ steps, TURN * turns).all(axis=0)
        return Turns(steps[:, is_whole], sizes) if is_whole.any() else None

    @property
    def greatest_log_sds(self) -> Floats:
        """By effect: the coordinate of the covariance past which nothing changes."""
        return np.asarray(
            np.log(np.divide(UNIFORM_SD, self.sizes, out=np.full(len(self.sizes), np.inf), where=self.sizes > 0))
        )

    def images(self, search: ModeSearch, mode: Mode) -> Images:
        changes, piece, points = self._changes(search.factor), search.piece, len(search.members)
        slopes, curvature = piece.cell_gradient(mode.rows.first, points), piece.cell_curvature(mode.rows, points)
        pull = np.einsum("abpc,bk->akpc", curvature, changes)
        offsets = times(transposed(mode.precision.root)[:, :, None], times(transposed(search.factor)[:, :, None], pull))
        bend = np.einsum("akpc,ak->kpc", pull, changes) - (offsets**2).sum(axis=0)
        log_weights = -np.einsum("apc,ak->kpc", slopes, changes) - np.maximum(bend, 0) / 2
        heaviest = np.nan_to_num(log_weights, nan=-np.inf).max(axis=(1, 2))
        heaviest[~changes.any(axis=0)] = np.inf
        kept = np.argsort(-heaviest)[: min(np.count_nonzero(heaviest > _NEGLIGIBLE), _MOST_IMAGES)]
        return Images(offsets[:, kept], log_weights[kept])

    def best_start(self, search: ModeSearch) -> Floats:
        """For the search of the modes, from a grid: around the circle, and across it in the effects' own spread.

        From a poor angle a slope would make up for it, and end at a lesser mode.
        """
        piece, factor = search.piece, search.factor
        # By point: the change of the standardised effects that adds most to the angle, and those that add nothing.
        gains = np.einsum("a,abp->pb", np.linalg.pinv(self.steps)[0] * TURN, factor[..., 0])
        around = gains / np.vecdot(gains, gains)[:, None]
        across = np.linalg.svd(np.nan_to_num(gains)[:, None])[2][:, 1:]
        grid = np.array(list(product(_ANGLES, *[_ACROSS] * across.shape[1])))
        effects = np.einsum("kd,pda->akp", grid, np.concatenate([around[:, None], across], axis=1))[..., None]
        shifts = np.broadcast_to(times(factor[:, :, None], effects), (*effects.shape[:-1], search.sparsity.main_count))
        rows = piece.terms(piece.shifted(search.linear, shifts), search.members, False, search.barrier)
        logs = search.sparsity.rows_by_cluster(rows.value) - (effects**2).sum(axis=0) / 2
        best = np.where(np.isnan(logs), -np.inf, logs).argmax(axis=0)
        return search.sparsity.collect(np.take_along_axis(effects, best[None, None], axis=1)[:, 0])

    def _changes(self, factor: Floats) -> Floats:
        """By effect and image: all the whole turns that effects of these covariances may make."""
        spreads = np.linalg.norm(np.tensordot(np.linalg.pinv(self.steps), factor[..., 0], 1), axis=1)
        reach = np.floor(_REACH * np.nan_to_num(spreads).max(axis=1) + 0.5)
        reach = np.minimum(reach, [_MOST_TURNS] + [_MOST_TURNS_OF_ONE_LEVEL] * (len(reach) - 1)).astype(int)
        return np.asarray(self.steps @ np.array(list(product(*(range(-most, most + 1) for most in reach)))).T)


def angle_sizes(structure: Structure, design: RandomDesign) -> Floats:
    """`Turns.sizes`, for any number of factors."""
    angles = [rule.predictor for rule in structure.rules if rule.parameter.is_angle and rule.is_direct]
    return np.asarray(np.sqrt((design.loadings**2).mean(axis=1)) * np.isin(design.predictors, angles))
