"""Where a reported interval ends, and a test's p-value, allowing for few clusters and for correlated neighbours."""

from dataclasses import replace

import numpy as np
from scipy import special

from verosim.arrays import Floats, Integers
from verosim.inference.fits import Fits
from verosim.inference.serial import Dependence
from verosim.models.mixed.model import Mixed
from verosim.models.regression import regression


@np.errstate(all="ignore")
def allowing_for_sequences(fits: Fits) -> Fits:
    """The same batch of one, with intervals that allow for correlation along its sequences."""
    if not len(fits.usable):
        return fits
    dependence = Dependence.of(regression(fits.model), fits.maxima.theta[0], fits.maxima.pinned_covariance[0])
    return replace(fits, dependence=dependence)


def cutoffs(fits: Fits, level: float, members: Integers, gradient: Floats) -> Floats:
    """The deviance at which the interval of each target ends."""
    found = fits.model.cutoffs(level, members, gradient)
    if not fits.dependence:
        return found
    factor, degrees = fits.dependence.inflation(gradient)
    return np.asarray(factor * np.maximum(found, special.stdtrit(degrees, (1 + level) / 2) ** 2))


def deviance_p_value(fits: Fits, deviance: Floats, df: Integers, projections: Floats) -> Floats:
    """For constraints on the directions that each of `projections` keeps. With one, it agrees with the interval."""
    found = special.chdtrc(df, deviance)
    for stratum in fits.model.strata if isinstance(fits.model, Mixed) else ():
        is_carried = np.array([stratum.carries(each[np.abs(each).max(axis=1) > 1e-6]).any() for each in projections])
        ratio = np.expm1(deviance / stratum.contrasts) * stratum.degrees / df
        found = np.where(is_carried, np.maximum(found, special.fdtrc(df, stratum.degrees, ratio)), found)
    return np.asarray(found)
