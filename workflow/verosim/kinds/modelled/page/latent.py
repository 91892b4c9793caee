"""What a page says of smooths, series and fields."""

from collections.abc import Collection, Iterator
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Floats
from verosim.kinds.modelled import schema
from verosim.kinds.modelled.phrases import capital, interval_name, no_effect, sentences, with_interval
from verosim.kinds.modelled.report.models import AnyReport
from verosim.language.latent_terms import LatentTerm
from verosim.models.coefficients import Name
from verosim.models.description import LatentPart

_MOST_CURVES = 12
_MOST_STRETCHES = 6
"""Of one curve, in one sentence."""
_ENDS = ("estimate", "lower", "upper")
_TIME_UNITS = (("years", 365.25), ("days", 1.0), ("hours", 1 / 24), ("minutes", 1 / 1440))


def details(report: AnyReport, left_out: Collection[tuple[str, str]] = ()) -> list[str]:
    """Of the finding's model, but for some parameters' smooths. With groups, the tables have it all."""
    if report.settings.by:
        return []
    description, bands = report.descriptions[report.speaker], report.leading(schema.Bands)
    curves = bands.groupby(["sort", "parameter", "term", "level"], sort=False)
    # A category's log-odds depend on the baseline, and can fall where its share rises.
    said = [
        _of_curve(report, rows) if key[0] == "curve" else _of_gaps(report, rows)
        for key, rows in curves
        if key[1:3] not in left_out and not description.is_unordered
    ]
    processes = (" ".join(_of_process(report, part)) for part in description.processes)
    return [*said[:_MOST_CURVES], *processes]


def figure_of(report: AnyReport) -> str:
    """The picture of a model without covariates. Empty for none."""
    return "path" if len(report.leading(schema.Paths)) else "map" if len(report.leading(schema.Maps)) else ""


def methods(report: AnyReport) -> Iterator[str]:
    descriptions = [report.descriptions[name] for name in report.families]
    parts = [part for each in descriptions for part in (*each.smooths, *each.processes)]
    kinds = ["matern" if part.term.smoothness > 0.5 else part.term.kind for part in parts]
    keys = [key for kind in kinds for key in (kind, f"{report.INTERVAL}.{kind}")]
    keys += [f"{report.INTERVAL}.any"] if kinds else []
    yield from map(report.words, filter(report.words.has, (f"latent.methods.{key}" for key in dict.fromkeys(keys))))


# Smooths.


def _fields(report: AnyReport, row: Any, term: LatentTerm) -> dict[str, str]:
    description = report.descriptions[row.model]
    definition, parameter = description[row.parameter], report.parameter_of(row.model, row.parameter)
    is_alone = all(len(description.using(name)) == 1 for name in term.columns)
    is_centre = definition.effect(alone=is_alone).subject in ("distribution", "mean", "median")
    of_parameter = report.words("names.quantity.parameter", parameter=parameter, response=report.response)
    axis = report.label(term.columns[0]) if term.has_plain_axes else term.written_axes[0]
    return {
        "quantity": report.quantity(report.centre) if is_centre else of_parameter,
        "axis": axis,
        "level": report.confidence,
    }


def _listed(report: AnyReport, key: str, stretches: list[tuple[bool, str, str]]) -> str:
    """Each has whether it is upwards, and its two ends."""
    said = [
        report.words(f"latent.{key}.{'up' if is_up else 'down'}", first=first, last=last)
        for is_up, first, last in stretches[:_MOST_STRETCHES]
    ]
    more = len(stretches[_MOST_STRETCHES:])
    return report.words.listed([*said, report.words("latent.more", count=more)] if more else said)


def turns(estimate: Floats, lower: Floats, upper: Floats) -> list[int]:
    """The places between which a curve clearly rises and falls in turn: its band at one lies wholly above the other's.

    The first and the last are where that is clearest, and those between are the fitted peaks and dips.
    """
    found, way, low, high = list[int](), 0, 0, 0
    for place in range(len(estimate)):
        if way <= 0 and lower[place] > upper[low]:
            found, way, high = [*found, low], 1, place
        elif way >= 0 and upper[place] < lower[high]:
            found, way, low = [*found, high], -1, place
        low, high = place if upper[place] < upper[low] else low, place if lower[place] > lower[high] else high
    found += [high if way > 0 else low] if way else []
    for number in range(1, len(found) - 1):
        before, own, after = found[number - 1 : number + 2]
        found[number] = before + int((np.sign(estimate[own] - estimate[before]) * estimate[before:after]).argmax())
    return found


