"""The likelihood around its maximum: each coefficient's profile, and the surface of two."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.interpolate import PchipInterpolator

from verosim.arrays import Floats
from verosim.inference.fits import Fits
from verosim.inference.profile.limits import limits
from verosim.kinds.fit import schema
from verosim.models.interface import chi_square_cutoff
from verosim.tables.schema import Schema

MAX_PROFILES = 12
_ROOTS = np.array([0.3, 0.9, 1.45, 2.4, 3.0])
"""Of the deviance, at which each profile is traced."""
_NEAR_BOUNDARY = 0.15
"""A maximum on a boundary cannot be drawn, so its curve starts from this root."""
_ROOT_TOLERANCE = 0.05
"""Before a last correction along the profile's slope, which leaves less than a figure can show."""
_GRID = 61
_WIDE = 50
_CUBES_A_ROW = 100
"""Each step decomposes a Hessian, which with hundreds of coefficients costs more than the rows do."""
_SURFACE_SHARE = 30
"""A surface's point takes one value, where a profile's takes about so many, with their derivatives."""


def is_traceable(fits: Fits) -> bool:
    size = len(fits.model.coefficients)
    points, work = min(size, MAX_PROFILES) * len(_ROOTS), fits.model.geometry.work + size**3 / _CUBES_A_ROW
    return 0 < points * work <= fits.policy.drawn_likelihood_work


@np.errstate(all="ignore")
def around_maximum(fits: Fits) -> list[tuple[type[Schema], dict[str, Any]]]:
    model = fits.model
    shown, centre = min(len(model.coefficients.printed), MAX_PROFILES), fits.free[0]
    roots = _ROOTS if fits.maxima.is_peak[0] else np.append(_NEAR_BOUNDARY, _ROOTS)
    places = np.repeat(np.arange(shown), len(roots))
    target = model.coefficients.target(0 * places, places)
    ends = limits(model, fits.maxima, 0 * places, target, [np.tile(roots, shown) ** 2], _ROOT_TOLERANCE).ends[0]
    ends = ends.reshape(2, shown, len(roots))
    # The intervals' own limits are further points, at no cost.
    for level, known in fits.profiled.items():
        if np.abs(roots - (root := np.sqrt(chi_square_cutoff(level)))).min() > 2 * _ROOT_TOLERANCE:
            place = np.searchsorted(roots, root)
            roots, ends = np.insert(roots, place, root), np.insert(ends, place, known[0, :, 0, :shown], axis=2)
    values = np.concatenate([ends[0, :, ::-1], centre[:shown, None], ends[1]], axis=1)
    found = list(_profiles(fits, np.concatenate([-roots[::-1], [0], roots]), values))
    is_pair = len(model.coefficients) == 2 and not model.description.columns and not model.description.parts
    if (
        is_pair
        and fits.maxima.is_peak[0]
        and _GRID**2 * model.geometry.work <= _SURFACE_SHARE * fits.policy.drawn_likelihood_work
    ):
        found.append(_surface(fits, values))
    return found


def _profiles(fits: Fits, roots: Floats, values: Floats) -> Iterator[tuple[type[Schema], dict[str, Any]]]:
    coefficients = fits.model.coefficients
    for place, ((parameter, term), known) in enumerate(zip(coefficients.names, values, strict=False)):
        if (is_finite := np.isfinite(known)).sum() > 2:
            # The signed root of the deviance is nearly straight, so it interpolates well.
            fine = np.linspace(roots[is_finite][0], roots[is_finite][-1], _GRID)
            value = coefficients.range_of(place).value(PchipInterpolator(roots[is_finite], known[is_finite])(fine))
            yield schema.Profiles, {"parameter": parameter, "term": term, "value": value, "deviance": fine**2}


def _surface(fits: Fits, values: Floats) -> tuple[type[Schema], dict[str, Any]]:
    coefficients = fits.model.coefficients
    spans = np.stack(
        [np.nanmin(np.where(np.isfinite(values), values, np.nan) * sign, axis=1) * sign for sign in (1, -1)]
    )
    ends = coefficients.reported(spans).T
    axes = [(np.geomspace if 0 < _WIDE * low < high else np.linspace)(low, high, _GRID) for low, high in ends]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
    theta = coefficients.coordinates(coefficients.from_reported(grid))
    deviance = 2 * (fits.maxima.value - fits.model.objective(theta, np.zeros(len(theta), int), order=0).value)
    names = {"x_parameter": coefficients.names[0][0], "y_parameter": coefficients.names[1][0]}
    return schema.Surface, {**names, "x": grid[:, 0], "y": grid[:, 1], "deviance": deviance}
