"""Rows that sum up other rows, told by their arithmetic, so in any language.

Ordinary rows also equal a sum or a mean now and then, as in 1, 2, 3. So only rows in a telling place are tried (the
foot, the top, or a set that shares an odd shape), and each match is weighed by the chance of such a coincidence.
"""

from decimal import Decimal
from math import comb, gcd, pi, prod, sqrt

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.datasets.shape import Shape

_COINCIDENCE = 1e-4
"""Matches that are less likely than this are no accident. It keeps false alarms to a few tables in a thousand."""
_LEAST_SHARE = 0.6
"""Of a set of rows among the data, so many must match: subtotals come after every group."""
_FOOT = 10
_MOST_TRIED = 12
"""Rows of a set, and columns: more would add time and no certainty."""
_MOST_CHECKED = 500
"""The later rows of a set of summaries are taken on trust."""
_SAMPLE = 1_000
_DIGITS = 10


class _Numbers:
    """A column, with running sums that give any block's statistics at once."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        known = np.isfinite(values)
        self._sample = values[known][:: max(known.sum() // _SAMPLE, 1)]
        self._centre = float(np.median(self._sample))
        self._spread = float(np.median(np.abs(self._sample - self._centre)))
        self._quantum = max(10.0 ** (Decimal(np.abs(self._sample).max()).adjusted() - _DIGITS), 1e-300)
        self._quanta = np.rint(self._sample / self._quantum).astype(np.int64)
        centred = np.where(known, values - self._centre, 0)
        self._running = [np.concatenate([[0], np.cumsum(each)]) for each in (known, centred, centred**2)]

    def chance(self, row: int, block: range, without: Integers, in_company: bool) -> float | None:
        """How likely an ordinary cell is to match a statistic of the block as this one does. None if it does not.

        A sum or a mean may stand alone. An sd, a standard error or a count is looked for only `in_company` of those.
        """
        count, total, squares = (
            float(each[block.stop] - each[block.start] - (each[without + 1] - each[without]).sum())
            for each in self._running
        )
        if not (count and np.isfinite(squares)):
            return None
        mean, sd = self._centre + total / count, sqrt(max(squares - total * total / count, 0) / max(count - 1, 1))
        value = float(self.values[row])
        statistics = np.array([mean * count, mean, *((sd, sd / sqrt(count), count) if in_company else ())])
        error = np.abs(statistics - value).min()
        last_digit = 10.0 ** min(int(Decimal(f"{value:.{_DIGITS}g}").as_tuple().exponent), 0)
        if not error <= last_digit / 2 + self._quantum:
            return None
        if count == 1 or abs(value) <= self._quantum:
            return 1
        # A match is only as sharp as the grid of the column's values, or as the rounding that it needs.
        step = int(np.gcd.reduce(self._quanta[self._sample != value]))
        finer_step = max(gcd(step, round(min(abs(value) / self._quantum, 1e18))), 1)
        width = self._quantum * finer_step
        width = width if error <= self._quantum else max(width, last_digit)
        spreads = ((mean, sd), (self._centre, self._spread))
        density = max(_density(value - centre, max(spread, width)) for centre, spread in spreads)
        if finer_step < step:
            # Few ordinary cells are the only ones off the grid, as 2.37 is among counts.
            density /= sqrt(len(self._sample))
        repeats = ((self._sample == value).sum() - 1) / len(self._sample)
        return min(max(len(statistics) * width * density, float(repeats)), 1)


def _density(distance: float, scale: float) -> float:
    """Cauchy's, whose long tails allow for skewed data."""
    return 1 / (pi * (scale + distance * distance / scale))


def summary_rows(numbers: list[Floats], shape: Shape) -> Flags:
    with np.errstate(all="ignore"):
        columns = [_Numbers(values) for values in numbers[-_MOST_TRIED:] if np.isfinite(values).sum() > 2]
        found = np.zeros(shape.size, bool)
        tried = [rows for rows in shape.sets_of_rows() if _chance_of_groups(rows, columns, shape) < _COINCIDENCE]
        if tried:
            rows = min(tried, key=lambda rows: _chance_of_groups(rows, columns, shape))
            found[_closing_groups(rows[:_MOST_CHECKED], columns, shape)[0]] = True
            found[rows[_MOST_CHECKED:]] = True
        for labels in shape.labels:
            found[_summaries_by_label(labels.codes, columns, shape)] = True
        if not found[-1]:
            feet = [np.arange(start, shape.size) for start in range(max(shape.size - _FOOT, 2), shape.size)]
            chances = [_chance_of_foot(foot, columns, shape, np.flatnonzero(found[: foot[0]])) for foot in feet]
            if chances and min(chances) < _COINCIDENCE:
                found[feet[int(np.argmin(chances))]] = True
        top = _matches(0, range(1, shape.size), np.flatnonzero(found[1:]) + 1, columns)
        found[0] |= bool(top) and _jointly([top]) * shape.ordinariness(np.array([0])) < _COINCIDENCE
    return found


