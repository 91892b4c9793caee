"""Fresh data from a fitted model, recorded as the real data were: same trials, rounding, limits and censoring."""

from dataclasses import dataclass, replace

import numpy as np

from verosim.arrays import Flags, Floats
from verosim.families.base import Eta, Family
from verosim.families.probability import log_tails
from verosim.families.quantiles import quantile
from verosim.models.rows import Rows
from verosim.models.spans import window
from verosim.models.survival import kaplan_meier

_MOST_REDRAWS = 30
_LEAST_POSITIVE = 1e-300


@dataclass(frozen=True)
class Censoring:
    """When each row would be censored from above: at its own recorded time, or else at a later one.

    The later one is drawn from the reverse Kaplan-Meier curve. A single detection limit is the case of one time.
    """

    own: Floats
    is_censored: Flags
    times: Floats
    survival: Floats
    strict: Flags
    """For each of `times`, whether a count equal to it is still recorded exactly."""

    @staticmethod
    def of(own: Floats, is_censored: Flags, strict: Flags) -> "Censoring":
        times, survival = kaplan_meier(own, is_censored, np.ones(len(own)))
        is_strict = np.append(np.isin(times, own[is_censored & strict]), True)
        return Censoring(own, is_censored, np.append(times, np.inf), survival, is_strict)

    def apply(self, rng: np.random.Generator, y: Floats) -> tuple[Flags, Floats, Flags]:
        """Which values are censored, at what, and whether strictly."""
        first = np.searchsorted(self.times, self.own)
        chance = np.append(1.0, self.survival)[first] * rng.random(y.shape)
        place = np.where(self.is_censored, first, np.maximum(np.searchsorted(-self.survival, -chance), first))
        limit, strict = self.times[place], self.strict[place]
        return np.where(strict, y > limit, y >= limit), limit, strict


class Recorder:
    def __init__(self, rows: Rows, family: Family) -> None:
        """`rows` is one member in which every row counts once."""
        self.rows, self.family = rows, family
        lower, upper = rows.lower[0], rows.upper[0]
        is_exact, is_above, is_below = lower == upper, upper == np.inf, lower == -np.inf
        # Intervals, or a sample with no exact value, do not show how another value would have been recorded.
        self.is_parametric = bool(family.has_draws and is_exact.any() and (is_exact | (is_above ^ is_below)).all())
        self.above = self.below = None
        if self.is_parametric and not is_exact.all():
            own = np.where(is_below, upper, lower)
            strict = np.zeros(len(own), bool) if rows.strict is None else rows.strict[0]
            self.above = Censoring.of(own, is_above, strict) if is_above.any() else None
            self.below = Censoring.of(-own, is_below, strict) if is_below.any() else None

    def samples(self, eta: Eta, rng: np.random.Generator, count: int) -> Rows:
        """`eta` has the parameters at each row, for all samples or for each."""
        rows, size = self.rows, (count, self.rows.width)
        if not self.is_parametric:
            picks = rng.integers(rows.width, size=size) + rows.width * np.arange(count)[:, None]
            return replace(rows, weights=np.bincount(picks.ravel(), minlength=picks.size).reshape(size).astype(float))
        y = self._values(eta, rng, size)
        recorded = y
        if step := rows.rounded_to:
            # The recordable values need not be multiples of the step: they may be the midpoints of classes.
            anchor = rows.lower[rows.lower == rows.upper][0]
            recorded = anchor + np.floor((y - anchor) / step + 0.5) * step
        if self.above is None and self.below is None:
            return replace(rows, lower=recorded, upper=recorded, strict=None)
        lower, upper, strict = recorded, recorded, np.zeros(size, bool)
        if self.above:
            hit, limit, is_strict = self.above.apply(rng, y)
            lower, upper, strict = np.where(hit, limit, lower), np.where(hit, np.inf, upper), hit & is_strict
        if self.below:
            hit, limit, is_strict = self.below.apply(rng, -y)
            lower, upper = np.where(hit, -np.inf, lower), np.where(hit, -limit, upper)
            strict = np.where(hit, is_strict, strict)
        return replace(rows, lower=lower, upper=upper, strict=strict)

    @np.errstate(all="ignore")
    def _values(self, eta: Eta, rng: np.random.Generator, size: tuple[int, int]) -> Floats:
        family, rows, trials = self.family, self.rows, self.rows.trials_or_one
        y, support = family.draw(rng, eta, trials, size), family.support
        # A sample that lacks a category would have had a model with other cut points.
        for _ in range(_MOST_REDRAWS if support.levels else 0):
            if (is_complete := np.all([(y == each).any(axis=1) for each in support.levels], axis=0)).all():
                break
            y = np.where(is_complete[:, None], y, family.draw(rng, eta, trials, size))
        if rows.above is not None or rows.below is not None:
            after, until = window(rows, family)
            if (unseen := (y <= after) | (y > until)).any():
                low, high = (np.exp(log_tails(family, end, eta, trials)[0]) for end in (after, until))
                low, high, after, until, trials, *eta = (
                    np.broadcast_to(each, size)[unseen] for each in (low, high, after, until, trials, *eta)
                )
                drawn = quantile(family, low + (high - low) * rng.random(len(low)), eta, trials)
                y[unseen] = np.clip(drawn, after + 1 if family.discrete else np.nextafter(after, np.inf), until)
        if not (family.discrete or support.point_masses) and np.isfinite(support.lower):
            # A draw can round to the very end of the support, which the density excludes.
            least = max(np.nextafter(support.lower, np.inf), support.lower + _LEAST_POSITIVE)
            np.clip(y, least, np.nextafter(support.upper, -np.inf), out=y)
        return y
