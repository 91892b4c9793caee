"""The maximum nearest each of many starts, by Newton's method (`ascent.py`).

Where a constraint or a corner stops the steps, a logarithmic barrier of fading strength takes over (Fiacco and
McCormick's method; Nocedal and Wright, Numerical Optimization, 2006, chapter 19).
"""

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.numerics.ascent import FIRST_RADIUS, Ascent
from verosim.numerics.curvature import Curvature
from verosim.numerics.objective import Objective, Obstacles, Target, linear_target, penalised, renumbered
from verosim.numerics.optimum import SAME_HEIGHT, Ending, Optimum

TOLERANCE = 1e-9
"""The decrement at which a search has converged."""
_ITERATIONS = 200
_MOST_INFEASIBLE = 8
"""Steps past a constraint after which the barrier is the quicker way."""
_BARRIERS = (1e-2, 1e-4, 1e-6, 1e-8)
_FREE_GRADIENT = 1e-5
"""With a smaller gradient once the barrier is gone, no constraint holds the point."""
_FLAT_CURVATURE = 1e-6
_PROBES = np.array([-40.0, -10, -4, -1.5, 1.5, 4, 10, 40])
"""Distances at which a flat direction is tried."""
_RIDGE_STEP = 0.2
_STIFFNESS = 1e3
"""Of the penalty that holds a search that far along a ridge."""


def climb(
    objective: Objective,
    start: Floats,
    obstacles: Obstacles,
    tolerance: float = TOLERANCE,
    trust_radius: Floats | float = FIRST_RADIUS,
    iterations: int = _ITERATIONS,
    value_only: bool = False,
    held: Target | None = None,
) -> Optimum:
    """One search from each row of `start`, on the function of that row's number."""
    first = Ascent(
        objective, start, tolerance, trust_radius, 0.0, obstacles.noise, value_only, held, obstacles.steepening
    )
    optimum = first.run(iterations, _MOST_INFEASIBLE if obstacles.constraints else iterations)
    is_constrained = (first.infeasible_steps > _MOST_INFEASIBLE // 2) & obstacles.constraints
    if not len(stuck := np.flatnonzero((optimum.ending == Ending.STALLED) & (is_constrained | obstacles.corners))):
        return optimum
    theta, of_stuck = np.where(is_constrained[:, None], start, optimum.theta)[stuck], renumbered(objective, stuck)
    for barrier in _BARRIERS:
        found = Ascent(of_stuck, theta, barrier / 20, barrier=barrier, noise=obstacles.noise).run(
            iterations, iterations
        )
        theta = found.theta
    free = Ascent(of_stuck, theta, tolerance, noise=obstacles.noise)
    found.value = free.optimum.value.copy()
    found.ending = np.where(found.ending == Ending.PEAK, Ending.CONSTRAINT, found.ending)
    # Against a constraint it is the barrier that holds the point; elsewhere it has merely shown the way.
    if len(loose := np.flatnonzero(np.abs(free.optimum.gradient).max(axis=1) < _FREE_GRADIENT)):
        found.put(loose, free.run(iterations, _MOST_INFEASIBLE).take(loose))
    optimum.improve(stuck, found)
    return optimum


def probe_flat_directions(objective: Objective, optimum: Optimum, obstacles: Obstacles) -> None:
    """Looks far along each flat direction. It may lead higher, or fall on one side only, which is an asymptote."""
    flat = np.flatnonzero(optimum.ending == Ending.FLAT)
    if not len(flat):
        return
    curvature = Curvature.of(optimum.hessian[flat])
    places, numbers = np.nonzero(curvature.values < _FLAT_CURVATURE)
    which, directions = flat[places], curvature.directions[places, :, numbers]
    directions /= np.abs(directions).max(axis=1, keepdims=True)
    points = optimum.theta[which, None] + _PROBES[:, None] * directions[:, None]
    values = objective(points.reshape(-1, directions.shape[1]), np.repeat(which, len(_PROBES)), order=0).value
    changes = np.nan_to_num(values.reshape(len(which), len(_PROBES)) - optimum.value[which, None], nan=-np.inf)
    for number, along, change in zip(which, points, changes, strict=True):
        index, is_level = np.array([number]), change > -SAME_HEIGHT
        if change.max() > SAME_HEIGHT:
            optimum.improve(index, climb(renumbered(objective, index), along[change.argmax()][None], obstacles))
        elif optimum.ending[number] == Ending.FLAT and is_level[0] != is_level[-1]:
            optimum.theta[number], optimum.ending[number] = along[1 if is_level[0] else -2], Ending.ASYMPTOTE
    if len(flat := np.flatnonzero(optimum.ending == Ending.FLAT)):
        _verify_ridges(objective, optimum, flat, obstacles)


def _verify_ridges(objective: Objective, optimum: Optimum, flat: Integers, obstacles: Obstacles) -> None:
    """A search stays FLAT only if it is just as high a little way along its flattest direction, however that curves."""
    direction = Curvature.of(optimum.hessian[flat]).directions[:, :, 0]
    both, direction = np.tile(flat, 2), np.concatenate([direction, -direction])
    direction /= np.linalg.norm(direction, axis=1, keepdims=True)
    start, on_both = optimum.theta[both] + _RIDGE_STEP * direction, renumbered(objective, both)
    held = penalised(on_both, linear_target(direction), np.vecdot(start, direction), np.full(len(both), _STIFFNESS))
    moved = climb(held, start, obstacles, SAME_HEIGHT)
    is_level = (moved.value > optimum.value[both] - 10 * SAME_HEIGHT - obstacles.noise).reshape(2, -1).any(axis=0)
    optimum.ending[flat[~is_level]] = Ending.STALLED
    freed = climb(on_both, moved.theta, obstacles).best_of(len(flat))
    # Back on the same ridge, a search may seem to end at a peak.
    is_new = ~is_level | (freed.value > optimum.value[flat] + 10 * SAME_HEIGHT)
    optimum.improve(flat[is_new], freed.take(np.flatnonzero(is_new)))
