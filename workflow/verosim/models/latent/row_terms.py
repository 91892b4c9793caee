"""Each row's term of the log-likelihood, as a function of its linear predictors."""

from dataclasses import replace
from typing import Any

import numpy as np

from verosim.arrays import Floats
from verosim.models.independent.blocks import blocks_of
from verosim.models.independent.inputs import Covariates
from verosim.models.independent.model import Independent
from verosim.models.rows import Rows
from verosim.numerics.jet import Jet


class RowTerms:
    def __init__(self, fixed: Independent, rows: Rows) -> None:
        self.structure, self.width = fixed.structure, rows.width
        known = replace(fixed.covariates, matrices=[None] * len(fixed.covariates.matrices))
        offset = None if known.offset is None else known.offset[rows.source[0]]
        own = Covariates(known.matrices, {name: each[rows.source[0]] for name, each in known.values.items()}, offset)
        numbered = replace(rows, source=np.arange(rows.width)[None])
        self.blocks = blocks_of(numbered, fixed.family, own, fixed.basis, None, aligned=True)

    def __call__(self, linear: list[Floats], member: int, barrier: float = 0.0) -> Jet:
        """Weighted, with derivatives by the predictors. Every array has an entry for each row."""
        total = Jet(np.zeros(self.width))
        for whole in self.blocks:
            block = whole.pick(slice(member, member + 1), slice(None))
            places = whole.source[0] if whole.source.size < self.width else slice(None)
            own = [(each if each.size == 1 else each[places])[None] for each in linear]
            jet = block.terms(
                self.structure, block.inputs.parameters(self.structure, own, True, barrier), True, barrier
            )
            total.value[places] += (jet.value * block.weights)[0]
            self._add(total.first, jet.first, block.weights, places)
            self._add(total.second, jet.second, block.weights, places)
        return total

    def _add(self, sums: dict[Any, Floats], parts: dict[Any, Any], weights: Floats, places: Any) -> None:
        for key, part in parts.items():
            sums.setdefault(key, np.zeros(self.width))[places] += (part * weights)[0]
