"""Zero-inflated Poisson. `mean` is that of the count part."""

from typing import ClassVar

from verosim.families.poisson import Poisson
from verosim.families.zero_inflated import ZERO, ZeroInflated


class ZeroInflatedPoisson(ZeroInflated):
    name = "zipoisson"
    counts = Poisson()
    parameters = (*counts.parameters, ZERO)
    special_cases: ClassVar = {"poisson": {"zero": 0.0}}
