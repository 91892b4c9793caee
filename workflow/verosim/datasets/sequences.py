"""Each row's sequence, and its place in that sequence's order."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.datasets.factors import as_factor
from verosim.datasets.places import place_of
from verosim.datasets.rows import Rows, as_date_labels
from verosim.errors import InputError
from verosim.language.dates import Dates, dates_of, look_like_dates, moments_of
from verosim.language.evaluation import as_numbers
from verosim.language.labels import label_of, number_of, quoted
from verosim.study.sequence import Sequenced

TimeUnit = Literal["rows", "numbers", "days", "months"]

_POSITION = "\0position"
"""The name of a column that no table has."""
_YEAR_AND_MONTH = r"\d{4}[-/.](0?[1-9]|1[0-2])"
_PACKED_DATES = (1800_00_00, 2200_00_00)
"""Numbers between these are dates, as 20240131 is, if every one of them makes a date."""


@dataclass(frozen=True)
class Sequences:
    """One entry a row, in the file's order. No two rows of a sequence share a time."""

    numbers: Integers
    """Each row's sequence, as a position in `names`. No sequence has rows of two groups."""
    times: Floats
    """In the file's order, a row that was left out keeps its time, so that its neighbours are two apart."""
    unit: TimeUnit
    """Dates count days from 1970, or months if all fall on the same day of one. `numbers` are the column's own."""
    names: tuple[str, ...]

    def take(self, rows: Integers | slice) -> Self:
        return replace(self, numbers=self.numbers[rows], times=self.times[rows])

    def sorting(self) -> Integers:
        """The rows sequence by sequence, each from first to last."""
        return np.lexsort((self.times, self.numbers))


def sequence_columns(settings: object) -> list[tuple[str, str]]:
    """The columns that `order` and `within` read, each with its key."""
    if not isinstance(settings, Sequenced):
        return []
    ordering = [(settings.order_column, "order")] if settings.order_column else []
    return [*ordering, *((name, "within") for name in settings.within)]


class SequenceReader:
    """Made while `rows` still holds the whole table, and read once the analysis's rows are chosen."""

    def __init__(self, rows: Rows, settings: object, by: list[str]) -> None:
        self._rows = rows
        self._settings = settings if isinstance(settings, Sequenced) and settings.has_sequences else None
        self._columns = list(dict.fromkeys([*by, *self._settings.within])) if self._settings else []
        if self._settings and not self._settings.order_column:
            numbers = np.zeros(len(rows), np.int64)
            for name in self._columns:
                if isinstance(column := rows.columns.get(name), np.ndarray | pd.Categorical):
                    codes, levels = pd.factorize(column, use_na_sentinel=False)
                    numbers = pd.factorize(numbers * len(levels) + codes)[0]
            rows.columns[_POSITION] = pd.Series(numbers).groupby(numbers).cumcount().to_numpy(float) + 1

    def read(self) -> Sequences | None:
        """None if no sequences are declared, or if a fault was noted in `rows`."""
        if self._settings is None:
            return None
        rows, column = self._rows, self._settings.order_column
        identified = None
        with rows.checking("within"):
            identified = self._identify(self._settings.within)
        with rows.checking("order"):
            times, unit = _times(rows, column) if column else (rows.numbers(_POSITION), "rows")
            if identified:
                sequences = Sequences(identified[0], times, unit, identified[1])
                if column:
                    _refuse_ties(rows, sequences, column, self._settings.within)
                return sequences
        return None

    def _identify(self, within: list[str]) -> tuple[Integers, tuple[str, ...]]:
        rows = self._rows
        numbers, names = np.zeros(len(rows), np.int64), [""]
        for place, name in enumerate(self._columns):
            if name in within:
                remedy = "Say which sequence each row is in, or leave those rows out with where."
                rows.refuse(rows.absent(name), f"{name} is empty", remedy)
            codes, levels = pd.factorize(rows.labels(name), sort=True)
            numbers, pairs = pd.factorize(numbers * len(levels) + codes, sort=True)
            labels = np.asarray(as_factor(levels)).tolist()
            pairs = zip(*np.divmod(pairs, len(levels)), strict=True)
            names = [f"{names[outer]} / {labels[inner]}" if place else labels[inner] for outer, inner in pairs]
        return numbers, tuple(names)


def _times(rows: Rows, name: str) -> tuple[Floats, TimeUnit]:
    rows.refuse(rows.absent(name), f"{name} is empty", "Give each row its place, or leave those rows out with where.")
    column = rows.exact(name)
    if isinstance(column, pd.Categorical) and look_like_dates(column):
        with rows.placing([name]):
            return _of_dates(dates_of(column))
    if isinstance(column, pd.Categorical):
        column = column.remove_unused_categories()
        if column.categories.str.fullmatch(_YEAR_AND_MONTH).all():
            return _of_dates(dates_of(column.rename_categories(column.categories + "-01")))
        if (unread := np.array([number_of(label) is None for label in column.categories])[column.codes]).any():
            raise InputError(
                f"{name} is neither a number nor a date {place_of(unread, rows.lines)}, with "
                f"{quoted([column[unread.argmax()]])}. Write dates as 2024-05-31 or 2024-05-31 14:30, or use "
                "order: true if the file is in order."
            )
        numbers = as_numbers(column, name, "")
    else:
        numbers = rows.numbers(name)
    if ((numbers > _PACKED_DATES[0]) & (numbers < _PACKED_DATES[1])).all():
        with suppress(InputError):
            return _of_dates(dates_of(as_date_labels(numbers)))
    return numbers, "numbers"


def _of_dates(dates: Dates) -> tuple[Floats, TimeUnit]:
    moments = moments_of(dates.clock)
    same_day = (moments.day == moments.day[0]).all() or moments.is_month_end.all()
    if same_day and np.ptp(dates.clock) and np.ptp(moments - moments.normalize()) == pd.Timedelta(0):
        return np.asarray(12.0 * (moments.year - 1970) + moments.month - 1), "months"
    return dates.instants, "days"


def _refuse_ties(rows: Rows, sequences: Sequences, name: str, within: list[str]) -> None:
    sorting = sequences.sorting()
    repeats = np.zeros(len(rows), bool)
    repeats[sorting[1:]] = (np.diff(sequences.numbers[sorting]) == 0) & (np.diff(sequences.times[sorting]) == 0)
    if repeats.any():
        value = label_of(rows.exact(name)[repeats.argmax()])
        remedy = "add the column that tells them apart to within" if within else "name their column in within"
        raise InputError(
            f"{name} repeats an earlier row's value{f' for the same {quoted(within)}' if within else ''} "
            f"{place_of(repeats, rows.lines)}, with {value}, so the order is unknown. "
            f"If those rows belong to separate sequences, {remedy}; otherwise remove the repeats."
        )
