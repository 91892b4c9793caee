"""A whole turn added to a level's direction changes no likelihood, so a posterior has a copy at every turn.

Its limits mean something only once the copies are laid on one another.
"""

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.families.circular import resultant
from verosim.families.support import wrapped
from verosim.models.interface import Model


def periodic_places(model: Model) -> Integers:
    """The terms of an angle's formula whose column is only 0, 1 or -1: the intercept, and those of factors."""
    is_periodic = np.zeros(len(model.coefficients), bool)
    for each in model.description.definitions:
        if each.parameter.is_angle and each.form == "formula" and each.is_direct:
            weights = model.formula_weights(each.name, model.points().frame)
            is_periodic |= weights.any(axis=0) & np.isin(weights, (-1, 0, 1)).all(axis=0)
    return np.flatnonzero(is_periodic)


def centres(angles: Floats, weights: Floats) -> Floats:
    """The mean direction of each column."""
    return resultant(np.nan_to_num(angles).T, weights[None])[0].ravel()


def around(angles: Floats, centre: Floats) -> Floats:
    """The same directions, within half a turn of the centre."""
    return centre + wrapped(angles - centre)
