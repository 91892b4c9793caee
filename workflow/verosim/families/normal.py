"""Normal: f(y) = exp(-z² / 2) / (sd √(2π)), with z = (y - mean) / sd."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from verosim.arrays import Floats
from verosim.families.base import Eta, Parameter, Size, mean_and_variance
from verosim.families.location_scale import LocationScale
from verosim.families.outline import Outline
from verosim.families.support import REAL
from verosim.numerics.special import LOG_ROOT_TWO_PI


class Normal(LocationScale):
    name = "normal"
    parameters = (Parameter("mean", equals="mean", moves="distribution", sign=1), Parameter("sd", "log"))
    support = REAL
    regression_scale = "identity"
    normal_scale = "identity"
    default_order = 50
    sign = -1.0
    standard_link = "probit"

    def suits(self, response: Outline) -> bool:
        return bool(response.shapes & {"real", "positive"})

    def standard(self, z: Floats) -> Iterator[Any]:
        yield -0.5 * z * z - LOG_ROOT_TWO_PI
        yield from (-z, -1.0)

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        return eta[0], np.exp(2 * eta[1])

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        return self.from_standard(rng.standard_normal(size), eta)

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        mean, variance = mean_and_variance(self.prepare(y, trials)[0], weights)
        return [(mean, np.log(variance) / 2)]
