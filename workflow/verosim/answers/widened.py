"""Intervals and p-values that allow for what the data show of their noise. An interval never narrows.

The model's own interval is stretched about the estimate, so that it stays as lopsided as the likelihood is.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from verosim.arrays import Floats, Integers
from verosim.inference.robust.widening import Widening

_FURTHEST = 8.0
"""The normal score of the highest level that a float can hold."""


@dataclass(frozen=True)
class Found:
    """On the estimands' own axis. Limits are by side and estimand."""

    estimate: Floats
    ends: Floats
    model_ends: Floats
    settled_ends: Floats
    """As `ends`, without allowing for any column that may be only a consequence of the response."""
    se: Floats
    """Where the interval is the estimate ± a multiple of it."""
    p_value: Floats
    texts: dict[str, Any]
    """The columns `method`, `allows_for`, `alike_in` and `depends_on`."""

    @staticmethod
    def of(estimate: Floats, ends: Floats, se: Floats, methods: Any) -> "Found":
        return Found(estimate, ends, ends, ends, se, np.full(len(estimate), np.nan), {"method": methods})


def p_value_at_limit(estimate: Floats, ends: Floats, levels: Floats, degrees: Floats) -> Floats:
    """Of 0, were the signed root of the deviance straight from the estimate to the limit on that side."""
    reach = np.abs(estimate - np.where(estimate > 0, ends[0], ends[1]))
    t = special.stdtrit(degrees, (1 + levels) / 2) * np.abs(estimate) / reach
    return np.asarray(2 * special.stdtr(degrees, -t))


def widened(
    widening: Widening,
    found: Found,
    members: Integers,
    gradient: Floats,
    levels: Floats,
    half: Floats,
    null: Floats | None,
    profiled: Callable[[Integers, Floats], Floats],
) -> Found:
    """`half` is the half-width of the model's own interval by the delta method, and `null` no effect, if any.

    `profiled` gives the model's own limits of some of the estimands, at other levels.
    """
    error, degrees, settled = np.zeros((3, len(members)))
    cause, column = np.full((2, len(members)), "", object)
    for level in np.unique(levels):
        at = np.flatnonzero(levels == level)
        margin = widening.margin(members[at], gradient[at], float(level))
        error[at], degrees[at], cause[at], column[at], settled[at], _ = margin
    is_infinite = np.isinf(found.estimate)
    is_wider = (error > half) & ~np.isnan(found.estimate) & (found.ends[0] < found.ends[1])
    z, t = special.ndtri((1 + levels) / 2), special.stdtrit(degrees, (1 + levels) / 2)

    def stretched(wider: Floats) -> Floats:
        stretch = np.where(is_wider, np.fmax(wider / half, 1), 1)
        ends = np.where(stretch > 1, found.estimate + (found.ends - found.estimate) * stretch, found.ends)
        # Nothing can be stretched about infinity, so there the profile's cut-off is raised instead.
        if len(at := np.flatnonzero(is_infinite & (stretch > 1))):
            reach = (z * stretch)[at]
            limits = profiled(at, 2 * special.ndtr(np.minimum(reach, _FURTHEST)) - 1)
            ends[:, at] = np.where(reach > _FURTHEST, [[-np.inf], [np.inf]], limits)
        return ends

    ends, settled_ends, p_value = stretched(error), stretched(settled), found.p_value
    is_unsettled = np.zeros(len(members), bool)
    if null is not None:
        by_limit = p_value_at_limit(found.estimate - null, ends - null, levels, degrees)
        by_deviance = 2 * special.stdtr(degrees, special.ndtri(p_value / 2) * half / error * t / z)
        raised = np.fmax(p_value, np.where(is_infinite, by_deviance, by_limit))
        p_value = np.where(is_wider & ~np.isnan(p_value), raised, p_value)
        is_clear, was_clear = ((each[0] > null) | (each[1] < null) for each in (ends, settled_ends))
        is_unsettled = was_clear & ~is_clear
    se = np.where(is_wider & ~np.isnan(found.se), error / t, found.se)
    texts = {
        "method": np.where(is_wider, "robust", found.texts["method"]),
        "allows_for": np.where(is_wider, cause, ""),
        "alike_in": np.where(is_wider, column, ""),
        "depends_on": np.where(is_unsettled, np.strings.partition(column.astype(str), ":")[0].astype(object), ""),
    }
    return replace(found, ends=ends, settled_ends=settled_ends, se=se, p_value=p_value, texts=texts)
