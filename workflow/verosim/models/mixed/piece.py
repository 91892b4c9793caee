"""Some whole components of a mixed model's rows, and their likelihood given the random effects."""

from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.models.independent.blocks import blocks_of
from verosim.models.independent.inputs import Covariates
from verosim.models.independent.model import Independent
from verosim.models.mixed.design import RandomDesign
from verosim.models.mixed.expansion import bend_of
from verosim.models.rows import Rows
from verosim.numerics.jet import Jet


class Piece:
    """Arrays of rows end in the axes (point, row). A Jet's variables are the linear predictors."""

    def __init__(self, fixed: Independent, design: RandomDesign, rows: Rows) -> None:
        source = rows.source[0]
        self.structure, self.source, self.predictors = fixed.structure, source, design.predictors
        self.sparsity = design.sparsity(source)
        self.inputs = fixed.covariates.inputs(rows.source, fixed.basis.rotations)
        self.loadings: list[Any] = [each[0] if np.ptp(each) == 0 else each for each in design.loadings[:, source]]
        """What each effect adds to its predictor, in each row or in all."""
        values, offset = self.inputs.values, self.inputs.offset
        own = Covariates(
            [None] * len(self.inputs.designs),
            {name: each[0] for name, each in values.items()},
            None if offset is None else offset[0],
        )
        numbered = replace(rows, source=np.arange(rows.width)[None])
        self.blocks = blocks_of(numbered, fixed.family, own, fixed.basis, None, aligned=True)
        self._are_weighted = [bool((each.weights != 1).any()) for each in self.blocks]
        self._are_new, is_covered = list[bool](), np.zeros(self.width, bool)
        """Whether each block shares no row with an earlier one."""
        for block in self.blocks:
            self._are_new.append(not is_covered[block.source[0]].any())
            is_covered[block.source[0]] = True

    @property
    def width(self) -> int:
        return len(self.source)

    def shifted(self, linear: list[Floats], effects: Floats) -> list[Floats]:
        """The linear predictors with these effects, of (effect, ..., point, cell), added."""
        moved = list(linear)
        for predictor, loading, effect in zip(self.predictors, self.loadings, effects, strict=False):
            moved[predictor] = moved[predictor] + self.at_rows(effect, loading)
        return moved

    def at_rows(self, values: Floats, loading: Any) -> Floats:
        """Each cell's value at each of its rows, times a loading."""
        spread = self.sparsity.cells.spread
        return np.asarray(spread(values) * loading if np.ndim(loading) else spread(values * loading))

    def terms(self, linear: list[Floats], members: Integers, derivatives: bool = True, barrier: float = 0.0) -> Jet:
        """Each row's weighted term of the log-likelihood, for the member of each point."""
        shape = (*np.broadcast_shapes(*(each.shape[:-1] for each in linear)), self.width)
        total = Jet(np.zeros(shape))
        for whole, is_weighted, is_new in zip(self.blocks, self._are_weighted, self._are_new, strict=True):
            block, columns = whole.pick(members, slice(None)), whole.source[0]
            is_all = len(columns) == self.width
            own = [each if is_all or each.shape[-1] == 1 else np.take(each, columns, axis=-1) for each in linear]
            etas = block.inputs.parameters(self.structure, own, derivatives, barrier)
            jet = block.terms(self.structure, etas, derivatives, barrier)
            if is_weighted:
                jet = Jet.of(jet * block.weights)
            if is_all and len(self.blocks) == 1:
                return jet
            place = (..., slice(None) if is_all else columns)
            _add({0: total.value}, {0: jet.value}, place, shape, is_new)
            _add(total.first, jet.first, place, shape, is_new)
            _add(total.second, jet.second, place, shape, is_new)
        return total

    def cell_gradient(self, slopes: dict[int, Any], points: int) -> Floats:
        """From each row's derivatives by the predictors to each cell's by its effects."""
        pairs = zip(self.predictors, self.loadings, strict=True)
        return np.stack([self._cell_sums(slopes.get(each, 0.0), loading, points) for each, loading in pairs])

    def cell_curvature(self, jet: Jet, points: int) -> Floats:
        """The same for second derivatives, negated."""
        count = len(self.predictors)
        found = np.empty((count, count, points, self.sparsity.cells.count))
        for one, other in combinations_with_replacement(range(count), 2):
            bend = bend_of(jet.second, self.predictors[one], self.predictors[other])
            found[one, other] = found[other, one] = -self._cell_sums(
                bend, self.loadings[one] * self.loadings[other], points
            )
        return found

    def _cell_sums(self, values: Any, loading: Any, points: int) -> Floats:
        if np.ndim(loading):
            return self.sparsity.cells(np.broadcast_to(values * loading, (points, self.width)))
        return np.asarray(self.sparsity.cells(np.broadcast_to(values, (points, self.width))) * loading)


def _add(sums: dict[Any, Floats], parts: dict[Any, Any], place: Any, shape: tuple[int, ...], is_new: bool) -> None:
    """Where the place `is_new` it holds zeros, and gathering those would be most of the work."""
    for key, part in parts.items():
        if key not in sums:
            sums[key] = np.zeros(shape)
        sums[key][place] = part if is_new else sums[key][place] + part
