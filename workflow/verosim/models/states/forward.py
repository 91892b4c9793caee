"""The chances of the states in a run of slots, given the rows so far and then given them all.

The forward recursion with scaling, and smoothing by the chain's backward kernel (Cappé, Moulines and Rydén, Inference
in Hidden Markov Models, 2005, chapters 3 and 5). A sequence starts where a matrix's rows are all the same.
Arrays are by point first and by slot last.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.models.rows import ONE
from verosim.models.states import scan
from verosim.models.states.cuts import Cuts
from verosim.models.states.emission import Emission, Placed, Terms
from verosim.models.states.switching import LEAST_CHANCE, Switching
from verosim.numerics.shares import Shares


@dataclass(frozen=True)
class Run:
    """Neighbouring slots, few enough to be worked on in the processor's cache."""

    slots: slice
    blocks: list[list[Placed]]
    """By response."""
    inputs: Floats
    """Of switching, by term and slot, or one column for all."""
    starts: Integers
    """The places at which a sequence starts."""

    def __len__(self) -> int:
        return int(self.slots.stop - self.slots.start)

    @property
    def start_inputs(self) -> Floats:
        return self.inputs if self.inputs.shape[1] == 1 else self.inputs[:, self.starts]


@dataclass(frozen=True)
class Composition:
    """The parts of a model, and their coordinates: each response's state by state, switching's, then the start's."""

    emissions: list[Emission]
    switching: Switching

    @property
    def states(self) -> int:
        return self.switching.states

    @property
    def size(self) -> int:
        return int(self.of_initial.stop)

    @cached_property
    def of_initial(self) -> slice:
        return slice(self.of_switching.stop, self.of_switching.stop + self.switching.own_initial.size)

    @cached_property
    def of_switching(self) -> slice:
        first = self.of_response(len(self.emissions) - 1).stop
        return slice(first, first + self.switching.size)

    def of_response(self, response: int) -> slice:
        first = self.states * sum(each.size for each in self.emissions[:response])
        return slice(first, first + self.states * self.emissions[response].size)

    def of_state(self, response: int, state: int) -> slice:
        first = self.of_response(response).start + state * self.emissions[response].size
        return slice(first, first + self.emissions[response].size)

    @property
    def continuous(self) -> list[int]:
        """The responses in which one state of several could shrink onto a value."""
        return [
            n for n, each in enumerate(self.emissions) if self.states > 1 and each.size and not each.family.discrete
        ]

    @cached_property
    def cuts(self) -> Cuts:
        return Cuts(
            [
                np.arange(self.size)[self.of_response(response)].reshape(self.states, -1)[:, own]
                for response, emission in enumerate(self.emissions)
                if self.states > 1 and (own := emission.cuts)
            ]
        )

    @cached_property
    def shares(self) -> Shares | None:
        """Of a state's classes, of the moves from it unless they follow covariates, and of the first state."""
        places, sets = np.arange(self.size), [cuts for of_response in self.cuts.sets for cuts in of_response]
        odds = places[self.of_initial.start if self.switching.design else self.of_switching.start :]
        sets += list(odds.reshape(-1, self.states - 1)) if len(odds) else []
        return Shares(sets, self.size) if sets else None

    def by_state(self, theta: Floats, response: int) -> Floats:
        """The coordinates of the response's model of one state, by point and state."""
        own = self.cuts.plain(theta)[:, self.of_response(response)]
        return own.reshape(len(theta), self.states, self.emissions[response].size)

    def first_state(self, run: Run) -> tuple[Switching, slice, Floats]:
        """What gives the chances of a row with no past, where its coordinates lie, and its inputs."""
        if self.switching.estimates_initial:
            return self.switching.own_initial, self.of_initial, ONE
        return self.switching, self.of_switching, run.start_inputs

    def matrices(self, theta: Floats, run: Run, order: int) -> tuple[Floats, Floats | None]:
        """The chance of each move into each slot, by point, state left, state entered and slot.

        Beside them, if some slot has no past, is `Switching.log_initial` for those slots.
        """
        matrices, log_initial = np.empty((len(theta), self.states, self.states, len(run))), None
        if self.switching.is_chain:
            matrices[:] = self.switching.matrices(theta[:, self.of_switching], run.inputs)
        if len(run.starts) or not self.switching.is_chain:
            first, at, inputs = self.first_state(run)
            log_initial = first.log_initial(theta[:, at], inputs, order)
            initial = np.maximum(np.exp(log_initial[..., 0]), LEAST_CHANCE).swapaxes(0, 1)[:, None]
            if not self.switching.is_chain:
                return np.broadcast_to(initial, matrices.shape), log_initial
            matrices[..., run.starts] = initial
        return matrices, log_initial


class Filtered:
    """One run at several points. `before` has the states' chances in the slot before it, given the rows up to there."""

    def __init__(
        self, composition: Composition, run: Run, theta: Floats, members: Integers, before: Floats, order: int
    ) -> None:
        self.run, self.is_chain = run, composition.switching.is_chain
        self.terms = [
            [
                Terms(emission, placed, composition.by_state(theta, number), members, order)
                for placed in run.blocks[number]
            ]
            for number, emission in enumerate(composition.emissions)
        ]
        logs = np.zeros((len(theta) * composition.states, len(run)))
        for terms in (each for of_response in self.terms for each in of_response):
            terms.add_to(logs, terms.by_row(terms.jet.value))
        self.log_emitted = logs.reshape(len(theta), composition.states, len(run))
        top = self.log_emitted.max(axis=1, keepdims=True)
        emitted = np.exp(self.log_emitted - top)

        self.matrices, self.log_initial = composition.matrices(theta, run, order)
        if self.is_chain:
            self.filtered = scan.normalised_products(before, self.matrices * emitted[:, None])
            """With the slot before the run first."""
            self.predicted = scan.vector_product(self.filtered[..., :-1], self.matrices)
            """Given the earlier slots alone."""
        else:
            self.predicted = self.matrices[:, 0]
        total = np.einsum("pjt,pjt->pt", self.predicted, emitted)
        self.log_chances = np.log(total) + top[:, 0]
        """Of each slot's values, given the earlier ones."""
        if not self.is_chain:
            self.filtered = np.concatenate([before[..., None], self.predicted * emitted / total[:, None]], axis=2)

    def smooth(self, last: Floats) -> Floats:
        """From the chances in the last slot given all rows, to those in the slot before the run."""
        if self.is_chain:
            self.kernel = self.matrices * self.filtered[:, :, None, :-1]
            """The chance of each state before, given the state entered."""
            self.kernel /= self.predicted[:, None]
            backwards = scan.products(last, self.kernel.swapaxes(1, 2)[..., ::-1])
            self.smoothed = np.ascontiguousarray(backwards[..., ::-1])
            """With the slot before the run first."""
        else:
            self.smoothed = self.filtered
        return self.smoothed[..., 0]


def filtered(
    composition: Composition, runs: list[Run], theta: Floats, members: Integers, order: int = 0
) -> list[Filtered]:
    found, before = [], np.full((len(theta), composition.states), 1 / composition.states)
    for run in runs:
        found.append(Filtered(composition, run, theta, members, before, order))
        before = found[-1].filtered[..., -1]
    return found


def smoothed(runs: list[Filtered]) -> list[Filtered]:
    last = runs[-1].filtered[..., -1]
    for run in reversed(runs):
        last = run.smooth(last)
    return runs
