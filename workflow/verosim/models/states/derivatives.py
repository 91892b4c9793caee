"""The exact gradient and Hessian of the log-likelihood, from the chances of the states.

Were the states seen, the log-likelihood would be a sum over slots. The gradient is that sum's expected gradient, or
*score*, and the Hessian is its expected Hessian plus the variance of the score (the identities of Fisher and Louis:
Cappé, Moulines and Rydén, Inference in Hidden Markov Models, 2005, sections 4.1 and 10.2).

The variance needs each slot's covariance with all earlier ones. That comes from one more recursion, for the expected
score so far given the present state. Only its differences between states matter, so the last state's is subtracted.
"""

import numpy as np

from verosim.arrays import Floats
from verosim.models.states import chances, scan
from verosim.models.states.emission import Terms
from verosim.models.states.forward import Composition, Filtered
from verosim.numerics.jet import Jet

_RULED_OUT = 1e-30
"""A state this unlikely adds nothing, and its derivatives may be huge or infinite."""


class Derivatives:
    """Sums at several points, to which smoothed runs are added from first to last."""

    def __init__(self, composition: Composition, theta: Floats, order: int) -> None:
        self.composition, self.switching, self.order = composition, composition.switching, order
        self.of_switching = composition.of_switching
        points, size = theta.shape
        self.gradient = np.zeros((points, size))
        self.hessian = np.zeros((points, size, size) if order > 1 else (points, 0, 0))
        self._score_so_far = np.zeros((points, size, composition.states - 1))

    def add(self, run: Filtered) -> None:
        points, size = self.gradient.shape
        states, present = self.composition.states, np.ascontiguousarray(run.smoothed[..., 1:])
        needs_variance = self.order > 1 and states > 1
        # What each state, if present, adds to the score beyond what the last state does.
        scores = np.zeros((points, size, states - 1, len(run.run))) if needs_variance else None
        for response in range(len(run.terms)):
            self._add_response(response, run.terms[response], present.reshape(points * states, -1), scores)
        if states == 1:
            return
        self._add_initial(run, present, scores)
        surprises = self._add_moves(run) if self.switching.is_chain else None
        if scores is not None:
            self._add_variance(run, present, scores, surprises)

    def _add_response(self, response: int, blocks: list[Terms], present: Floats, scores: Floats | None) -> None:
        composition, emission = self.composition, self.composition.emissions[response]
        points, size, slices = len(self.gradient), emission.size, emission.pooled.structure.slices
        gradient, hessian = np.zeros((len(present), size)), np.zeros((len(present), size, size))
        by_slot = None if scores is None else np.zeros((size, *present.shape))
        for terms in blocks:
            weights = terms.weights(present)
            jet = _without_ruled_out(terms.jet, weights)
            terms.block.inputs.accumulate(slices, jet, weights, gradient, hessian)
            for predictor, slope in jet.first.items() if by_slot is not None else ():
                design = terms.block.inputs.designs[predictor]
                for term, place in enumerate(range(size)[slices[predictor]]):
                    assert by_slot is not None
                    terms.add_to(by_slot[place], terms.by_row(slope) if design is None else slope * design[:, term])
        units = emission.units
        self.gradient[:, composition.of_response(response)] += (gradient * units).reshape(points, -1)
        for state in range(composition.states if self.order > 1 else 0):
            at = composition.of_state(response, state)
            self.hessian[:, at, at] += hessian[state :: composition.states] * np.outer(units, units)
            if scores is None or by_slot is None:
                continue
            own = by_slot[:, state :: composition.states].swapaxes(0, 1)
            if state < composition.states - 1:
                np.multiply(own, units[:, None], out=scores[:, at, state])
            else:
                np.multiply(own[:, :, None], -units[:, None, None], out=scores[:, at])

    def _add_initial(self, run: Filtered, present: Floats, scores: Floats | None) -> None:
        """The slots with no past: the start of each sequence, or every slot of a mixture."""
        places = run.run.starts if self.switching.is_chain else slice(None)
        first, at, inputs = self.composition.first_state(run.run)
        if (packed := run.log_initial) is None:
            return
        weights = present[..., places]
        if inputs.shape[1] == 1:
            weights = weights.sum(axis=2, keepdims=True)
        _, slopes, bends = chances.unpacked(np.einsum("pks,kpsw->psw", weights, packed), len(first.moves))
        self._add_by_odds(at, slopes.swapaxes(1, 2), inputs)
        if scores is not None:
            bends = np.einsum("pslm,qs,rs->plqmr", bends, inputs, inputs)
            self.hessian[:, at, at] += bends.reshape(len(bends), first.size, -1)
            slopes = chances.unpacked(packed, len(first.moves))[1]
            beyond_last = np.einsum("kpsl,qs->plqks", slopes[:-1] - slopes[-1], inputs)
            scores[:, at, :, places] = beyond_last.reshape(len(bends), first.size, len(slopes) - 1, -1)

    def _add_by_odds(self, at: slice, slopes: Floats, inputs: Floats) -> None:
        summed = slopes.sum(axis=2, keepdims=True) if inputs.shape[1] == 1 else slopes
        self.gradient[:, at] += (summed @ inputs.T).reshape(len(slopes), -1)

    def _add_moves(self, run: Filtered) -> Floats:
        surprises = move_surprises(run, self.switching.moves)
        self._add_by_odds(self.of_switching, surprises, run.run.inputs)
        return surprises

    def _add_variance(self, run: Filtered, present: Floats, scores: Floats, surprises: Floats | None) -> None:
        points, size = self.gradient.shape
        so_far = scores
        if surprises is not None:
            both = self._scores_so_far(run, scores)
            so_far = both[..., 1:]
            self._add_move_variance(run, surprises, both[..., :-1])
        shares = present[:, :-1]
        # For two states this is the share times its complement, without the rounding of a difference.
        if shares.shape[1] == 1:
            weighted = scores * (shares * present[:, 1:])[:, None]
        else:
            weighted = scores - np.einsum("pdjt,pjt->pdt", scores, shares)[:, :, None]
            weighted *= shares[:, None]
        # Half of a slot's own variance, since the transpose is added.
        partner = scores * -0.5
        partner += so_far
        half = weighted.reshape(points, size, -1) @ partner.reshape(points, size, -1).swapaxes(1, 2)
        self.hessian += half + half.swapaxes(1, 2)

    def _scores_so_far(self, run: Filtered, scores: Floats) -> Floats:
        """With the slot before the run first."""
        offsets, terms, starts = scores.copy(), len(self.switching.terms), run.run.starts
        for number, (origin, other) in enumerate(self.switching.moves):
            by_entered = run.kernel[:, origin] * -run.matrices[:, origin, other, None]
            by_entered[:, other] += run.kernel[:, origin, other]
            by_entered[..., starts] = 0
            first = self.of_switching.start + number * terms
            beyond_last = by_entered[:, None, :-1] - by_entered[:, None, -1:]
            offsets[:, first : first + terms] += beyond_last * run.run.inputs[:, None]
        both = scan.affine(self._score_so_far, run.kernel[:, :-1, :-1] - run.kernel[:, :-1, -1:], offsets)
        self._score_so_far = both[..., -1]
        return both

    def _add_move_variance(self, run: Filtered, surprises: Floats, earlier: Floats) -> None:
        """The moves' expected Hessian, their variance, and their covariance with the score before them."""
        inputs, at, others = run.run.inputs, self.of_switching, self.composition.states - 1
        points, length, width = len(surprises), len(run.run), others * len(inputs)

        def by_term(values: Floats) -> Floats:
            return _crossed(values, inputs) if self.switching.design else values

        expected = by_term(surprises)
        self.hessian[:, at, at] -= expected @ expected.swapaxes(1, 2)
        mean = np.einsum("pdit,pit->pdt", earlier, run.smoothed[:, :-1, :-1])
        covariance = -(expected @ mean.swapaxes(1, 2))
        for origin in range(others + 1):
            own = slice(origin * width, (origin + 1) * width)
            if origin < others:
                covariance[:, own] += expected[:, own] @ earlier[:, :, origin].swapaxes(1, 2)
            leaving = by_term(run.matrices[:, origin, np.arange(others + 1) != origin])
            cross = expected[:, own] @ leaving.swapaxes(1, 2)
            block = -cross - cross.swapaxes(1, 2)
            squares = expected[:, own] @ np.broadcast_to(inputs, (len(inputs), length)).T
            for other in range(others):
                same = slice(other * len(inputs), (other + 1) * len(inputs))
                block[:, same, same] += squares[:, same]
            self.hessian[:, at, at][:, own, own] += block.reshape(points, width, width)
        self.hessian[:, at] += covariance
        self.hessian[:, :, at] += covariance.swapaxes(1, 2)


def move_surprises(run: Filtered, moves: list[tuple[int, int]]) -> Floats:
    """The score by each log-odds in each slot: the chance that the move was made, less what the chain expected."""
    surprises = np.empty((len(run.smoothed), len(moves), len(run.run)))
    for number, (origin, other) in enumerate(moves):
        np.multiply(run.kernel[:, origin, other], run.smoothed[:, other, 1:], out=surprises[:, number])
        surprises[:, number] -= run.smoothed[:, origin, :-1] * run.matrices[:, origin, other]
    surprises[..., run.run.starts] = 0
    return surprises


def _crossed(values: Floats, inputs: Floats) -> Floats:
    return np.asarray((values[:, :, None] * inputs).reshape(len(values), -1, values.shape[-1]))


def _without_ruled_out(jet: Jet, weights: Floats) -> Jet:
    is_possible = weights > _RULED_OUT
    return jet if is_possible.all() else Jet(0.0, jet.first, jet.second).where(is_possible, Jet(0.0))
