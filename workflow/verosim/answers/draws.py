"""The engine of a posterior: every estimand is worked out at each draw. An estimate is a posterior median."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from verosim.answers.doubted import doubted
from verosim.answers.engine import Answers, answers_to, coefficient_label, within_half_a_turn
from verosim.answers.estimands import Estimands, Functions, Label
from verosim.answers.means import InCells
from verosim.answers.multiplicity import Multiplicity, Single
from verosim.arrays import ONLY, Flags, Floats, Integers
from verosim.families.support import turns_to_wrap
from verosim.inference.fits import Fits
from verosim.inference.maxima import leans_on
from verosim.inference.posterior.angles import around, centres
from verosim.inference.posterior.draws import Summary
from verosim.inference.posterior.sampling import Posterior
from verosim.models.coefficients import Name
from verosim.numerics.jet import Jet

_CHUNK_VALUES = 30_000
_SUMMARY_WORK = 40
"""An estimand's summary costs about as much as so many rows of a likelihood."""
_BAND_DRAWS = 1000
"""Enough for a figure, and for choosing among estimands."""


@dataclass(frozen=True)
class AtDraws:
    """The `Quantities` of a sampler, which draws until each has enough effective draws."""

    wanted: Sequence[Estimands]
    pieces: list[dict[Hashable, Floats]] = field(default_factory=list)
    """The functions' values in each call."""

    @property
    def work(self) -> int:
        rows = {key: each.functions.rows for each in self.wanted for key in each.functions.keys}
        return sum(rows.values()) + _SUMMARY_WORK * sum(map(len, self.wanted))

    def __call__(self, theta: Floats) -> Floats:
        """By draw and estimand, in natural units."""
        known: dict[Hashable, Floats] = {}
        columns = [each.natural(_linked(each, theta, known)) for each in self.wanted]
        self.pieces.append(known)
        return np.concatenate([np.empty((len(theta), 0)), *columns], axis=1)

    def known(self, draws: int) -> dict[Hashable, Floats]:
        """At so many draws, which are the last: a sampler that fails starts afresh."""
        return {key: np.concatenate([piece[key] for piece in self.pieces])[-draws:] for key in self.pieces[-1]}


def _linked(wanted: Estimands, theta: Floats, known: dict[Hashable, Floats]) -> Floats:
    """By draw and estimand, on the estimands' own axis. `known` keeps the functions that others share."""
    values = np.empty((len(theta), len(wanted.functions)))
    for number in np.unique(wanted.places):
        values[:, number] = _function(wanted.functions, number, theta, known)
    parts = [values[:, each] for each in wanted.places.T]
    return Jet.of(wanted.combine(*map(Jet, parts))).value if wanted.combine else parts[0]


