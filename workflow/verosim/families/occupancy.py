"""Occupancy (MacKenzie and others, Ecology 83, 2002): a site is occupied with the chance `present`, and a visit to an
occupied site records the species with the chance `detected`."""

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.datasets.sample import Sample
from verosim.families.base import Eta, Parameter, average
from verosim.families.bernoulli import Bernoulli
from verosim.families.surveyed import DETECTED, Surveyed
from verosim.numerics.jet import Jet
from verosim.study.model_settings import ModelSettings


class Occupancy(Surveyed):
    name = "occupancy"
    parameters = (Parameter("present", "logit", equals="mean", moves="mean", sign=1), DETECTED)
    state = Bernoulli()
    support = state.support
    most = 1
    mean_of = "occupancy"
    has_trials = True

    def for_model(self, sample: Sample, settings: ModelSettings) -> "Occupancy":
        return Occupancy(settings.unit or "")

    def thinned(self, lead: Jet, log_missed: Jet) -> Jet:
        unseen = Jet.of(lead + log_missed)
        chance, other = special.expit(unseen.value), special.expit(-unseen.value)
        log_chance = unseen.through(special.log_expit(unseen.value), other, -chance * other)
        return Jet.of(np.log(-np.expm1(log_missed)) - log_missed + log_chance)

    def tail_cost(self, trials: float) -> float:
        return 3.0

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        """A visit's chance is the product of the two. It is shared evenly, or put down mostly to one of them."""
        share = np.clip(average(y, weights), 0.01, 0.9)
        return [(special.logit(share**power), special.logit(share ** (1 - power))) for power in (0.5, 0.85, 0.15)]
