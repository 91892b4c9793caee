"""Variance inflation factors, generalised to terms of several columns (Fox and Monette, JASA 87, 1992).

They are those of the main effects, with every interaction held at 0. An interaction resembles its parts by as much as
the choice of baselines and origins makes it, which says nothing of the data.
"""

from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.inference.fits import Fits
from verosim.inference.restricted import restricted
from verosim.inference.terms import combination_gradients
from verosim.models.description import Term

_DEPENDENT = 1e-13
"""The least eigenvalue of the coefficients' correlations that is more than rounding."""


def with_inflation(fits: Fits, tests: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The columns of each term's test, with its `vif`."""
    factors = _variance_inflation(fits, tests[0]["member"]) if tests else {}
    return [each | {"vif": factors.get((each["parameter"], each["term"]), np.nan)} for each in tests]


def _variance_inflation(fits: Fits, members: Integers) -> dict[tuple[str, str], Floats]:
    """By parameter and term, for each member. NaN where some coefficient is aliased or on a boundary."""
    description, found = fits.model.description, dict[tuple[str, str], Floats]()
    for definition in (each for each in description.definitions if each.form == "formula"):
        terms = [each for each in description.terms if each.parameter == definition.name]
        terms.sort(key=lambda each: len(each.variables))
        mains = [each for each in terms if len(each.variables) == 1]
        if not mains:
            continue
        edges = list(accumulate((len(each.weights) for each in mains), initial=0))
        correlation, is_sound = _correlation(restricted(fits) or fits, members, terms)
        precision = np.linalg.inv(correlation)[:, : edges[-1], : edges[-1]]
        covariance = np.linalg.inv(precision)
        for term, (first, last) in zip(mains, pairwise(edges), strict=True):
            logs = (np.linalg.slogdet(each[:, first:last, first:last])[1] for each in (precision, covariance))
            found[term.parameter, term.name] = np.where(is_sound, np.exp(sum(logs)), np.nan)
    return found


@np.errstate(all="ignore")
def _correlation(fits: Fits, members: Integers, terms: list[Term]) -> tuple[Floats, Floats]:
    """Of the terms' coefficients, and whether it can be inverted. Where it cannot, it is the identity."""
    maxima, weights = fits.maxima.take(members), np.concatenate([each.weights for each in terms])
    rows = combination_gradients(fits, members, weights)
    of_rows, flat = fits.maxima.take(np.repeat(members, len(weights))), rows.reshape(-1, rows.shape[2])
    is_known = ~of_rows.is_inestimable(flat) & ~of_rows.spread(flat)[1]
    covariance = rows @ maxima.covariance @ rows.mT
    scales = np.linalg.diagonal(covariance) ** -0.5
    correlation = np.nan_to_num(covariance * scales[:, None] * scales[:, :, None], posinf=0, neginf=0)
    is_sound = is_known.reshape(len(members), -1).all(axis=1) & (np.linalg.eigvalsh(correlation)[:, 0] > _DEPENDENT)
    return np.where(is_sound[:, None, None], correlation, np.eye(len(weights))), is_sound
