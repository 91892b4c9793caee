"""What the page and the figures need of smooths, series and fields."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import spatial

from verosim.answers import means, smooths
from verosim.answers.engine import Engine
from verosim.answers.estimands import Estimands, Functions, Label
from verosim.answers.reference_grid import ReferenceGrid, cell_names, repeated
from verosim.arrays import ONLY, Floats
from verosim.kinds.modelled import schema
from verosim.kinds.modelled.observations import MAX_OBSERVATIONS, Values, subsample
from verosim.language.labels import label_of
from verosim.models.description import LatentPart
from verosim.models.quantities import Points
from verosim.models.regression import Regression
from verosim.tables.schema import Schema

_MOST_SERIES = 6
_PATH_POINTS, _FORECAST_POINTS = 400, 40
_FORECAST_SHARE = 0.15
"""Of a series' length."""
_MAP_CELLS = 60

Rows = Iterator[tuple[type[Schema], dict[str, Any]]]


def latent_tables(
    model: Regression, engine: Engine, theta: Floats, grid: ReferenceGrid, display: Values, centre: str
) -> Rows:
    """Of a batch of one. Maps are averages over the points `theta`. Of several series, the first is drawn."""
    description = model.description
    yield from _bands(model, engine, grid)
    series = [each for each in description.processes if each.term.kind == "ar1" and each.is_drawn]
    if series and centre and not (display.is_circular or model.family.support.levels):
        yield from _paths(model, engine, grid, display, series[0], centre)
    for part in (*description.smooths, *description.processes):
        if len(part.term.axes) == 2 and part.is_drawn:
            yield from _maps(model, theta, part)


def _bands(model: Regression, engine: Engine, grid: ReferenceGrid) -> Rows:
    def columns(wanted: Estimands) -> dict[str, Any]:
        (found,) = engine.answer([wanted])
        return {
            name: found[name] for name in ("parameter", "level", "baseline", "measure", "estimate", "lower", "upper")
        }

    for curve in model.smooth_curves():
        yield (
            schema.Bands,
            columns(smooths.own_band(model, curve)) | {"sort": "curve", "term": curve.term.name, "x": curve.x},
        )
    for part in model.description.smooths:
        for wanted in smooths.gaps(model, grid, part):
            x = wanted.corners[0][part.term.columns[0]].to_numpy()
            yield schema.Bands, columns(wanted) | {"sort": "gap", "term": part.term.name, "x": x}


def _paths(
    model: Regression, engine: Engine, grid: ReferenceGrid, display: Values, part: LatentPart, centre: str
) -> Rows:
    """With the other covariates at each series' own usual values."""
    sample, (time,), within = model.sample, part.term.columns, list(part.term.within)
    quantity, times = means.centres(model)[centre], sample.covariates[time].to_numpy()
    series = sample.labels.groupby(within, observed=True).indices if within else {"": np.arange(len(sample))}
    for rows in list(series.values())[:_MOST_SERIES]:
        labels, seen = sample.labels[within].iloc[rows[:1]], np.unique(times[rows])
        ahead = seen[-1] + np.linspace(0, _FORECAST_SHARE * np.ptp(seen), _FORECAST_POINTS)
        x = np.append(seen[np.unique(np.linspace(0, len(seen) - 1, _PATH_POINTS).astype(np.intp))], ahead)
        own = ReferenceGrid(sample, grid.factors, [rows])
        frame = own.completed(repeated(own.cells([]), len(x)), **{time: x})
        frame = frame.assign(**{name: labels[name].iloc[0] for name in within if name not in frame})
        # Any field stays averaged, as a series' medians may be no place at all.
        frame = frame[[name for name in frame if name in {*model.description.columns, time, *within}]]
        functions = Functions.of(
            np.zeros(len(x), np.intp), model.target(quantity, Points(frame, is_located=True), ONLY)
        )
        wanted = Estimands.of(Label("curve"), functions, partial(quantity.natural, model.family), priority="aside")
        (found,), place = engine.answer([wanted]), {"series": cell_names(labels)[0] if within else ""}
        columns = {name: found[name] for name in ("estimate", "lower", "upper")}
        is_forecast = np.arange(len(x)) >= len(x) - len(ahead)
        yield schema.Paths, place | columns | {"x": x, "is_forecast": is_forecast, "is_data": False}
        shown = sample.take(rows[subsample(len(rows), MAX_OBSERVATIONS // min(len(series), _MOST_SERIES))])
        data = Values(shown, display.supports).observations(grid)
        columns = {"x": data[f"x:{time}"], "estimate": data["value"], "lower": np.nan, "upper": np.nan}
        yield schema.Paths, place | columns | {"is_forecast": False, "is_data": True}


def _maps(model: Regression, theta: Floats, part: LatentPart) -> Rows:
    """Only near the rows. Far from them a field or a surface says nothing."""
    names, by, frame = list(part.term.columns), part.term.by, model.sample.covariates
    least, spans = frame[names].min().to_numpy(), np.ptp(frame[names].to_numpy(), axis=0)
    shares = np.linspace(0, 1, _MAP_CELLS)
    lattice = np.stack(np.meshgrid(shares, shares), axis=-1).reshape(-1, 2)
    levels = list(frame.groupby(by, observed=True))[: smooths.MOST_LEVELS] if by else [("", frame)]
    for level, rows in levels if spans.all() else ():
        places = np.unique(rows[names].to_numpy(), axis=0)
        distances = spatial.KDTree((places - least) / spans).query(lattice)[0]
        cells = least + spans * lattice[distances <= max(2 / np.sqrt(len(places)), 2 / _MAP_CELLS)]
        shown = rows[names].to_numpy()[subsample(len(rows), MAX_OBSERVATIONS)]
        points = pd.DataFrame(np.vstack([cells, shown]), columns=names).assign(**({by: level} if by else {}))
        found = model.latent_effects(theta, part, points)
        effect = np.append(found[: len(cells)] - found[len(cells) :].mean(), np.full(len(shown), np.nan))
        place = {"parameter": part.parameter, "term": part.term.name, "level": label_of(level)}
        yield (
            schema.Maps,
            place | {"x": points[names[0]].to_numpy(), "y": points[names[1]].to_numpy(), "effect": effect},
        )
