"""Hurdle negative binomial. `zero` is the chance of a 0; `mean` and `size` are those before the zeros are cut off."""

from math import inf
from typing import ClassVar

from verosim.families.hurdle import Hurdle
from verosim.families.negbinomial import NegativeBinomial
from verosim.families.support import COUNTS
from verosim.families.zero_inflated import with_zero


class HurdleNegativeBinomial(Hurdle):
    name = "hurdlenegbinomial"
    base = NegativeBinomial()
    parameters = with_zero(base, "positive", moves_mean=False)
    support = COUNTS
    takes_exposure = True
    special_cases: ClassVar = {"hurdlepoisson": {"size": inf}}
    cures: ClassVar = {"few_zeros": ("negbinomial", "zinegbinomial"), "overdispersed": ("hurdlepoisson",)}
