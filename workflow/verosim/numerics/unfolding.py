"""Searches in coordinates that bring a boundary from infinity to a finite point.

Along an asymptote each Newton step only divides the gap by e. In the coordinates of `cholesky_entries.py` or
`shares.py`, the same maximum is an ordinary peak.
"""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from verosim.arrays import Floats
from verosim.numerics.ascent import FIRST_RADIUS
from verosim.numerics.curvature import Curvature
from verosim.numerics.newton import TOLERANCE, climb
from verosim.numerics.objective import Objective, Obstacles, Penalty, Target, penalised, renumbered
from verosim.numerics.optimum import Ending, Optimum

_CAUTION = 0.25
"""Of the trust radius. Between 0 and its peak the likelihood has an inflexion, from which a full step overshoots."""
_ROUGH_TOLERANCE, _ROUGH_STEPS = 1e-6, 15
_SHARP = 0.01
"""Of the rescaled Hessian. Only the exact one can tell a blunter peak from an asymptote."""


class Unfolding(Protocol):
    """Other coordinates for each of some searches."""

    @property
    def bends_target(self) -> bool:
        """Whether the target that is held may be more curved in them."""

    def start(self, theta: Floats) -> Floats: ...

    def objective(self, folded: Objective | Target) -> Objective: ...

    def optimum(self, found: Optimum) -> Optimum: ...


class Folds(Protocol):
    """Where a model's coordinates put a boundary at infinity that others can reach."""

    def unfolding(self, start: Floats, held: Target | None, depths: Floats | float) -> Unfolding:
        """For searches that hold a target, aimed at entries that are smaller than usual by e to the `depths`."""


def climb_unfolded(
    folds: Folds | None,
    objective: Objective,
    start: Floats,
    obstacles: Obstacles,
    tolerance: float = TOLERANCE,
    trust_radius: Floats | float = FIRST_RADIUS,
    depths: Floats | float = 0.0,
    rough: Objective | None = None,
    penalty: Penalty | None = None,
    method: Callable[..., Optimum] = climb,
    **options: Any,
) -> Optimum:
    """As `method`, which it is without `folds`.

    `rough` is the objective with a cheaper Hessian, which leaves the exact one only the doubtful endings. The `penalty`
    is added in the new coordinates, so that it allows for their curvature, and steps are bent back to its valley.
    """
    if folds is None:
        objective = penalised(objective, *penalty) if penalty else objective
        return method(objective, start, obstacles, tolerance, trust_radius=trust_radius, **options)
    unfolding = folds.unfolding(start, penalty.target if penalty else None, depths)
    point, radius = unfolding.start(start), trust_radius * _CAUTION
    objective, held = unfolding.objective(objective), None
    if penalty:
        target = unfolding.objective(penalty.target)
        objective = penalised(objective, target, penalty.aim, penalty.stiffness)
        held = target if unfolding.bends_target else None
    if not rough:
        return unfolding.optimum(
            method(objective, point, obstacles, tolerance, trust_radius=radius, held=held, **options)
        )
    found = climb(unfolding.objective(rough), point, obstacles, _ROUGH_TOLERANCE, radius, _ROUGH_STEPS, value_only=True)
    curvature = Curvature.of(np.nan_to_num(found.hessian))
    is_done = (found.ending == Ending.PEAK) & (found.decrement < _ROUGH_TOLERANCE) & (curvature.values[:, 0] > _SHARP)
    found.theta[is_done] += curvature.solve(found.gradient)[is_done]
    if len(left := np.flatnonzero(~is_done)):
        found.put(left, climb(renumbered(objective, left), found.theta[left], obstacles, tolerance, radius, **options))
    return unfolding.optimum(found)
