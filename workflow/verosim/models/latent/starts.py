"""Where the search for a latent model's maximum starts."""

import numpy as np

from verosim.arrays import Floats
from verosim.models.latent.coefficients import cluster_covariance
from verosim.models.latent.design import LatentDesign
from verosim.models.latent.effects import Process
from verosim.models.latent.smoothing import Smoothing
from verosim.models.mixed import starts as mixed
from verosim.numerics.newton import TOLERANCE, climb
from verosim.numerics.objective import Objective, Obstacles, renumbered
from verosim.numerics.optimum import Ending, Optimum

_ROUGH_STEPS = 30
_NEAR, _SHARP, _LEVEL = 0.02, 2.0, 0.005
"""A decrement, and two curvatures. On the way to a boundary, the curvature is at most four times the decrement."""
_VISIBLE = 2.5
"""In coordinates from the start. No further out, a search still sees which way the likelihood rises."""
_USUAL_SD = 0.6
"""Of a series or a field, in its predictor's unit."""
_NO_CORRELATION = 1e-4
_FAINT = 6.0
"""Below the start, a log sd is on its last stretch to 0."""
_FAR = 5.0
"""In coordinates. One that REML has moved further is on its way to a boundary, and no start."""


def first_start(design: LatentDesign) -> Floats:
    """The searched coordinates: the fit without latent effects, and moderate ones of a middling range."""
    start, covariance = np.zeros(design.searched), cluster_covariance(design.sparse.terms)
    places = np.r_[: design.fixed.structure.size, design.printed - len(covariance) : design.printed]
    start[places] = mixed.first_start(design.fixed, covariance)[0]
    for term, places in design.processes.items():
        start[places] = np.log(_USUAL_SD * design.units[term.predictor]), _log_ranges(term)[1]
    return start


def approached(design: LatentDesign, rough: Objective, start: Floats, obstacles: Obstacles) -> Floats:
    """Where searches with a rough Hessian end, from one start. That leaves the exact one a single step to a sharp peak.

    A blunt peak may have a rival at another range. The way to a boundary is left to the exact search, which knows one
    by how the likelihood levels off.
    """

    def searched(starts: Floats, tolerance: float) -> tuple[Optimum, float]:
        objective = renumbered(rough, np.zeros(len(starts), np.intp))
        best = climb(objective, starts, obstacles, tolerance, iterations=_ROUGH_STEPS, value_only=True).best_of(1)
        if best.ending[0] != Ending.PEAK:
            return best, 0
        return best, np.linalg.eigvalsh(-best.hessian[0, : design.searched, : design.searched]).min(initial=np.inf)

    best, curvature = searched(start, _NEAR)
    if curvature < _SHARP and design.processes:
        best, curvature = searched(np.concatenate([best.theta, *_at_other_ranges(design, start)]), _NEAR)
    if curvature > _SHARP:
        best, curvature = searched(best.theta, TOLERANCE / 10)
    return np.asarray(best.theta if curvature > _LEVEL else start + np.clip(best.theta - start, -_VISIBLE, _VISIBLE))


def after_smoothing(smoothing: Smoothing) -> Floats:
    found = smoothing.theta[: len(smoothing.start)]
    return np.where(np.abs(found - smoothing.start) < _FAR, found, smoothing.start)


def scattered(design: LatentDesign, start: Floats, round_number: int) -> list[Floats]:
    size = design.fixed.structure.size
    fixed = design.fixed.scattered(start[:, :size], round_number)[:2]
    return _at_other_ranges(design, start) + [np.hstack([each, start[:, size:]]) for each in fixed]


def _at_other_ranges(design: LatentDesign, start: Floats) -> list[Floats]:
    """The shortest and the longest, between which a likelihood may have two peaks."""
    found = [start.copy(), start.copy()]
    for term, (_, place) in design.processes.items():
        found[0][:, place], _, found[1][:, place] = _log_ranges(term)
    return found


def without_white_processes(design: LatentDesign, theta: Floats, start: Floats) -> Floats:
    """Uncorrelated effects, one to a row, are more of the rows' own noise. Their variance is moved there."""
    for term, (sd, reach) in design.processes.items() if design.nugget is not None else ():
        is_white = theta[:, reach] < np.log(term.correlation.gaps.min() / term.correlation.reach(_NO_CORRELATION))
        if len(term) == design.fixed.counts[0] and is_white.any():
            moved = theta.copy()
            moved[:, design.nugget] = np.logaddexp(2 * theta[:, design.nugget], 2 * theta[:, sd]) / 2
            moved[:, [sd, reach]] = start[sd] - _FAINT, _log_ranges(term)[0]
            theta = np.where(is_white[:, None], moved, theta)
    return theta


def _log_ranges(process: Process) -> Floats:
    """Short, middling and long."""
    correlation = process.correlation
    short, long = np.log(np.array([np.median(correlation.gaps) / 2, correlation.extent / 2]) / correlation.reach(0.5))
    return np.array([short, min((short + long) / 2, short + 2.5), long])
