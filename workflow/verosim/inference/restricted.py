"""Normal linear mixed models: REML estimates, with Satterthwaite's degrees of freedom.

An estimate's variance depends on the estimated variances. It is taken to be a scaled chi-square with the mean and the
spread that the delta method gives it (Giesbrecht and Burns, Biometrics 41, 1985).
"""

from weakref import WeakKeyDictionary

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.inference.estimation import estimate
from verosim.inference.fits import Fits
from verosim.inference.maxima import UNLIMITED_VARIANCE
from verosim.inference.robust.sandwich import times
from verosim.numerics import differences

_DEPENDENT = 1e-12
_known: WeakKeyDictionary[Fits, Fits | None] = WeakKeyDictionary()


def restricted(fits: Fits) -> Fits | None:
    """The REML fits of a model that has them, unless one fails."""
    if fits not in _known:
        model = fits.model.restricted() if len(fits.usable) else None
        found = None if model is None else estimate(model, policy=fits.policy)
        _known[fits] = found if found and np.isin(fits.usable, found.usable).all() else None
    return _known[fits]


def satterthwaite(fits: Fits, members: Integers, gradient: Floats) -> tuple[Floats, Floats]:
    """Of a REML fit's targets, each of a member: their variances and their degrees of freedom."""
    means, (distinct, which) = _places_of_means(fits), np.unique(members, return_inverse=True)
    theta = fits.maxima.theta[distinct]
    places = np.setdiff1d(np.arange(theta.shape[1]), means)
    points = np.concatenate([theta, differences.shifted(theta, places, central=True)])
    covariances = fits.model.mean_covariance(points).reshape(-1, len(theta), len(means), len(means))
    of_means, of_variances = gradient[:, means], gradient[:, places]
    found = np.stack([_quadratic(each, which, of_means) for each in covariances])
    slopes = differences.slopes(found[0], found[1:], places).T
    uncertainty = fits.maxima.covariance[np.ix_(distinct, places, places)]
    variance = found[0] + _quadratic(uncertainty, which, of_variances)
    if "knapp_hartung" in fits.model.interval_methods:
        # The studies, less the coefficients of their mean.
        return variance, np.maximum(fits.model.counts - (fits.model.sizes - 1), 1)[members]
    return variance, np.maximum(2 * variance**2 / _quadratic(_inside(uncertainty), which, slopes), 1)


def _inside(covariances: Floats) -> Floats:
    """Without the directions that lie on a boundary. A slope along them is rounding, times an unlimited variance."""
    sizes, axes = np.linalg.eigh(np.nan_to_num(covariances, posinf=0, neginf=0))
    return np.asarray(axes * np.where(sizes < UNLIMITED_VARIANCE, sizes, 0)[:, None] @ axes.mT)


def joint_covariance(fits: Fits, members: Integers, gradients: Floats) -> tuple[Floats, Floats]:
    """Of a REML fit's sets of targets, each of a member: their covariance, and an F test's residual degrees of freedom.

    These come from the degrees of freedom of independent combinations (Fai and Cornelius, Journal of Statistical
    Computation and Simulation 54, 1996).
    """
    count, width, size = gradients.shape
    means, (distinct, which) = _places_of_means(fits), np.unique(members, return_inverse=True)
    covariance = fits.maxima.covariance[distinct]
    covariance[:, means], covariance[:, :, means] = 0, 0
    covariance[:, means[:, None], means] = fits.model.mean_covariance(fits.maxima.theta[distinct])
    values, vectors = np.linalg.eigh(np.nan_to_num(gradients @ covariance[which] @ gradients.swapaxes(1, 2)))
    apart = (vectors.swapaxes(1, 2) @ gradients).reshape(-1, size)
    variances, degrees = (each.reshape(count, width) for each in satterthwaite(fits, np.repeat(members, width), apart))
    is_real = values > _DEPENDENT * values.max(axis=1, keepdims=True)
    inverse_excess = np.where(is_real, 1 / np.maximum(degrees - 2, 0), 0).sum(axis=1)
    least = np.where(is_real, degrees, np.inf).min(axis=1)
    pooled = np.where(least > 2, 2 + is_real.sum(axis=1) / inverse_excess, least)
    return (vectors * np.nan_to_num(variances)[:, None, :]) @ vectors.swapaxes(1, 2), pooled


def _places_of_means(fits: Fits) -> Integers:
    """The coordinates of the mean come first, and any that are not printed last."""
    coefficients, count = fits.model.coefficients, fits.model.mean_covariance(fits.maxima.theta[:1]).shape[-1]
    latent = np.arange(len(coefficients.printed), len(coefficients))
    return np.append(np.arange(count - len(latent)), latent)


def _quadratic(matrices: Floats, which: Integers, vectors: Floats) -> Floats:
    return np.asarray(np.vecdot(vectors, times(vectors[:, None], matrices, which)[:, 0]))
