"""Each coefficient's density before and after the data, for figures."""

import numpy as np
import pandas as pd
from scipy import ndimage

from verosim.inference.posterior.priors import JointPrior
from verosim.inference.posterior.sampling import Posterior
from verosim.models.interface import Model

_BINS = 240
_REACH = 0.6
"""How far the curves go past the central 99%, in widths of that interval, so that the prior shows beside them."""
_MOST_REACH = 5.0
"""From the median, in interquartile ranges. A heavy tail would otherwise leave the peak one bin wide."""
_PRIOR_DRAWS = 500


def densities(model: Model, prior: JointPrior, posterior: Posterior) -> pd.DataFrame:
    """The posterior's is a kernel estimate with Silverman's bandwidth, reflected at a limit."""
    frames, weights = [], posterior.draws.weights
    for place, name in enumerate(model.coefficients.names):
        values = posterior.values[:, place]
        shares = [0.005, 0.25, 0.5, 0.75, 0.995]
        least, first, median, third, most = np.quantile(values, shares, weights=weights, method="inverted_cdf")
        margin, reach = _REACH * (most - least), _MOST_REACH * (third - first)
        limits = prior.marginals[place].support if place in prior.marginals else (-np.inf, np.inf)
        ends = max(least - margin, median - reach, limits[0]), min(most + margin, median + reach, limits[1])
        masses, edges = np.histogram(values, _BINS, ends, weights=weights)
        width, x = edges[1] - edges[0], (edges[1:] + edges[:-1]) / 2
        bandwidth = (third - first) / 1.34 * posterior.summary.ess[place] ** -0.2
        after = ndimage.gaussian_filter1d(masses / width, bandwidth / width, mode="reflect")
        before = prior.density(place, x, posterior.prior_draws[:_PRIOR_DRAWS])
        frames.append(pd.DataFrame({**name._asdict(), "x": x, "before": before, "after": after}))
    return pd.concat(frames)
