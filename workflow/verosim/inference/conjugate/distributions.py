"""Beta and gamma beliefs about a parameter. Each object holds a whole array of them, one a group."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.numerics.special import log_beta_tails, log_gamma_tails

# Beyond this on the link scale exp() would soon leave the floats.
FAR = 600.0


@dataclass(frozen=True)
class Belief(ABC):
    """Methods named `link_…` take the logit of a proportion or the log of a mean, where the density is log-concave."""

    a: Floats
    b: Floats

    UPPER: ClassVar[float]

    def __getitem__(self, index: object) -> Self:
        return type(self)(self.a[index], self.b[index])  # type: ignore[call-overload]

    @abstractmethod
    def updated(self, count: Floats, size: Floats) -> Self:
        """After seeing `count` events in `size` trials or units of exposure."""

    @abstractmethod
    def mean(self) -> Floats: ...

    @abstractmethod
    def sd(self) -> Floats: ...

    @abstractmethod
    def mode(self) -> Floats:
        """NaN where there is no single one."""

    @abstractmethod
    def log_constant(self) -> Floats:
        """The log of the integral that the density is divided by."""

    @abstractmethod
    def log_density(self, x: Floats) -> Floats: ...

    @abstractmethod
    def tails(self, x: Floats | float) -> tuple[Floats, Floats]:
        """The probabilities below and above, each with its own digits."""

    @abstractmethod
    def quantile(self, q: Floats | float) -> Floats: ...

    @abstractmethod
    def link_peak(self) -> tuple[Floats, Floats]:
        """Where the density peaks, and the width that its curvature there gives."""

    @abstractmethod
    def link_log_height(self, offset: Floats) -> Floats:
        """The log-density this far from the peak, less the peak's: no large terms cancel at a huge a or b."""

    @abstractmethod
    def link_log_tails(self, t: Floats) -> tuple[Floats, Floats]: ...

    def interval(self, level: float) -> tuple[Floats, Floats]:
        """With equal tails."""
        return self.quantile((1 - level) / 2), self.quantile((1 + level) / 2)

    def densest_interval(self, level: float) -> tuple[Floats, Floats]:
        """The highest-density interval. NaN for a U shape, whose densest region is two pieces."""
        from scipy.optimize.elementwise import find_root

        def imbalance(below: Floats, a: Floats, b: Floats) -> Floats:
            belief = type(self)(a, b)
            ends = belief.log_density(belief.quantile(np.stack([below, np.minimum(below + level, 1)])))
            return np.asarray(np.tanh(np.nan_to_num(ends[0]) / 2 - np.nan_to_num(ends[1]) / 2))

        mode = self.mode()
        flat = (self.a == 1) & (self.b == 1)
        below = np.select([mode == 0, mode == self.UPPER, flat], [0, 1 - level, (1 - level) / 2], np.nan)
        inside = (mode > 0) & (mode < self.UPPER)
        found = find_root(imbalance, (0, 1 - level), args=(self.a[inside], self.b[inside]), tolerances={"xatol": 1e-13})
        # Without a change of sign, the ends balance closer to a limit than floats can tell.
        below[inside] = np.where(found.success, found.x, np.where(found.f_bracket[0] > 0, 0, 1 - level))
        return self.quantile(below), self.quantile(np.where(below == 1 - level, 1, below + level))


class Beta(Belief):
    """Density x^(a-1) (1-x)^(b-1) / B(a, b) on 0 to 1."""

    UPPER = 1.0

    def updated(self, count: Floats, size: Floats) -> Self:
        return type(self)(self.a + count, self.b + (size - count))

    def mean(self) -> Floats:
        return np.asarray(self.a / (self.a + self.b))

    def sd(self) -> Floats:
        total = self.a + self.b
        return np.asarray(np.sqrt(self.a / total * self.b / total / (total + 1)))

    def mode(self) -> Floats:
        rise, fall = np.maximum(self.a - 1, 0), np.maximum(self.b - 1, 0)
        with np.errstate(invalid="ignore"):
            peak = rise / (rise + fall)
        return np.select([(self.a < 1) & (self.b == 1), (self.a == 1) & (self.b < 1)], [0.0, 1.0], peak)

    def log_constant(self) -> Floats:
        return np.asarray(special.betaln(self.a, self.b))

    def log_density(self, x: Floats) -> Floats:
        return np.asarray(special.xlogy(self.a - 1, x) + special.xlog1py(self.b - 1, -x) - self.log_constant())

    def tails(self, x: Floats | float) -> tuple[Floats, Floats]:
        inside = np.clip(x, 0, 1)
        return special.betainc(self.a, self.b, inside), special.betaincc(self.a, self.b, inside)

    def quantile(self, q: Floats | float) -> Floats:
        return np.asarray(special.betaincinv(self.a, self.b, q))

    def link_peak(self) -> tuple[Floats, Floats]:
        return np.log(self.a / self.b), np.sqrt(1 / self.a + 1 / self.b)

    def link_log_height(self, offset: Floats) -> Floats:
        def log_mix(share: Floats, t: Floats) -> Floats:
            return np.asarray(np.log1p(share * np.expm1(np.minimum(t, FAR))) + np.maximum(t - FAR, 0))

        total = self.a + self.b
        with np.errstate(divide="ignore"):
            return np.asarray(-self.a * log_mix(self.b / total, -offset) - self.b * log_mix(self.a / total, offset))

    def link_log_tails(self, t: Floats) -> tuple[Floats, Floats]:
        return log_beta_tails(self.a, self.b, t)


class Gamma(Belief):
    """Density b^a x^(a-1) exp(-b x) / Γ(a) above 0: shape a, rate b."""

    UPPER = np.inf

    def updated(self, count: Floats, size: Floats) -> Self:
        return type(self)(self.a + count, self.b + size)

    def mean(self) -> Floats:
        return self.a / self.b

    def sd(self) -> Floats:
        return np.asarray(np.sqrt(self.a) / self.b)

    def mode(self) -> Floats:
        return np.asarray(np.maximum(self.a - 1, 0) / self.b)

    def log_constant(self) -> Floats:
        return np.asarray(special.gammaln(self.a) - self.a * np.log(self.b))

    def log_density(self, x: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.where(x == np.inf, -np.inf, special.xlogy(self.a - 1, x) - self.b * x - self.log_constant())

    def tails(self, x: Floats | float) -> tuple[Floats, Floats]:
        with np.errstate(all="ignore"):
            below, above = np.exp(self.link_log_tails(np.log(np.maximum(x, 0))))
        return below, above

    def quantile(self, q: Floats | float) -> Floats:
        return np.asarray(special.gammaincinv(self.a, q) / self.b)

    def link_peak(self) -> tuple[Floats, Floats]:
        return np.log(self.a / self.b), 1 / np.sqrt(self.a)

    def link_log_height(self, offset: Floats) -> Floats:
        return np.asarray(self.a * (offset - np.expm1(np.minimum(offset, FAR))))

    def link_log_tails(self, t: Floats) -> tuple[Floats, Floats]:
        return log_gamma_tails(self.a, np.minimum(t + np.log(self.b), FAR))
