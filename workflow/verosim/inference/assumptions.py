"""The checks that need no refits: of unequal spread, clusters, correlated neighbours and proportional hazards."""

from typing import NamedTuple

import numpy as np

from verosim.inference.fits import Fits
from verosim.inference.hazards import changing_hazards
from verosim.inference.robust.evidence import NOTABLE_INFLATION
from verosim.inference.robust.suspects import Suspect
from verosim.inference.robust.widening import Widening

SPREAD, CLUSTERS, SERIAL, SPATIAL = "spread", "clusters", "serial", "spatial"
HAZARDS, INFLUENCE = "hazards", "influence"
NOTABLE_CORRELATION = 0.1
_NOTABLE_SPREAD = 1.3
"""The ratio of two standard deviations at which unequal groups' intervals can be a tenth too narrow."""
_LEAST_ROWS = 8


class Assumption(NamedTuple):
    check: str
    statistic: float
    p_value: float
    """It allows for the other columns that were tried."""
    is_large: bool
    column: str


@np.errstate(all="ignore")
def assumptions(fits: Fits, member: int) -> list[Assumption]:
    """Each check is about the column that shows its misfit most clearly."""
    suspects = Widening.of(fits).suspects
    if not suspects or fits.model.counts[member] < _LEAST_ROWS:
        return []
    found = []
    for check in (SPREAD, CLUSTERS, SERIAL, SPATIAL):
        tested = [each for each in suspects.all if each.cause == check and not np.isnan(each.test.statistic[member])]
        if tested:
            found.append(_of_suspect(min(tested, key=lambda each: each.test.p_value[member]), member))
    scores, description = suspects.residuals.scores, fits.model.description
    if scores.log_hazards is not None:
        is_row = suspects.residuals.row_counts[member] > 0
        sample = scores.sample.take(scores.source[member, is_row])
        log_hazards = scores.log_hazards[member, np.flatnonzero(is_row)]
        if tests := changing_hazards(sample, log_hazards, description.covariates, description.strata):
            name = min(tests, key=lambda name: tests[name][1])
            size, p_value = tests[name]
            found.append(Assumption(HAZARDS, size, min(p_value * len(tests), 1), size > NOTABLE_CORRELATION, name))
    return found


def _of_suspect(suspect: Suspect, member: int) -> Assumption:
    statistic, p_value = (float(each[member]) for each in suspect.test)
    is_large = statistic > (_NOTABLE_SPREAD if suspect.cause == SPREAD else NOTABLE_CORRELATION)
    if suspect.totals:
        is_large = 1 + (suspect.totals.typical_size[member] - 1) * statistic > NOTABLE_INFLATION
    return Assumption(suspect.cause, statistic, p_value, bool(is_large), suspect.name)
