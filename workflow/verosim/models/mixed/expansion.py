"""Each row's term as a Taylor series in its linear predictors, as far as Laplace's approximation needs it.

Families give two derivatives. The third and fourth are central differences of the second, along the predictors that
have random effects. A tiny move away, the series stands in for the family at a small part of the cost.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from verosim.arrays import Floats
from verosim.numerics.jet import Jet, Pair

_STEP = 1e-3
"""In units of a predictor. The error is its square, and second derivatives that are themselves numerical allow it."""

Bends = dict[Pair, Any]
"""Like a jet's second derivatives: by a pair of predictors in rising order, and left out where they are 0."""


@dataclass(frozen=True)
class Expansion:
    rows: Jet
    third: dict[int, Bends]
    """The derivative of `rows.second` by each random predictor."""
    fourth: dict[Pair, Bends]
    """Its second derivative by each pair of them."""

    @staticmethod
    def of(rows: Jet, moved: Callable[[dict[int, float]], Jet], units: dict[int, float], order: int) -> "Expansion":
        """`moved` gives the rows with some predictors changed by so much, and `units` are the random predictors'.

        The fourth derivatives are left out unless `order` asks for a Hessian.
        """
        steps, third, fourth = {number: _STEP * unit for number, unit in units.items()}, {}, {}
        second_differences: dict[tuple[int, ...], Bends] = {}
        for along in [*combinations(steps, 1), *combinations(sorted(steps) if order > 1 else (), 2)]:
            up, down = (moved({number: sign * steps[number] for number in along}).second for sign in (1, -1))
            if len(along) == 1:
                third[along[0]] = {pair: (up[pair] - down[pair]) * (0.5 / steps[along[0]]) for pair in up}
            if order > 1:
                found = second_differences[along] = {pair: up[pair] + down[pair] - 2 * rows.second[pair] for pair in up}
                if len(along) == 2:
                    ones, others = (second_differences[number,] for number in along)
                    found = {pair: (each - ones[pair] - others[pair]) / 2 for pair, each in found.items()}
                area = steps[along[0]] * steps[along[-1]]
                fourth[along[0], along[-1]] = {pair: each * (1 / area) for pair, each in found.items()}
        return Expansion(rows, third, fourth)

    def slopes_after(self, moves: list[Floats]) -> dict[int, Floats]:
        """`moves` has each predictor's change, by round, point and row. In what is given back, rounds are points."""
        return {number: _continued(each, self.rows.second, number, moves) for number, each in self.rows.first.items()}

    def after(self, moves: list[Floats]) -> "Expansion":
        """To first order in those moves, and only with the derivatives that are by a random predictor."""
        second: Bends = {}
        third: dict[int, Bends] = {number: {} for number in self.third}
        for pair, bend in self.rows.second.items():
            random, other = pair if pair[0] in third else pair[::-1]
            if random in third:
                second[pair] = _continued(bend, self.third[random], other, moves)
                for number, own in third.items():
                    fourth = self.fourth[min(number, random), max(number, random)]
                    own[pair] = _continued(self.third[number][pair], fourth, other, moves)
        return Expansion(Jet(None, self.slopes_after(moves), second), third, {})


def bend_of(bends: Bends, one: int, other: int) -> Any:
    return bends.get((min(one, other), max(one, other)), 0.0)


def _continued(value: Any, bends: Bends, number: int, moves: list[Floats]) -> Floats:
    """A value after those moves, where its slopes by the predictors are the row `number` of `bends`."""
    for other, move in enumerate(moves):
        value = value + bend_of(bends, number, other) * move
    return np.reshape(value, (-1, value.shape[-1]))
