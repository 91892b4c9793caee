"""How one covariate's effect changes with others: the comparisons that sum up an interaction."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from verosim.answers import effects
from verosim.answers.estimands import Change, Estimands, objects
from verosim.answers.means import pair_places
from verosim.answers.multiplicity import Scheffe
from verosim.answers.questions import Survey
from verosim.answers.reference_grid import most_cells, repeated
from verosim.answers.scales import Contrast, Scale


def candidates(survey: Survey, scale: Scale, covariates: list[str]) -> tuple[Contrast, Scheffe] | None:
    """Each of the first covariate's effects against each change in the others. None if they are too many."""
    grid = survey.grid
    # In how many independent ways each one's effect can change.
    ways = {
        name: grid.count(name) - 1 if name in grid.factors else max(effects.bends(scale, grid, name), 1)
        for name in covariates
    }
    contrasts = []
    for name in covariates:
        # Two such curves can agree at both quartiles, and yet differ as a hump does from a dip.
        if ways[name] > 1 and name not in grid.factors and name not in survey.chosen:
            contrasts.append(between_all_quartiles(survey, name))
        elif name in grid.numbers and name != covariates[0]:
            contrasts.append(_of_moderator(survey, name))
        elif contrast := survey.changes(name, scale, survey.everyone):
            contrasts.append(contrast)
        else:
            return None
    count = math.prod(most_cells(each.corners[0]) for each in contrasts)
    if count > survey.affordable.comparisons:
        return None
    return reduce(_crossed, contrasts), Scheffe(math.prod(ways.values()), count)


def effects_compared(scale: Scale, chosen: Estimands) -> Iterator[Estimands]:
    """Of an interaction of two: the first covariate's effect at each of the other's two values, if both are defined."""
    label, pairs = chosen.label, (chosen.corners[:2], chosen.corners[2:]) if len(chosen.corners) == 4 else ()
    stretch = 1.0 if np.isnan(label.step) else label.step / (label.level - label.baseline).astype(float)
    sides = [scale.estimands(Contrast(corners, label, stretch=stretch)) for corners in pairs]
    return iter(sides if all(len(each) == len(chosen) for each in sides) else ())


def between_all_quartiles(survey: Survey, number: str) -> Contrast:
    """Between every two of its ends and quartiles."""
    spreads = survey.grid.spreads[number][:, survey.members]
    later, earlier = pair_places(np.zeros(len(spreads), np.intp))
    level, baseline = spreads[later].T.ravel(), spreads[earlier].T.ravel()
    return effects.between(survey.grid, number, repeated(survey.everyone, len(later)), level, baseline)


def _of_moderator(survey: Survey, number: str) -> Contrast:
    if len(chosen := survey.chosen.get(number, ())) > 1:
        return effects.between(survey.grid, number, survey.everyone, max(chosen), min(chosen))
    return effects.between_quartiles(survey.grid, number, survey.everyone)


def _crossed(first: Contrast, second: Contrast) -> Contrast:
    """How each of the first's comparisons changes with each of the second's. Every member has as many of each."""
    own, other = (most_cells(each.corners[0]) for each in (first, second))
    rows = np.repeat(np.arange(len(first.corners[0])), other)
    others = rows // own * other + np.tile(np.arange(other), len(first.corners[0]))
    name, label = second.label.covariate, first.label.take(rows)
    corners = tuple(
        cells.iloc[rows].assign(**{name: values[name].array.take(others)})
        for values in second.corners
        for cells in first.corners
    )
    earlier = label.across if isinstance(label.across, np.ndarray) else [()] * len(rows)
    changes = zip(earlier, second.label.level[others], second.label.baseline[others], strict=True)
    across = objects((*before, Change(name, level, baseline)) for before, level, baseline in changes)
    signs = tuple(outer * inner for outer in second.signs for inner in first.signs)
    stretch = first.stretch[rows] if np.ndim(first.stretch) else first.stretch
    return Contrast(corners, replace(label, across=across), signs, stretch)
