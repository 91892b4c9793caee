"""Five confidence intervals for a proportion, for many counts at once."""

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.inference.conjugate.distributions import Beta


def proportion_intervals(successes: Floats, trials: Floats, level: float) -> dict[str, tuple[Floats, Floats]]:
    """The lower and upper limits by each method."""
    z = special.ndtri((1 + level) / 2)
    failures, p = trials - successes, successes / trials
    variance = p * (1 - p) / trials
    wilson_centre, wilson_half = p + z**2 / (2 * trials), z * np.sqrt(variance + (z / (2 * trials)) ** 2)
    shrink = 1 + z**2 / trials
    limits = {
        "wald": (p - z * np.sqrt(variance), p + z * np.sqrt(variance)),
        "wilson": ((wilson_centre - wilson_half) / shrink, (wilson_centre + wilson_half) / shrink),
        "exact": (Beta(successes, failures + 1).interval(level)[0], Beta(successes + 1, failures).interval(level)[1]),
        "jeffreys": Beta(successes + 0.5, failures + 0.5).interval(level),
        "profile": (
            special.expit(_profile_lower_logit(successes, failures, z**2)),
            special.expit(-_profile_lower_logit(failures, successes, z**2)),
        ),
    }
    return {
        method: (np.where(successes > 0, np.maximum(lower, 0), 0), np.where(failures > 0, np.minimum(upper, 1), 1))
        for method, (lower, upper) in limits.items()
    }


def _profile_lower_logit(successes: Floats, failures: Floats, cutoff: float) -> Floats:
    from scipy.optimize.elementwise import find_root

    def excess_deviance(logit: Floats, successes: Floats, failures: Floats) -> Floats:
        expected = (successes + failures) * special.expit(np.stack([logit, -logit]))
        return np.asarray(2 * special.rel_entr(np.stack([successes, failures]), expected).sum(axis=0) - cutoff)

    with np.errstate(divide="ignore"):
        estimate = np.clip(np.log(successes / failures), -100, 100)
    return np.asarray(find_root(excess_deviance, (-200, estimate), args=(successes, failures)).x)
