"""What the models of the special families share.

Each is a `Special`, which says what differs from a model of independent rows, on top of one of two bases: `Plain`, or
`WithEffects` where its formulas have random effects, smooths, series or fields.
"""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem
from verosim.families.base import Eta, Family
from verosim.models.description import Description
from verosim.models.independent.model import Independent
from verosim.models.independent.structure import unknown_parameter
from verosim.models.interface import Geometry, Model
from verosim.models.latent.design import LatentDesign, Sparse
from verosim.models.latent.effects import Effects
from verosim.models.latent.model import Latent
from verosim.models.latent.scores import with_priors
from verosim.models.latent.sums import SummedTerms
from verosim.models.latent.terms import latent_terms, refit_work
from verosim.models.regression import Regression
from verosim.models.rows import Rows
from verosim.models.scores import Predictor, Scores
from verosim.numerics.objective import Objective
from verosim.numerics.sums import Sums
from verosim.study.fit import FitSettings
from verosim.study.model_settings import ModelSettings, is_formula

_LEAST_WORK, _ROW_WORK = 60_000, 25
"""What latent effects add to a refit, in rows of a plain family: for each group, and for each of its rows."""


class Special(Regression):
    """Its members are one data set, or draws at the same covariates. Groups are fitted one at a time."""

    @classmethod
    def spelled_out(cls, sample: Sample, family: Family, settings: ModelSettings) -> ModelSettings:
        """With a key for each of the family's own parameters. Raises at whatever the model cannot do."""
        problems = [Problem("family", text) for text in cls.unfit_records(sample, family)]
        for key, text in settings.parameters.items():
            if key in FitSettings.model_fields:
                problems.append(unknown_parameter(family, key))
            elif isinstance(text, str) and not is_formula(text):
                problems.append(Problem(key, f"{family.name} takes no expression. Write a formula, as in ~ dose."))
        for key, link in settings.links.items():
            if link in ("identity", "log") or all(
                (each.name, each.link) != (key, "logit") for each in family.parameters
            ):
                problems.append(Problem(f"links.{key}", f"{family.name} cannot take this link. Remove it."))
        if problems:
            raise InputError(*problems)
        return settings

    @staticmethod
    def unfit_records(sample: Sample, family: Family) -> list[str]:
        """What is wrong with the way in which the response was recorded."""
        is_cut = sample.rounded_to or sample.above is not None or sample.below is not None
        if is_cut or (sample.lower != sample.upper).any():
            return [f"{family.name} takes no values that are censored, truncated or rounded."]
        return []

    @staticmethod
    def linking_work(terms: list[Effects], rows: int) -> float:
        """What a refit costs, in rows, for the links between rows. Raises if these effects are too many for them."""
        return 0.0

    @classmethod
    def relative_work(cls, sample: Sample, family: Family, terms: list[Effects]) -> float:
        """How many times dearer these effects make a refit. What they add does not grow with the family's own cost."""
        added = max(refit_work(terms, 0), _LEAST_WORK) * len(sample.group_names) / len(sample) + _ROW_WORK
        return 1 + added / family.tail_cost(1) + cls.linking_work(terms, len(sample)) / len(sample)

    @staticmethod
    def describe(plain: Description, family: Family) -> Description:
        """`plain` takes the rows to be independent."""
        return plain

    @cached_property
    def description(self) -> Description:
        return self.describe(super().description, self.family)

    @property
    @abstractmethod
    def fixed(self) -> "Plain":
        """The model without latent effects."""

    @abstractmethod
    def over(self, rows: Rows) -> Self:
        """The same model of other data at the sample's covariates."""

    def _starts_for(self, rows: Rows) -> list[Floats]:
        return [np.tile(each[0], (rows.members, 1)) for each in self.starts]

    def fresh_etas(self, theta: Floats, rng: np.random.Generator, count: int, source: Integers) -> Eta:
        """The family's parameters for so many new data sets, each with new random effects."""
        return self.etas(theta[None], source)

    def likely_etas(self, theta: Floats, rng: np.random.Generator) -> Eta:
        """Those of each member's own rows, with one draw of any random effects given its data."""
        return self.etas(theta, self.rows.source)


