"""The likelihood around its maximum: each coefficient's profile, and the surface of two."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from verosim.arrays import Floats
from verosim.inference.batch import Batch
from verosim.inference.profile import limits, linear_target
from verosim.kinds.fit import schema
from verosim.tables.schema import Schema

MAX_PROFILES = 12
_ROOTS = np.array([0.15, 0.4, 0.8, 1.2, 1.6, 2.0, 2.5, 3.0])
_GRID = 61
_WIDE = 50
_LARGE = 5000
"""Distinct rows past which the log-likelihood is as good as quadratic over the range that is drawn."""


def is_large(batch: Batch) -> bool:
    return batch.likelihood.width > _LARGE and bool(batch.maxima.is_peak[0])


@np.errstate(all="ignore")
def around_maximum(batch: Batch) -> list[tuple[type[Schema], dict[str, Any]]]:
    structure, turned = batch.structure, batch.to_coefficients[0]
    shown = min(structure.size, MAX_PROFILES)
    centre = batch.coefficients()[0]
    if is_large(batch):
        se = np.sqrt(((turned @ batch.maxima.covariance[0]) * turned).sum(axis=1))[:shown, None]
        ends = centre[:shown, None] + np.array([-1, 1])[:, None, None] * se * _ROOTS
    else:
        target = linear_target(np.repeat(turned[:shown], len(_ROOTS), axis=0))
        lines = np.zeros(shown * len(_ROOTS), int)
        ends = (
            limits(batch.likelihood, batch.maxima, lines, target, [np.tile(_ROOTS**2, shown)])
            .ends[0]
            .reshape(2, shown, len(_ROOTS))
        )
    values = np.concatenate([ends[0, :, ::-1], centre[:shown, None], ends[1]], axis=1)
    found = list(_profiles(batch, values))
    is_pair = structure.size == 2 and all(rule.form in ("constant", "fixed") for rule in structure.rules)
    if is_pair and batch.maxima.is_peak[0]:
        found.append(_surface(batch, values))
    return found


def _profiles(batch: Batch, values: Floats) -> Iterator[tuple[type[Schema], dict[str, Any]]]:
    roots = np.concatenate([-_ROOTS[::-1], [0], _ROOTS])
    ranges = [each.range for each in batch.structure.predictors for _ in each.terms]
    for (parameter, term), scale, known in zip(batch.structure.names, ranges, values, strict=False):
        if (is_finite := np.isfinite(known)).sum() > 2:
            # The signed root of the deviance is nearly straight, so it interpolates well.
            fine = np.linspace(roots[is_finite][0], roots[is_finite][-1], _GRID)
            value = scale.value(np.interp(fine, roots[is_finite], known[is_finite]))
            yield schema.Profiles, {"parameter": parameter, "term": term, "value": value, "deviance": fine**2}


def _surface(batch: Batch, values: Floats) -> tuple[type[Schema], dict[str, Any]]:
    structure = batch.structure
    spans = np.stack(
        [np.nanmin(np.where(np.isfinite(values), values, np.nan) * sign, axis=1) * sign for sign in (1, -1)]
    )
    ends = structure.reported(spans).T
    axes = [(np.geomspace if 0 < _WIDE * low < high else np.linspace)(low, high, _GRID) for low, high in ends]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
    theta = structure.coefficient_jet(grid, from_reported=True)[0] / batch.problems.basis.units
    if is_large(batch):
        offsets = theta - batch.summit.theta
        deviance = -np.vecdot(offsets @ batch.summit.hessian[0], offsets)
    else:
        deviance = 2 * (batch.summit.value - batch.likelihood(theta, np.zeros(len(theta), int), order=0).value)
    names = {"x_parameter": structure.names[0][0], "y_parameter": structure.names[1][0]}
    return schema.Surface, {**names, "x": grid[:, 0], "y": grid[:, 1], "deviance": deviance}
