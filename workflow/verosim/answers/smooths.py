"""What is asked of a smooth: the comparison that sums it up, its own band, and the gaps between its levels."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from verosim.answers import effects
from verosim.answers.engine import Engine
from verosim.answers.estimands import Estimands, Functions, Label
from verosim.answers.multiplicity import Tukey
from verosim.answers.reference_grid import ReferenceGrid, repeated
from verosim.answers.scales import Contrast, OnFormula, Scale, scales_of
from verosim.arrays import Flags, Floats, Integers
from verosim.inference.fits import Fits
from verosim.inference.robust.widening import Widening
from verosim.models.description import LatentPart
from verosim.models.interface import Model
from verosim.models.regression import Regression, SmoothCurve, places_along

MOST_LEVELS = 7
"""Of a smooth's `by`, whose curves are described."""
_SURFACE_SECTIONS = 9
_SECTION_SHARE, _SECTION_ROWS = 0.1, 6
"""The nearest rows to a section, which show how far along it there are data: this share, or at least so many."""


class Summary(NamedTuple):
    """A curve's highest or lowest point against the turn or end from which it most surely differs; or, if none is
    sure, against them all, of which the clearest is its claim."""

    contrast: Contrast
    multiplicity: Tukey
    """A curve of d effective degrees of freedom is taken as d + 1 means, any pair of which might have been chosen."""
    is_turn: bool


def summary(scale: Scale, grid: ReferenceGrid, engine: Engine, number: str, model: Model) -> Summary:
    """Of a batch of one. A surface's average may well be flat, so it is cut in sections, as far as each has rows."""
    x, cells = places_along(model.points().frame[number].to_numpy(), model.smooth_degrees(number)), grid.cells([])
    surfaces = [each.term.columns for each in model.description.smooths if number in each.term.columns]
    is_covered = np.ones((len(cells), len(x)), bool)
    for other in [name for columns in surfaces for name in columns if name != number and name in grid.numbers][:1]:
        sections = np.quantile(model.points().frame[other], np.linspace(0.1, 0.9, _SURFACE_SECTIONS), method="lower")
        cells = repeated(cells, _SURFACE_SECTIONS).assign(**{other: sections})
        along, across = model.points().frame[[number, other]].to_numpy(float).T
        is_covered = np.stack([_covered(x, along, np.abs(across - each)) for each in sections])
    rises = effects.between(
        grid, number, repeated(cells, len(x) - 1), np.tile(x[1:], len(cells)), np.full(len(cells) * (len(x) - 1), x[0])
    )
    heights = np.zeros((len(cells), len(x)))
    if len(wanted := scale.estimands(rises)) == heights[:, 1:].size:
        heights[:, 1:] = np.nan_to_num(engine.screen(wanted)[0]).reshape(len(cells), -1)
    degrees, candidates = model.smooth_degrees(number), []
    for section, places in enumerate(map(np.flatnonzero, is_covered)):
        pairs, is_turn = _pairs(heights[section, places], is_line=degrees <= 1)
        candidates += [(section, is_turn, *places[list(pair)]) for pair in pairs]
    sections, are_turns, ones, others = np.transpose(candidates)

    def compared(rows: Integers) -> Contrast:
        return effects.between(grid, number, cells.iloc[sections[rows]], x[ones[rows]], x[others[rows]])

    multiplicity, chosen = Tukey(int(np.ceil(degrees)) + 1), np.arange(len(candidates))
    if len(wanted := scale.estimands(compared(chosen))) == len(chosen) > 1:
        estimate, error = engine.screen(wanted)
        assured = np.abs(estimate) - special.ndtri((1 + multiplicity.single_level(engine.level, np.inf)) / 2) * error
        # Where few rows decide a comparison, widening can leave nothing of it.
        (found,) = engine.answer([replace(wanted, multiplicity=multiplicity, priority="aside")])
        null = wanted.natural(np.zeros(len(wanted)))
        best = np.lexsort((np.nan_to_num(assured, nan=-np.inf), (found["lower"] > null) | (found["upper"] < null)))[-1]
        chosen = np.flatnonzero(chosen == best if assured[best] > 0 else sections == sections[best])
    return Summary(compared(chosen), multiplicity, bool(are_turns[chosen[0]]))


