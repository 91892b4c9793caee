"""What tables and pages know of smooths, series and fields."""

from dataclasses import replace

import numpy as np

from verosim.models.coefficients import Name
from verosim.models.description import Description, LatentPart
from verosim.models.independent.describing import description_of
from verosim.models.independent.structure import Structure
from verosim.models.latent.coefficients import cluster_covariance, process_names
from verosim.models.latent.effects import Effects, Process
from verosim.models.latent.smooths import Smooth
from verosim.models.mixed.describing import with_random_effects
from verosim.models.nesting import Nesting
from verosim.models.regression import Regression


def latent_description(structure: Structure, terms: list[Effects], smooths: list[Smooth]) -> Description:
    fixed, clusters = description_of(structure), cluster_covariance(terms).terms
    curves = {(each.parameter, each.term.name): LatentPart(each.parameter, each.term) for each in smooths}
    processes = tuple(
        LatentPart(each.parameter, each.term, tuple(process_names(each)), each.correlation.reach(0.5))
        for each in terms
        if isinstance(each, Process)
    )
    definitions = []
    for definition in fixed.definitions:
        own = [each.term for each in curves.values() if each.parameter == definition.name]
        crossings = (frozenset(filter(None, [*term.columns, term.by])) for term in own)
        definitions.append(replace(definition, crossings=(*definition.crossings, *crossings)))
    places = [name for each in processes for name in each.term.columns]
    labels = [name for each in processes for name in each.term.within]
    labels += [name for each in clusters for name in each.factor.columns]
    slopes = [each.effects for rule in structure.rules if rule.formula for each in rule.formula.random]
    read = {name for each in definitions for name in each.covariates} | {name for each in slopes for name in each.names}
    read |= {name for each in structure.inputs.values() for name in each.names}
    found = replace(
        fixed,
        definitions=definitions,
        names=[*fixed.names, *(name for each in processes for name in each.names)],
        columns=[name for name in fixed.columns if name in read or name not in places],
        smooths=tuple(curves.values()),
        processes=processes,
        locators=tuple(dict.fromkeys([*places, *labels])),
    )
    return with_random_effects(found, structure, clusters)


def latent_nesting(model: Regression, smooths: list[Smooth], rows: slice | np.ndarray) -> Nesting:
    """A smooth is its straight part, among the fixed columns, and a variance for the rest."""
    structure, description = model.structure.at_rows(rows), model.description
    for smooth in smooths:
        own = structure.predictors[smooth.predictor]
        assert own.matrix is not None
        matrix = np.hstack([own.matrix, smooth.at(model.sample.covariates.iloc[rows])[0]])
        structure.predictors[smooth.predictor] = replace(own, matrix=matrix)
    parts = (*description.smooths, *description.processes)
    variances = [*description.variances, *(Name(each.parameter, f"sd({each.term.name})") for each in parts)]
    return Nesting.of(structure, [*structure.names, *variances])
