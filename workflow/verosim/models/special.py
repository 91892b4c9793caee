"""What the models of the special families share. They take their formulas, coordinates and targets from the model of
independent rows, and replace the rest."""

from dataclasses import fields
from functools import cached_property
from typing import Self

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem
from verosim.families.base import Family
from verosim.language.formulas import Formula
from verosim.models.description import Description
from verosim.models.independent.describing import description_of
from verosim.models.independent.model import Independent
from verosim.models.independent.structure import Structure
from verosim.models.interface import Model
from verosim.models.scores import Predictor
from verosim.study.model_settings import ModelSettings, is_formula


class Special(Independent):
    """Its members are one data set, or draws at the same covariates. Groups are fitted one at a time."""

    @classmethod
    def built(cls, sample: Sample, family: Family, settings: ModelSettings) -> Self:
        plain = Independent.of(sample, family, cls.spelled_out(sample, family, settings))
        return cls(**{each.name: getattr(plain, each.name) for each in fields(plain)})

    @classmethod
    def spelled_out(cls, sample: Sample, family: Family, settings: ModelSettings) -> ModelSettings:
        """With a key for each of the family's own parameters. Raises at whatever the model cannot do."""
        problems = [Problem("family", text) for text in cls.unfit_records(sample, family)]
        for key, text in settings.parameters.items():
            if isinstance(text, str) and not is_formula(text):
                problems.append(Problem(key, f"{family.name} takes no expression. Write a formula, as in ~ dose."))
            elif isinstance(text, str) and (formula := Formula(text)).latent:
                remedy = "For a curve, write bs(x, 4); for rows that are alike, set clusters, order or coordinates."
                problems.append(Problem(key, f"{family.name} takes no smooth, series or field. {remedy}"))
            elif isinstance(text, str) and formula.random:
                remedy = f"Remove it, and give the analysis clusters: [{formula.random[0].columns[0]}]."
                problems.append(Problem(key, f"{family.name} takes no random effect. {remedy}"))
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
    def describe(structure: Structure) -> Description:
        return description_of(structure)

    @cached_property
    def description(self) -> Description:
        return self.describe(self.structure)

    def first_starts(self, members: Integers) -> list[Floats]:
        """Rows cannot be thinned for a pilot where they are not independent."""
        return Model.first_starts(self, members)


def with_parameters(settings: ModelSettings, parameters: dict[str, float | str]) -> ModelSettings:
    kept = {key: getattr(settings, key) for key in ModelSettings.model_fields}
    return ModelSettings.model_validate(kept | parameters)


def whole_scores(gradients: Floats) -> Predictor:
    """Scores that are no slope times a design, by member, coordinate and entry. Their squares are the information."""
    ones = np.ones(gradients.shape[::2])
    return Predictor(np.arange(gradients.shape[1]), gradients, ones, ones)
