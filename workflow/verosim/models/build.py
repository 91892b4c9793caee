"""From settings to the model that they describe. It is the one place that knows which sorts of model there are."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from verosim.arrays import Integers
from verosim.datasets.sample import Sample
from verosim.families.base import Family
from verosim.language.formulas import formula_of
from verosim.models.categories import CategoriesWithEffects, PlainCategories, SampledCategories
from verosim.models.cox.frailty import Frailty
from verosim.models.cox.model import PartialLikelihood
from verosim.models.description import Description
from verosim.models.independent.describing import description_of
from verosim.models.independent.inputs import Covariates
from verosim.models.independent.model import Independent
from verosim.models.independent.screening import check_records
from verosim.models.independent.structure import Structure
from verosim.models.latent.describing import latent_description
from verosim.models.latent.model import Latent
from verosim.models.latent.sampled import Sampled
from verosim.models.latent.terms import check_axes, latent_terms, refit_work
from verosim.models.mixed.checking import checked_design, relative_work
from verosim.models.mixed.describing import with_random_effects
from verosim.models.mixed.model import Mixed
from verosim.models.regression import Regression
from verosim.models.special import Plain, WithEffects
from verosim.models.visits.model import PlainVisits, VisitsWithEffects
from verosim.numerics.threads import one_thread
from verosim.study.model_settings import ModelSettings, is_formula

_SPECIAL: dict[str, tuple[type[Plain], type[WithEffects]]] = {
    "categorical": (PlainCategories, CategoriesWithEffects),
    "cox": (PartialLikelihood, Frailty),
    "nmixture": (PlainVisits, VisitsWithEffects),
    "occupancy": (PlainVisits, VisitsWithEffects),
}


@one_thread()
def model_of(
    sample: Sample, family: Family, settings: ModelSettings | None = None, groups: Sequence[Integers] | None = None
) -> Regression:
    """`groups` has the rows of each member. Without it the whole sample is the only one."""
    if settings and family.kinds:
        assert groups is None or len(groups) == 1, "such groups are fitted one at a time"
        (plain, with_effects), family = _SPECIAL[family.name], family.for_model(sample, settings)
        fixed = plain.built(sample, family, settings := plain.spelled_out(sample, family, settings))
        return with_effects.built(fixed, settings) if _has_effects(settings) else fixed
    if settings and settings.latent_terms():
        return Latent.of(sample, family, settings)
    if settings and settings.cluster_columns():
        assert groups is None or len(groups) == 1, "groups with random effects are fitted one at a time"
        return Mixed.of(sample, family, settings)
    return Independent.of(sample, family, settings, groups)


def for_sampling(model: Regression) -> Regression:
    """The model whose coefficients a posterior draws. Its draws serve the targets of this one."""
    if not isinstance(model, Latent):
        return model.for_draws() if isinstance(model, Mixed) else model
    if isinstance(model, CategoriesWithEffects):
        return SampledCategories.like(model)
    # It keeps whatever a special family's model has of its own.
    sampled: type[Sampled] = type("Sampled", (Sampled, type(model)), {})
    return sampled.like(model)


def _has_effects(settings: ModelSettings) -> bool:
    formulas = [formula_of(str(text)) for text in settings.parameters.values() if is_formula(text)]
    return any(each.random or each.latent for each in formulas)


class Blueprint:
    """What can be known of a model without any search. Making one raises whatever is wrong with the model.

    Laid over all groups' rows, a model has every term that it has in any group.
    """

    def __init__(self, sample: Sample, family: Family, settings: ModelSettings) -> None:
        special, self._sample = _SPECIAL[family.name][0] if family.kinds else None, sample
        settings = special.spelled_out(sample, family, settings) if special else settings
        self._structure = structure = Structure.of(family, settings, sample.covariates)
        Covariates.of(structure, sample.covariates, None)
        self.description: Description = description_of(structure)
        self.relative_work = 1.0
        """About how many times a refit's work is that of independent rows."""
        if _has_effects(settings) if special else settings.latent_terms():
            terms, smooths = latent_terms(structure, settings, sample, np.ones(structure.size + 1))
            self.description = latent_description(structure, terms, smooths)
            usual = refit_work(terms, len(sample)) / len(sample)
            self.relative_work = special.relative_work(sample, family, terms) if special else usual
        elif settings.cluster_columns() and not special:
            design = checked_design(structure, settings, sample)
            self.description = with_random_effects(self.description, structure, design.terms)
            self.relative_work = relative_work(structure, settings, sample, design)
        if special:
            self.description = special.describe(self.description, family)

    @staticmethod
    def check_response(sample: Sample, family: Family) -> None:
        check_records(sample, family)

    def check_points(self, frame: pd.DataFrame) -> None:
        """Raises if the model has no value at some row of covariates."""
        Covariates.of(self._structure, self._structure.completed(frame, self._sample.covariates), None, new=True)
        for part in (*self.description.smooths, *self.description.processes):
            if set(part.term.columns) <= set(frame):
                check_axes(part.term, frame)
