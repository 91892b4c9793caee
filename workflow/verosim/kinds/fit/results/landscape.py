"""The likelihood around its maximum: each coefficient's profile, and the surface of two."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.interpolate import PchipInterpolator

from verosim.arrays import Floats
from verosim.inference.fits import Fits
from verosim.inference.profile.limits import limits
from verosim.kinds.fit import schema
from verosim.models.interface import Geometry, chi_square_cutoff
from verosim.tables.schema import Schema

MAX_PROFILES = 12
_ROOTS = np.array([0.35, 0.9, 1.45, 2.4, 3.0])
"""Of the deviance, near which each profile is traced."""
_NEAR_BOUNDARY = 0.15
"""A maximum on a boundary cannot be drawn, so its curve starts from this root."""
_SLACK = 0.25
"""A curve needs exact points, but not at exactly those roots."""
_GRID = 61
_WIDE = 50
_SURFACE_SHARE = 30
"""A surface's point takes one value, where a profile's takes about so many, with their derivatives."""


def is_traceable(fits: Fits) -> bool:
    size = len(fits.model.coefficients)
    points, work = min(size, MAX_PROFILES) * len(_ROOTS), fits.model.geometry.work + Geometry.decomposing(size)
    return 0 < points * work <= fits.policy.drawn_likelihood_work


@np.errstate(all="ignore")
def around_maximum(fits: Fits) -> list[tuple[type[Schema], dict[str, Any]]]:
    model = fits.model
    shown, centre = min(len(model.coefficients.printed), MAX_PROFILES), fits.free[0]
    roots = _ROOTS if fits.maxima.is_peak[0] else np.append(_NEAR_BOUNDARY, _ROOTS)
    places, cutoffs = np.arange(shown), [np.full(shown, root**2) for root in roots]
    traced = limits(model, fits.maxima, 0 * places, model.coefficients.target(0 * places, places), cutoffs, _SLACK)
    # The intervals' own limits are further points, at no cost.
    ends = np.concatenate([traced.ends, *(known[:1, :, 0, :shown] for known in fits.profiled.values())])
    known = [np.full((1, 2, shown), np.sqrt(chi_square_cutoff(level))) for level in fits.profiled]
    signed = np.concatenate([traced.roots, *known]) * [[-1], [1]]
    values = np.vstack([centre[:shown], ends.reshape(-1, shown)]).T
    found = list(_profiles(fits, np.vstack([0 * places, signed.reshape(-1, shown)]).T, values))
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
    for place, ((parameter, term), root, known) in enumerate(zip(coefficients.names, roots, values, strict=False)):
        is_finite = np.isfinite(known + root)
        root, once = np.unique(root[is_finite], return_index=True)
        if len(root) > 2:
            # The signed root of the deviance is nearly straight, so it interpolates well.
            fine = np.linspace(root[0], root[-1], _GRID)
            value = coefficients.range_of(place).value(PchipInterpolator(root, known[is_finite][once])(fine))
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
