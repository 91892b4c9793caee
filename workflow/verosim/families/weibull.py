"""Weibull: P(Y > y) = exp(-(y / scale)^shape), for y > 0."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.families.base import Eta, Parameter, Size, average, mean_and_variance
from verosim.families.location_scale import LocationScale
from verosim.families.outline import Outline
from verosim.families.support import POSITIVE


class Weibull(LocationScale):
    name = "weibull"
    parameters = (Parameter("scale", "log", moves="distribution", sign=1), Parameter("shape", "log"))
    support = POSITIVE
    regression_scale = "log"
    special_cases: ClassVar = {"exponential": {"shape": 1.0}}
    default_order = 53
    sign = 1.0
    standard_link = "cloglog"

    def suits(self, response: Outline) -> bool:
        return "positive" in response.shapes

    def standard(self, z: Floats) -> Iterator[Any]:
        hazard = np.exp(z)
        yield z - hazard
        yield from (1 - hazard, -hazard)

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        first, second = (special.gammaln(1 + order * np.exp(-eta[1])) for order in (1, 2))
        mean = np.exp(eta[0] + first)
        return mean, mean**2 * np.expm1(second - 2 * first)

    def log_hazard_slope(self, eta: Eta) -> Floats:
        return -np.exp(eta[1])

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        return self.from_standard(np.log(rng.standard_exponential(size)), eta)

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        logs = np.log(y)
        shape = np.pi / np.sqrt(6 * mean_and_variance(logs, weights)[1])
        # The best scale for that shape, so that no outlier starts far up the exponential.
        top = logs.max(-1, keepdims=True)
        return [(top + np.log(average(np.exp(shape * (logs - top)), weights)) / shape, np.log(shape))]
