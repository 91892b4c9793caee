"""The covariates of a set of rows, in the coordinates of the search, and the chain rule back through them."""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.errors import InputError, Problem
from verosim.language.expressions import Expression
from verosim.models.independent.basis import split_rotation
from verosim.models.independent.structure import Rule, Structure
from verosim.models.rows import CHUNK, Members, pick
from verosim.numerics.jet import Jet

_MANY_COLUMNS = 50
"""From so many, a symmetric product is worth its square roots: it is half the work."""


@dataclass(frozen=True)
class Covariates:
    """What a model reads from a table, one entry a row."""

    matrices: list[Floats | None]
    values: dict[str, Floats]
    offset: Floats | None

    @staticmethod
    def of(structure: Structure, frame: pd.DataFrame, exposure: Floats | None, new: bool = False) -> "Covariates":
        matrices = [each.at(frame) if new and each.at else each.matrix for each in structure.predictors]
        values = {name: np.asarray(part.evaluate(frame), float) for name, part in structure.inputs.items()}
        for rule in () if new else structure.rules[1:]:
            if rule.is_known and rule.parameter.link == "log":
                _check_positive(rule, frame)
        return Covariates(matrices, values, None if exposure is None else np.log(exposure))

    def inputs(self, source: Integers, rotations: list[Floats | None]) -> "Inputs":
        designs = [
            None if matrix is None else _rotated(matrix, source, rotation)
            for matrix, rotation in zip(self.matrices, rotations, strict=True)
        ]
        values = {name: each[source] for name, each in self.values.items()}
        return Inputs(designs, values, None if self.offset is None else self.offset[source])


def _rotated(matrix: Floats, source: Integers, rotation: Floats | None) -> Floats:
    members = len(source) if rotation is None else max(len(source), len(rotation))
    design = np.empty((members, matrix.shape[1], source.shape[1]))
    constants, square = (None, None) if rotation is None else split_rotation(rotation)
    for first in range(0, source.shape[1], CHUNK):
        columns = slice(first, first + CHUNK)
        part = np.take(matrix.T, source[:, columns], axis=1).swapaxes(0, 1)
        design[:, :, columns] = part if square is None else square.mT @ part
    if constants is not None and constants.size:
        design += constants.mT
    return design


@dataclass(frozen=True)
class Inputs:
    designs: list[Floats | None]
    """For each linear predictor, (members, terms, rows)."""
    values: dict[str, Floats]
    offset: Floats | None

    def pick(self, members: Members, columns: slice = slice(None)) -> "Inputs":
        designs = [pick(each, members, columns) for each in self.designs]
        values = {name: pick(each, members, columns) for name, each in self.values.items()}
        return Inputs(designs, values, pick(self.offset, members, columns))

    def linear(self, structure: Structure, coefficients: Floats) -> list[Floats]:
        return [
            coefficients[:, at]
            if design is None
            else coefficients[:, at] @ design[0]
            if len(design) == 1
            else (coefficients[:, None, at] @ design)[:, 0]
            for design, at in zip(self.designs, structure.slices, strict=True)
        ]

    def etas(
        self, structure: Structure, coefficients: Floats, derivatives: bool = False, softness: float = 0.0
    ) -> list[Jet]:
        return self.parameters(structure, self.linear(structure, coefficients), derivatives, softness)

    def parameters(
        self, structure: Structure, linear: list[Floats], derivatives: bool = False, softness: float = 0.0
    ) -> list[Jet]:
        """The family's parameters on their link scales, given the linear predictors."""
        return structure.etas(linear, self.values, self.offset, derivatives, softness)

    def with_constants(self, slices: list[slice], count: int) -> tuple["Inputs", list[slice]]:
        """With so many further coordinates, each as a predictor of its own, for `accumulate`."""
        more = [slice(each, each + 1) for each in range(slices[-1].stop, slices[-1].stop + count)]
        return replace(self, designs=self.designs + [None] * count), slices + more

    def accumulate(self, slices: list[slice], jet: Jet, weights: Floats, gradient: Floats, hessian: Floats) -> None:
        """Adds the weighted sums over rows of a jet's derivatives by the predictors, as derivatives by coefficients."""
        designs = self.designs
        for i, slope in jet.first.items():
            gradient[:, slices[i]] += _projected(slope, weights, designs[i])
        for i, j in combinations_with_replacement(range(len(slices)), 2):
            if (bend := jet.second.get((i, j))) is None:
                continue
            left, right = designs[i], designs[j]
            if left is None:
                block = _projected(bend, weights, right)[:, None, :]
            elif right is None:
                block = _projected(bend, weights, left)[:, :, None]
            elif i == j and left.shape[1] >= _MANY_COLUMNS and (bend * weights <= 0).all():
                halves = left * np.sqrt(-bend * weights)[:, None, :]
                block = -(halves @ halves.mT)
            else:
                block = (left * (bend * weights)[:, None, :]) @ right.swapaxes(1, 2)
            hessian[:, slices[i], slices[j]] += block
            if i != j:
                hessian[:, slices[j], slices[i]] += block.swapaxes(1, 2)


def total(values: Any, weights: Floats) -> Floats:
    """The weighted sum along each member."""
    if np.ndim(values) and values.shape[-1] == weights.shape[-1]:
        return np.asarray(np.vecdot(values, weights))
    return np.asarray((values * weights).sum(-1))


def _projected(values: Any, weights: Floats, design: Floats | None) -> Floats:
    if design is None:
        return total(values, weights)[:, None]
    weighted = values * weights
    return np.asarray(weighted @ design[0].T if len(design) == 1 else (design @ weighted[:, :, None])[:, :, 0])


def _check_positive(rule: Rule, frame: pd.DataFrame) -> None:
    """A spread that the data give outright, such as each study's sd, which no search could bring into range."""
    values = np.broadcast_to(np.asarray(Expression(rule.definition).evaluate(frame), float), len(frame))
    if count := int((values <= 0).sum()):
        text = f"{rule.definition} is 0 or less in {count} of {len(frame)} rows, and {rule.parameter.name} is always"
        raise InputError(Problem(rule.parameter.name, f"{text} above 0. Correct those rows, or drop them with where."))
