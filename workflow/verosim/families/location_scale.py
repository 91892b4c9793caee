"""What several families share: a standard variable z = (t(y) - location) × precision."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from verosim.arrays import Floats
from verosim.families.base import Eta, Family, Prepared
from verosim.numerics.jet import Jet
from verosim.numerics.links import LINKS


class LocationScale(Family):
    sign: float
    """The precision is exp(sign × the second parameter)."""
    standard_link: str
    """The link whose inverse is the cdf of z."""

    @abstractmethod
    def standard(self, z: Floats) -> Iterator[Any]:
        """The log-density of z, then its two derivatives, computed only if asked for. None may be z itself."""

    @property
    def on_logs(self) -> bool:
        return self.support.lower == 0

    def prepare(self, y: Floats, trials: Floats) -> Prepared:
        return (np.log(y) if self.on_logs else y,)

    def _standardise(self, t: Floats, eta: Eta) -> tuple[Floats, Floats]:
        precision = np.exp(self.sign * eta[1])
        return (t - eta[0]) * precision, precision

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        z, precision = self._standardise(data[0], eta)
        standard = self.standard(z)
        value = next(standard)
        value += self.sign * eta[1]
        if self.on_logs:
            value -= data[0]
        if not derivatives:
            return Jet(value)
        slope, curvature = standard
        # In place where it can be: with fewer arrays, all stay in the processor's cache.
        mixed, by_scale = z * curvature, z * slope
        mixed += slope
        by_scale += 1
        z *= mixed
        mixed *= -self.sign * precision
        slope *= -precision
        second = {(0, 0): precision**2 * curvature, (0, 1): mixed, (1, 1): z}
        return Jet(value, {0: slope, 1: by_scale if self.sign > 0 else -by_scale}, second)

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        tails = LINKS[self.standard_link].log_tails
        assert tails
        return tails(self._standardise(self.prepare(y, trials)[0], eta)[0])[:2]

    def cdf_derivatives(self, y: Floats, eta: Eta, trials: Floats) -> Jet:
        z, precision = self._standardise(self.prepare(y, trials)[0], eta)
        value, slope = islice(self.standard(z), 2)
        mixed = z * slope + 1
        second = {(0, 0): precision**2 * slope, (0, 1): (-self.sign * precision) * mixed, (1, 1): z * mixed}
        return Jet(value, {0: -precision, 1: self.sign * z}, second)

    def from_standard(self, z: Floats, eta: Eta) -> Floats:
        t: Floats = eta[0] + z * np.exp(-self.sign * eta[1])
        return np.exp(t) if self.on_logs else t

    def quantile(self, q: Floats, eta: Eta, trials: Floats) -> Floats:
        return self.from_standard(LINKS[self.standard_link].forward(q), eta)

    def units(self, eta: Eta) -> Sequence[Floats | float]:
        return [np.exp(-self.sign * eta[1]), 1.0]
