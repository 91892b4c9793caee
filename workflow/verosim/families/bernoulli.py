"""Bernoulli: P(Y = y) = p^y (1 - p)^(1 - y), for y of 0 or 1. A binomial of one trial."""

from verosim.families.binomial import Binomial
from verosim.families.outline import Outline


class Bernoulli(Binomial):
    name = "bernoulli"
    needs_trials = False

    @property
    def general_name(self) -> str:
        return Binomial.name

    def suits(self, response: Outline) -> bool:
        return "binary" in response.shapes
