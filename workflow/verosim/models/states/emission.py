"""One response's part of the likelihood: in each state, a model of independent rows with coordinates of its own."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.families.base import Family
from verosim.models.independent.blocks import Block, blocks_of
from verosim.models.independent.model import Independent
from verosim.models.independent.starts import typical_values
from verosim.models.recording import Recorder
from verosim.models.rows import Rows, pick
from verosim.models.states.survivals import Survivals, limits_to_sum
from verosim.numerics.jet import Jet

_WORTH_MERGING = 0.6
"""The share of the rows that may be different values or ranges."""
_MORE_LIMITS = 3
"""Draws have more censoring limits among them than each has rows. `Survivals` repay up to so many times more."""


class Placed(NamedTuple):
    """A block of rows, and the place of each in a run of slots: a slice, or an array for each member or for all."""

    block: Block
    places: slice | Integers
    distinct: tuple[Block, Integers] | None
    """Where counting, rounding or censoring leaves few different values: those alone, and which each row has."""


def _distinct(block: Block, family: Family) -> tuple[Block, Integers] | None:
    inputs = block.inputs
    has_covariates = any(each is not None for each in (*inputs.designs, inputs.offset)) or block.trials.size > 1
    if has_covariates or (block.data is not None and not family.discrete):
        return None
    given = [each for each in (block.after, block.until) if each is not None]
    ends = np.stack(np.broadcast_arrays(given[0], given[-1]), axis=-1).astype(float, copy=False)
    distinct, which = np.unique(ends.view(complex)[..., 0], return_inverse=True)
    may_be_summed = block.until is None and len(distinct) < _MORE_LIMITS * ends.shape[1]
    if may_be_summed and (limits := limits_to_sum(family, distinct.real)) is not None:
        survivals = Survivals(np.ones((1, len(limits))), inputs, block.source, block.trials, after=limits[None])
        return survivals, np.searchsorted(limits, distinct.real)[which]
    if len(distinct) > _WORTH_MERGING * ends.shape[1]:
        return None
    after = None if block.after is None else distinct.real[None]
    until = None if block.until is None else distinct.imag[None]
    data = block.data and family.prepare(distinct.imag[None], block.trials)
    weights = np.ones((1, len(distinct)))
    return replace(block, weights=weights, data=data, after=after, until=until, has_padding=False), which


class Terms:
    """A block's terms in every state at several points. Arrays have a line for each point and state, in that order."""

    def __init__(self, emission: "Emission", placed: Placed, theta: Floats, members: Integers, order: int) -> None:
        """`theta` is by point, state and coordinate."""
        lines, structure = np.repeat(members, theta.shape[1]), emission.pooled.structure
        self.block = placed.block.pick(lines, slice(None))
        self._places = placed.places if isinstance(placed.places, slice) else pick(placed.places, lines, slice(None))
        coefficients = theta.reshape(len(lines), structure.size) * emission.units
        etas = self.block.inputs.etas(structure, coefficients, order > 0)
        self.eta = [each.value for each in etas]
        jet = (placed.distinct[0] if placed.distinct else self.block).terms(
            structure, etas, min(order, structure.size) > 0
        )
        self.jet = jet if order > 1 else Jet(jet.value, jet.first)
        """Of the block's distinct values, if it has few, and otherwise of its rows."""
        self._shape, self._entries = (len(lines), np.shape(jet.value)[-1]), None
        if placed.distinct:
            firsts = self._shape[1] * np.arange(len(lines))[:, None]
            self._entries = firsts + pick(placed.distinct[1], lines, slice(None))
        self._is_padded = not self.block.weights.all()
        self._flat: Integers | None = None

    def by_row(self, values: Floats) -> Floats:
        """From a part of the jet."""
        return values if self._entries is None else np.broadcast_to(values, self._shape).take(self._entries)

    def add_to(self, by_slot: Floats, values: Floats) -> None:
        """Adds each row's value in its slot of a contiguous array."""
        if isinstance(self._places, slice):
            by_slot[:, self._places] += values
        elif self._is_padded:
            # Padding repeats a row, so the same slot can come up twice.
            flat = self._flat_places(by_slot)
            kept = np.broadcast_to(np.where(self.block.weights != 0, values, 0), flat.shape)
            by_slot += np.bincount(flat.ravel(), kept.ravel(), by_slot.size).reshape(by_slot.shape)
        else:
            by_slot.ravel()[self._flat_places(by_slot)] += values

    def weights(self, by_slot: Floats) -> Floats:
        """For each entry of the jet, the sum over the slots that it stands for. Padding has none."""
        if isinstance(self._places, slice):
            found = by_slot[:, self._places]
        else:
            found = by_slot.ravel().take(self._flat_places(by_slot))
            found = found * self.block.weights if self._is_padded else found
        if self._entries is None:
            return found
        return np.bincount(self._entries.ravel(), found.ravel(), np.prod(self._shape)).reshape(self._shape)

    def _flat_places(self, by_slot: Floats) -> Integers:
        assert not isinstance(self._places, slice)
        if self._flat is None:
            self._flat = self._places + by_slot.shape[1] * np.arange(len(by_slot))[:, None]
        return self._flat


