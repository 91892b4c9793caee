"""What tables and pages know of random effects."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from verosim.arrays import Floats
from verosim.language.design import Part
from verosim.models.coefficients import Name
from verosim.models.description import Description, Variance
from verosim.models.independent.structure import Structure
from verosim.models.mixed.covariance import Covariance
from verosim.models.mixed.effects import Term
from verosim.models.regression import CLUSTER_COLUMNS


def with_random_effects(fixed: Description, structure: Structure, terms: list[Term]) -> Description:
    parts, variances = dict(fixed.parts), dict[Name, Variance]()
    for term in terms:
        unknown = structure.predictors[term.predictor].unknown
        for effect, own in zip(term.names, term.design.parts[term.columns], strict=True):
            parts[Name(term.parameter, effect)] = [Part(unknown, "")] if unknown else own
        effects = [*((effect, "") for effect in term.names), *combinations(term.names, 2)]
        for name, (effect, other) in zip(Covariance([term]).names, effects, strict=True):
            variances[name] = Variance(term.factor.name, effect, other)
    return replace(fixed, names=[*fixed.names, *variances], parts=parts, variances=variances)


def effect_columns(effects: Iterable[tuple[Term, str, Floats, Floats]]) -> dict[str, Any]:
    """See `Regression.cluster_effects` and `Conditional.reported`."""
    pieces = [
        np.broadcast_arrays(
            *(np.array(each, object) for each in (term.parameter, term.factor.name, term.factor.levels, name)),
            modes,
            errors,
        )
        for term, name, modes, errors in effects
    ]
    return dict(zip(CLUSTER_COLUMNS, map(np.concatenate, zip(*pieces, strict=True)), strict=True))
