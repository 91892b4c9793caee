"""The value of a covariate that gives a chosen mean, as a target.

The mean is a target at fixed nodes, which reach far past the data. At any coefficients, a polynomial through the
nodes around the crossing gives the root, and the implicit function theorem gives its derivatives.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from verosim.answers.estimands import Estimands, Functions, Label, objects
from verosim.answers.means import at_own_points
from verosim.answers.reference_grid import ReferenceGrid, cell_names, owners_of, repeated
from verosim.arrays import Floats, Integers
from verosim.errors import InputError, Problem, suggestion
from verosim.families.base import Family
from verosim.language.labels import label_of
from verosim.models.quantities import Mean, Points
from verosim.models.regression import Regression
from verosim.numerics.links import LINKS
from verosim.numerics.objective import Evaluation, Target

_NODES = np.sinh(np.linspace(-4.5, 4.5, 301))
"""In half-widths of the data, from their middle: close together among them, and reaching 45 half-widths."""
_STENCIL = 6
"""Nodes under one polynomial. On a dose-response curve the root then has six digits."""
_POWERS = np.arange(_STENCIL)
_TO_POLYNOMIAL = np.linalg.inv(np.vander(_POWERS, increasing=True))
_NEWTON_STEPS = 5
_LARGEST_LOG = 300.0


def solved_name(covariate: str, mean: float) -> str:
    return f"{covariate} at mean {label_of(mean)}"


def check_solve(covariate: str, means: Sequence[float], numbers: Sequence[str], families: Sequence[Family]) -> None:
    if covariate not in numbers:
        text = f'no model has a numeric covariate "{covariate}".{suggestion(covariate, numbers)}'
        raise InputError(Problem("solve.for", text))
    links = [Mean().link(each) for each in families if Mean().applies_to(each)]
    if not links:
        raise InputError(Problem("solve", "no model's family has a mean."))
    lower, upper = min(each.lower for each in links), max(each.upper for each in links)
    if not all(lower < mean < upper for mean in means):
        hint = " Write a proportion, such as 0.5 for half." if upper == 1 else ""
        raise InputError(Problem("solve.mean", f"must lie between {lower:g} and {upper:g}.{hint}"))


def solved(model: Regression, grid: ReferenceGrid, covariate: str, mean: float, members: Integers) -> Estimands | None:
    """One for each cell of the model's factors, with other numbers at their medians. None if it has no such mean.

    Of several crossings it is the first among the data, or else the nearest. Without any it is NaN.
    """
    if covariate not in model.description.covariates or not Mean().applies_to(model.family):
        return None
    cells = grid.cells([name for name in grid.factors if name in model.description.covariates], members)
    owners, (least, *_, most) = owners_of(cells), grid.spreads[covariate]
    is_logged = bool((least >= 0).all() and (most > 0).all()) and _needs_positive(model, grid, cells, covariate)
    if is_logged:
        least, most = np.log(grid.least_positive(covariate)), np.log(most)
    half = np.where(most > least, most - least, 2.0)[owners, None] / 2
    positions = ((least + most) / 2)[owners, None] + half * _NODES
    values = np.exp(np.clip(positions, -_LARGEST_LOG, _LARGEST_LOG)) if is_logged else positions
    nodes = repeated(cells, len(_NODES))
    points = Points(grid.completed(nodes, **{covariate: values.ravel()}))
    with np.errstate(all="ignore"):
        goal = float(Mean().link(model.family).forward(np.asarray(mean, float)))
    target = partial(_root, at_own_points(model, Mean(), points, owners_of(nodes)), positions, goal)
    others = [name for name in model.description.covariates if name != covariate]
    at = grid.settings(grid.completed(cells)[others])
    label = Label("derived", solved_name(covariate, mean), covariate=covariate, at=at, cell=objects(cell_names(cells)))
    natural = LINKS["log" if is_logged else "identity"].inverse
    return Estimands.of(label, Functions.of(owners, target, len(_NODES)), natural, priority="asked")


@np.errstate(all="ignore")
def _needs_positive(model: Regression, grid: ReferenceGrid, cells: pd.DataFrame, covariate: str) -> bool:
    """An expression of a dose says nothing about negative ones, and nor does a formula of its logarithm."""
    below = grid.completed(cells.head(1), **{covariate: -grid.spreads[covariate][-1, :1]})
    formulas = [each.name for each in model.description.using(covariate) if each.form == "formula"]
    is_defined = all(np.isfinite(model.formula_weights(name, below)).all() for name in formulas)
    return model.description.is_nonlinear or not is_defined


def _root(
    means: Target, positions: Floats, goal: float, theta: Floats, which: Integers, *, order: int = 2
) -> Evaluation:
    count, size = theta.shape

    def at_nodes(nodes: Integers, order: int) -> Evaluation:
        requests = which[:, None] * len(_NODES) + nodes
        return means(np.repeat(theta, requests.shape[1], axis=0), requests.ravel(), order=order)

    misses = at_nodes(np.arange(len(_NODES)), 0).value.reshape(count, len(_NODES)) - goal
    crosses = (misses[:, :-1] * misses[:, 1:] <= 0) & (misses[:, :-1] != misses[:, 1:])
    remoteness = np.where(crosses, np.maximum(np.abs(_NODES[:-1] + _NODES[1:]) / 2, 1), np.inf)
    left = remoteness.argmin(axis=1)
    first = np.clip(left - (_STENCIL // 2 - 1), 0, len(_NODES) - _STENCIL)
    nodes = first[:, None] + _POWERS
    heights, places = np.take_along_axis(misses, nodes, 1), np.take_along_axis(positions[which], nodes, 1)
    step = np.where(crosses.any(axis=1), left - first + 0.5, np.nan)
    for _ in range(_NEWTON_STEPS):
        step -= np.vecdot(_weights(step, 0), heights) / np.vecdot(_weights(step, 1), heights)
        step = np.clip(step, left - first, left - first + 1)
    weights = [_weights(step, derivative) for derivative in range(3)]
    position = [np.vecdot(each, places) for each in weights]
    if not order:
        return Evaluation(position[0], np.zeros((count, size)), np.zeros((1, 1, 1)))

    near = at_nodes(nodes, 2)
    gradients = near.gradient.reshape(count, _STENCIL, size)
    hessians = np.broadcast_to(near.hessian, (count * _STENCIL, size, size)).reshape(count, _STENCIL, size, size)
    slope, bend = np.vecdot(weights[1], heights), np.vecdot(weights[2], heights)
    gradient = -np.einsum("rn,rni->ri", weights[0], gradients) / slope[:, None]
    crossed = np.einsum("rn,rni->ri", weights[1], gradients) + bend[:, None] * gradient / 2
    outer = crossed[:, :, None] * gradient[:, None, :]
    hessian = -(np.einsum("rn,rnij->rij", weights[0], hessians) + outer + outer.swapaxes(1, 2)) / slope[:, None, None]
    return Evaluation(step, gradient, hessian).through(*position)


def _weights(step: Floats, derivative: int) -> Floats:
    """What each node of the stencil adds to that derivative of the polynomial, so many steps from its first node."""
    factors = np.prod(_POWERS[:, None] - np.arange(derivative), axis=1)
    return np.asarray((factors * step[:, None] ** np.maximum(_POWERS - derivative, 0)) @ _TO_POLYNOMIAL)
