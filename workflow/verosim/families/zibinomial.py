"""Zero-inflated binomial: site occupancy. `zero` is the share of empty sites, `p` the chance of detection."""

from typing import ClassVar

from verosim.families.binomial import Binomial
from verosim.families.zero_inflated import ZeroInflated, with_zero


class ZeroInflatedBinomial(ZeroInflated):
    name = "zibinomial"
    counts = Binomial()
    parameters = with_zero(counts, "counts", moves_mean=False)
    needs_trials = True
    has_trials = True
    special_cases: ClassVar = {"binomial": {"zero": 0.0}}
    cures: ClassVar = {"many_zeros": ("binomial", "betabinomial")}
