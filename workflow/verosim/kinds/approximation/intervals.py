"""Five confidence intervals for a proportion, for many counts at once."""

import numpy as np
from scipy import special
from scipy.optimize.elementwise import find_root
from statsmodels.stats.proportion import proportion_confint

from verosim.arrays import Floats
from verosim.models.interface import chi_square_cutoff

# Each of our methods that statsmodels has, with its name there.
STATSMODELS_METHODS = {"wald": "normal", "wilson": "wilson", "exact": "beta", "jeffreys": "jeffreys"}


def proportion_intervals(successes: Floats, trials: Floats, level: float) -> dict[str, tuple[Floats, Floats]]:
    """The lower and upper limits by each method. With no successes or no failures, one limit is 0 or 1."""
    failures, cutoff = trials - successes, chi_square_cutoff(level)
    limits = {
        ours: proportion_confint(successes, trials, 1 - level, theirs) for ours, theirs in STATSMODELS_METHODS.items()
    }
    limits["profile"] = (
        special.expit(_profile_lower_logit(successes, failures, cutoff)),
        special.expit(-_profile_lower_logit(failures, successes, cutoff)),
    )
    return {
        method: (np.where(successes > 0, np.maximum(lower, 0), 0), np.where(failures > 0, np.minimum(upper, 1), 1))
        for method, (lower, upper) in limits.items()
    }


def _profile_lower_logit(successes: Floats, failures: Floats, cutoff: float) -> Floats:
    def excess_deviance(logit: Floats, successes: Floats, failures: Floats) -> Floats:
        expected = (successes + failures) * special.expit(np.stack([logit, -logit]))
        return np.asarray(2 * special.rel_entr(np.stack([successes, failures]), expected).sum(axis=0) - cutoff)

    with np.errstate(divide="ignore"):
        estimate = np.clip(np.log(successes / failures), -100, 100)
    return np.asarray(find_root(excess_deviance, (-200, estimate), args=(successes, failures)).x)