Matches = dict[tuple[int, float], float]
"""The chance of each matching cell, by column and value: a design that repeats 10, 20, 30 counts only once."""


def _matches(row: int, block: range, without: Integers, columns: list[_Numbers], in_company: bool = False) -> Matches:
    """Empty unless half of the row's numbers match."""
    filled = {place: column for place, column in enumerate(columns) if np.isfinite(column.values[row])}
    found = {
        (place, float(column.values[row])): chance
        for place, column in filled.items()
        if (chance := column.chance(row, block, without, in_company)) is not None
    }
    if 2 * len(found) < len(filled) or not found:
        return {}
    # Any of the columns might have been the ones to match.
    return {cell: min(chance * comb(len(filled), len(found)) ** (1 / len(found)), 1) for cell, chance in found.items()}


def _jointly(rows: list[Matches]) -> float:
    """Any of the rows might have been the ones to match."""
    cells = {cell: chance for row in rows for cell, chance in row.items()}
    return comb(len(rows), sum(map(bool, rows))) * prod(cells.values())


def _chance_of_foot(foot: Integers, columns: list[_Numbers], shape: Shape, without: Integers) -> float:
    """Rows such as the least and the greatest match nothing here, and go with those that do."""
    block = range(int(foot[0]))
    matches = [_matches(row, block, without, columns) for row in foot]
    if not any(matches):
        return 1
    matches = [found or _matches(row, block, without, columns, True) for row, found in zip(foot, matches, strict=True)]
    # A longer foot is one of more that were tried.
    return len(foot) * _jointly(matches) * shape.ordinariness(foot)


def _summaries_by_label(codes: Integers, columns: list[_Numbers], shape: Shape) -> Integers:
    """The last rows, if they have one label each and sum up the rows above that have it."""
    start = len(codes) - 1
    while start > max(len(codes) - _MOST_CHECKED, 0) and codes[start - 1] not in codes[start:]:
        start -= 1
    foot, matches = np.arange(start, len(codes)), []
    for row in foot[::-1][:_MOST_TRIED].tolist():
        matches.append(_matches(row, range(start), np.flatnonzero(codes[:start] != codes[row]), columns))
        if not matches[-1]:
            return foot[:0]
    return foot if len(foot) > 1 and _jointly(matches) * shape.ordinariness(foot) < _COINCIDENCE else foot[:0]


def _chance_of_groups(rows: Integers, columns: list[_Numbers], shape: Shape) -> float:
    closing, matches = _closing_groups(rows[:_MOST_TRIED], columns, shape)
    return (
        _jointly(matches) * shape.ordinariness(rows)
        if sum(map(bool, matches)) and len(closing) >= _LEAST_SHARE * len(matches)
        else 1
    )


def _closing_groups(rows: Integers, columns: list[_Numbers], shape: Shape) -> tuple[list[int], list[Matches]]:
    """Those of the rows that sum up the group above them or all that is above, and each row's matches."""
    closing: list[int] = []
    matches: list[Matches] = []
    group = range(0)
    for row in rows.tolist():
        # Rows such as a group's sd follow its mean, and share its block.
        follows = bool(closing) and closing[-1] == row - 1
        group = group if follows else range(closing[-1] + 1 if closing else 0, row)
        # An empty or skipped line may end a group too.
        after_break = int(shape.breaks[: np.searchsorted(shape.breaks, group.stop)][-1:].max(initial=group.start))
        blocks = dict.fromkeys([group, range(after_break, group.stop), range(row)])
        tried = (
            _matches(row, block, np.array([at for at in closing if at in block], int), columns, follows)
            for block in blocks
        )
        matches.append(min(filter(None, tried), key=lambda found: prod(found.values()), default={}))
        if matches[-1] or follows:
            closing.append(row)
    return closing, matches
