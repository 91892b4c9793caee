"""The predictions of several models, mixed by their weights.

The estimate is that of the mixture of the fitted distributions. The limits are those at which the models' weighted
tail areas reach the level (Fletcher and Turek, JABES 17, 2012), so they widen when the models disagree. Each model's
root deviance is taken as straight from its estimate to each of its own limits.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from verosim.answers.engine import Answers, answers_to
from verosim.answers.likelihood import LikelihoodEngine
from verosim.answers.predictions import Questions, points_for, predictions
from verosim.arrays import Flags, Floats, Integers
from verosim.families.base import Eta, Family
from verosim.families.probability import log_tails
from verosim.inference.fits import Fits
from verosim.models.quantities import Chance, Points, Quantile, Quantity
from verosim.models.regression import Regression
from verosim.numerics.links import LINKS, Link

_BISECTIONS = 50
_NO_WEIGHT = 1e-9
_FAR = 700.0
"""On the inverse hyperbolic sine of a limit: as far as a number goes."""


@dataclass(frozen=True, eq=False)
class AtMost(Quantity):
    """P(Y <= y), with a row of `y` for each function of the target, which must all be evaluated at once."""

    y: Floats

    def link(self, family: Family) -> Link:
        return LINKS["logit"]

    def near(self, family: Family, centre: Eta, trials: Floats) -> Callable[[Eta], Floats]:
        return lambda eta: np.subtract(*log_tails(family, self.y, eta, trials))


def averaged(models: Sequence[Fits[Regression]], weights: Floats, questions: Questions, level: float) -> list[Answers]:
    """For the quantities that every model has. `weights` are by model and member, and 0 where a model failed."""
    members = np.flatnonzero(weights.sum(axis=0))
    models = [fits for fits, own in zip(models, weights, strict=True) if own.any()]
    weights = weights[weights.any(axis=1)]
    points = [points_for(fits.model, questions) for fits in models]
    weights = np.repeat(np.where(weights > _NO_WEIGHT, weights, 0)[:, members, None], len(points[0]), axis=2)
    labels = {each.label.quantity: each.label for each in predictions(models[0].model, members, questions)}
    answers = [_by_quantity(fits, questions, level) for fits in models]
    found = []
    for name, quantity in questions.quantities.items():
        if not all(name in each for each in answers):
            continue
        own = np.stack([each[name][:, members] for each in answers], axis=1)
        estimate = mixture_mean(own[0], weights)
        if isinstance(quantity, Quantile):
            located = list(zip(models, points, strict=True))
            estimate = mixture_quantile(located, members, quantity.share, own[0], weights)
        link = LINKS["logit" if isinstance(quantity, Chance) else "identity" if (own <= 0).any() else "log"]
        lower, upper = averaged_limits(own, weights, link, level)
        numbers = {"estimate": estimate, "lower": np.minimum(lower, estimate), "upper": np.maximum(upper, estimate)}
        numbers = {key: each.ravel() for key, each in numbers.items()}
        found.append(answers_to(labels[name], np.repeat(members, len(points[0])), method="averaged", **numbers))
    return found


def _by_quantity(fits: Fits[Regression], questions: Questions, level: float) -> dict[str, Floats]:
    """The estimate and two limits, by member and point."""
    found = {}
    for answers in LikelihoodEngine(fits, level).answer(predictions(fits.model, fits.usable, questions)):
        numbers = np.full((3, fits.model.members, len(questions.point_names)), np.nan)
        for own, key in zip(numbers, ("estimate", "lower", "upper"), strict=True):
            own[fits.usable] = answers[key].reshape(len(fits.usable), -1)
        found[answers["quantity"][0]] = numbers
    return found


def mixture_mean(estimates: Floats, weights: Floats) -> Floats:
    """Here and below, arrays are by model, member and point, and a model that is left out has no weight."""
    return np.asarray((np.where(weights > 0, estimates, 0) * weights).sum(axis=0))


@np.errstate(all="ignore")
def mixture_quantile(
    models: Sequence[tuple[Fits, Points]], members: Integers, share: float, quantiles: Floats, weights: Floats
) -> Floats:
    """It lies between the least and the greatest of the models' own `quantiles`."""
    is_discrete = all(fits.model.family.discrete for fits, _ in models)

    def reaches(y: Floats) -> Flags:
        y = np.nan_to_num(np.floor(y) if is_discrete else y).reshape(-1, 1)
        chances = []
        for fits, points in models:
            theta = np.repeat(fits.maxima.theta[members], len(points), axis=0)
            chances.append(fits.model.target(AtMost(y), points, members)(theta, np.arange(len(y)), order=0).value)
        return mixture_mean(special.expit(chances).reshape(weights.shape), weights) >= share

    low, high = (
        pick(np.where(weights > 0, quantiles, out), axis=0) for pick, out in ((np.min, np.inf), (np.max, -np.inf))
    )
    found = _first(reaches, low, high)
    return np.round(found) if is_discrete else found


@np.errstate(all="ignore")
def averaged_limits(found: Floats, weights: Floats, link: Link, level: float) -> Floats:
    """`found` holds each model's estimate, lower and upper limit. A limit that one of them lacks is left open."""
    estimate, lower, upper = np.clip(link.forward(found), -np.sinh(_FAR), np.sinh(_FAR))
    below, above = (np.nan_to_num(each, nan=np.inf) + 1e-300 for each in (estimate - lower, upper - estimate))
    score = special.ndtri((1 + level) / 2)

    def reaches(tail: float, position: Floats) -> Flags:
        gap = np.sinh(position) - estimate
        return mixture_mean(special.ndtr(score * gap / np.where(gap < 0, below, above)), weights) >= tail

    far = np.full(estimate.shape[1:], _FAR)
    tails = np.array([1 - level, 1 + level]) / 2
    ends = np.stack([_first(partial(reaches, tail), -far, far) for tail in tails])
    return link.inverse(np.where(np.abs(ends) > _FAR / 2, ends * np.inf, np.sinh(ends)))


def _first(holds: Callable[[Floats], Flags], low: Floats, high: Floats) -> Floats:
    """The least value at which a condition holds, by bisection."""
    for _ in range(_BISECTIONS):
        is_enough = holds(middle := (low + high) / 2)
        low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
    return high
