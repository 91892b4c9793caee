"""The shape of a table: which rows look unlike the rest, whatever their numbers."""

from collections.abc import Iterator
from math import sqrt

import numpy as np
import pandas as pd
import pyarrow as pa

from verosim.arrays import Flags, Floats, Integers
from verosim.datasets.numerals import matches

_SUMMARY_WORD = r"(?i)\b((sub-?)?total(s|es)?|suma?|mean|average|median?a?|promedio|st\.? ?dev)\b"
# How often an ordinary table's last row has each trait, roughly.
_ODD_LABEL = 0.0004
_ODD_GAP = 0.05
_ODDEST = 0.0004
"""However odd a row looks, its numbers must still show something."""
_MOST_COLUMNS = 24


class Shape:
    def __init__(self, labels: list[pd.Categorical], numbers: list[Floats], words: list[Flags], lines: pd.Index):
        """`words` marks, for each column of numbers that could not be read, its cells that hold words."""
        self.size = len(lines)
        self.labels = [each for each in labels if len(each.categories)][:_MOST_COLUMNS]
        self.breaks: Integers = np.flatnonzero(np.diff(lines) > 1) + 1
        """The rows that follow an empty or skipped line."""
        self._odd_labels = self._rare([*words, *(odd for each in self.labels for odd in _odd_labels(each))])
        self._gaps = self._rare([np.isnan(each) for each in numbers[:_MOST_COLUMNS]])

    def _rare(self, traits: list[Flags]) -> list[Flags]:
        return [trait for trait in traits if 0 < trait.sum() <= 0.6 * self.size]

    def ordinariness(self, rows: Integers) -> float:
        """Below 1 if all these rows are odd: they have a label of their own or none, or gaps where others have none."""
        rate = 1.0
        if np.any([trait[rows] for trait in self._odd_labels], axis=0).all():
            rate *= _ODD_LABEL
        if any(trait[rows].all() and trait.sum() == len(rows) for trait in self._gaps):
            rate *= _ODD_GAP
        rate = max(rate, _ODDEST)
        # Somewhere within a table, an odd row is much less of a surprise than at its ends.
        return rate if rows[0] == 0 or rows[-1] == self.size - 1 else sqrt(rate)

    def sets_of_rows(self) -> Iterator[Integers]:
        """Rows that may each close a group: those with one odd trait or one label, and the last of each run."""
        yield from map(np.flatnonzero, (*self._odd_labels, *self._gaps))
        ends = [self.breaks - 1]
        for labels in self.labels:
            ends.append(np.flatnonzero(np.diff(labels.codes)))
            if labels.codes[-1] >= 0 and (rows := np.flatnonzero(labels.codes == labels.codes[-1]))[0] > 1:
                yield rows
        yield from (np.append(rows, self.size - 1) for rows in ends if 0 < 3 * len(rows) < self.size)

    def has_known_label(self, rows: Integers) -> bool:
        """Whether one of these rows has a label that a row above them has too."""
        return any(
            np.isin(each.codes[rows][each.codes[rows] >= 0], each.codes[: rows[0]]).any() for each in self.labels
        )


def _odd_labels(labels: pd.Categorical) -> Iterator[Flags]:
    counts = np.bincount(labels.codes.astype(np.intp) + 1, minlength=len(labels.categories) + 1)
    # A column that is mostly empty holds remarks, and any row may have one.
    if 2 * counts[0] < len(labels):
        yield labels.codes < 0
        yield np.append(counts[1:] == 1, False)[labels.codes]
        # In a sorted column, a label that only ever comes between the runs of the others.
        repeats = labels.codes[1:] == labels.codes[:-1]
        if 3 * repeats.sum() > len(repeats):
            yield ~np.isin(labels.codes, pd.unique(labels.codes[1:][repeats]))
    yield np.append(matches(pa.array(labels.categories), _SUMMARY_WORD), False)[labels.codes]
