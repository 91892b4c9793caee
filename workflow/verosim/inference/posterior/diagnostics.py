"""The diagnostics that come from arviz-stats. Chains are arrays by chain and draw."""

from typing import Any

import numpy as np
from arviz_stats.base.array import array_stats

from verosim.arrays import Floats

_ARVIZ: Any = array_stats


def pareto_smoothed(log_ratios: Floats) -> tuple[Floats, float]:
    """Importance weights that sum to 1, and the shape k of their tail."""
    # psislw negates its input, as it was written for leaving observations out.
    log_weights, shape = _ARVIZ.psislw(-log_ratios)
    return np.exp(log_weights), float(np.nan_to_num(shape, nan=np.inf))


def effective_size(chains: Floats) -> float:
    """For estimating the mean."""
    return float(_ARVIZ.ess(chains, method="mean"))


def r_hat(chains: Floats) -> float:
    """Rank-normalised, folded and of split chains."""
    return float(np.nan_to_num(_ARVIZ.rhat(chains), nan=np.inf))