class Plain(Special, Independent):
    @classmethod
    def built(cls, sample: Sample, family: Family, settings: ModelSettings) -> Self:
        """The settings are spelled out."""
        return cls.of(sample, family, settings)

    @property
    def fixed(self) -> Self:
        return self

    def over(self, rows: Rows) -> Self:
        return replace(self, rows=rows, distinct=rows, starts=self._starts_for(rows))

    @property
    def pilot(self) -> Objective:  # type: ignore[override]
        """Rows cannot be thinned where they are not independent."""
        return self.objective

    def first_starts(self, members: Integers) -> list[Floats]:
        return Model.first_starts(self, members)

    @property
    def blocks(self) -> Integers | None:
        """Where rows are linked: for each of the sample's, a number that it shares with all those it is linked to."""
        return None

    def summed(self, rows: Rows) -> SummedTerms:
        """The likelihood of such rows, in their linear predictors."""
        raise NotImplementedError


class WithEffects(Special, Latent):
    @classmethod
    def built(cls, fixed: Plain, settings: ModelSettings) -> Self:
        terms, smooths = latent_terms(fixed.structure, settings, fixed.sample, np.append(fixed.basis.units, 1))
        summed = None if fixed.blocks is None else fixed.summed
        return cls.of_design(LatentDesign(fixed, Sparse(terms, fixed.blocks), smooths, summed))

    @property
    def fixed(self) -> Plain:
        assert isinstance(self.design.fixed, Plain)
        return self.design.fixed

    def over(self, rows: Rows) -> Self:
        return replace(self, rows=rows, starts=self._starts_for(rows))

    @cached_property
    def geometry(self) -> Geometry:
        found, own = super().geometry, self.fixed.geometry
        work = found.work + 100 * own.work + int(self.linking_work(self.design.sparse.terms, self.rows.width))
        return replace(found, work=work, may_have_peaks=own.may_have_peaks, separable=own.separable)

    def fresh_etas(self, theta: Floats, rng: np.random.Generator, count: int, source: Integers) -> Eta:
        return self._etas(np.tile(theta, (count, 1)), self._fresh_effects(theta, rng, count), source)

    def likely_etas(self, theta: Floats, rng: np.random.Generator) -> Eta:
        return self._etas(theta, self._likely_effects(theta, rng), self.rows.source)

    def _designs(self, moves: Floats) -> list[Floats]:
        """By predictor, row and column of `moves`, which are those of the effects with each of the coordinates."""
        integrand = self._over_sample
        return integrand.shifted(integrand.fixed_part(np.eye(self.design.searched, moves.shape[1])), moves)

    def scores(self, theta: Floats) -> Scores | None:
        """Each unit's whole gradient, along what the effects cannot imitate."""
        if self.rows is not self.fixed.rows:
            return None
        design, conditional, units = self.design, self.conditional(theta[0]), self.fixed.unit_of_rows
        places = np.r_[: self.structure.size, design.printed : design.searched + design.wiggle_count]
        by_row = self._row_gradients(theta[0], [each[:, places] for each in self._designs(conditional.slopes)])
        source = np.unique(units, return_index=True)[1][None]
        counts, gradients = self.rows.weights[0, source], Sums(units, source.size)(by_row.T)
        whole = whole_scores(gradients / counts[:, None])._replace(places=places)
        scores = Scores(self.sample, source, counts, [whole], self.description.columns, None)
        return with_priors(scores, conditional, conditional.slopes[:, places], design.predictors)

    def _row_gradients(self, theta: Floats, designs: list[Floats]) -> Floats:
        slopes = self.conditional(theta).mode.trial.rows.first
        return np.asarray(sum(slope[:, None] * designs[predictor] for predictor, slope in slopes.items()))


def with_parameters(settings: ModelSettings, parameters: dict[str, float | str]) -> ModelSettings:
    kept = {key: getattr(settings, key) for key in ModelSettings.model_fields}
    return ModelSettings.model_validate(kept | parameters)


def whole_scores(gradients: Floats) -> Predictor:
    """Scores that are no slope times a design, by member, coordinate and entry. Their squares are the information."""
    ones = np.ones(gradients.shape[::2])
    return Predictor(np.arange(gradients.shape[1]), gradients, ones, ones)
