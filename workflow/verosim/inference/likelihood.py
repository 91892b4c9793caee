"""The log-likelihood of many samples at once, with its score and Hessian."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.families.base import Eta, Family, Prepared
from verosim.families.probability import greatest, log_probability
from verosim.inference.inputs import CHUNK, Covariates, Inputs, Lines, pick, total
from verosim.inference.rows import Rows, Spans, floor_of, window
from verosim.inference.structure import Structure
from verosim.numerics.jet import Jet
from verosim.numerics.special import log_expit


class Evaluation(NamedTuple):
    value: Floats
    gradient: Floats
    hessian: Floats


@dataclass(frozen=True)
class Basis:
    """The search's coordinates: coefficients = rotation @ (units × coordinates), for each predictor.

    The rotation makes a formula's columns orthogonal, so that neither their units nor their offsets matter.
    """

    rotations: list[Floats | None]
    units: Floats

    def line(self, number: int) -> "Basis":
        lines = slice(number, number + 1)
        rotations = [each if each is None or len(each) == 1 else each[lines] for each in self.rotations]
        return Basis(rotations, self.units if len(self.units) == 1 else self.units[lines])

    def matrix(self, structure: Structure) -> Floats:
        """From coordinates to coefficients."""
        matrix = np.tile(np.eye(structure.size), (len(self.units), 1, 1))
        for rotation, at in zip(self.rotations, structure.slices, strict=True):
            if rotation is not None:
                matrix[:, at, at] = rotation
        scaled: Floats = matrix * self.units[:, None, :]
        return scaled


@dataclass(frozen=True)
class Block:
    """Rows of one kind: exact ones have `data` and their value in `until`; others have one end or both."""

    weights: Floats
    """Negative for truncation, which divides by the chance of being recorded."""
    inputs: Inputs
    source: Integers
    trials: Floats
    data: Prepared | None = None
    after: Floats | None = None
    until: Floats | None = None
    has_strangers: bool = False
    """Whether a line with no row of this kind is padded with rows of another."""

    def pick(self, lines: Lines, columns: slice) -> "Block":
        weights, trials, after, until = (
            pick(a, lines, columns) for a in (self.weights, self.trials, self.after, self.until)
        )
        data = self.data and tuple(pick(each, lines, columns) for each in self.data)
        inputs = self.inputs.pick(lines, columns)
        return Block(weights, inputs, self.source, trials, data, after, until, self.has_strangers)

    def log_terms(self, family: Family, eta: Eta, derivatives: bool = False) -> Jet:
        if self.data is not None:
            jet = family.log_density(self.data, eta, derivatives)
        else:
            jet = log_probability(family, self.after, self.until, eta, self.trials, derivatives)
        return jet.where(self.weights != 0, Jet(0.0)) if self.has_strangers else jet


def blocks_of(
    rows: Rows, family: Family, covariates: Covariates, basis: Basis, keys: list[Floats] | None
) -> list[Block]:
    """`keys` are the covariates by which rows of equal truncation may be merged; None keeps them apart."""

    def block(part: Rows, data: Prepared | None = None, has_after: bool = False, has_until: bool = False) -> Block:
        inputs = covariates.inputs(part.source, basis.rotations)
        ends = part.lower if has_after else None, part.upper if has_until else None
        strangers = len(part.weights) > 1 and not part.weights.any(axis=1).all()
        return Block(part.weights, inputs, part.source, part.trials_or_one, data, *ends, strangers)

    def ranges(part: Rows) -> Iterator[Block]:
        bounded_below = part.lower > floor_of(family)
        bounded_above = part.upper < greatest(family, part.trials_or_one)
        for has_after, has_until in ((True, True), (True, False), (False, True)):
            wanted = (bounded_below == has_after) & (bounded_above == has_until) & (part.weights != 0)
            if wanted.any():
                yield block(part.keep(wanted), None, has_after, has_until)

    spans = Spans.of(rows, family)
    plain = Rows(spans.after, spans.until, rows.weights, rows.source, rows.trials)
    blocks: list[Block] = []
    if spans.exact.any():
        exact = replace(plain, lower=spans.until).keep(spans.exact)
        blocks.append(block(exact, family.prepare(exact.upper, exact.trials_or_one), has_until=True))
    if not spans.exact.all():
        blocks += ranges(replace(plain, weights=rows.weights * ~spans.exact))
    if rows.above is not None or rows.below is not None:
        after, until, weights = np.broadcast_arrays(*window(rows, family), -rows.weights)
        recordable = Rows(after, until, weights, rows.source, rows.trials)
        blocks += ranges(recordable if keys is None else recordable.collapsed(keys))
    return blocks


def chunks(which: Integers, width: int, depth: int = 1) -> Iterator[tuple[slice, Lines, slice]]:
    """Pieces of work: their places among the requests, their lines of data, and their columns."""
    size = max(CHUNK // max(depth // 8, 1), 256)
    count = max(size // width, 1)
    for first in range(0, len(which), count):
        places = slice(first, first + count)
        lines = which[places] if count > 1 else slice(which[first], which[first] + 1)
        for column in range(0, width, size):
            yield places, lines, slice(column, column + size)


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

    def __call__(self, theta: Floats, which: Integers, barrier: float = 0.0, order: int = 2) -> Evaluation:
        """At each line of `theta`, for the line of data that `which` names, with derivatives up to this order.

        A `barrier` softens corners, and adds a term that falls to -inf where a parameter leaves its range.
        """
        structure, (count, size), units = self.structure, theta.shape, self.units(which)
        coefficients = theta * units
        derivatives = order > 0
        value, gradient = np.zeros(count), np.zeros((count, size))
        hessian = np.zeros((count, size, size) if order > 1 else (count, 0, 0))
        for whole in self.blocks:
            for places, lines, columns in chunks(which, whole.weights.shape[1], size if order > 1 else 1):
                block = whole.pick(lines, columns)
                etas = block.inputs.etas(structure, coefficients[places], derivatives, barrier)
                jet = block.log_terms(structure.family, [each.value for each in etas], derivatives and size > 0)
                jet = jet.compose(etas)
                if barrier:
                    jet = Jet.of(jet + np.where(block.weights > 0, barrier / block.weights, 0.0) * self._barrier(etas))
                value[places] += total(jet.value, block.weights)
                if order < 2:
                    jet.second = {}
                block.inputs.accumulate(structure, jet, block.weights, gradient[places], hessian[places])
        gradient *= units
        if order > 1:
            hessian *= units[:, :, None] * units[:, None, :]
        return Evaluation(value, gradient, hessian)

    def by_row(self, theta: Floats, sources: Integers, derivatives: bool = True) -> tuple[Floats, Floats]:
        """For one line whose rows were kept apart: each row's term at each point, and its gradient."""
        structure, units = self.structure, self.basis.units
        values = np.zeros((len(theta), len(sources)))
        slopes = np.zeros((len(theta), structure.size, len(sources) * derivatives))
        for block in self.blocks:
            etas = block.inputs.etas(structure, theta * units, derivatives)
            jet = block.log_terms(structure.family, [each.value for each in etas], derivatives).compose(etas)
            places = np.searchsorted(sources, block.source[0])
            values[:, places] += jet.value * block.weights
            for number, slope in jet.first.items():
                design = block.inputs.designs[number]
                slopes[:, structure.slices[number], places] += (slope * block.weights)[:, None] * (
                    1 if design is None else design
                )
        return values, slopes.swapaxes(1, 2) * units

    def _barrier(self, etas: list[Jet]) -> Jet:
        terms = Jet(0.0)
        for rule, eta in zip(self.structure.rules, etas, strict=True):
            if rule.can_leave_range and rule.parameter.link == "log":
                terms = terms + eta
            elif rule.can_leave_range:
                log_spread = log_expit(eta.value) + log_expit(-eta.value)
                terms = terms + eta.through(log_spread, -np.tanh(eta.value / 2), -2 * np.exp(log_spread))
        return terms
