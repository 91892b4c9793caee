"""Lognormal: log y is normal, with mean `meanlog` and standard deviation `sdlog`. The median is exp(meanlog)."""

import numpy as np

from verosim.arrays import Floats
from verosim.families.base import SUPPORTS, Eta, Parameter
from verosim.families.normal import Normal


class Lognormal(Normal):
    name = "lognormal"
    parameters = (Parameter("meanlog"), Parameter("sdlog", "log"))
    support = SUPPORTS["positive"]
    first_is_mean = False
    regression_scale = "log"

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        spread = np.exp(2 * eta[1])
        mean = np.exp(eta[0] + spread / 2)
        return mean, mean**2 * np.expm1(spread)
