"""What a mixed model says of each of its clusters."""

from typing import Any

import numpy as np

from verosim.inference.fits import Fits
from verosim.models.mixed.model import Mixed

CLUSTER_COLUMNS = ["parameter", "factor", "level", "term", "estimate", "se"]


def cluster_effects(fits: Fits) -> dict[str, Any]:
    """Columns of a table: each effect's conditional mode in each cluster. Empty without random effects."""
    if not isinstance(fits.model, Mixed):
        return {}
    parts = [
        np.broadcast_arrays(
            *(np.array(each, object) for each in (term.parameter, term.factor.name, term.factor.levels, name)),
            modes,
            errors,
        )
        for term, name, modes, errors in fits.model.conditional(fits.maxima.theta).reported()
    ]
    return dict(zip(CLUSTER_COLUMNS, map(np.concatenate, zip(*parts, strict=True)), strict=True))
