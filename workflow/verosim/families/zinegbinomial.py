"""Zero-inflated negative binomial. `mean` and `size` are those of the count part."""

from math import inf
from typing import ClassVar

from verosim.families.negbinomial import NegativeBinomial
from verosim.families.zero_inflated import ZERO, ZeroInflated


class ZeroInflatedNegativeBinomial(ZeroInflated):
    name = "zinegbinomial"
    counts = NegativeBinomial()
    parameters = (*counts.parameters, ZERO)
    special_cases: ClassVar = {
        "negbinomial": {"zero": 0.0},
        "zipoisson": {"size": inf},
        "poisson": {"size": inf, "zero": 0.0},
    }
