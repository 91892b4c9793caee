"""Zero-inflated Poisson. `mean` is that of the count part."""

from typing import ClassVar

from verosim.families.outline import Outline
from verosim.families.poisson import Poisson
from verosim.families.zero_inflated import ZeroInflated, with_zero


class ZeroInflatedPoisson(ZeroInflated):
    name = "zipoisson"
    counts = Poisson()
    parameters = with_zero(counts, "counts", moves_mean=True)
    regression_scale = "log"
    takes_exposure = True
    special_cases: ClassVar = {"poisson": {"zero": 0.0}}
    cures: ClassVar = {"many_zeros": ("poisson",)}
    default_order = 22

    def suits(self, response: Outline) -> bool:
        return "counts" in response.shapes and response.has_exactly(0)
