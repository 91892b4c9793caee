"""Each row's term of the log-likelihood, as a function of its linear predictors."""

from dataclasses import replace
from typing import Any

import numpy as np

from verosim.arrays import Floats
from verosim.models.independent.blocks import Block, blocks_of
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
        self._member, self._own = -1, list[Block]()

    def __call__(self, linear: list[Floats], member: int, barrier: float = 0.0) -> Jet:
        """Weighted, with derivatives by the predictors. Every array has an entry for each row, on its last axis."""
        if member != self._member:
            self._member, self._own = (
                member,
                [each.pick(slice(member, member + 1), slice(None)) for each in self.blocks],
            )
        total = Jet(np.zeros(shape := (*max((each.shape[:-1] for each in linear), key=len), self.width)))
        for block in self._own:
            places = block.source[0] if block.source.size < self.width else slice(None)
            own = [np.atleast_2d(each if each.size == 1 else each[..., places]) for each in linear]
            etas = block.inputs.parameters(self.structure, own, True, barrier)
            jet = block.terms(self.structure, etas, True, barrier)
            np.atleast_2d(total.value)[:, places] += jet.value * block.weights
            _add(total.first, jet.first, block.weights, shape, places)
            _add(total.second, jet.second, block.weights, shape, places)
        return total


def _add(sums: dict[Any, Floats], parts: dict[Any, Any], weights: Floats, shape: tuple[int, ...], places: Any) -> None:
    for key, part in parts.items():
        sums.setdefault(key, np.zeros(shape)).reshape(-1, shape[-1])[:, places] += part * weights
