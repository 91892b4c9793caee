"""What a page says of smooths, series and fields."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import pandas as pd

from verosim.kinds.fit import schema
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.page.tabulation import Column, heading, table
from verosim.kinds.modelled.phrases import capital, no_effect, with_interval
from verosim.models.coefficients import Name
from verosim.models.description import LatentPart
from verosim.site.page import Table

_MOST_STRETCHES = 6
"""Of one curve, in one sentence."""
_ENDS = ("estimate", "lower", "upper")
_TIME_UNITS = (("years", 365.25), ("days", 1.0), ("hours", 1 / 24), ("minutes", 1 / 1440))

Stretch = tuple[int, pd.DataFrame]
"""Neighbouring points of a band that lie clearly above no effect (1), below it (-1), or neither (0)."""


def details(fit: FitReport) -> list[str]:
    """Of the finding's model. With groups, the tables have it all."""
    if fit.settings.by:
        return []
    description, bands = fit.descriptions[fit.speaker], fit.leading(schema.Bands)
    keys = ["sort", "parameter", "covariate", "level"]
    said = [(_of_steps if key[0] == "step" else _of_gaps)(fit, rows) for key, rows in bands.groupby(keys, sort=False)]
    return [*said, *(" ".join(_of_process(fit, part)) for part in description.processes)]


def notes(fit: FitReport) -> list[str]:
    """A smooth on its boundary, or held back by its basis."""
    rows = fit.leading(schema.Smooths).query("shape != 'curved'")
    return [
        fit.words(f"fit_latent.shape.{shape}", terms=fit.quoted(own["term"].unique()))
        + (
            " " + fit.words("fit_latent.shape.groups", groups=fit.quoted(own["group"].unique()))
            if fit.settings.by
            else ""
        )
        for shape, own in rows.groupby("shape", sort=False)
    ]


def smooths(fit: FitReport) -> Table | None:
    words, rows = fit.words, fit.leading(schema.Smooths)
    name = Column(heading(fit, "term"), lambda row: f"{fit.parameter_of(row.model, row.parameter)}: {row.term}")
    numbers = [
        Column(words("fit_latent.table.edf"), lambda row: words.fixed(row.edf, 1)),
        Column("p", lambda row: words.p_value(row.p_value)),
    ]
    return table(fit, "fit_latent.table.caption", rows, [name], numbers, [words("fit_latent.table.note")])


def methods(fit: FitReport) -> Iterator[str]:
    descriptions = [fit.descriptions[name] for name in fit.families]
    parts = [part for each in descriptions for part in (*each.smooths, *each.processes)]
    kinds = ("matern" if part.term.smoothness > 0.5 else part.term.kind for part in parts)
    yield from (fit.words(f"fit_latent.methods.{kind}") for kind in dict.fromkeys(kinds))


# Smooths.


def _stretches(rows: pd.DataFrame) -> list[Stretch]:
    null = no_effect(next(rows.itertuples()))
    sides = (rows["lower"] > null).to_numpy(int) - (rows["upper"] < null).to_numpy(int)
    runs = groupby(range(len(rows)), sides.__getitem__)
    return [(int(side), rows.iloc[list(places)]) for side, places in runs]


def _fields(fit: FitReport, row: Any) -> dict[str, str]:
    definition = fit.descriptions[row.model][row.parameter]
    is_centre = definition.effect().subject in ("distribution", "mean", "median")
    is_alone = len(fit.descriptions[row.model].using(row.covariate)) == 1 or bool(definition.parameter.equals)
    parameter = fit.parameter_of(row.model, row.parameter)
    of_parameter = fit.words("names.quantity.parameter", parameter=parameter, response=fit.response)
    quantity = fit.quantity(fit.centre) if is_centre and is_alone else of_parameter
    return {"quantity": quantity, "covariate": fit.label(row.covariate), "level": fit.confidence}


def _listed(fit: FitReport, covariate: str, key: str, stretches: list[Stretch], margin: float = 0) -> str:
    """`margin` is how far a point's own stretch reaches either side of it."""
    said = []
    for side, rows in stretches[:_MOST_STRETCHES]:
        first, last = fit.values(covariate, rows["x"].iloc[0] - margin, rows["x"].iloc[-1] + margin)
        where = fit.words(f"fit_latent.stretch.{'at' if first == last else 'between'}", first=first, last=last)
        said.append(fit.words(f"fit_latent.{key}.{'up' if side > 0 else 'down'}", where=where))
    if more := len(stretches[_MOST_STRETCHES:]):
        said.append(fit.words("fit_latent.stretch.more", count=more))
    return fit.words.listed(said)


