"""Finds a sample's surroundings: the columns that are declared, and those that are plainly clusters, time or place."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from verosim.arrays import Floats
from verosim.datasets.clusters import are_classes_of, likely_clusters
from verosim.datasets.factors import as_factor
from verosim.datasets.rows import Rows
from verosim.datasets.sample import Sample
from verosim.datasets.surroundings import Axis, Surroundings
from verosim.errors import InputError
from verosim.language.dates import dates_of, look_like_dates
from verosim.language.labels import folded
from verosim.study.clustered import Clustered
from verosim.study.sequence import Sequenced

_TIME = re.compile(
    r"(?:(?:sampl|survey|census|calendar|julian|obs)[a-z]*[^a-z]?)?"
    r"(?:year|yr|month|week|day|doy|day.of.year|date|hour|time|timestamp|ano|anio|mes|semana|dia|fecha|hora|tiempo"
    r"|jahr|monat|woche|datum|zeit|annee|mois|semaine|jour|anno)"
)
_CYCLE, _HOURS = re.compile(r"month|mes|monat|mois|hour|hora"), 24
"""The month of the year and the hour of the day come round again, so they put no rows in order."""
_YEARS = (1700, 2100)
_EAST = re.compile(r"(?:^|[^a-z]|decimal)(?:lon|lng|longitude?|long$)(?![a-z])")
_NORTH = re.compile(r"(?:^|[^a-z]|decimal)(?:lat|latitude?)(?![a-z])")
_LEAST_TIMES = 8
"""Fewer are the visits of a design, whose means a model may miss without any correlation."""
_MOST_TIMES = 3
"""Columns of them. More would repeat each other."""


def with_surroundings(sample: Sample, rows: Rows, spare: list[object], settings: object) -> Sample:
    """`spare` are the columns that no key but `clusters` has named. Faults of the declarations are noted in `rows`."""
    said = settings if isinstance(settings, Clustered) else Clustered()
    sequenced = settings if isinstance(settings, Sequenced) else Sequenced()
    numbers = {folded(name) for name, column in sample.covariates.items() if column.dtype == float}
    covariates = {folded(name): name for name in sample.covariates}

    taken = numbers | set(map(folded, said.clusters))
    found = likely_clusters(rows.whole, [name for name in spare if folded(str(name)) not in taken], rows.positions)
    labels = {
        covariates.get(folded(name), name): each for name, each in found.items() if not are_classes_of(each, sample)
    }
    for name in said.clusters:
        with rows.checking("clusters"):
            labels[name] = as_factor(rows.labels(name))

    locations, axes = _places(rows, spare, said.coordinates)
    for key in spare:
        if sum(len(each.columns) == 1 for each in axes) < _MOST_TIMES and (times := _times(key, rows)) is not None:
            locations[own := covariates.get(folded(str(key)), str(key))] = times
            axes.append(Axis((own,)))
    within, order = ", ".join(sequenced.within), sequenced.order_column or ""
    return replace(
        sample,
        labels=pd.DataFrame(labels | dict(sample.labels.items()), index=sample.covariates.index, copy=False),
        locations=pd.DataFrame(locations, index=sample.covariates.index, copy=False),
        surroundings=Surroundings(tuple(labels), tuple(said.clusters), within, order, tuple(axes)),
    )


def _times(name: object, rows: Rows) -> Floats | None:
    """Dates, years, or numbers whose name says nothing but time."""
    with suppress(InputError):
        column = rows.whole(name)
        if isinstance(column, pd.Categorical) and look_like_dates(column):
            times = dates_of(column).instants[rows.positions]
        elif isinstance(column, np.ndarray) and (_TIME.fullmatch(folded(str(name))) or _are_years(column)):
            times = column[rows.positions]
            if _CYCLE.search(folded(str(name))) and not (times > _HOURS).any():
                return None
        else:
            return None
        return times if len(pd.unique(times[np.isfinite(times)])) >= _LEAST_TIMES else None
    return None


def _are_years(values: Floats) -> bool:
    return not ((values < _YEARS[0]).any() or (values > _YEARS[1]).any() or (values > np.floor(values)).any())


def _places(rows: Rows, spare: list[object], declared: list[str] | None) -> tuple[dict[str, Floats], list[Axis]]:
    columns: dict[str, Floats] = {}
    for name in declared or ():
        with rows.checking("coordinates"):
            column = rows.exact(name)
            if not isinstance(column, np.ndarray):
                raise InputError(f"{name} holds labels, and a coordinate is a number. Name another column.")
            columns[name] = column
    for own in () if declared else spare:
        with suppress(InputError):
            is_named = _EAST.search(folded(str(own))) or _NORTH.search(folded(str(own)))
            if is_named and isinstance(numbers := rows.whole(own), np.ndarray):
                columns[str(own)] = numbers[rows.positions]
    east, north = (
        next(
            (name for name, each in columns.items() if pattern.search(folded(name)) and not (abs(each) > most).any()),
            "",
        )
        for pattern, most in ((_EAST, 360), (_NORTH, 90))
    )
    if east and north:
        return {name: columns[name] for name in (east, north)}, [Axis((east, north), is_geographic=True)]
    return (columns, [Axis(tuple(columns))]) if declared else ({}, [])
