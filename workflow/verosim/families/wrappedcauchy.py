"""Wrapped Cauchy: f(y) = (1 - rho²) / (2π (1 + rho² - 2 rho cos(y - direction))), in radians.

`rho` is the mean cosine about the direction, and at rho = 0 it is uniform.
"""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.families.base import Eta, Parameter, Prepared, Size
from verosim.families.circular import DIRECTION, Circular, resultant
from verosim.families.support import TURN, wrapped
from verosim.numerics.jet import Jet

_REWEIGHTINGS = 12


class WrappedCauchy(Circular):
    name = "wrappedcauchy"
    parameters = (DIRECTION, Parameter("rho", "logit"))
    cures: ClassVar = {"shape": ("vonmises",)}

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        """With c = (1 + rho) / (1 - rho) and s = sin²((y - direction) / 2), 2π f = c / (1 + (c² - 1) s)."""
        odds, angle = np.exp(eta[1]), data[0] - eta[0]
        c, stretch, s = 1 + 2 * odds, 4 * odds * (1 + odds), np.sin(angle / 2) ** 2
        divisor = 1 + stretch * s
        value = np.log(c / TURN / divisor)
        if not derivatives:
            return Jet(value)
        # The first and second derivatives of `stretch` by logit rho.
        slope, bend = 4 * odds * c, 4 * odds * (1 + 4 * odds)
        sine, fall = np.sin(angle) / (2 * divisor), slope * s / divisor
        by_direction = stretch * sine
        second = {
            (0, 0): by_direction**2 - stretch * (0.5 - s) / divisor,
            (0, 1): slope * sine / divisor,
            (1, 1): 2 * odds / c**2 + fall**2 - bend * s / divisor,
        }
        return Jet(value, {0: by_direction, 1: 2 * odds / c - fall}, second)

    def log_beyond(self, distance: Floats, eta: Eta) -> Floats:
        c = 1 + 2 * np.exp(eta[1])
        return np.asarray(np.log(np.arctan2(np.cos(distance / 2), c * np.sin(distance / 2)) / np.pi))

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        return eta[0], special.expit(-eta[1])

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        return wrapped(eta[0] + 2 * np.arctan(rng.standard_cauchy(size) / (1 + 2 * np.exp(eta[1]))))

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        """Near the maximum, so that the search does not cross ±π, by the reweighting of Kent and Tyler (1988)."""
        direction, length = resultant(y, weights)
        for _ in range(_REWEIGHTINGS):
            direction, length = resultant(y, weights / (1 - length * np.cos(y - direction)))
        # That length is 2 rho / (1 + rho²).
        return [(direction, special.logit(length / (1 + np.sqrt(1 - length**2))))]

    def units(self, eta: Eta) -> Sequence[Floats | float]:
        return [1 / (4 + np.exp(eta[1])), 1.0]
