"""What a page says of smooths, series and fields."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Floats
from verosim.kinds.fit import schema
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.page.tabulation import Column, heading, table
from verosim.kinds.modelled.phrases import capital, no_effect, sentences, with_interval
from verosim.language.latent_terms import LatentTerm
from verosim.models.coefficients import Name
from verosim.models.description import LatentPart
from verosim.site.page import Table

_MOST_CURVES = 12
_MOST_STRETCHES = 6
"""Of one curve, in one sentence."""
_ENDS = ("estimate", "lower", "upper")
_TIME_UNITS = (("years", 365.25), ("days", 1.0), ("hours", 1 / 24), ("minutes", 1 / 1440))


def details(fit: FitReport) -> list[str]:
    """Of the finding's model. With groups, the tables have it all."""
    if fit.settings.by:
        return []
    description, bands = fit.descriptions[fit.speaker], fit.leading(schema.Bands)
    curves = bands.groupby(["sort", "parameter", "term", "level"], sort=False)
    said = [_of_curve(fit, rows) if key[0] == "curve" else _of_gaps(fit, rows) for key, rows in curves]
    processes = (" ".join(_of_process(fit, part)) for part in description.processes)
    return [*filter(None, said[:_MOST_CURVES]), *_tests(fit), *processes]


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


def _tests(fit: FitReport) -> Iterator[str]:
    """Where a smooth's test finds what no single comparison along it makes clear, both are said."""
    findings = fit.table(shared.Headlines)
    clear = set(findings.loc[findings["excludes_null"], "covariate"])
    for row in fit.leading(schema.Smooths).itertuples():
        term = next(each.term for each in fit.descriptions[row.model].smooths if row.term.startswith(each.term.name))
        if row.p_value < 1 - fit.level and not clear & set(term.columns):
            yield fit.words("fit_latent.together", term=row.term, p=fit.words.p_equals(row.p_value))


def _fields(fit: FitReport, row: Any, term: LatentTerm) -> dict[str, str]:
    description = fit.descriptions[row.model]
    definition, parameter = description[row.parameter], fit.parameter_of(row.model, row.parameter)
    is_alone = all(len(description.using(name)) == 1 for name in term.columns)
    is_centre = definition.effect(alone=is_alone).subject in ("distribution", "mean", "median")
    of_parameter = fit.words("names.quantity.parameter", parameter=parameter, response=fit.response)
    axis = fit.label(term.columns[0]) if term.has_plain_axes else term.written_axes[0]
    return {"quantity": fit.quantity(fit.centre) if is_centre else of_parameter, "axis": axis, "level": fit.confidence}


def _listed(fit: FitReport, key: str, stretches: list[tuple[bool, str, str]]) -> str:
    """Each has whether it is upwards, and its two ends."""
    said = [
        fit.words(f"fit_latent.{key}.{'up' if is_up else 'down'}", first=first, last=last)
        for is_up, first, last in stretches[:_MOST_STRETCHES]
    ]
    more = len(stretches[_MOST_STRETCHES:])
    return fit.words.listed([*said, fit.words("fit_latent.more", count=more)] if more else said)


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


def _of_curve(fit: FitReport, rows: pd.DataFrame) -> str:
    """Nothing of a straight line, which the finding and a note have said."""
    row, heights = next(rows.itertuples()), rows["estimate"].to_numpy()
    term = fit.descriptions[row.model].smooth(row.parameter, row.term)
    if term.by is None and len(fit.leading(schema.Smooths, parameter=row.parameter, term=row.term).query("edf <= 1")):
        return ""
    fields = _fields(fit, row, term) | {"cell": " " + fit.for_cell([term.by], row.level) if term.by else ""}
    if not (places := turns(heights, rows["lower"].to_numpy(), rows["upper"].to_numpy())):
        return fit.words("fit_latent.curve.none", **fields)
    x = rows["x"].to_numpy()[places]
    ends = fit.values(term.columns[0], *x) if term.has_plain_axes else fit.words.span(*x, *rows["x"].iloc[[0, -1]])[:-2]
    stretches = [(rise > 0, *pair) for rise, pair in zip(np.diff(heights[places]), pairwise(ends), strict=True)]
    sentence = fit.words("fit_latent.curve.some", stretches=_listed(fit, "curve", stretches), **fields)
    peaks = [last for is_up, _, last in stretches[:-1] if is_up]
    return sentences(
        sentence,
        fit.words("fit_latent.curve.peaks", peaks=fit.words.listed(peaks)) if 0 < len(peaks) <= _MOST_STRETCHES else "",
    )


def _of_gaps(fit: FitReport, rows: pd.DataFrame) -> str:
    row = next(rows.itertuples())
    term = fit.descriptions[row.model].smooth(row.parameter, row.term)
    one, other = fit.values(term.by or "", row.level, row.baseline)
    fields = _fields(fit, row, term) | {"one": one, "other": other, "axis": fit.label(term.columns[0])}
    sides = (rows["lower"] > no_effect(row)).astype(int) - (rows["upper"] < no_effect(row)).astype(int)
    stretches = []
    for side, run in groupby(zip(sides, rows["x"], strict=True), lambda point: point[0]):
        x = [value for _, value in run]
        first, last = fit.values(term.columns[0], x[0], x[-1])
        stretches += [(side > 0, first, last)] if side else []
    if not stretches:
        return fit.words("fit_latent.gaps.none", **fields)
    return fit.words("fit_latent.gaps.some", stretches=_listed(fit, "gaps", stretches), **fields)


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
