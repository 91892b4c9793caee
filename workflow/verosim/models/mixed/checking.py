"""What can be known of a mixed model without any search: its faults, and how much work it is."""

import numpy as np

from verosim.datasets.sample import Sample
from verosim.errors import InputError
from verosim.models.independent.structure import Structure
from verosim.models.mixed.design import RandomDesign
from verosim.models.mixed.effects import terms_of
from verosim.models.mixed.integration import is_exact
from verosim.models.rows import Rows
from verosim.numerics.ranks import lexical_order
from verosim.study.model_settings import ModelSettings

MAX_LINKED = 8_000
"""Effects that are left to a dense factor, of which a search holds several at once: 0.5 GB each."""
_USUAL_NODES = 9
_GRADIENT_PASSES = 5
"""Over the rows, for one gradient of Laplace's approximation: the mode's steps and the third derivatives."""


def checked_design(structure: Structure, settings: ModelSettings, sample: Sample) -> RandomDesign:
    design = RandomDesign(terms_of(structure, settings, sample, np.ones(structure.size)))
    if len(design.factors) > 1 and sum(len(each.names) * len(each.factor.levels) for each in design.terms) > MAX_LINKED:
        pattern = design.sparsity(lexical_order(design.keys, len(sample))).pattern
        check_linked(pattern.widest if pattern else 0)
    return design


def check_linked(core: int) -> None:
    if core > MAX_LINKED:
        raise InputError(
            f"its effects cross too much: {core:,} of them are all linked, and the limit is {MAX_LINKED:,}. "
            "Use coarser clusters, or fewer slopes."
        )


def relative_work(structure: Structure, settings: ModelSettings, sample: Sample, design: RandomDesign) -> float:
    """About how many times a refit's work is that of the same model without its random effects."""
    width, size = design.widths[0], structure.size + len(design.predictors) ** 2
    if is_exact(structure, design, Rows.of(sample)):
        return 2 * len(design.predictors)
    if settings.integration == "laplace" or len(design.factors) > 1 or width > 3:
        return _GRADIENT_PASSES * size
    return float(2 * _USUAL_NODES**width)
