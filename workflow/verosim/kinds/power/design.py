"""A design at any size. Its units are copied in rotation: rows, clusters under new labels, or the values of a number,
whose copies go on where the last ended."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.datasets.clusters import cluster_codes
from verosim.datasets.factors import as_factor
from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem
from verosim.numerics.sums import shared_within
from verosim.study.power import ROWS

MAX_ROWS = 500_000
_MOST_ARMS = 12
"""A focus with more values is a measurement, in whose every value a design need not be balanced."""
_GOLDEN = (5**0.5 - 1) / 2
"""The fractions of its multiples are evenly spread, however few are taken."""

Size = tuple[int, ...]
"""So many units, and perhaps so many smaller ones in each."""


class Grown(NamedTuple):
    sample: Sample
    places: Integers
    """By size and row: how many units come before the row's own."""
    origins: Integers
    """The row of the design that each is a copy of."""

    def part(self, size: Size) -> tuple[Integers, Sample]:
        """The rows of a smaller design, which are the same whatever it is a part of."""
        rows = np.flatnonzero((self.places < np.array(size)[:, None]).all(axis=0))
        own = self.sample.take(rows)
        labels = {name: as_factor(column.array) for name, column in own.labels.items()}
        frames = {name: getattr(own, name).reset_index(drop=True) for name in ("covariates", "locations")}
        return rows, replace(own, labels=pd.DataFrame(labels, index=range(len(rows))), **frames)