def _pairs(curve: Floats, is_line: bool) -> tuple[list[tuple[int, int]], bool]:
    """The places that may be compared, and whether the first of each is a peak or a dip."""
    last = len(curve) - 1
    # A curve's very ends are its least certain points.
    stops = np.unique([0, last // 10, last - last // 10, *(np.flatnonzero(np.diff(np.sign(np.diff(curve)))) + 1), last])
    # A peak comes before a dip. Where both lie at the ends, any two points serve that go the same way as those.
    if turns := [int(place) for place in (curve.argmax(), curve.argmin()) if 0 < place < last]:
        return [(turns[0], other) for other in stops if other != turns[0]], True
    pairs = combinations([0, last] if is_line else stops, 2)
    return [(b, a) for a, b in pairs if (curve[b] - curve[a]) * (curve[last] - curve[0]) >= 0], False


def _covered(x: Floats, along: Floats, distances: Floats) -> Flags:
    """Which of a section's places, two at least, are the nearest to some row that lies close to the section."""
    places, order = np.searchsorted((x[1:] + x[:-1]) / 2, along), np.argsort(distances, kind="stable")
    count = max(int(_SECTION_SHARE * len(order)), _SECTION_ROWS, int((places[order] != places[order[0]]).argmax()) + 1)
    return np.isin(np.arange(len(x)), places[distances <= distances[order[:count]].max()])


@np.errstate(all="ignore")
def smooth_tests(fits: Fits[Regression]) -> Iterator[dict[str, Any]]:
    """The rows of smooths.csv. A p-value allows for whatever the intervals along its smooth do."""
    for test in fits.model.smooth_tests():
        members, p_value, weights = np.zeros(len(test["weights"]), np.intp), test["p_value"], test.pop("weights")
        if fits.policy.widens and len(weights):
            target = fits.model.coefficients.combination(members, weights)
            estimate, gradient, _ = target(fits.maxima.theta[members], np.arange(len(members)), order=1)
            deviance = special.chdtri(len(members), max(p_value, np.finfo(float).tiny))
            p_value = np.fmax(
                p_value, Widening.of(fits).joint_p(members[:1], gradient[None], estimate[None], deviance)[0]
            )
        yield test | {"p_value": p_value, "model_p_value": test["p_value"]}


def own_band(model: Regression, curve: SmoothCurve) -> Estimands:
    members = np.zeros(len(curve.x), np.intp)
    functions = Functions.of(members, model.coefficients.combination(members, curve.weights))
    label = Label("curve", parameter=curve.parameter, term=curve.term.name, level=curve.level)
    return Estimands.of(label, functions, np.asarray, priority="aside", band_points=len(members))


def gaps(model: Regression, grid: ReferenceGrid, part: LatentPart) -> Iterator[Estimands]:
    """Each later level against the first, wherever both have rows."""
    by, (number, *others), covariates = part.term.by, part.term.columns, model.sample.covariates
    if by is None or others or number not in grid.numbers:
        return
    scale = next(
        s for s in scales_of(model, grid, by) if isinstance(s, OnFormula) and s.definition.name == part.parameter
    )
    levels = grid.cells([by]).head(MOST_LEVELS)[by]
    for place in range(1, len(levels)):
        spans = [covariates.loc[covariates[by] == levels.iloc[each], number] for each in (place, 0)]
        least, most = max(each.min() for each in spans), min(each.max() for each in spans)
        if least >= most:
            continue
        x = places_along(covariates[number].clip(least, most).to_numpy(), model.smooth_degrees(number))
        cells, count = repeated(grid.cells([]), len(x)).assign(**{number: x}), len(x)
        level, baseline = (levels.array.take(np.full(count, each)) for each in (place, 0))
        if len(wanted := scale.estimands(effects.between(grid, by, cells, level, baseline))) == count:
            yield replace(wanted, is_tested=False, priority="aside", band_points=count)