def _of_curve(report: AnyReport, rows: pd.DataFrame) -> str:
    row, heights = next(rows.itertuples()), rows["estimate"].to_numpy()
    term = report.descriptions[row.model].smooth(row.parameter, row.term)
    fields = _fields(report, row, term) | {"cell": " " + report.for_cell([term.by], row.level) if term.by else ""}
    if not (places := turns(heights, rows["lower"].to_numpy(), rows["upper"].to_numpy())):
        return report.words("latent.curve.none", **fields)
    x = rows["x"].to_numpy()[places]
    ends = (
        report.values(term.columns[0], *x)
        if term.has_plain_axes
        else report.words.span(*x, *rows["x"].iloc[[0, -1]])[:-2]
    )
    stretches = [(rise > 0, *pair) for rise, pair in zip(np.diff(heights[places]), pairwise(ends), strict=True)]
    sentence = report.words("latent.curve.some", stretches=_listed(report, "curve", stretches), **fields)
    peaks = [last for is_up, _, last in stretches[:-1] if is_up]
    return sentences(
        sentence,
        report.words("latent.curve.peaks", peaks=report.words.listed(peaks))
        if 0 < len(peaks) <= _MOST_STRETCHES
        else "",
    )


def _of_gaps(report: AnyReport, rows: pd.DataFrame) -> str:
    row = next(rows.itertuples())
    term = report.descriptions[row.model].smooth(row.parameter, row.term)
    one, other = report.values(term.by or "", row.level, row.baseline)
    fields = _fields(report, row, term) | {"one": one, "other": other, "axis": report.label(term.columns[0])}
    sides = (rows["lower"] > no_effect(row)).astype(int) - (rows["upper"] < no_effect(row)).astype(int)
    stretches = []
    for side, run in groupby(zip(sides, rows["x"], strict=True), lambda point: point[0]):
        x = [value for _, value in run]
        first, last = report.values(term.columns[0], x[0], x[-1])
        stretches += [(side > 0, first, last)] if side else []
    if not stretches:
        return report.words("latent.gaps.none", **fields)
    return report.words("latent.gaps.some", stretches=_listed(report, "gaps", stretches), **fields)


# Series and fields.


def _of_process(report: AnyReport, part: LatentPart) -> Iterator[str]:
    words, kind, description = report.words, part.term.kind, report.descriptions[report.speaker]
    rows = {
        Name(row.parameter, row.term): row for row in report.leading(schema.Answers, topic="coefficient").itertuples()
    }
    sd, decay = (rows[name] for name in part.names)
    neighbours = words(f"latent.{kind}.neighbours", columns=report.named(part.term.columns))
    if part.term.within:
        neighbours = words("latent.ar1.within", neighbours=neighbours, factor=report.factor(":".join(part.term.within)))
    if part.parameter != description.lead.name:
        parameter = report.parameter_of(report.speaker, part.parameter)
        neighbours = words("latent.process.of", neighbours=neighbours, parameter=parameter)
    fields = {"neighbours": capital(neighbours), "term": part.term.name, "interval": interval_name(report)}
    with np.errstate(divide="ignore"):
        values = np.array([decay.estimate, decay.lower, decay.upper])
        halving, lower, upper = part.halving * (1 / np.abs(np.log(values)) if kind == "ar1" else values)
    if sd.estimate == 0 or halving == 0 or np.isnan(halving):
        yield words(f"latent.process.{'unrelated' if halving == 0 and sd.estimate else 'none'}", **fields)
        return
    unit, size = _unit(report, part, halving if np.isfinite(halving) else lower)
    # With its decimal, 1 takes the plural like any other number.
    ends = zip(_ENDS, (halving, lower, upper), strict=True)
    shown = {name: words.number(each / size, 2, pad=True) for name, each in ends}
    if np.isinf(halving):
        yield words(f"latent.{kind}.{'constant' if part.term.within else 'endless'}", **fields)
        yield from [words("latent.process.at_least", unit=unit, **shown, **fields)] * bool(lower > 0)
    elif sd.lower == 0 or (lower == 0 and np.isinf(upper)):
        yield words("latent.process.unclear", unit=unit, **shown, **fields)
    else:
        key = "open" if np.isinf(upper) else "halves"
        yield words(f"latent.process.{key}", unit=unit, **shown, **fields)
    if np.isfinite(sd.estimate):
        yield words(
            "latent.process.sd", value=with_interval(report, sd), scale=report.scale_of(description[part.parameter])
        )
    if description.nugget and rows[description.nugget].estimate == 0:
        yield words("latent.process.no_nugget")
    if kind == "ar1" and not part.term.within and np.isfinite(halving) and part.parameter == description.lead.name:
        yield words("latent.ar1.lone")


def _unit(report: AnyReport, part: LatentPart, distance: float) -> tuple[str, float]:
    """Its name, and its size in the data's own."""
    term = part.term
    if term.is_geographic:
        return ("km", 1.0) if distance >= 1 else ("m", 1e-3)
    if term.kind == "ar1" and term.has_plain_axes and report.is_date(term.columns[0]):
        name, size = next((each for each in _TIME_UNITS if distance >= 2 * each[1]), _TIME_UNITS[-1])
        return report.words(f"latent.unit.{name}"), size
    axes = report.named(term.columns) if term.has_plain_axes else term.name
    return report.words("latent.unit.own", columns=axes), 1.0
