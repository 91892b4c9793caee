"""Hurdle Poisson. `zero` is the chance of a 0, and `mean` is the Poisson's before its zeros are cut off."""

from typing import ClassVar

from verosim.families.hurdle import Hurdle
from verosim.families.poisson import Poisson
from verosim.families.support import COUNTS
from verosim.families.zero_inflated import with_zero


class HurdlePoisson(Hurdle):
    name = "hurdlepoisson"
    base = Poisson()
    parameters = with_zero(base, "positive", moves_mean=False)
    support = COUNTS
    takes_exposure = True
    cures: ClassVar = {"few_zeros": ("poisson", "zipoisson")}
