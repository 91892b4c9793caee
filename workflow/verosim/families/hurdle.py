"""Hurdles: with chance `zero` the value is 0, and otherwise it comes from a base family with its zeros cut off."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.families.base import Eta, Family, Prepared, Size, average
from verosim.families.probability import cdf_from_survival, log_probability, log_tails
from verosim.families.quantiles import quantile
from verosim.numerics.jet import Jet
from verosim.numerics.special import log_expit, log_expit_jet, log_one_minus_exp, log_one_minus_exp_jet

_ZERO = np.zeros(())


class Hurdle(Family):
    base: Family
    regression_scale = "log"

    def _log_positive(self, eta: Eta, derivatives: bool = False) -> Jet:
        """The base family's log-probability of a value above 0."""
        if not self.discrete:
            return Jet(_ZERO)
        at_zero = self.base.prepare(_ZERO, np.ones(()))
        return log_one_minus_exp_jet(self.base.log_density(at_zero, eta[:-1], derivatives))

    def _log_multiplier(self, eta: Eta, derivatives: bool = False) -> Jet:
        """The log of what multiplies the base family's probabilities above 0."""
        logit_zero = Jet.variable(eta[-1], len(eta) - 1, derivatives)
        return Jet.of(log_expit_jet(-logit_zero) - self._log_positive(eta, derivatives))

    def prepare(self, y: Floats, trials: Floats) -> Prepared:
        return y > 0, *self.base.prepare(np.where(y > 0, y, 1.0), trials)

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        positive = self.base.log_density(data[1:], eta[:-1], derivatives) + self._log_multiplier(eta, derivatives)
        return Jet.of(positive).where(data[0], log_expit_jet(Jet.variable(eta[-1], len(eta) - 1, derivatives)))

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        beyond = log_tails(self.base, y, eta[:-1], trials)[1] - self._log_positive(eta).value
        beyond, positive = np.where(y > 0, np.minimum(beyond, 0), 0.0), log_expit(-eta[-1])
        return np.logaddexp(log_expit(eta[-1]), positive + log_one_minus_exp(beyond)), positive + beyond

    def cdf_derivatives(self, y: Floats, eta: Eta, trials: Floats) -> Jet:
        inside = np.where(y > 0, y, 1.0)
        beyond = log_probability(self.base, inside, None, eta[:-1], trials, True) + self._log_multiplier(eta, True)
        return cdf_from_survival(Jet.of(beyond).where(y > 0, log_expit_jet(-Jet.variable(eta[-1], len(eta) - 1))))

    def quantile(self, q: Floats, eta: Eta, trials: Floats) -> Floats | None:
        if self.discrete:
            return None
        share = (q - special.expit(eta[-1])) / special.expit(-eta[-1])
        return np.where(share > 0, quantile(self.base, np.where(share > 0, share, 0.5), eta[:-1], trials), 0.0)

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        mean, variance = self.base.moments(eta[:-1], trials)
        multiplier = np.exp(self._log_multiplier(eta).value)
        return multiplier * mean, multiplier * (variance + (1 - multiplier) * mean**2)

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        y, is_zero = self.base.draw(rng, eta[:-1], trials, size), rng.random(size) < special.expit(eta[-1])
        if self.discrete and (is_cut := (y == 0) & ~is_zero).any():
            # Without the hurdle's zeros. The base's own quantile is lost in rounding where 0 is nearly sure.
            own = [np.broadcast_to(each, size)[is_cut] for each in (*eta[:-1], np.asarray(-np.inf))]
            y[is_cut] = np.maximum(quantile(self, rng.random(is_cut.sum()), own, np.ones(())), 1)
        return np.where(is_zero, 0.0, y)

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        is_positive, half = y > 0, 0.5 / weights.sum(-1, keepdims=True)
        positive = average(is_positive.astype(float), weights)
        own = self.base.starts(np.where(is_positive, y, 1.0), trials, weights * (is_positive | (positive == 0)))
        return [(*each, np.log((1 - positive + half) / (positive + half))) for each in own]

    def units(self, eta: Eta) -> Sequence[Floats | float]:
        return [*self.base.units(eta[:-1]), 1.0]
