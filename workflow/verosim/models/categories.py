"""Unordered categories: independent rows, with one formula for the log-odds of each category against the first."""

from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby

import numpy as np
from scipy import special

from verosim.arrays import Floats, Integers
from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem
from verosim.families.base import Family
from verosim.families.categorical import Categorical, is_random
from verosim.language.formulas import Formula
from verosim.language.syntax import Token, tokens_of
from verosim.models.description import Description
from verosim.models.independent.model import Independent
from verosim.models.interface import Geometry
from verosim.models.latent.effects import Effects
from verosim.models.latent.sampled import Sampled
from verosim.models.latent.terms import refit_work
from verosim.models.mixed.conditional import Conditional
from verosim.models.mixed.covariance import Covariance
from verosim.models.mixed.design import RandomDesign
from verosim.models.mixed.marginal import Marginal
from verosim.models.predictive import Predictive, Statistic
from verosim.models.scores import Scores
from verosim.models.special import Plain, Special, WithEffects, whole_scores, with_parameters
from verosim.numerics.objective import Objective
from verosim.numerics.secants import Secants
from verosim.study.model_settings import ModelSettings, is_formula

ODDS = "odds"
_CLASSES, _LEAST_IN_CLASS = 6, 8
_NOTABLE_SHARE, _GLARING_CHANCE = 0.02, 1e-4
_LEAST_ROUGH_ROWS = 200


class Categories(Special):
    @classmethod
    def spelled_out(cls, sample: Sample, family: Family, settings: ModelSettings) -> ModelSettings:
        for key, given in super().spelled_out(sample, family, settings).parameters.items():
            if key != ODDS or not is_formula(given):
                raise InputError(
                    Problem(key, f"categorical takes one formula for all categories, as in {ODDS}: ~ dose.")
                )
        if not (formula := str(settings.parameters.get(ODDS, ""))):
            return settings
        formulas = {each.name: formula if each.has_intercept else _random_part(formula) for each in family.parameters}
        return with_parameters(settings, dict(formulas))

    @classmethod
    def relative_work(cls, sample: Sample, family: Family, terms: list[Effects]) -> float:
        """Each category has its own effects, so what they add does grow with the family's cost."""
        return refit_work(terms, len(sample)) / len(sample)

    @staticmethod
    def describe(plain: Description, family: Family) -> Description:
        """A term is absent only if it is so for every category."""
        places = [each.variables for each in plain.terms]
        ordered = sorted(plain.terms, key=lambda each: places.index(each.variables))
        alike = (list(terms) for _, terms in groupby(ordered, lambda each: each.variables))
        terms = [replace(own[0], parameter=ODDS, weights=np.vstack([each.weights for each in own])) for own in alike]
        return replace(plain, terms=terms, is_unordered=True)

    @property
    def baselines(self) -> list[str]:
        first = f"{self.sample.response} = {self.family.support.names[0]}"
        return [", ".join(filter(None, [first, each])) for each in super().baselines]

    def predictive(self, theta: Floats, rng: np.random.Generator) -> Predictive:
        """Along each number, Pearson's statistic of the categories' counts in classes of like size, for one row."""
        fitted, family, statistics = super().predictive(theta, rng), self.family, {}  # type: ignore[safe-super]
        assert isinstance(family, Categorical)
        count, others = fitted.rows.width, len(family.support.levels) - 1
        is_seen = fitted.rows.lower == np.reshape(family.support.levels, (-1, 1, 1))
        chances = np.broadcast_to(family.chances(fitted.eta), is_seen.shape)
        for name, values in self.trend_covariates.items():
            if values is None or count < 3 * _LEAST_IN_CLASS or len(np.unique(values)) < 3:
                continue
            along, classes = values[fitted.rows.source[0]], min(_CLASSES, count // _LEAST_IN_CLASS)
            edges = np.quantile(along, np.arange(1, classes) / classes)
            codes = np.searchsorted(edges, along) + np.searchsorted(edges, along, "right")
            members = 1.0 * (codes[:, None] == np.unique(codes))
            observed, expected = is_seen @ members, chances @ members
            pearson = ((observed - expected) ** 2 / np.maximum(expected, 1)).sum(axis=(0, 2))
            glaring = special.chdtri(members.shape[1] * others, _GLARING_CHANCE) / (count * others)
            statistics[f"trend: {name}"] = Statistic((pearson / (count * others)).round(9), _NOTABLE_SHARE, glaring)
        return replace(fitted, statistics=statistics)


class PlainCategories(Categories, Plain):
    @cached_property
    def geometry(self) -> Geometry:
        work = self.objective.width * len(self.family.parameters)
        return Geometry(work, separable=slice(0, self.structure.size))

    def first_starts(self, members: Integers) -> list[Floats]:
        return Independent.first_starts(self, members)

    def scores(self, theta: Floats) -> Scores:
        """All the logits as one, so that no baseline has a say in what the intervals allow for."""
        plain = super().scores(theta)
        gradients = np.concatenate([each.design * each.slopes[:, None] for each in plain.predictors], axis=1)
        return replace(plain, predictors=[whole_scores(gradients)], shifts=None)


class CategoriesWithEffects(Categories, WithEffects):
    @cached_property
    def clusters(self) -> RandomDesign | None:
        """If it has no other effects."""
        is_mixed = not (self.design.smooths or self.design.processes)
        return RandomDesign([each.term for each in self.design.clusters]) if is_mixed else None

    def _marginal(self, clusters: RandomDesign) -> Marginal:
        """The same likelihood by a mixed model's engine, which takes many points at once and has the whole Hessian."""
        order = np.lexsort([each[self.rows.source[0]] for each in clusters.keys[::-1]])
        rows = self.rows.map(lambda each: each[:, order])
        return Marginal(self.fixed, clusters, Covariance(clusters.terms), rows, nodes=1)

    @cached_property
    def search_objective(self) -> Objective:
        """A rough Hessian is quicker, but with slopes or few rows its searches stall."""
        has_slopes = any(each.term.names != ["Intercept"] for each in self.design.clusters)
        has_few_rows = self.rows.width < _LEAST_ROUGH_ROWS
        if self.clusters and (has_slopes or has_few_rows):
            return partial(self._evaluate, self._marginal(self.clusters))
        if self.design.clusters and has_few_rows:
            return partial(self._evaluate, Secants(self._laplace))
        return super().search_objective


class SampledCategories(Sampled, CategoriesWithEffects):
    @cached_property
    def objective(self) -> Objective:
        return self._marginal(self.clusters) if self.clusters else super().objective

    def with_effects(self, theta: Floats, rng: np.random.Generator) -> Floats:
        if not self.clusters:
            return super().with_effects(theta, rng)
        drawn = Conditional.of(self._marginal(self.clusters), self.clusters, theta, rng)
        return np.hstack(
            [theta, rng.standard_normal((len(theta), self.design.width - self.design.searched)), *drawn.effects]
        )


def _random_part(formula: str) -> str:
    """Without the fixed terms and the smooths."""
    terms, depth = [""], 0
    for token in tokens_of(formula)[1:]:
        depth += (token == Token("sign", "(")) - (token == Token("sign", ")"))
        if not depth and token in (Token("sign", "+"), Token("sign", "-")):
            terms.append("")
        else:
            terms[-1] += repr(token.text) if token.kind == "label" else f" {token.text} "
    parsed = {term: Formula(f"~ {term}") for term in terms if term}
    return "~ " + " + ".join(term for term, each in parsed.items() if is_random(each))
