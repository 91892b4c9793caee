"""Log-logistic: P(Y > y) = 1 / (1 + (y / scale)^shape), for y > 0. The median is `scale`.

The mean is infinite unless shape > 1, and the variance unless shape > 2.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from verosim.arrays import Floats
from verosim.families.base import Eta, Parameter, Size, mean_and_variance
from verosim.families.location_scale import LocationScale
from verosim.families.support import POSITIVE
from verosim.numerics.jet import Jet
from verosim.numerics.special import log_expit


class LogLogistic(LocationScale):
    name = "loglogistic"
    parameters = (Parameter("scale", "log", equals="median", moves="distribution", sign=1), Parameter("shape", "log"))
    support = POSITIVE
    mean_may_be_infinite = True
    regression_scale = "log"
    sign = 1.0
    standard_link = "logit"

    def standard(self, z: Floats) -> Iterator[Any]:
        yield 2 * log_expit(z) - z
        yield from (-np.tanh(z / 2), -0.5 / np.cosh(z / 2) ** 2)

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        inverse = np.exp(-eta[1])
        mean = np.where(inverse < 1, np.exp(eta[0]) / np.sinc(inverse), np.inf)
        return mean, np.where(inverse < 0.5, np.exp(2 * eta[0]) / np.sinc(2 * inverse) - mean**2, np.inf)

    def tail_index(self, eta: Sequence[Jet]) -> Any:
        return np.exp(-eta[1])

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        return self.from_standard(rng.logistic(size=size), eta)

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        mean, variance = mean_and_variance(np.log(y), weights)
        return [(mean, np.log(np.pi / np.sqrt(3 * variance)))]
