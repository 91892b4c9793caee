"""Unordered categories, or multinomial logit: `odds[b]` is the chance of the category b over that of the first.

Labels count 1, 2, 3... in their order, which means nothing. With random effects the first category has its own too, in
a last parameter. Otherwise the model would change with the choice of the first.
"""

from collections.abc import Mapping
from itertools import combinations_with_replacement
from typing import ClassVar

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.datasets.response import MAX_CATEGORIES
from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem
from verosim.families.base import Eta, Parameter, Prepared, Size, average
from verosim.families.special import SpecialFamily
from verosim.families.support import Support
from verosim.language.formulas import Formula
from verosim.language.labels import label_of
from verosim.numerics.jet import Jet
from verosim.numerics.quadrature import Rule
from verosim.numerics.softmax import mean_log_odds
from verosim.study.model_settings import ModelSettings, is_formula

_NO_ORDER = "unordered categories have no such quantity. `predict` gives the chance of each. Remove this key."


class Categorical(SpecialFamily):
    name = "categorical"
    kinds = ("fit", "posterior")
    refuses: ClassVar = dict.fromkeys(("events", "quantiles", "restricted_means"), _NO_ORDER) | {
        "average": "the chances of categories are not averaged over models. Remove this key."
    }

    def __init__(self, labels: Mapping[float, str] | None = None, has_random_effects: bool = False) -> None:
        """`labels` has the name of each value."""
        levels, names = zip(*(labels or {1.0: "1", 2.0: "2"}).items(), strict=True)
        self.support = Support(levels[0], levels[-1], True, includes_lower=True, levels=levels, names=names)
        self.parameters = tuple(Parameter(f"odds[{name}]", "log") for name in names[1:])
        self._has_random_effects = has_random_effects
        if has_random_effects and len(names) > 2:
            self.parameters += (Parameter(f"odds[{names[0]}]", "log", has_intercept=False),)

    def for_model(self, sample: Sample, settings: ModelSettings) -> "Categorical":
        formulas = (Formula(str(text)) for text in settings.parameters.values() if is_formula(text))
        return Categorical(None, any(map(is_random, formulas))).for_sample(sample)

    def for_sample(self, sample: Sample) -> "Categorical":
        levels = np.unique(sample.lower[np.isfinite(sample.lower)]).tolist()
        if any(each % 1 for each in levels) or not 2 <= len(levels) <= MAX_CATEGORIES:
            text = f"categories are from 2 to {MAX_CATEGORIES} labels or whole numbers, and {sample.response} has"
            raise InputError(Problem("family", f"{text} {len(levels):,} different values. Use another family."))
        names = sample.response_labels
        labels = {each: names[int(each) - 1] if names else label_of(each) for each in levels}
        return Categorical(labels, self._has_random_effects)

    def prepare(self, y: Floats, trials: Floats) -> Prepared:
        return (np.asarray(np.searchsorted(self.support.levels, y)),)

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        logs = self._stacked(eta)
        return _against(data[0], logs, logs, len(eta) * derivatives)

    def log_odds(self, level: float, eta: Eta, derivatives: bool) -> Jet:
        """Of one category against all the others."""
        place, others = self.support.levels.index(level), self._stacked(eta)
        others[place] = -np.inf
        return _against(np.asarray(place), self._stacked(eta), others, len(eta) * derivatives)

    def averaged_log_odds(self, level: float, eta: list[Jet], sds: dict[int, Jet], rule: Rule) -> Jet:
        """Of its chance averaged over normal effects, which have those sds by parameter and the rule's nodes."""
        count, own, none = len(self.support.levels), self.support.levels.index(level), Jet(0 * eta[0].value)
        parameters, nodes = [count - 1, *range(count - 1)], dict(zip(sds, rule.nodes, strict=True))
        logs, spreads = ([each.get(n, none) for n in parameters] for each in (dict(enumerate(eta)), sds))
        normals = np.stack([nodes.get(n, 0 * rule.log_weights) for n in parameters])
        return mean_log_odds(own, logs, spreads, Rule(normals, rule.log_weights))

    def chances(self, eta: Eta) -> Floats:
        """Categories run along a new first axis."""
        return np.asarray(special.softmax(self._stacked(eta), axis=0))

    def tail_cost(self, trials: float) -> float:
        return float(len(self.parameters) ** 2)

    def draw(self, rng: np.random.Generator, eta: Eta, trials: Floats, size: Size) -> Floats:
        uniform = rng.random(size)
        passed = sum(uniform > each for each in self.chances(eta).cumsum(axis=0)[:-1])
        return np.asarray(np.take(self.support.levels, passed))

    def starts(self, y: Floats, trials: Floats, weights: Floats) -> list[Eta]:
        half = 0.5 / weights.sum(-1, keepdims=True)
        first, *others = (np.log(average(1.0 * (y == each), weights) + half) for each in self.support.levels)
        return [[each - first for each in (*others, first)][: len(self.parameters)]]

    def _stacked(self, eta: Eta) -> Floats:
        count = len(self.support.levels) - 1
        return np.stack(np.broadcast_arrays(eta[count] if len(eta) > count else 0.0, *eta[:count]))


def is_random(formula: Formula) -> bool:
    return bool(formula.random) or any(each.kind != "s" for each in formula.latent)


def _against(place: Floats, logs: Floats, rivals: Floats, parameters: int) -> Jet:
    """The log of one category's odds, less that of the sum of the rivals', with derivatives by so many parameters."""
    top = rivals.max(axis=0)
    odds = np.exp(rivals - top)
    total = odds.sum(axis=0)
    value = sum(np.where(place == number, each, 0) for number, each in enumerate(logs)) - top - np.log(total)
    categories = np.arange(1, parameters + 1) % len(logs)
    shares, pairs = odds[categories] / total, combinations_with_replacement(range(parameters), 2)
    first = {number: (place == category) - shares[number] for number, category in enumerate(categories)}
    return Jet(value, first, {(i, j): shares[i] * (shares[j] - (i == j)) for i, j in pairs})
