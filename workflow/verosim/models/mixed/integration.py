"""How many quadrature nodes a mixed model needs, and how many it can afford."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.models.independent.structure import Structure
from verosim.models.mixed.design import RandomDesign
from verosim.models.rows import Rows

TOLERANCE = 2e-5
"""Of the log-likelihood at the maximum. A fifth of the promised 1e-4, as a profile's far end needs more nodes."""
CROSSED_TOLERANCE = 5e-3
"""The same with several factors, where only the main one's share of Laplace's error is removed."""
NOTABLE_ERROR = 1e-2
"""An error that is left is told to the reader past this."""
_NODES = {1: (5, 7, 9, 13, 19, 27, 39, 55, 79, 111, 155), 2: (5, 7, 9, 13, 19, 27, 39), 3: (5, 7, 9, 13, 17)}
"""In each dimension, by the main factor's effects. Fewer than 5 give no sound Hessian."""
FEWEST_NODES = _NODES[1][0]
_FREE_VALUES = 4000
"""Nodes × rows that cost next to nothing. Few rows get so many, as their profiles reach variances far past the
estimate, where the nodes that suffice at the maximum do not."""
FREE_VALUES_A_DRAW = 1000
"""The same for a posterior, which takes ten thousand values or more, and checks its nodes at its own draws."""
_MOST_VALUES = 10**8
"""Nodes × rows: some seconds for each evaluation."""
_MOST_UNSPLIT_VALUES = 10**7
"""The same in one component, which is held in memory all at once."""


class _Varying(Protocol):
    @property
    def predictors(self) -> list[int]: ...


def is_exact(structure: Structure, design: _Varying, rows: Rows) -> bool:
    """Whether the rows are normal given the effects, and these add to their mean: Laplace's integral is then exact."""
    lead = structure.rules[0]
    is_additive = lead.is_direct and set(design.predictors) == {lead.predictor} and not structure.is_nonlinear
    return structure.family.normal_scale is not None and is_additive and bool(rows.is_plain.all())


def ladder(design: RandomDesign, free_values: int = _FREE_VALUES) -> list[int]:
    """The affordable numbers of nodes, in rising order. 1 is Laplace's approximation."""
    width, rows = design.widths[0], np.bincount(design.components)
    most = min(_MOST_VALUES / rows.sum(), _MOST_UNSPLIT_VALUES / rows.max())
    nodes = [each for each in _NODES.get(width, ()) if each**width <= most]
    free = sum(each**width * rows.sum() <= free_values for each in nodes)
    # Two are kept to confirm the first.
    nodes = nodes[max(min(free - 1, len(nodes) - 3), 0) :]
    return nodes if nodes and len(design.factors) == 1 else [1, *nodes]


def by_dimension(nodes: int, spans: Floats) -> Integers:
    """Fewer nodes for a dimension that moves the rows far less than the first, as beside a singular covariance.

    `spans` are those moves, by dimension and point. Equal errors would allow nodes in proportion to a span's square,
    so with its root the first dimension's error stays the greatest by far.
    """
    choices = np.array([*(each for each in _NODES[1] if each < nodes), nodes])
    return np.asarray(choices[np.searchsorted(choices, nodes * np.sqrt(np.fmin(spans / spans[0], 1)))])


def enough(nodes: list[int], loglik: Callable[[int], float], tolerance: float) -> tuple[int, float]:
    """The first of `nodes` that the next two confirm, and the error that is left. One may agree by chance."""
    values: list[float] = []
    for place, _ in enumerate(nodes):
        values += [loglik(each) for each in nodes[len(values) : place + 3]]
        error = float(np.ptp(values[place : place + 3] if place + 1 < len(nodes) else values[-2:]))
        if not error > tolerance:
            break
    return nodes[place], error
