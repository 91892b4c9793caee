"""Does the mean have the right shape? If it has, residuals average 0 all along the fitted values and each covariate.

The rows are cut into a few classes of like size, and the statistic is the share of the residuals' sum of squares that
lies between the classes (as in Hosmer and Lemeshow's test). Refits to the model's own draws calibrate it.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import special

from verosim.arrays import Floats, Integers
from verosim.models.interface import Model
from verosim.models.predictive import Predictive, Residuals

TREND = "trend"
"""The check against the fitted values. That against a covariate is `trend: dose`."""
_CLASSES = 6
_LEAST_IN_CLASS = 4
_NOTABLE_SHARE = 0.02
_GLARING_CHANCE = 1e-4


class LackOfFit:
    """The checks of this kind that apply to a batch of one."""

    def __init__(self, model: Model, fitted: Predictive) -> None:
        rows, family = fitted.rows, fitted.family
        self.classes = min(_CLASSES, rows.width // _LEAST_IN_CLASS)
        self.is_pearson = family.has_moments and rows.above is None and rows.below is None
        self.is_pearson &= bool((rows.lower == rows.upper).all())
        self._along: dict[str, Floats | None] = {}
        if not model.trend_covariates or self.classes < 3:
            return
        if not (self.is_pearson or family.has_tails) or family.support.circular:
            return
        if len(model.trend_covariates) > 1 and np.shape(fitted.eta[0])[-1] > 1:
            self._along[TREND] = None
        for name, values in model.trend_covariates.items():
            if values is not None and _has_three(values[rows.source[0]]):
                self._along[f"{TREND}: {name}"] = values

    @property
    def names(self) -> list[str]:
        return list(self._along)

    def statistics(self, fitted: Predictive, residuals: Residuals | None) -> dict[str, Floats]:
        """Each for every member."""
        found = {}
        for name, along, errors in self._series(fitted, residuals):
            counts, sums = self._totals(along, errors)
            found[name] = (sums**2 / np.maximum(counts, 1)).sum(axis=1) / np.maximum(np.vecdot(errors, errors), 1e-300)
        # A model with a coefficient for every class leaves only rounding.
        return {name: share.round(9) for name, share in found.items()}

    def judged(self, share: float, count: int, correlation: float = 0) -> tuple[bool, bool]:
        """Whether the misfit is big enough to matter, and whether it is beyond a cautious large-sample bound.

        The rows count for fewer by that part of their serial `correlation` which the misfit itself cannot explain.
        """
        own = np.clip((correlation - share) / (1 - share), 0, 1)
        return share > _NOTABLE_SHARE, share * count * (1 - own) / (1 + own) > special.chdtri(
            self.classes, _GLARING_CHANCE
        )

    def plots(self, fitted: Predictive, residuals: Residuals | None, picked: Integers) -> Iterator[dict[str, Any]]:
        """The picked rows, and the mean of each class."""
        for name, along, errors in self._series(fitted, residuals):
            if name == TREND:
                along = fitted.family.parameters[0].from_link(along)
            counts, sums = self._totals(along, errors)
            middles = self._totals(along, along)[1][counts > 0] / counts[counts > 0]
            yield {"check": name, "x": along[0, picked], "residual": errors[0, picked], "is_mean": False}
            yield {"check": name, "x": middles, "residual": sums[counts > 0] / counts[counts > 0], "is_mean": True}

    def _series(self, fitted: Predictive, residuals: Residuals | None) -> Iterator[tuple[str, Floats, Floats]]:
        if not self._along:
            return
        if self.is_pearson or residuals is None:
            # Unlike quantile residuals, these average 0 even if only the family is wrong.
            mean, variance = fitted.moments()
            errors = np.nan_to_num((fitted.rows.lower - mean) / np.sqrt(variance), posinf=0, neginf=0)
        else:
            errors = residuals.scores
        errors = errors - errors.mean(axis=1, keepdims=True)
        for name, values in self._along.items():
            yield name, fitted.eta[0] if values is None else values[fitted.rows.source], errors

    def _totals(self, along: Floats, values: Floats) -> tuple[Floats, Floats]:
        """By member and class: the number of rows, and the sum of their values. Equal rows stay together."""
        # In single precision, rows of one cell are equal whatever the rounding of their sums.
        along = (along - along.min(axis=1, keepdims=True)).astype(np.float32)
        ordered = np.sort(along, axis=1)
        places = np.arange(1, self.classes) * ordered.shape[1] // self.classes
        edges = ((ordered[:, places - 1].astype(float) + ordered[:, places]) / 2).T[:, :, None]
        # An edge that falls on a repeated value makes a class of that value.
        classes = sum((along > edge).astype(np.intp) + (along >= edge) for edge in edges)
        width = 2 * self.classes
        bins = (classes + width * np.arange(len(values))[:, None]).ravel()
        counts, sums = (np.bincount(bins, each, width * len(values)) for each in (None, values.ravel()))
        return counts.reshape(-1, width).astype(float), sums.reshape(-1, width).astype(float)


def _has_three(values: Floats) -> bool:
    """Any curve fits two values."""
    return bool(((values > values.min()) & (values < values.max())).any())
