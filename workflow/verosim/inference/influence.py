"""How far each row moves the estimates, by one Newton step away from it (Pregibon, Annals of Statistics 9, 1981).

For a normal linear model the step is exact, and its length is Cook's distance.
"""

from typing import NamedTuple

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.inference.fits import Fits
from verosim.inference.robust.residuals import Residuals, stretch
from verosim.inference.robust.widening import Widening

_MOST_OUTLIERS, _ROWS_AN_OUTLIER = 3, 10
_NOTABLE_DISTANCE = 0.5
_NOTABLE_SHIFT = 2.5
"""Squared standard errors by which a row moves the estimates. With few coefficients, Cook's rule is too lax."""


class Outliers(NamedTuple):
    distance: float
    """The greatest of Cook's distances."""
    rows: Integers
    """Those that move the estimates far, the furthest first: places among the member's own rows."""


@np.errstate(all="ignore")
def cooks_distances(fits: Fits, rows: int) -> Floats:
    """For each of the sample's `rows`. NaN for one that fixes a coefficient alone, or in a model that cannot say."""
    residuals, found = Widening.of(fits).residuals, np.full(rows, np.nan)
    if residuals and residuals.scores.shifts is not None:
        distances, is_known = _distances(fits, residuals, slice(None))[0], residuals.squares[0] > 0
        found[residuals.scores.source[is_known]] = distances[is_known]
    return found


@np.errstate(all="ignore")
def outliers(fits: Fits, member: int) -> Outliers | None:
    """A row that inflates a spread counts too, as it can hide an effect. One that occurred several times does not."""
    residuals, most = (
        Widening.of(fits).residuals,
        min(int(fits.model.counts[member]) // _ROWS_AN_OUTLIER, _MOST_OUTLIERS),
    )
    # Where an entry is a whole site, no single line is to blame.
    if not residuals or not most or residuals.scores.shifts is None or fits.model.family.has_units:
        return None
    counts, source = residuals.row_counts[member], residuals.scores.source[member]
    distances, shifts = (each[0] * (counts == 1) for each in _distances(fits, residuals, slice(member, member + 1)))
    far = np.flatnonzero(shifts > max(_NOTABLE_SHIFT, _NOTABLE_DISTANCE * fits.model.sizes[member]))
    far = far[np.argsort(-shifts[far])][:most]
    return Outliers(float(distances.max()), (source[counts > 0] < source[far, None]).sum(axis=1))


def _distances(fits: Fits, residuals: Residuals, members: slice) -> tuple[Floats, Floats]:
    """By member and entry: Cook's, which is of the first predictor; and the squared step of all the coefficients."""
    steps = [
        np.einsum("mce,mce->me", design[members], design[members])
        * (slopes[members] * stretch(leverages[members]) ** 2) ** 2
        for _, design, slopes, _, leverages in residuals.predictors
    ]
    model, coefficients = fits.model, residuals.lead.design[members].any(axis=2).sum(axis=1)
    # Cook's is in units of the unbiased variance.
    unbiasing = np.where(np.array(model.interval_methods[members]) == "t", 1 - coefficients / model.counts[members], 1)
    return steps[0] * (unbiasing / coefficients)[:, None], np.sum(steps, axis=0)