class Design:
    def __init__(self, sample: Sample, units: Sequence[str], focus: Collection[str], numbers: Collection[str]) -> None:
        if sample.weights is not None:
            _check_rows(sample.weights.sum())
            sample = replace(sample.take(np.repeat(range(len(sample)), sample.weights.astype(int))), weights=None)
        self.sample, self.units = sample, list(units)
        self.extended = [name for name in units if name in numbers]
        self._codes = [self._units_named(name) for name in units]
        arms = [sample.covariates[name] for name in sorted(focus) if name not in self.extended]
        arms = [each for each in arms if each.nunique() <= _MOST_ARMS]
        self._arms = _combined([np.zeros(len(sample)), *arms])
        self._likeness = _combined([*(each for _, each in sample.covariates.items()), self._codes[0]])
        self._ranks = self._in_order(np.arange(len(sample)), 0)
        self.count = int(self._ranks.max()) + 1
        """Of its own units."""

    def _units_named(self, name: str) -> Integers:
        if name == ROWS:
            return np.arange(len(self.sample))
        columns, key = name.split(":"), f"sizes.{name}"
        if name in self.extended:
            if self.sample.covariates[name].nunique() < 2:
                raise InputError(Problem(key, f"{name} needs two different values, to show how far apart they lie."))
            return _combined([self.sample.covariates[name]])
        if set(columns) <= set(self.sample.covariates):
            text = f"each new level of {name} would need a coefficient. Count rows, or clusters such as sites."
            raise InputError(Problem(key, text))
        if not set(columns) <= set(self.sample.labels):
            raise InputError(Problem(key, "the fit has no such clusters. Count rows, or name them in its clusters."))
        return _combined([self.sample.labels[each] for each in columns])

    @cached_property
    def step(self) -> int:
        """The fewest units that keep the design's balance between the levels of the focus."""
        counts = pd.Series(self._arms).groupby(self._ranks).mean().value_counts().to_numpy()
        step = int(self.count // np.gcd.reduce(counts))
        return step if step <= _MOST_ARMS else 1

    def _in_order(self, rows: Integers, size: int) -> Integers:
        """The place of each row's unit. Any first few are balanced in the focus, and spread over other covariates."""
        codes = self._codes[size]
        if self.units[size] in self.extended:
            return codes[rows]
        own = pd.DataFrame({"arm": self._arms[rows], "likeness": self._likeness[rows]}).groupby(codes[rows]).mean()
        scattered = (own.groupby("arm")["likeness"].rank(method="first") * _GOLDEN % 1).groupby(own["arm"])
        shares = (scattered.rank() - 0.5) / scattered.transform("size")
        return np.asarray(np.argsort(np.lexsort((own["arm"], shares)))[own.index.get_indexer(codes[rows])])

    @cached_property
    def _inner_ranks(self) -> tuple[Integers, Integers]:
        """Of each row: the place of its smaller unit within its larger one, and how many that one holds."""
        found = np.empty((2, len(self.sample)), np.intp)
        for rows in pd.Series(self._ranks).groupby(self._ranks).indices.values():
            found[0, rows] = self._in_order(np.asarray(rows), 1)
            found[1, rows] = (self._codes[1] if self.units[1] in self.extended else found[0, rows]).max() + 1
        return found[0], found[1]

    def _renewals(self, column: str, codes: Integers) -> list[bool]:
        """For each size, whether a copy of a unit gets new labels in this column: it names them, or lies in them."""
        codes = _combined([codes])
        is_named = [column in name.split(":") for name in self.units]
        lies_within = [shared_within(codes, each) is not None for each in self._codes]
        if len(self.units) == 2 and shared_within(self._codes[0], codes) is not None:
            lies_within[1] = False
        return [named or within for named, within in zip(is_named, lies_within, strict=True)]

    def rows_at(self, size: Size) -> int:
        copies = self._copies(size)[0]
        return int(copies.prod(axis=0, dtype=float).sum())

    def _copies(self, size: Size) -> tuple[Integers, Integers, Integers]:
        """By size and row: how often it is taken, its place, and the places between two of its copies."""
        pairs = [(self._ranks, np.full(len(self.sample), self.count)), *([self._inner_ranks] if size[1:] else [])]
        ranks, periods = np.stack(pairs, axis=1)
        return -((ranks - np.array(size)[:, None]) // periods), ranks, periods

    def grown(self, size: Size) -> Grown:
        _check_rows(self.rows_at(size))
        copies, ranks, periods = self._copies(size)
        totals = copies.prod(axis=0)
        rows = np.repeat(np.arange(len(self.sample)), totals)
        number = np.arange(len(rows)) - (np.cumsum(totals) - totals)[rows]
        rounds = np.stack(np.divmod(number, copies[1, rows])) if size[1:] else number[None]

        def renewed(column: str, codes: Integers) -> Integers:
            return _combined([*rounds[self._renewals(column, codes)], codes[rows]])

        sample = self.sample.take(rows)
        labels = {
            name: column.array[rows]
            if name in sample.covariates and name not in self.extended
            else as_factor(renewed(str(name), cluster_codes(column)).astype(float))
            for name, column in self.sample.labels.items()
        }
        sample = replace(sample, labels=pd.DataFrame(labels, index=range(len(rows))))
        for field in ("covariates", "locations"):
            frame = getattr(self.sample, field)
            later = {
                name: _continued(frame[name].to_numpy(), rows, rounds[self.units.index(name)])
                for name in self.extended
                if name in frame
            }
            sample = replace(sample, **{field: getattr(sample, field).assign(**later)})
        if known := self.sample.sequences:
            numbers, is_new = renewed("", known.numbers), np.array(self._renewals("", known.numbers))
            times = _continued(known.times, rows, _combined([0 * rows, *rounds[~is_new]]))
            names = tuple(map(str, range(numbers.max() + 1)))
            sample = replace(sample, sequences=replace(known, numbers=numbers, times=times, names=names))
        return Grown(sample, ranks[:, rows] + rounds * periods[:, rows], rows)

    def at(self, size: Size) -> Sample:
        return self.grown(size).part(size)[1]

    def is_own(self, size: Size) -> bool:
        return bool((self._copies(size)[0] == 1).all())


def _continued(values: Floats, rows: Integers, rounds: Integers) -> Floats:
    """Each round starts one usual gap after the last has ended."""
    distinct = np.unique(values[np.isfinite(values)])
    gap = np.median(np.diff(distinct)) if len(distinct) > 1 else 1.0
    return np.asarray(values[rows] + rounds * (np.ptp(distinct) + gap))


def _combined(columns: Sequence[object]) -> Integers:
    """A number from 0 up for each combination of values, in their order."""
    frame = pd.DataFrame({place: getattr(each, "array", each) for place, each in enumerate(columns)})
    return np.asarray(frame.groupby(list(frame), observed=True, dropna=False).ngroup())


def _check_rows(rows: float) -> None:
    if rows > MAX_ROWS:
        raise InputError(
            Problem("sizes", f"that makes {rows:,.0f} rows, and the limit is {MAX_ROWS:,}. Ask for fewer.")
        )
