"""The budgets that a fit has passed, of those that no answer's `method` shows."""

import math

from verosim.inference.fits import Fits
from verosim.inference.robust.widening import Widening


def shortcuts(fits: Fits) -> list[str]:
    """By their names in `Policy`. Robust variances are made on demand, so ask this after the answers."""
    policy, geometry, maxima = fits.policy, fits.model.geometry, fits.maxima.take(fits.usable)
    is_stepwise = geometry.is_nonlinear or geometry.keeps_to_branch or not maxima.is_regular.all()
    is_held = (maxima.outward.any(axis=1) & maxima.pinning.any(axis=(1, 2))).any() and not geometry.log_sds
    applies = {
        "branched_rows": geometry.is_nonlinear and geometry.work > policy.branched_rows,
        "reopened_rows": is_held and geometry.work > policy.reopened_rows,
        "rough_narrowing": is_stepwise and policy.rough_narrowing < math.inf,
    }
    return [name for name, holds in applies.items() if holds] + sorted(Widening.of(fits).shortcuts)
