"""The highest and the lowest point of a curve that a formula or an expression gives."""

import numpy as np

from verosim.answers import effects, means
from verosim.answers.engine import Engine
from verosim.answers.estimands import Estimands, Functions, Label
from verosim.answers.questions import Survey
from verosim.answers.reference_grid import owners_of, repeated
from verosim.answers.scales import Contrast, OnFormula, Scale
from verosim.arrays import Flags, Floats, Integers
from verosim.models.quantities import Mean

_SEARCHED_POINTS = 101
_NOTABLE_TURN = 0.05
"""A bump or dip smaller than this share of a curve's range is not worth a sentence."""


def between_extremes(survey: Survey, engine: Engine, scale: Scale, number: str) -> tuple[Contrast, Flags]:
    """With whether each member's curve turns. The turn comes first, a peak before a dip; or else the later end."""
    x = means.along(survey.grid, number, _SEARCHED_POINTS)[survey.members]
    high, low = _extremes(_heights(survey, engine, scale, number, x))
    has_peak, has_dip = ((place > 0) & (place < _SEARCHED_POINTS - 1) for place in (high, low))
    is_high_first = has_peak | (~has_dip & (high > low))
    level, baseline = np.take_along_axis(x, np.where(is_high_first, [high, low], [low, high]).T, axis=1).T
    return effects.between(survey.grid, number, survey.everyone, level, baseline), has_peak | has_dip


def _heights(survey: Survey, engine: Engine, scale: Scale, number: str, x: Floats) -> Floats:
    """By member and value of the number: the curve, on any scale that keeps its order."""
    model, grid, cells = survey.model, survey.grid, repeated(survey.everyone, x.shape[1]).assign(**{number: x.ravel()})
    if isinstance(scale, OnFormula):
        owners = owners_of(cells)
        functions = Functions.of(owners, model.coefficients.combination(owners, scale.weights(cells)))
    else:
        over = [name for name in grid.factors if name in scale.partners(number)]
        functions = means.in_cells(model, grid, Mean(), cells, over)
    heights = engine.screen(Estimands.of(Label("curve"), functions, np.asarray))[0].reshape(x.shape)
    return Mean().natural(model.family, heights) if scale.is_averaged else heights


def _extremes(heights: Floats) -> tuple[Integers, Integers]:
    """For each row, the places of its highest and its lowest value. One that hardly passes an end is that end."""
    heights = np.where(np.isfinite(heights), heights, np.nanmedian(heights, axis=1, keepdims=True))
    bonus = np.zeros(heights.shape)
    bonus[:, [0, -1]] = _NOTABLE_TURN * np.ptp(heights, axis=1, keepdims=True)
    high, low = (heights + bonus).argmax(axis=1), (heights - bonus).argmin(axis=1)
    return np.where(high == low, heights.shape[1] - 1, high), np.where(high == low, 0, low)
