"""What can be known of a mixed model without any search: its faults, and how much work it is."""

import numpy as np

from verosim.datasets.sample import Sample
from verosim.models.independent.structure import Structure
from verosim.models.mixed.design import RandomDesign
from verosim.models.mixed.effects import terms_of
from verosim.models.mixed.integration import is_exact
from verosim.models.mixed.sparsity import MAX_LINKED
from verosim.models.rows import Rows
from verosim.numerics.ranks import lexical_order
from verosim.study.model_settings import ModelSettings

_USUAL_NODES = 9
_GRADIENT_PASSES = 5
"""Over the rows, for one gradient of Laplace's approximation: the mode's steps and the third derivatives."""


def checked_design(structure: Structure, settings: ModelSettings, sample: Sample) -> RandomDesign:
    design = RandomDesign(terms_of(structure, settings, sample, np.ones(structure.size)))
    if len(design.factors) > 1 and sum(len(each.names) * len(each.factor.levels) for each in design.terms) > MAX_LINKED:
        # Refuses clusters that cross too much.
        _ = design.sparsity(lexical_order(design.keys, len(sample))).pattern
    return design


def relative_work(structure: Structure, settings: ModelSettings, sample: Sample, design: RandomDesign) -> float:
    """About how many times a refit's work is that of the same model without its random effects."""
    width, size = design.widths[0], structure.size + len(design.predictors) ** 2
    if is_exact(structure, design, Rows.of(sample)):
        return 2 * len(design.predictors)
    if settings.integration == "laplace" or len(design.factors) > 1 or width > 3:
        return _GRADIENT_PASSES * size
    return float(2 * _USUAL_NODES**width)
