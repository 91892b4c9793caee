"""Links between a parameter's natural scale and the whole real line.

They are built from named functions, not lambdas, so that a fit that holds one can be pickled.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.numerics.jet import Jet
from verosim.numerics.special import LOG_ROOT_TWO_PI, log_expits, log_one_minus_exp

Tails = Callable[[Floats], tuple[Floats, Floats, Floats, Floats]]

_LARGEST_LOG_HAZARD = 300.0
"""The square of a larger hazard, which second derivatives hold, would overflow."""
_NEGLIGIBLE_LOG_HAZARD = -40.0
"""Below it, 1 - exp(-hazard) is the hazard to the last digit."""
_WIDE = 700.0
"""e to this power is about the largest float, and its reciprocal about the smallest."""


@dataclass(frozen=True)
class Link:
    name: str
    lower: float
    upper: float
    forward: Callable[[Floats], Floats] = field(compare=False)
    inverse: Callable[[Floats], Floats] = field(compare=False)
    slopes: Callable[[Floats], tuple[Floats, Floats]] = field(compare=False)
    """The first and second derivative of `inverse`."""
    log_tails: Tails | None = field(default=None, compare=False)
    """For a link to probabilities: log p, log (1 - p), log p' and p'' / p', each exact far into the tails."""
    unshifted: "Link | None" = field(default=None, compare=False)
    """The link that it was moved from, to fit another range."""

    def natural(self, linked: Jet) -> Jet:
        value = self.inverse(linked.value)
        return linked.through(value, *self.slopes(linked.value)) if linked.first else Jet(value)

    def linked(self, natural: Jet) -> Jet:
        value = self.forward(natural.value)
        slope, curvature = self.slopes(value)
        return natural.through(value, 1 / slope, -(curvature / slope) / slope**2)

    def for_averages(self, typical: Floats) -> tuple["Link", Floats]:
        """A link, and signs for the linked values, that give the same averages and keep their digits near an end."""
        link = self.unshifted or self
        return link, np.where((typical > 0) & (link == LOGIT), -1.0, 1.0)

    def log_odds(self, linked: Jet) -> Jet:
        """The logit of the probability, without rounding it to 0 or 1 on the way."""
        assert self.log_tails
        log_p, log_q, log_slope, bend = self.log_tails(linked.value)
        up, down = np.exp(log_slope - log_p), np.exp(log_slope - log_q)
        return linked.through(log_p - log_q, up + down, (up + down) * (bend - up + down))


@dataclass(frozen=True)
class _Rescaled:
    """The functions of a link whose natural values are origin + width × those of another."""

    link: Link
    origin: float
    width: float

    def forward(self, natural: Floats) -> Floats:
        return self.link.forward((natural - self.origin) / self.width)

    def inverse(self, linked: Floats) -> Floats:
        return self.origin + self.width * self.link.inverse(linked)

    def slopes(self, linked: Floats) -> tuple[Floats, Floats]:
        slope, curvature = self.link.slopes(linked)
        return self.width * slope, self.width * curvature


def link_between(lower: float, upper: float) -> Link:
    """The link for values in this range: the identity, or a log or logit moved to fit it."""
    for link in (IDENTITY, LOG, LOGIT):
        if (link.lower, link.upper) == (lower, upper):
            return link
    if np.isinf(lower):
        moved = _Rescaled(LOG, upper, -1.0)
    else:
        moved = _Rescaled(LOG, lower, 1.0) if np.isinf(upper) else _Rescaled(LOGIT, lower, upper - lower)
    name = f"shifted_{moved.link.name}"
    return Link(name, lower, upper, moved.forward, moved.inverse, moved.slopes, unshifted=moved.link)


def _probability_link(name: str, forward: Callable[[Floats], Floats], tails: Tails) -> Link:
    return Link(name, 0, 1, forward, partial(_probability, tails), partial(_probability_slopes, tails), tails)


def _probability(tails: Tails, x: Floats) -> Floats:
    return np.exp(tails(x)[0])


def _probability_slopes(tails: Tails, x: Floats) -> tuple[Floats, Floats]:
    _, _, log_slope, bend = tails(x)
    return np.exp(log_slope), np.exp(log_slope) * bend


@np.errstate(over="ignore")
def _logistic(x: Floats) -> Floats:
    """Several times faster than SciPy's, or than by way of the tails."""
    result: Floats = 1 / (1 + np.exp(np.negative(x)))
    return result


def _logistic_tails(x: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    log_p, log_q = log_expits(x)
    return log_p, log_q, log_p + log_q, -np.tanh(x / 2)


def _normal_tails(x: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    return special.log_ndtr(x), special.log_ndtr(-x), -x * x / 2 - LOG_ROOT_TWO_PI, -x


def extreme_value_tails(x: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Those of p = 1 - exp(-exp(x)), where x is the log of a cumulative hazard."""
    hazard = np.exp(np.minimum(x, _LARGEST_LOG_HAZARD))
    return np.where(x < _NEGLIGIBLE_LOG_HAZARD, x, log_one_minus_exp(-hazard)), -hazard, x - hazard, 1 - hazard


def _complementary_log_log(p: Floats) -> Floats:
    return np.log(-np.log1p(-p))


def _identity_slopes(x: Floats) -> tuple[Floats, Floats]:
    return np.ones_like(x), np.zeros_like(x)


def _exp_slopes(x: Floats) -> tuple[Floats, Floats]:
    return np.exp(x), np.exp(x)


def _sinh_slopes(x: Floats) -> tuple[Floats, Floats]:
    return np.cosh(x), np.sinh(x)


IDENTITY = Link("identity", -np.inf, np.inf, np.positive, np.positive, _identity_slopes)
LOG = Link("log", 0, np.inf, np.log, np.exp, _exp_slopes)
LOGIT = replace(_probability_link("logit", special.logit, _logistic_tails), inverse=_logistic)
SINH = Link("sinh", -np.inf, np.inf, np.arcsinh, np.sinh, _sinh_slopes)
"""Even near zero and logarithmic far from it, so that a search can cross zero and also reach infinity."""


def _wide_arcsinh(y: Floats) -> Floats:
    return np.asarray(np.sign(y) * (np.log(np.abs(y) + np.hypot(y, 2 * np.exp(-_WIDE))) - np.log(2) + _WIDE))


def _wide_sinh(x: Floats) -> Floats:
    return np.asarray(np.exp(x - _WIDE) - np.exp(-x - _WIDE))


def _wide_sinh_slopes(x: Floats) -> tuple[Floats, Floats]:
    return np.exp(x - _WIDE) + np.exp(-x - _WIDE), _wide_sinh(x)


WIDE_SINH = Link("sinh", -np.inf, np.inf, _wide_arcsinh, _wide_sinh, _wide_sinh_slopes)
"""The same, logarithmic over nearly the whole range of floats."""

LINKS = {
    link.name: link
    for link in (
        IDENTITY,
        LOG,
        LOGIT,
        _probability_link("probit", special.ndtri, _normal_tails),
        _probability_link("cloglog", _complementary_log_log, extreme_value_tails),
        link_between(1, 2),
    )
}