@dataclass(frozen=True, eq=False)
class Emission:
    pooled: Independent
    """The response's model of one state, which gives every state its structure and its coordinates."""
    joint_rows: Integers
    """For each row of the pooled sample, the row of the joint one."""
    rows: Rows
    """In the order of the slots: the real values, some of them, or draws."""

    @property
    def name(self) -> str:
        return self.pooled.sample.response

    @property
    def family(self) -> Family:
        return self.pooled.family

    @property
    def size(self) -> int:
        """Of one state."""
        return self.pooled.structure.size

    @property
    def units(self) -> Floats:
        return np.asarray(self.pooled.basis.units[0])

    @property
    def cuts(self) -> slice | None:
        """Of one state's coordinates, the cut points, if there are several and all are estimated constants."""
        structure = self.pooled.structure
        rules = [each for each in structure.rules if each.parameter.is_cut]
        if len(rules) < 2 or any(each.form != "constant" for each in rules):
            return None
        return slice(structure.slices[rules[0].predictor].start, structure.slices[rules[-1].predictor].stop)

    @cached_property
    def values(self) -> Floats:
        """A plausible value for each member and row."""
        return typical_values(self.rows, self.family)

    @cached_property
    def recorder(self) -> Recorder:
        return Recorder(self.rows, self.family)

    def slots(self, slot_of_row: Integers) -> Integers:
        return np.asarray(slot_of_row[self.joint_rows[self.rows.source[0]]])

    def within(self, is_kept: Flags) -> Self:
        """Only those of the joint sample's rows."""
        return replace(self, rows=self.rows.keep(is_kept[self.joint_rows[self.rows.source]]))

    def etas(self, theta: Floats) -> list[Floats]:
        """The family's parameters by point, state and row, where the last axis may be 1 long."""
        points, states, size = theta.shape
        etas = self.pooled.etas(theta.reshape(points * states, size), self.rows.source)
        return [np.broadcast_to(each, (points * states, each.shape[1])).reshape(points, states, -1) for each in etas]

    def placed(self, slot_of_row: Integers, runs: list[slice]) -> list[list[Placed]]:
        """The blocks of each run of slots."""
        slots, found = self.slots(slot_of_row), list[list[Placed]]()
        for run in runs:
            first, last = np.searchsorted(slots, [run.start, run.stop])
            found.append([])
            if first == last:
                continue
            rows = self.rows.map(partial(pick, members=slice(None), columns=slice(first, last)))
            for block in blocks_of(rows, self.family, self.pooled.covariates, self.pooled.basis, None):
                places = slot_of_row[self.joint_rows[block.source]] - run.start
                is_run = len(places) == 1 and places[0, -1] - places[0, 0] == places.shape[1] - 1
                own = slice(places[0, 0], places[0, -1] + 1) if is_run else places
                found[-1].append(Placed(block, own, _distinct(block, self.family)))
        return found
