"""How far each row moves the estimates, by one Newton step away from it (Pregibon, Annals of Statistics 9, 1981).

For a normal linear model the step is exact, and its length is Cook's distance.
"""

import numpy as np

from verosim.arrays import Floats
from verosim.inference.fits import Fits
from verosim.inference.robust.residuals import Residuals, stretch


def row_shifts(residuals: Residuals) -> Floats:
    """By member, direction and entry: what leaving it out once takes from the first predictor's whitened estimates."""
    lead = residuals.lead
    return np.asarray(lead.design * (lead.slopes * stretch(lead.leverages) ** 2)[:, None])


@np.errstate(all="ignore")
def cooks_distances(fits: Fits, rows: int) -> Floats:
    """For each of the sample's `rows`. NaN for one that fixes a coefficient alone, or in a model that cannot say."""
    model, found = fits.model, np.full(rows, np.nan)
    scores = model.scores(fits.maxima.theta)
    if scores is None or not scores.predictors or scores.shifts is None:
        return found
    residuals = Residuals.of(scores, np.nan_to_num(fits.maxima.covariance, posinf=0, neginf=0))
    coefficients = residuals.lead.design.any(axis=2).sum(axis=1)
    # Cook's is in units of the unbiased variance.
    unbiasing = np.where(np.array(model.interval_methods) == "t", 1 - coefficients / model.counts, 1)
    distances = (row_shifts(residuals) ** 2).sum(axis=1) * (unbiasing / coefficients)[:, None]
    is_known = residuals.squares[0] > 0
    found[scores.source[is_known]] = distances[is_known]
    return found
