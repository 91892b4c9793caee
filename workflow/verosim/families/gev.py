"""Generalised extreme value: P(Y <= y) = exp(-(1 + shape × z)^(-1 / shape)), with z = (y - location) / scale.

A positive shape is a heavy upper tail, and a negative one an upper limit; the support is where 1 + shape × z > 0.
At shape = 0 it is the Gumbel, through which every formula passes smoothly. The mean is infinite unless shape < 1.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from verosim.arrays import Flags, Floats
from verosim.families.base import Eta, Family, Parameter, Prepared, Size, cdf_through, mean_and_variance, variables
from verosim.families.support import REAL
from verosim.numerics.jet import Jet
from verosim.numerics.links import extreme_value_tails
from verosim.numerics.special import log1p_ratio, log_gamma_remainder


class GeneralisedExtremeValue(Family):
    name = "gev"
    parameters = (Parameter("location", moves="distribution", sign=1), Parameter("scale", "log"), Parameter("shape"))
    support = replace(REAL, varies=True)
    mean_may_be_infinite = True
    regression_scale = "identity"

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        _, log_scale, shape = variables(eta, derivatives)
        t = _as_gumbel(data[0], eta, derivatives)
        jet = Jet.of(-log_scale - (1 + shape) * t - np.exp(-t))
        return jet if np.isfinite(t.value).all() else jet.where(np.isfinite(t.value), Jet(-np.inf))

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        t = _as_gumbel(y, eta, False).value
        above, below = extreme_value_tails(-t)[:2]
        return np.where(t == -np.inf, -np.inf, below), above

    def cdf_derivatives(self, y: Floats, eta: Eta, trials: Floats) -> Jet:
        t = _as_gumbel(y, eta, True)
        return cdf_through(t, np.where(np.isfinite(t.value), -t.value - np.exp(-t.value), -np.inf), np.expm1(-t.value))

    def has_moving_pole(self, eta: Eta) -> Flags:
        return eta[2] < -1

    def quantile(self, q: Floats, eta: Eta, trials: Floats) -> Floats:
        return _from_gumbel(-np.log(-np.log(q)), eta)

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        """From E (1 + shape × z)^k = Γ(1 - k × shape)."""
        shape = eta[2]
        once, twice = log_gamma_remainder(shape), log_gamma_remainder(2 * shape)
        centre, spread = np.euler_gamma + shape * once, 4 * twice - 2 * once
        variance = np.exp(2 * eta[1] + 2 * shape * centre) * spread * special.exprel(shape**2 * spread)
        return np.where(shape < 1, _from_gumbel(centre, eta), np.inf), np.where(shape < 0.5, variance, np.inf)

    def tail_index(self, eta: Sequence[Jet]) -> Any:
        return eta[2]

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        return _from_gumbel(rng.gumbel(size=size), eta)

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        """Gumbels, whose support has no limit. The wide one holds the data also where the shape is fixed or given."""
        mean, variance = mean_and_variance(y, weights)
        scale = np.sqrt(6 * variance) / np.pi
        wide = np.maximum(2 * np.abs(y - mean).max(-1, keepdims=True), scale)
        return [(mean - np.euler_gamma * scale, np.log(scale), 0 * mean), (mean, np.log(wide), 0 * mean)]

    def units(self, eta: Eta) -> Sequence[Floats | float]:
        return [np.exp(eta[1]), 1.0, 0.2]


def _as_gumbel(y: Floats, eta: Eta, derivatives: bool) -> Jet:
    """The standard Gumbel value with the same cdf, log(1 + shape × z) / shape. It is infinite outside the support."""
    location, log_scale, shape = variables(eta, derivatives)
    z = (y - location) * np.exp(-log_scale)
    product = shape * z
    t = Jet.of(z * log1p_ratio(product))
    is_inside = product.value > -1
    return t if is_inside.all() else t.where(is_inside, Jet(np.copysign(np.inf, z.value)))


def _from_gumbel(t: Floats, eta: Eta) -> Floats:
    return np.asarray(eta[0] + np.exp(eta[1]) * t * special.exprel(eta[2] * t))
