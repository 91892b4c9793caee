"""A whole turn added to a level's direction changes no likelihood, so a posterior has a copy at every turn.

Its limits mean something only once the copies are laid on one another.
"""

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.families.circular import resultant
from verosim.families.support import wrapped
from verosim.models.interface import Model
from verosim.models.regression import regression


def periodic_places(model: Model) -> Integers:
    """The terms of an angle's formula whose column is only 0, 1 or -1: the intercept, and those of factors."""
    own, places = regression(model), list[int]()
    for rule in own.structure.rules:
        if rule.parameter.is_angle and rule.formula and rule.is_direct:
            at = own.structure.predictors[rule.predictor].at
            assert at
            is_indicator = np.isin(at(own.sample.covariates), (-1, 0, 1)).all(axis=0)
            places += list(own.structure.slices[rule.predictor].start + np.flatnonzero(is_indicator))
    return np.array(places, np.intp)


def centres(angles: Floats, weights: Floats) -> Floats:
    """The mean direction of each column."""
    return resultant(np.nan_to_num(angles).T, weights[None])[0].ravel()


def around(angles: Floats, centre: Floats) -> Floats:
    """The same directions, within half a turn of the centre."""
    return centre + wrapped(angles - centre)
