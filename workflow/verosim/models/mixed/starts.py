"""Where the search for a mixed model's maximum starts."""

import numpy as np

from verosim.arrays import Floats
from verosim.models.equal_peaks import EqualPeaks
from verosim.models.independent.model import Independent
from verosim.models.independent.small_sample import is_normal_linear
from verosim.models.independent.starts import typical_values
from verosim.models.mixed.covariance import Covariance
from verosim.numerics.newton import climb
from verosim.numerics.objective import renumbered
from verosim.numerics.optimum import Ending

_USUAL_SD = 0.5
"""Of an effect, in its predictor's unit."""
_UNKNOWN_SD = 0.15
"""The same for a coefficient of an expression, whose unit is its own size."""
_WIDE_ANGLES, _WIDEST_START = 0.8, 2.0
"""Standard deviations of the clusters' directions, in radians."""
_ROUGH = 1e-3
_MOST_SCATTERED = 4
_MANY_ROWS = 5_000
"""With more, moments are a close start, and each step that they save takes a large factor."""


def first_start(fixed: Independent, covariance: Covariance) -> Floats:
    """The fit without random effects, unless that is a boundary, and moderate uncorrelated effects."""
    start = fixed.starts[0]
    if not fixed.faults and len(fixed.coefficients) and fixed.interval_methods != ["t"]:
        starts = np.concatenate(fixed.first_starts(np.zeros(1, int)))
        # Which of an expression's peaks is the highest is for all the rows to say.
        objective = renumbered(
            fixed.objective if fixed.structure.is_nonlinear else fixed.pilot, np.zeros(len(starts), int)
        )
        best = climb(objective, starts, fixed.geometry.obstacles, _ROUGH).best_of(1)
        EqualPeaks(fixed, fixed.objective, best, np.zeros(1, int)).move_to_nearest()
        start = best.theta if best.ending[0] == Ending.PEAK else start
    sds = [
        _UNKNOWN_SD if fixed.structure.predictors[each.predictor].unknown else _USUAL_SD
        for each in covariance.terms
        for _ in each.names
    ]
    own = np.where(covariance.is_diagonal, np.log(sds)[covariance.entries[0]], 0.0)
    start = np.append(start, own[None], axis=1)
    lead = fixed.structure.rules[0]
    if covariance.terms and lead.parameter.is_angle and lead.is_direct and not fixed.faults:
        _spread_around_circle(fixed, covariance, start)
    if fixed.rows.width > _MANY_ROWS and is_normal_linear(fixed.structure) and not fixed.faults:
        _split_variance(fixed, covariance, start)
    return start


def _split_variance(fixed: Independent, covariance: Covariance, start: Floats) -> None:
    """Sets several intercepts' variances by moments: each is the mean product of two residuals that share a cluster."""
    terms, rows, size = covariance.terms, fixed.rows, fixed.structure.size
    if len(terms) < 2 or any(term.predictor or term.names != ["Intercept"] for term in terms):
        return
    (y,), weights = fixed.family.prepare(rows.lower, rows.trials_or_one), rows.weights[0]
    residuals, variances = (y - fixed.etas(start[:, :size], rows.source)[0])[0], np.zeros(len(terms))
    squares = weights @ residuals**2
    for number, term in enumerate(terms):
        sums, counts = (np.bincount(term.factor.clusters[rows.source[0]], weights * each) for each in (residuals, 1))
        variances[number] = (sums @ sums - squares) / (counts @ (counts - 1))
    if (variances > 0).all() and (left := 1 - variances.sum() * weights.sum() / squares) > 0:
        start[0, size - 1] += np.log(left) / 2
        start[0, size:] = np.log(np.sqrt(variances) / fixed.basis.units[0, 0])


def _spread_around_circle(fixed: Independent, covariance: Covariance, start: Floats) -> None:
    """Where clusters point far apart, sets their spread and the rows' by moments.

    A search from a small spread would overshoot to where the directions are uniform, and find no slope to follow back.
    """
    structure, rows, term = fixed.structure, fixed.rows, covariance.terms[0]
    if term.predictor != structure.rules[0].predictor or term.names[0] != "Intercept":
        return
    residuals = typical_values(rows, fixed.family) - fixed.etas(start[:, : structure.size], rows.source)[0]
    clusters, vectors = term.factor.clusters[rows.source[0]], (rows.weights * np.exp(1j * residuals))[0]
    directions = np.arctan2(np.bincount(clusters, vectors.imag), np.bincount(clusters, vectors.real))
    # A wrapped normal's mean vector has length exp(-sd² / 2).
    if (sd := np.sqrt(-2 * np.log(np.abs(np.exp(1j * directions).mean())))) > _WIDE_ANGLES:
        units = fixed.basis.units[0]
        start[0, structure.size] = np.log(min(sd, _WIDEST_START) / units[0])
        if structure.rules[1].form == "constant":
            within = fixed.family.starts(residuals - directions[clusters], rows.trials_or_one, rows.weights)[0][1]
            start[0, structure.size - 1] = within.item() / units[-1]


def scattered(fixed: Independent, covariance: Covariance, start: Floats, round_number: int) -> list[Floats]:
    """Few, as each costs an integral for every cluster."""
    size, rng = fixed.structure.size, np.random.default_rng(round_number)
    return [
        np.append(each, start[:, size:] + rng.normal(0, np.where(covariance.is_diagonal, 1, _USUAL_SD)), axis=1)
        for each in fixed.scattered(start[:, :size], round_number)[:_MOST_SCATTERED]
    ]
