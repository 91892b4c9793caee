"""Intervals of derived quantities, and of the values that `solve` finds."""

from typing import Any

import numpy as np

from verosim.inference.fits import Fits
from verosim.inference.pairwise import table_of
from verosim.inference.profile.limits import limits
from verosim.inference.targets import Estimands
from verosim.models.interface import chi_square_cutoff


@np.errstate(all="ignore")
def derived_table(fits: Fits, wanted: Estimands, level: float) -> dict[str, Any]:
    """Beside the limits to report, those of the profile at the chi-square cut-off, as coefficients have them."""
    cutoff = np.full(len(wanted), chi_square_cutoff(level))
    profile = limits(fits.model, fits.maxima, wanted.members, wanted.target, [cutoff]).ends[0]
    table = table_of(fits, wanted, level)
    for side, linked in zip(("lower", "upper"), profile, strict=True):
        table[f"profile_{side}"] = wanted.link.inverse(linked)
        # The reported cut-off is never the lower one, so its interval is open wherever the profile's is.
        table[side] = np.where(np.isinf(linked), table[f"profile_{side}"], table[side])
    return table
