"""A posterior cannot be widened. Where a fit's interval would be, its comparisons count as that much less certain."""

import numpy as np
from scipy import special

from verosim.answers.engine import Answers
from verosim.answers.estimands import Estimands
from verosim.inference.fits import Fits
from verosim.inference.robust.widening import Widening


@np.errstate(all="ignore")
def doubted(fits: Fits, level: float, wanted: Estimands, answers: Answers) -> Answers:
    """`fits` are the same model's, by maximum likelihood."""
    places, members = np.arange(len(wanted)), wanted.members
    gradient = wanted.target(places)(fits.maxima.theta[members], places, order=1).gradient
    margin = Widening.of(fits).margin(members, gradient, level)
    rows = places if wanted.repeats is None else wanted.repeats
    inflation, degrees, cause, column = (
        each[rows] for each in (margin.inflation, margin.degrees, margin.cause, margin.column)
    )
    p_value = 2 * special.stdtr(degrees, -answers["strength"] / np.sqrt(inflation))
    raised = np.fmax(answers["p_adjusted"], wanted.multiplicity.adjusted(p_value, np.floor(degrees)))
    return answers | {
        "p_adjusted": np.where(cause != "", raised, answers["p_adjusted"]),
        "allows_for": cause.astype(object),
        "alike_in": column.astype(object),
    }
