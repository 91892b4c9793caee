"""How much correlation between neighbouring rows widens an interval.

An estimate's error is a sum of each row's influence on it, which is the row's score turned by the inverse information.
The variance of that sum takes in the autocovariances for as long as their sums in pairs stay positive (Geyer's initial
positive sequence, Statistical Science 7, 1992). Where each sequence lies within a cluster of a mixed model, the
clusters' own scores give the variance instead (Liang and Zeger, Biometrika 73, 1986).
"""

from dataclasses import dataclass

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.models.regression import Regression

_MOST_LAGS = 200
_MOST_WORK = 2e10
"""Lags × rows × coefficients²: some seconds."""
_SAMPLED_ROWS = 5000
_NORMAL_KURTOSIS = 3
_LEAST_UNITS = 3


@dataclass(frozen=True, eq=False)
class Dependence:
    """Of one fit whose rows are in sequences."""

    autocovariances: Floats
    """Of the influences on the coordinates, summed over the rows, by lag."""
    influences: Floats
    """Of some rows, spread over all."""
    rows: int
    independent: Floats | None
    """The covariance of the coordinates, if the sums above are over whole clusters."""

    @staticmethod
    def of(model: Regression, theta: Floats, covariance: Floats) -> "Dependence | None":
        """None for a mixed model with too few independent sets of clusters."""
        influences, sequences = model.contributions(theta)[1] @ covariance, model.sample.sequences
        assert sequences
        if model.integration:
            count = len(influences)
            spread = influences.T @ influences * count / max(count - 1, 1)
            return Dependence(spread[None], influences[:0], count, covariance) if count >= _LEAST_UNITS else None
        own = sequences.take(model.rows.source[0])
        influences, numbers = influences[own.sorting()], np.sort(own.numbers)
        most = min(
            np.bincount(numbers).max(), len(numbers) // 3, _MOST_LAGS, _MOST_WORK // influences.size // len(theta) + 2
        )
        products = [_lagged_products(influences, numbers, lag) for lag in range(2 * int(-(-most // 2)))]
        return Dependence(np.stack(products), influences[:: len(numbers) // _SAMPLED_ROWS + 1], len(numbers), None)

    def inflation(self, gradient: Floats) -> tuple[Floats, Floats]:
        """For each target, the factor on its variance, never below 1, and that estimate's degrees of freedom."""
        by_lag = np.stack([np.vecdot(gradient @ each, gradient) for each in self.autocovariances], axis=1)
        if self.independent is not None:
            factor = by_lag[:, 0] / np.vecdot(gradient @ self.independent, gradient)
            return np.fmax(factor, 1), np.full(len(gradient), self.rows - 1.0)
        pairs = by_lag.reshape(len(gradient), -1, 2).sum(axis=2)
        is_kept = np.logical_and.accumulate(pairs > 0, axis=1)
        window = np.maximum(4 * is_kept.sum(axis=1) - 1, 1)
        # A target that few rows bear on, such as one sequence's mean, learns its variance from those alone.
        squares = (self.influences @ gradient.T) ** 2
        share = _NORMAL_KURTOSIS * squares.mean(axis=0) ** 2 / (squares**2).mean(axis=0)
        degrees = np.fmax(self.rows * np.fmin(share, 1) / window - 1, 2)
        # Centring on the estimate takes about one window's worth from the sum.
        factor = (2 * (pairs * is_kept).sum(axis=1) / by_lag[:, 0] - 1) * (1 + 1 / degrees)
        return np.fmax(factor, 1), degrees


def _lagged_products(influences: Floats, numbers: Integers, lag: int) -> Floats:
    end = max(len(numbers) - lag, 0)
    is_same = numbers[lag:] == numbers[:end]
    return np.asarray((influences[lag:] * is_same[:, None]).T @ influences[:end])
