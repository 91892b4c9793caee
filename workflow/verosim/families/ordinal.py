"""Ordinal, with proportional odds: logit P(Y <= level j) = cut j - location.

The levels are the whole numbers that occur, and `cut2` lies between 2 and the next. Labels count 1, 2, 3... in their
order. The mean is that of these numbers, which the likelihood itself never uses.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from verosim.arrays import Floats, Integers
from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem
from verosim.families.base import Eta, Family, Parameter, Prepared, Size, cdf_through, variables
from verosim.families.cut_points import log_class_probability, starting_cuts
from verosim.families.outline import Outline
from verosim.families.quantiles import TIE
from verosim.families.support import Support
from verosim.numerics.jet import Jet
from verosim.numerics.links import LOGIT

MAX_LEVELS = 30
_LONGEST_RATING_SCALE = 7
_LEAST_ROWS_A_RATING = 5


class Ordinal(Family):
    name = "ordinal"
    default_order = 30
    location = Parameter("location", moves="order", measure="odds_ratio", sign=1, has_intercept=False)
    latent = LOGIT
    """The link whose inverse is the cdf of the variable that is cut."""

    def __init__(self, levels: Sequence[float] = (1, 2, 3, 4, 5)) -> None:
        self.levels = np.array(levels, float)
        self.support = Support(levels[0], levels[-1], discrete=True, includes_lower=True, levels=tuple(levels))
        cuts = (Parameter(f"cut{each:.0f}", sign=-1, is_cut=True) for each in levels[:-1])
        self.parameters = (self.location, *cuts)

    def suits(self, response: Outline) -> bool:
        """Ordered labels, and numbers that look like ratings: every one from 1 to at most 7, in enough rows."""
        if "counts" not in response.shapes or response.sample.exposure is not None or not response.is_exact.all():
            return "labels" in response.shapes
        most = response.most
        is_scale = (
            response.least == 1 and 3 <= most <= _LONGEST_RATING_SCALE and len(np.unique(response.values)) == most
        )
        return is_scale and bool(response.weights.sum() >= _LEAST_ROWS_A_RATING * most)

    def for_sample(self, sample: Sample) -> "Ordinal":
        # A value known to be above 4 needs a level there.
        beyond = 0 if sample.strict is None else sample.strict
        ends = np.concatenate([sample.lower + beyond, sample.upper - beyond])
        levels = np.unique(ends[np.isfinite(ends)])
        if (levels != np.floor(levels)).any() or len(levels) > MAX_LEVELS:
            text = f"an ordinal response has up to {MAX_LEVELS} whole numbers, or labels listed in order under factors"
            raise InputError(Problem("family", f"{text}, and {sample.response} has {len(levels):,} different values."))
        if len(levels) < 2:
            raise InputError(Problem("family", f"{sample.response} has a single value, so there is nothing to order."))
        return type(self)(levels.tolist())

    def _place(self, y: Floats) -> Integers:
        """The number, from 0, of the last level that is at most y."""
        return np.asarray(np.searchsorted(self.levels, y, side="right") - 1)

    def prepare(self, y: Floats, trials: Floats) -> Prepared:
        return (self._place(y),)

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        places = data[0] - 1, data[0]
        ends = self._log_class_probability(
            *variables([_distance(each, eta, False).value for each in places], derivatives)
        )
        is_ordered = (np.diff(np.broadcast_arrays(*eta[1:]), axis=0) >= 0).all(axis=0)
        jet = Jet(np.where(is_ordered, ends.value, -np.inf))
        if not derivatives:
            return jet
        # A row has only its two cuts, so all other mixed derivatives are 0. The location moves both ends.
        mixed = ends.second[0, 1]
        slopes, bends = (ends.first[0], ends.first[1]), (ends.second[0, 0], ends.second[1, 1])
        jet.first[0], jet.second[0, 0] = -slopes[0] - slopes[1], bends[0] + bends[1] + 2 * mixed
        for cut in range(1, len(eta)):
            is_lower, is_upper = (each == cut - 1 for each in places)
            jet.first[cut] = is_lower * slopes[0] + is_upper * slopes[1]
            jet.second[cut, cut] = is_lower * bends[0] + is_upper * bends[1]
            jet.second[0, cut] = -jet.second[cut, cut] - (is_lower | is_upper) * mixed
            if cut > 1:
                jet.second[cut - 1, cut] = is_upper * mixed
        return jet

    def _log_class_probability(self, lower: Jet, upper: Jet) -> Jet:
        return log_class_probability(lower, upper)

    def _tails(self, z: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        assert self.latent.log_tails
        return self.latent.log_tails(z)

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        return self._tails(_distance(self._place(y), eta, False).value)[:2]

    def cdf_derivatives(self, y: Floats, eta: Eta, trials: Floats) -> Jet:
        z = _distance(self._place(y), eta, True)
        return cdf_through(z, *self._tails(z.value)[2:])

    def tail_cost(self, trials: float) -> float:
        return max(1.0, len(self.levels) ** 2 / 10)

    def quantile(self, q: Floats, eta: Eta, trials: Floats) -> Floats:
        return self._level_at(eta[0] + self.latent.forward(q * (1 - TIE)), eta)

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        # E g(Y) is g at the first level, plus each rise of g times the chance of passing that cut.
        beyond = np.stack(np.broadcast_arrays(*(self.latent.inverse(eta[0] - cut) for cut in eta[1:])), axis=-1)
        first, second = (beyond @ np.diff((self.levels - self.levels[0]) ** power) for power in (1, 2))
        return self.levels[0] + first, second - first**2

    def linked_mean(self, eta: Eta) -> Floats:
        """From its distances to both ends, since a mean near one would lose the digits that its profile needs."""
        from_first = to_last = np.asarray(np.finfo(float).tiny)
        for cut, rise in zip(eta[1:], np.diff(self.levels), strict=True):
            from_first = from_first + rise * self.latent.inverse(eta[0] - cut)
            to_last = to_last + rise * self.latent.inverse(cut - eta[0])
        return np.asarray(np.log(from_first) - np.log(to_last))

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        return self._level_at(eta[0] + self._noise(rng, size), eta)

    def _noise(self, rng: np.random.Generator, size: Size) -> Floats:
        return rng.logistic(size=size)

    def _level_at(self, latent: Floats, eta: Eta) -> Floats:
        return np.asarray(self.levels[sum(latent > cut for cut in eta[1:])])

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        log_odds = starting_cuts(self._place(y), len(self.levels), weights)
        cuts = [self.latent.forward(special.expit(each)) for each in log_odds]
        return [(np.zeros_like(cuts[0]), *cuts)]


def _distance(place: Integers, eta: Eta, derivatives: bool) -> Jet:
    """From the location to the cut above each row's level: -inf before the first level, and inf above the last."""
    value, slopes = np.where(place < 0, -np.inf, np.inf), dict[int, Floats | float]({0: -1.0})
    for number, cut in enumerate(eta[1:], 1):
        is_own = place == number - 1
        value = np.where(is_own, cut, value)
        if derivatives:
            slopes[number] = is_own.astype(float)
    return Jet(value - eta[0], slopes if derivatives else {})
