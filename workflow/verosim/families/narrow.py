"""The probability of a narrow range, such as a rounded value's, by Gauss-Legendre quadrature of the density.

Where tails are incomplete gamma or beta functions this is many times faster than their difference, and its derivatives
are exact. The last coefficients of the density's Legendre series show where it can be trusted (Trefethen,
Approximation Theory and Approximation Practice, 2013, chapter 19).
"""

import numpy as np
from numpy.polynomial import legendre

from verosim.arrays import Flags, Floats
from verosim.families.base import Eta, Family
from verosim.numerics.jet import Jet

_NODES, _WEIGHTS = legendre.leggauss(5)
_LAST_COEFFICIENTS = (legendre.legvander(_NODES, 4) * (2 * np.arange(5) + 1)).T[3:]
_MOST_COEFFICIENTS = (2e-3, 2e-4)
"""Of degrees 3 and 4, against the mean density. The rule first errs at degree 10, which is then below 1e-9."""
_FAR_FROM_END = 0.3
"""The greatest width, as a share of the distance from the support's end. The nodes miss a weak singularity."""


def is_narrow(family: Family, after: Floats, until: Floats, share: float = _FAR_FROM_END) -> Flags:
    """Whether a range is no wider than that share of its distance from the support's end, where densities bend."""
    middle, width = (after + until) / 2, until - after
    room = np.minimum(middle - family.support.lower, family.support.upper - middle)
    return np.asarray((width > 0) & (width < share * room))


@np.errstate(all="ignore")
def log_integral(
    family: Family, after: Floats, until: Floats, eta: Eta, trials: Floats, derivatives: bool
) -> tuple[Jet, Flags]:
    """log P(after < Y <= until), and where that is accurate."""
    middle, half = (after + until) / 2, (until - after) / 2
    jets = [family.log_density(family.prepare(middle + half * node, trials), eta, derivatives) for node in _NODES]
    central = jets[len(jets) // 2]
    shares = np.stack([weight * np.exp(jet.value - central.value) for weight, jet in zip(_WEIGHTS, jets, strict=True)])
    total = shares.sum(axis=0)
    shares /= total
    is_accurate = is_narrow(family, after, until)
    for row, most in zip(_LAST_COEFFICIENTS, _MOST_COEFFICIENTS, strict=True):
        is_accurate = is_accurate & (np.abs(np.tensordot(row, shares, 1)) < most)

    # The slope of the log of a sum is the mean of its terms' slopes, and its curvature gains their covariance.
    result = Jet(central.value + np.log(total * half))
    for i in central.first:
        result.first[i] = sum(share * jet.first[i] for share, jet in zip(shares, jets, strict=True))
    for share, jet in zip(shares, jets, strict=True):
        apart = {i: slope - result.first[i] for i, slope in jet.first.items()}
        for i, j in ((i, j) for i in apart for j in apart if i <= j):
            term = share * (jet.second.get((i, j), 0.0) + apart[i] * apart[j])
            result.second[i, j] = result.second.get((i, j), 0.0) + term
    return result, is_accurate
