"""Hurdle gamma. `zero` is the chance of a 0, and `mean` and `shape` are those of the positive values."""

from typing import ClassVar

from verosim.families.gamma import Gamma
from verosim.families.hurdle import Hurdle
from verosim.families.outline import Outline
from verosim.families.support import ZERO_OR_POSITIVE
from verosim.families.zero_inflated import with_zero


class HurdleGamma(Hurdle):
    name = "hurdlegamma"
    base = Gamma()
    parameters = with_zero(base, "positive", moves_mean=True)
    support = ZERO_OR_POSITIVE
    has_costly_tails = True
    special_cases: ClassVar = {"gamma": {"zero": 0.0}, "exponential": {"zero": 0.0, "shape": 1.0}}
    cures: ClassVar = {"zero": ("gamma", "weibull", "gengamma", "invgaussian"), "shape": ("tweedie", "hurdlelognormal")}
    default_order = 60

    def suits(self, response: Outline) -> bool:
        return "with_zeros" in response.shapes
