"""Zero-inflated negative binomial. `mean` and `size` are those of the count part."""

from math import inf
from typing import ClassVar

from verosim.families.negbinomial import NegativeBinomial
from verosim.families.outline import Outline
from verosim.families.zero_inflated import ZeroInflated, with_zero


class ZeroInflatedNegativeBinomial(ZeroInflated):
    name = "zinegbinomial"
    counts = NegativeBinomial()
    parameters = with_zero(counts, "counts", moves_mean=True)
    regression_scale = "log"
    takes_exposure = True
    special_cases: ClassVar = {
        "negbinomial": {"zero": 0.0},
        "zipoisson": {"size": inf},
        "poisson": {"size": inf, "zero": 0.0},
    }
    cures: ClassVar = {"many_zeros": ("negbinomial",), "overdispersed": ("zipoisson",)}
    default_order = 23

    def suits(self, response: Outline) -> bool:
        return "counts" in response.shapes and response.has_exactly(0)
