"""The tables that have a line for each row of the data: what a model makes of it, and a meta-analysis's forest."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import special

from verosim.answers.engine import Answers
from verosim.answers.reference_grid import cell_names
from verosim.arrays import Integers
from verosim.inference.explained import fitted_rows
from verosim.inference.fits import Fits
from verosim.inference.influence import cooks_distances
from verosim.inference.restricted import restricted
from verosim.models.regression import Regression


def row_columns(fits: Fits[Regression], members: Integers) -> dict[str, Any]:
    """Of these members, each in the order of the file."""
    model, (fitted, residual) = fits.model, fitted_rows(fits)
    source, weights = (np.broadcast_to(each, fitted.shape) for each in (model.rows.source, model.rows.weights))
    member, place = np.nonzero((weights > 0) & np.isin(np.arange(model.members), members)[:, None])
    order = np.lexsort((source[member, place], member))
    at = member[order], place[order]
    columns = {"member": at[0], **model.sample.places(source[at]), "fitted": fitted[at], "residual": residual[at]}
    return columns | {"influence": cooks_distances(fits, len(model.sample))[source[at]]}


def new_study(fits: Fits[Regression], means: Answers, level: float) -> Answers | None:
    """From a meta-analysis's means, the interval that holds the true value of a further study in each cell.

    The variance between studies adds to that of the mean (Higgins, Thompson and Spiegelhalter, JRSS A 172, 2009).
    """
    model = fits.model
    parts = model.without_effects((restricted(fits) or fits).maxima.theta) if model.has_known_sd else None
    if parts is None or np.ptp(parts[1]) > 0 or (means["quantity"] != "mean").any():
        return None
    coefficients = model.sizes[0] - len(model.description.variances)
    degrees = max(min(model.cluster_counts.values()) - coefficients, 1)
    between = special.stdtrit(degrees, (1 + level) / 2) * np.sqrt(parts[1][0, 0])
    found = {"quantity": "new_study", "method": "prediction", "p_value": np.nan, "p_adjusted": np.nan}
    limits = {
        end: means["estimate"] + sign * np.hypot(means[end] - means["estimate"], between)
        for sign, side in ((-1, "lower"), (1, "upper"))
        for end in (side, f"model_{side}", f"settled_{side}")
    }
    return means | limits | {name: np.full_like(means[name], value) for name, value in found.items()}


def forest(fits: Fits[Regression], level: float) -> Iterator[dict[str, Any]]:
    """Each study of a meta-analysis, with its own interval and its share of the precision."""
    model = fits.model
    if not (model.has_known_sd and model.rows.is_plain.all()):
        return
    theta, source, sample = (restricted(fits) or fits).maxima.theta, model.rows.source, model.sample
    etas, between = model.without_effects(theta) or (model.etas(theta, source), np.zeros(1))
    sds, order = np.exp(etas[1][0]), np.argsort(source[0])
    precisions = (model.rows.weights / (sds**2 + between))[0]
    rows, half = source[0, order], special.ndtri((1 + level) / 2) * sds[order]
    # The coarsest factor names the studies.
    factor = min(model.cluster_counts, key=model.cluster_counts.__getitem__, default=None)
    labels = cell_names(sample.labels[factor.split(":")].iloc[rows]) if factor else (rows + 1).astype(str).tolist()
    values, shares = sample.lower[rows], precisions[order] / precisions.sum()
    yield {"label": labels, "estimate": values, "lower": values - half, "upper": values + half, "weight": shares}