def _of_steps(fit: FitReport, rows: pd.DataFrame) -> str:
    row, words = next(rows.itertuples()), fit.words
    fields = _fields(fit, row) | {"cell": " " + fit.for_cell([row.by], row.level) if row.by else ""}
    if not (clear := [each for each in _stretches(rows) if each[0]]):
        return words("fit_latent.steps.none", **fields)
    half = float(rows["x"].diff().iloc[-1]) / 2
    sentence = words("fit_latent.steps.some", stretches=_listed(fit, row.covariate, "steps", clear, half), **fields)
    peaks = []
    for (before, rise), (after, fall) in pairwise(clear):
        if before > 0 > after:
            turn = rows.loc[rise.index[-1] : fall.index[0]]
            heights = (np.log(turn["estimate"]) if no_effect(row) else turn["estimate"]).cumsum()
            peaks += fit.values(row.covariate, turn.at[heights.idxmax(), "x"] + half)
    if 0 < len(peaks) <= _MOST_STRETCHES:
        sentence += " " + words("fit_latent.steps.peaks", peaks=words.listed(peaks))
    return sentence


def _of_gaps(fit: FitReport, rows: pd.DataFrame) -> str:
    row = next(rows.itertuples())
    one, other = fit.values(row.by, row.level, row.baseline)
    fields = _fields(fit, row) | {"one": one, "other": other}
    if not (clear := [each for each in _stretches(rows) if each[0]]):
        return fit.words("fit_latent.gaps.none", **fields)
    return fit.words("fit_latent.gaps.some", stretches=_listed(fit, row.covariate, "gaps", clear), **fields)


# Series and fields.


def _of_process(fit: FitReport, part: LatentPart) -> Iterator[str]:
    words, kind, description = fit.words, part.term.kind, fit.descriptions[fit.speaker]
    rows = {Name(row.parameter, row.term): row for row in fit.leading(shared.Answers, topic="coefficient").itertuples()}
    sd, decay = (rows[name] for name in part.names)
    neighbours = words(f"fit_latent.{kind}.neighbours", columns=fit.named(part.term.columns))
    if part.term.within:
        neighbours = words(
            "fit_latent.ar1.within", neighbours=neighbours, factor=fit.factor(":".join(part.term.within))
        )
    if part.parameter != description.lead.name:
        parameter = fit.parameter_of(fit.speaker, part.parameter)
        neighbours = words("fit_latent.process.of", neighbours=neighbours, parameter=parameter)
    fields = {"neighbours": capital(neighbours), "term": part.term.name, "level": fit.confidence}
    with np.errstate(divide="ignore"):
        values = np.array([decay.estimate, decay.lower, decay.upper])
        halving, lower, upper = part.halving * (1 / np.abs(np.log(values)) if kind == "ar1" else values)
    if sd.estimate == 0 or halving == 0 or np.isnan(halving):
        yield words(f"fit_latent.process.{'unrelated' if halving == 0 and sd.estimate else 'none'}", **fields)
        return
    unit, size = _unit(fit, part, halving if np.isfinite(halving) else lower)
    shown = {name: words.number(each / size, 2) for name, each in zip(_ENDS, (halving, lower, upper), strict=True)}
    if np.isinf(halving):
        yield words(f"fit_latent.{kind}.{'constant' if part.term.within else 'endless'}", **fields)
        yield from [words("fit_latent.process.at_least", unit=unit, **shown, **fields)] * bool(lower > 0)
    elif sd.lower == 0 or (lower == 0 and np.isinf(upper)):
        yield words("fit_latent.process.unclear", unit=unit, **shown, **fields)
    else:
        key = "open" if np.isinf(upper) else "halves"
        yield words(f"fit_latent.process.{key}", unit=unit, **shown, **fields)
    if np.isfinite(sd.estimate):
        yield words(
            "fit_latent.process.sd", value=with_interval(fit, sd), scale=fit.scale_of(description[part.parameter])
        )
    if description.nugget and rows[description.nugget].estimate == 0:
        yield words("fit_latent.process.no_nugget")


def _unit(fit: FitReport, part: LatentPart, distance: float) -> tuple[str, float]:
    """Its name, and its size in the data's own."""
    term = part.term
    if term.is_geographic:
        return ("km", 1.0) if distance >= 1 else ("m", 1e-3)
    if term.kind == "ar1" and term.has_plain_axes and fit.is_date(term.columns[0]):
        name, size = next((each for each in _TIME_UNITS if distance >= 2 * each[1]), _TIME_UNITS[-1])
        return fit.words(f"fit_latent.unit.{name}"), size
    axes = fit.named(term.columns) if term.has_plain_axes else term.name
    return fit.words("fit_latent.unit.own", columns=axes), 1.0
