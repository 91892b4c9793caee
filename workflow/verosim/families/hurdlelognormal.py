"""Hurdle lognormal. `zero` is the chance of a 0, and `meanlog` and `sdlog` are those of the positive values."""

from typing import ClassVar

from verosim.families.hurdle import Hurdle
from verosim.families.lognormal import Lognormal
from verosim.families.outline import Outline
from verosim.families.support import ZERO_OR_POSITIVE
from verosim.families.zero_inflated import with_zero


class HurdleLognormal(Hurdle):
    name = "hurdlelognormal"
    base = Lognormal()
    parameters = with_zero(base, "positive", moves_mean=True)
    support = ZERO_OR_POSITIVE
    special_cases: ClassVar = {"lognormal": {"zero": 0.0}}
    cures: ClassVar = {"zero": ("lognormal", "loglogistic"), "shape": ("hurdlegamma",)}
    default_order = 61

    def suits(self, response: Outline) -> bool:
        return "with_zeros" in response.shapes
