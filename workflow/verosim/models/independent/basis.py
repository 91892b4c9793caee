"""The coordinates of a search, in which a formula's columns are orthogonal, whatever their units and offsets."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from verosim.arrays import Flags, Floats, Integers
from verosim.models.coefficients import Coefficients
from verosim.models.independent.structure import Structure
from verosim.models.rows import CHUNK, Rows
from verosim.numerics.objective import Evaluation

_DEPENDENT = 1e-11
"""A column is given by the earlier ones if no more than this share of it is left over: rounding, and no more."""


@dataclass(frozen=True)
class Basis:
    """Coefficients = rotation @ (units × coordinates), for each predictor. Arrays are by member, or one for all."""

    rotations: list[Floats | None]
    """One that centres its columns has a further, first row: the constant that it adds to each."""
    units: Floats
    aliased: Flags

    def member(self, number: int) -> "Basis":
        def own(array: Any) -> Any:
            return array if array is None or len(array) == 1 else array[number : number + 1]

        return Basis(list(map(own, self.rotations)), own(self.units), own(self.aliased))

    def coefficients(self, structure: Structure) -> Coefficients:
        matrix = np.tile(np.eye(structure.size), (len(self.units), 1, 1))
        for rotation, at in zip(self.rotations, structure.slices, strict=True):
            if rotation is not None:
                matrix[:, at, at] = split_rotation(rotation)[1]
        if cuts := structure.intercepts_of_lead:
            # Only their distances from the location matter, so they have moved with it.
            matrix[:, cuts, structure.slices[0]] = -split_rotation(np.asarray(self.rotations[0]))[0]
        ranges = [(at, each.range) for at, each in zip(structure.slices, structure.predictors, strict=True)]
        return Coefficients(structure.names, ranges, matrix * self.units[:, None, :], self.aliased)

    def pinning_aliased(self, at: Evaluation, theta: Floats, which: Integers) -> Evaluation:
        """Adds -θ²/2 for each aliased coordinate, which makes the maximum a single point and leaves its height."""
        if not self.aliased.any():
            return at
        size = self.aliased.shape[1]
        aliased = np.broadcast_to(self.aliased if len(self.aliased) == 1 else self.aliased[which], (len(theta), size))
        pinned = theta[:, :size] * aliased
        at.gradient[:, :size] -= pinned
        if at.hessian.size:
            at.hessian[:, np.arange(size), np.arange(size)] -= aliased
        return at._replace(value=at.value - np.vecdot(pinned, pinned) / 2)


def split_rotation(rotation: Floats) -> list[Floats]:
    """Into its row of constants, which may be absent, and the square part."""
    return np.split(rotation, [rotation.shape[1] - rotation.shape[2]], axis=1)


def orthogonalise(matrix: Floats, rows: Rows, centres: bool = False) -> tuple[Floats, Flags]:
    """For each member, a rotation of the columns, and which of them the earlier ones already give.

    Under the rows' weights the rotated columns are orthogonal, with a root mean square of 1. In the place of a
    dependent column stands the combination that is zero in every row. If it `centres`, they are also orthogonal to a
    constant, as they would be to an intercept: a year's slope is otherwise all but confounded with the cut points.
    """
    if centres:
        rotation, lost = orthogonalise(np.column_stack([np.ones(len(matrix)), matrix]), rows)
        return rotation[:, :, 1:], lost[:, 1:]
    terms = matrix.shape[1]
    shares = 1 / rows.weights.sum(axis=1, keepdims=True)
    triangle: Any = np.zeros((rows.members, terms, terms))
    for first in range(0, rows.width, CHUNK):
        columns = slice(first, first + CHUNK)
        part = np.take(matrix.T, rows.source[:, columns], axis=1) * np.sqrt(rows.weights[:, columns] * shares)
        part[~np.isfinite(part)] = 0
        # Joined along the rows as they lie in memory, which is also how LAPACK wants them.
        stacked = np.concatenate([triangle.swapaxes(1, 2), part.swapaxes(0, 1)], axis=2)
        triangle = np.linalg.qr(stacked.swapaxes(1, 2), mode="r")
    lost = np.abs(triangle.diagonal(axis1=1, axis2=2)) <= _DEPENDENT * np.linalg.norm(triangle, axis=1)
    for member in np.flatnonzero(lost.any(axis=1)):
        triangle[member], lost[member] = _without_dependent(triangle[member])
    return np.linalg.inv(triangle), lost


def _without_dependent(columns: Floats) -> tuple[Floats, Flags]:
    """Gram-Schmidt that passes over dependent columns. In a plain QR, the first of them spoils all that follow."""
    directions, triangle = np.zeros((2, *columns.shape))
    lost = np.zeros(len(columns), bool)
    for place, column in enumerate(columns.T):
        rest = column
        # Twice is enough for full precision.
        for _ in range(2):
            overlap = directions @ rest
            triangle[:, place] += overlap
            rest = rest - overlap @ directions
        size, left = linalg.norm(column), linalg.norm(rest)
        lost[place] = left <= _DEPENDENT * size
        triangle[place, place] = (size or 1.0) if lost[place] else left
        directions[place] = 0 if lost[place] else rest / left
    return triangle, lost
