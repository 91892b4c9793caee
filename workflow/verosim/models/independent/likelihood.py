"""The log-likelihood of many samples at once, with its score and Hessian."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.models.independent.basis import Basis
from verosim.models.independent.blocks import Block
from verosim.models.independent.inputs import total
from verosim.models.independent.structure import Structure
from verosim.models.rows import CHUNK, Members
from verosim.numerics.objective import Evaluation

_BUFFER = 1024
"""NumPy copies broadcast operands if two rows fit its buffer, which pays only for short rows. errstate resets it."""


def chunks(which: Integers, width: int, depth: int = 1) -> Iterator[tuple[slice, Members, slice]]:
    """Pieces of work: their places among the requests, their members, and their columns.

    `depth` is 0 for values, 1 with gradients, and the number of coefficients with Hessians.
    """
    # Values alone need so few temporary arrays that twice as many fit in the cache.
    size = max(CHUNK // max(depth // 8, 1), 256) if depth else 2 * CHUNK
    count = max(size // width, 1)
    for first in range(0, len(which), count):
        places = slice(first, first + count)
        members = which[places] if count > 1 else slice(which[first], which[first] + 1)
        for column in range(0, width, size):
            yield places, members, slice(column, column + size)


@dataclass(frozen=True)
class Likelihood:
    structure: Structure
    basis: Basis
    blocks: list[Block]

    @property
    def width(self) -> int:
        return sum(block.weights.shape[1] for block in self.blocks)

    def units(self, which: Integers) -> Floats:
        return self.basis.units if len(self.basis.units) == 1 else self.basis.units[which]

    @np.errstate(all="ignore")
    def __call__(self, theta: Floats, which: Integers, *, order: int = 2, barrier: float = 0.0) -> Evaluation:
        """The `Objective` whose function i is the log-likelihood of member i."""
        structure, (count, size), units = self.structure, theta.shape, self.units(which)
        coefficients = theta * units
        derivatives = order > 0
        value, gradient = np.zeros(count), np.zeros((count, size))
        hessian = np.zeros((count, size, size) if order > 1 else (count, 0, 0))
        np.setbufsize(_BUFFER)
        for whole in self.blocks:
            for places, members, columns in chunks(which, whole.weights.shape[1], max(size, 1) if order > 1 else order):
                block = whole.pick(members, columns)
                etas = block.inputs.etas(structure, coefficients[places], derivatives, barrier)
                jet = block.terms(structure, etas, derivatives and size > 0, barrier)
                value[places] += total(jet.value, block.weights)
                if order < 2:
                    jet.second = {}
                block.inputs.accumulate(structure.slices, jet, block.weights, gradient[places], hessian[places])
        gradient *= units
        if order > 1:
            hessian *= units[:, :, None] * units[:, None, :]
        return self.basis.pinning_aliased(Evaluation(value, gradient, hessian), theta, which)

    def by_row(self, theta: Floats, sources: Integers, derivatives: bool = True) -> tuple[Floats, Floats]:
        """For one member whose rows were kept apart: each row's term at each point, and its gradient."""
        structure, units = self.structure, self.basis.units
        values = np.zeros((len(theta), len(sources)))
        slopes = np.zeros((len(theta), structure.size, len(sources) * derivatives))
        for block in self.blocks:
            etas = block.inputs.etas(structure, theta * units, derivatives)
            jet = block.terms(structure, etas, derivatives)
            places = np.searchsorted(sources, block.source[0])
            values[:, places] += jet.value * block.weights
            for number, slope in jet.first.items():
                design = block.inputs.designs[number]
                slopes[:, structure.slices[number], places] += (slope * block.weights)[:, None] * (
                    1 if design is None else design
                )
        return values, slopes.swapaxes(1, 2) * units

    def highest_densities(self, theta: Floats, which: Integers) -> Floats:
        """The highest log-density of any exact row: as it is, and in units of that row's value."""
        structure, coefficients = self.structure, theta * self.units(which)
        highest = np.full((2, len(which)), -np.inf)
        for whole in self.blocks:
            if whole.data is None:
                continue
            for places, members, columns in chunks(which, whole.weights.shape[1]):
                block = whole.pick(members, columns)
                eta = [each.value for each in block.inputs.etas(structure, coefficients[places])]
                assert block.until is not None
                is_density = (block.weights > 0) & ~structure.family.support.is_point_mass(block.until)
                density = np.where(is_density, block.log_terms(structure.family, eta).value, -np.inf)
                room = np.minimum(np.abs(block.until), structure.family.support.upper - block.until)
                found = np.stack([density.max(axis=1), (density + np.log(room)).max(axis=1)])
                highest[:, places] = np.fmax(highest[:, places], found)
        return highest
