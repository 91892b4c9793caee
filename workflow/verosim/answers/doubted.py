"""A posterior cannot be widened. Where a fit's interval would be, its comparisons count as that much less certain."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from verosim.answers.engine import Answers, Engine
from verosim.answers.estimands import Estimands
from verosim.arrays import Floats, Integers
from verosim.inference.fits import Fits
from verosim.inference.robust.widening import Widening
from verosim.models.coefficients import Name


@dataclass
class Doubted:
    """An `Engine`. `fits` are the same model's, by maximum likelihood."""

    engine: Engine
    fits: Fits
    members: Integers
    level: float

    def answer(self, wanted: Sequence[Estimands]) -> list[Answers]:
        answers = self.engine.answer(wanted)
        return [self._doubted(each, own) if each.is_tested else own for each, own in zip(wanted, answers, strict=True)]

    def coefficients(self, tested: Collection[Name] = ()) -> Answers:
        return self.engine.coefficients(tested)

    def estimates(self, wanted: Estimands) -> Floats:
        return self.engine.estimates(wanted)

    def screen(self, wanted: Estimands) -> tuple[Floats, Floats]:
        return self.engine.screen(wanted)

    @np.errstate(all="ignore")
    def _doubted(self, wanted: Estimands, answers: Answers) -> Answers:
        places, members = np.arange(len(wanted)), wanted.members
        gradient = wanted.target(places)(self.fits.maxima.theta[members], places, order=1).gradient
        margin = Widening.of(self.fits).margin(members, gradient, self.level)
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
