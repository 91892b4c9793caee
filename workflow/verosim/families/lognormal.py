"""Lognormal: log y is normal, with mean `meanlog` and standard deviation `sdlog`. The median is exp(meanlog)."""

import numpy as np

from verosim.arrays import Floats
from verosim.families.base import Eta, Parameter
from verosim.families.normal import Normal
from verosim.families.outline import Outline
from verosim.families.support import POSITIVE


class Lognormal(Normal):
    name = "lognormal"
    parameters = (
        Parameter("meanlog", equals="median", moves="distribution", measure="ratio", sign=1),
        Parameter("sdlog", "log"),
    )
    support = POSITIVE
    regression_scale = "log"
    normal_scale = "log"
    default_order = 51

    def suits(self, response: Outline) -> bool:
        return "positive" in response.shapes

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        spread = np.exp(2 * eta[1])
        mean = np.exp(eta[0] + spread / 2)
        return mean, mean**2 * np.expm1(spread)
