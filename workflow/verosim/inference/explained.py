"""How much of the response's variance a model explains, and what it makes of each row.

| model | measure |
|---|---|
| without random effects | R²: 1 less the squared residuals over those about the mean, on a lognormal's own logarithms |
| with them | R² and ICC on the link's scale (Nakagawa, Johnson and Schielzeth, J. R. Soc. Interface 14, 2017) |
| with a known sd for each row | I² (Higgins and Thompson, Statistics in Medicine 21, 2002) |
"""

from typing import Any

import numpy as np

from verosim.arrays import Floats
from verosim.families.base import Eta, Family, average
from verosim.families.support import wrapped
from verosim.inference.fits import Fits
from verosim.inference.restricted import restricted
from verosim.models.regression import Regression
from verosim.numerics.links import LINKS

MEASURES = ("r2", "r2_conditional", "icc", "i2")
_LATENT_VARIANCES = {"logit": np.pi**2 / 3, "probit": 1.0}


@np.errstate(all="ignore")
def explained(fits: Fits[Regression]) -> dict[str, Floats]:
    """Each of the MEASURES, by member. NaN where it does not apply."""
    model, found = fits.model, dict[str, Any]()
    theta, description = (restricted(fits) or fits).maxima.theta, model.description
    # A series or a field can pass through every row, and what it takes of the variance depends on the span observed.
    applies = len(fits.usable) and not description.processes
    if applies and model.cluster_counts:
        found = _of_clusters(model, theta)
    elif applies and description.has_mean and not (description.mean_of or model.family.support.levels):
        found = _of_rows(model, theta)
    is_usable = np.isin(np.arange(model.members), fits.usable)
    return {name: np.where(is_usable, found.get(name, np.nan), np.nan) for name in MEASURES}


def _of_rows(model: Regression, theta: Floats) -> dict[str, Floats]:
    """Successes count as proportions, each as often as it has trials."""
    rows, family = model.distinct, model.family
    etas, trials = model.etas(theta, rows.source), rows.trials_or_one
    if family.normal_scale:
        observed, fitted = LINKS[family.normal_scale].forward(rows.lower), etas[0]
    else:
        observed, fitted = rows.lower / trials, family.moments(etas, trials)[0] / trials
    weights = np.broadcast_to(rows.weights * trials, (model.members, rows.width))
    observed, is_whole = np.where(weights > 0, observed, 0), rows.is_plain | (rows.rounded_to is not None)
    is_whole = is_whole & (rows.lower == rows.upper).all(axis=1) & (rows.above is None and rows.below is None)
    squares = np.where(weights > 0, weights * (observed - fitted) ** 2, 0)
    if model.has_known_sd:
        cochran = (squares * np.exp(-2 * etas[1])).sum(axis=1)
        return {"i2": np.where(is_whole, np.maximum(1 - (model.counts - model.sizes) / cochran, 0), np.nan)}
    total = np.vecdot(weights, (observed - average(observed, weights)) ** 2)
    is_telling = is_whole & (total > 0) & bool(model.description.covariates)
    return {"r2": np.where(is_telling, 1 - squares.sum(axis=1) / total, np.nan)}


def _of_clusters(model: Regression, theta: Floats) -> dict[str, Floats]:
    if (parts := model.without_effects(theta)) is None:
        return {}
    (etas, added), weights = parts, model.rows.weights
    random, centre = average(added, weights), average(np.broadcast_to(etas[0], weights.shape), weights)
    if model.has_known_sd:
        return {"i2": (random / (random + _typical_variance(model, np.exp(-2 * etas[1]))))[0]}
    fixed = average((etas[0] - centre) ** 2, weights) * weights.sum() / (weights.sum() - 1)
    within = average(np.broadcast_to(_row_variances(model.family, etas, centre, random), weights.shape), weights)
    total = fixed + random + within
    found = {"r2": fixed / total, "r2_conditional": (fixed + random) / total, "icc": random / (random + within)}
    return {name: each[0] for name, each in found.items()}


def _row_variances(family: Family, etas: Eta, centre: Floats, random: Floats) -> Floats | float:
    """What the family's own noise amounts to on the link's scale. On a logarithm's, the lognormal approximation."""
    lead = family.parameters[0]
    if family.normal_scale:
        return np.asarray(np.exp(2 * etas[1]))
    if lead.moves == "order":
        return _LATENT_VARIANCES["logit" if lead.measure == "odds_ratio" else "probit"]
    if family.has_trials and len(etas) == 1:
        return _LATENT_VARIANCES["logit"]
    if lead.link == "log" and lead.moves and not lead.part and family.has_moments:
        mean, variance = family.moments([centre + random / 2, *etas[1:]], np.ones(()))
        return np.asarray(np.log1p(variance / mean**2))
    return np.nan


def _typical_variance(model: Regression, precisions: Floats) -> float:
    """Of a row, where each has its own: the residual degrees of freedom over the trace of the residual precision."""
    counts, source = model.rows.weights[0], model.rows.source[0]
    design = model.formula_weights(model.description.lead.name, model.sample.covariates.iloc[source])
    weights = counts * precisions[0]
    axes, sizes, _ = np.linalg.svd(design * np.sqrt(weights)[:, None], full_matrices=False)
    axes = axes[:, sizes > 1e-10 * sizes[0]]
    return float((counts.sum() - axes.shape[1]) / (weights.sum() - precisions[0] @ (axes**2).sum(axis=1)))


@np.errstate(all="ignore")
def fitted_rows(fits: Fits[Regression]) -> tuple[Floats, Floats]:
    """By member and row: its mean, given its own clusters; and the recorded value less that, if it is exact."""
    model, rows = fits.model, fits.model.rows
    if own := model.row_estimates(fits.maxima.theta):
        return own
    etas = model.etas((restricted(fits) or fits).maxima.theta, rows.source)
    fitted = model.family.moments(etas, rows.trials_or_one)[0] if model.family.has_moments else np.nan
    is_exact = (rows.lower == rows.upper) & (rows.above is None and rows.below is None)
    residual = np.where(is_exact, rows.lower - fitted, np.nan)
    shape = model.members, rows.width
    return np.broadcast_to(fitted, shape), np.broadcast_to(
        wrapped(residual) if model.family.support.circular else residual, shape
    )