def _function(functions: Functions, number: int, theta: Floats, known: dict[Hashable, Floats]) -> Floats:
    if (key := functions.keys[number]) in known:
        return known[key]
    if number and isinstance(functions, InCells) and functions.unaveraged:
        own, first = (_function(functions.unaveraged, each, theta, known) for each in (number, 0))
        known[key] = _function(functions, 0, theta, known) + own - first
    else:
        # A target of one function copies no design for each draw.
        target = functions.build(np.array([number]))
        pieces = np.array_split(theta, min(-(-len(theta) * functions.rows // _CHUNK_VALUES), len(theta)))
        known[key] = np.concatenate([target(each, np.zeros(len(each), int), order=0).value for each in pieces])
    return known[key]


def _unbroken(wanted: Estimands, theta: Floats, known: dict[Hashable, Floats]) -> Floats:
    """As `_linked`. The draws of an angle may lie whole turns apart, and are brought together."""
    values = _linked(wanted, theta, known)
    return around(values, centres(values, np.ones(len(values)))) if wanted.is_angle else values


class DrawsEngine:
    def __init__(
        self, posterior: Posterior, level: float, sampled: AtDraws, rng: np.random.Generator, fits: Fits
    ) -> None:
        """`sampled` is what the sampler was given, whose values the posterior holds. `fits` judge the noise."""
        self._fits = fits
        self.posterior, self.level, self.members = posterior, level, ONLY
        self._size = len(posterior.model.coefficients)
        ends = self._size + np.cumsum([0, *map(len, sampled.wanted)])
        self._columns = {each: slice(*ends[number : number + 2]) for number, each in enumerate(sampled.wanted)}
        self._known = sampled.known(len(posterior.theta))
        """The two values that an effect or a claim compares have mostly been worked out for the sampler."""
        self.few = posterior.theta[posterior.draws.resampled(rng, _BAND_DRAWS)]

    def values(self, wanted: Estimands) -> Floats:
        """By draw and estimand, in natural units."""
        if wanted in self._columns:
            return self.posterior.values[:, self._columns[wanted]]
        return wanted.natural(_unbroken(wanted, self.posterior.theta, self._known))

    @np.errstate(all="ignore")
    def answer(self, wanted: Sequence[Estimands]) -> list[Answers]:
        return [self._band(each) if each.priority == "aside" else self._answer(each) for each in wanted]

    def coefficients(self, tested: Collection[Name] = ()) -> Answers:
        names, own = self.posterior.model.coefficients.names, slice(self._size)
        summary = Summary(*(each[own] for each in self.posterior.summary))
        found = self._compared(self.posterior.values[:, own], summary, np.zeros(self._size), Single())
        is_tested = np.array([name in tested for name in names])
        found = {name: np.where(is_tested, each, np.nan) for name, each in found.items()}
        return _summarised(coefficient_label(names, 1), summary, None, se=summary.sd, **found)

    def estimates(self, wanted: Estimands) -> Floats:
        return np.asarray(self.answer([wanted])[0]["estimate"])

    @np.errstate(all="ignore")
    def screen(self, wanted: Estimands) -> tuple[Floats, Floats]:
        lower, median, upper = np.nanquantile(_unbroken(wanted, self.few, {}), special.ndtr([-1, 0, 1]), axis=0)
        median += turns_to_wrap(median) if wanted.is_angle else 0
        return np.where(self._is_of_prior(wanted), np.nan, median), (upper - lower) / 2

    def _is_of_prior(self, wanted: Estimands) -> Flags:
        """Whether no row bears on each. A posterior has an answer even there, but no finding may rest on it."""
        model, rows = self.posterior.model, np.arange(len(wanted))
        if not model.coefficients.aliased.any():
            return np.zeros(len(wanted), bool)
        gradient = wanted.target(rows)(model.starts[0][wanted.members], rows, order=1).gradient
        return leans_on(gradient, model.coefficients.aliased)

    def _answer(self, wanted: Estimands) -> Answers:
        values, found = self.values(wanted), {}
        if wanted in self._columns:
            summary = Summary(*(each[self._columns[wanted]] for each in self.posterior.summary))
        else:
            summary = self.posterior.draws.summary(values, self.level)
        if wanted.is_tested:
            null = -turns_to_wrap(summary.median) if wanted.is_angle else wanted.natural(np.zeros(len(wanted)))
            found = self._compared(values, summary, null, wanted.multiplicity)
            found["is_of_prior"] = self._is_of_prior(wanted)
        answers = _summarised(wanted.label, summary, wanted.repeats, **found)
        if wanted.is_tested and self._fits.policy.widens and len(self._fits.usable):
            answers = doubted(self._fits, self.level, wanted, answers)
        return within_half_a_turn(answers) if wanted.is_angle else answers

    def _compared(
        self, values: Floats, summary: Summary, null: Floats, multiplicity: Multiplicity
    ) -> dict[str, Floats]:
        """The draws cannot tell two tiny probabilities apart, so the order of evidence comes from the limits."""
        probability = [self.posterior.draws.chance(np.heaviside(each, 0.5))[0] for each in (values - null).T]
        ends = np.stack([summary.median, np.where(summary.median > null, summary.lower, summary.upper)])
        median, limit = np.where(null == 1, np.log(ends), ends - null)
        strength = special.ndtri((1 + self.level) / 2) * np.abs(median / (median - limit))
        doubt = multiplicity.adjusted(2 * special.ndtr(-strength), np.full(len(null), np.inf))
        return {"probability": np.array(probability), "strength": strength, "p_adjusted": doubt}

    def _band(self, wanted: Estimands) -> Answers:
        shares = [0.5, (1 - self.level) / 2, (1 + self.level) / 2]
        values = _unbroken(wanted, self.few, {})
        ends = np.quantile(values, shares, axis=0, method="inverted_cdf")
        if points := wanted.band_points:
            # The pointwise limits are stretched until so many of the drawn curves lie wholly within them.
            reaches = np.fmax(*((values - ends[0]) / (end - ends[0]) for end in ends[1:]))
            stretch = np.quantile(np.fmax.reduce(reaches.reshape(len(values), -1, points), axis=2), self.level, axis=0)
            ends = ends[0] + (ends - ends[0]) * np.repeat(np.fmax(stretch, 1), points)
        median, *limits = wanted.natural(ends)
        lower, upper = np.sort(limits, axis=0)
        unknown = np.full(len(wanted), np.nan)
        summary = Summary(unknown, unknown, median, lower, upper, unknown, unknown)
        return _summarised(wanted.label, summary, wanted.repeats)


def _summarised(label: Label, summary: Summary, repeats: Integers | None, **more: Floats) -> Answers:
    limits = {
        f"{kind}{side}": getattr(summary, side) for kind in ("", "model_", "settled_") for side in ("lower", "upper")
    }
    found = {"estimate": summary.median, "mean": summary.mean, "ess": summary.ess, "method": "posterior"}
    return answers_to(label, np.zeros(len(summary.median), np.intp), repeats, **found, **limits, **more)
