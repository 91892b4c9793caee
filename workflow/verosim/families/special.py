"""The families that need a model of their own, since a row's likelihood is not a density at one set of formulas."""

import numpy as np

from verosim.arrays import Floats
from verosim.families.base import Eta, Family, Prepared, Size
from verosim.numerics.jet import Jet


class SpecialFamily(Family):
    """Whatever one of them does not define is unknown."""

    has_tails = False
    has_moments = False

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        return Jet(np.nan * (data[0] + eta[0]))

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        return np.nan * (y + eta[0]), np.nan * (y + eta[0])

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        return np.nan * eta[0], np.nan * eta[0]

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        return np.full(size, np.nan)
