"""The three ways in which a row can stand apart from a table's observations: its label, a gap, or a number."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from verosim.arrays import Flags, Floats, Integers
from verosim.datasets.numerals import matches

_SAMPLE = 1_000
_MOST_DECIMALS = 6
_MOST_COLUMNS = 12
"""Of each sort: more would add time and no certainty."""


class Shape:
    def __init__(self, labels: list[pd.Categorical], numbers: list[Floats], words: list[pd.Categorical], size: int):
        """`words` are those found among numbers. A column that is mostly empty holds remarks, and tells nothing."""
        self.size, self.texts = size, [*words, *labels]
        self.labels = [column for column in labels if 2 * column.notna().sum() > size][:_MOST_COLUMNS]
        self.numbers = [column for column in numbers if 2 * np.isfinite(column).sum() > size][-_MOST_COLUMNS:]
        self.forms = [_forms(column) for column in self.labels]
        self.odd_label, self.gap, self.odd_number = np.zeros((3, size), bool)
        for odd in (*map(_odd_labels, self.forms), *map(pd.notna, words)):
            self.odd_label |= odd
        for column in self.numbers:
            self.gap |= np.isnan(column)
            self.odd_number |= _odd_numbers(column)
        self.apart = self.odd_label.astype(np.int8) + self.gap + self.odd_number

    def called(self, pattern: str) -> Flags:
        found = np.zeros(self.size, bool)
        for column in self.texts:
            if (is_match := matches(pa.array(column.categories, pa.string()), f"(?i){pattern}")).any():
                found |= np.append(is_match, False)[column.codes]
        return found

    def shares_labels(self, rows: Integers) -> bool:
        return any(np.isin(np.delete(forms, rows), forms[rows][forms[rows] >= 0]).any() for forms in self.forms)


def _forms(labels: pd.Categorical) -> Integers:
    """Each row's code, or -1. Labels that differ only in their digits, as p9 and p10 do, get the same."""
    forms = pc.replace_substring_regex(pa.array(labels.categories, pa.string()), r"\d+", "0")
    return np.asarray(np.append(pc.dictionary_encode(forms).indices, np.int32(-1))[labels.codes])


def _odd_labels(forms: Integers) -> Flags:
    """None; one of its own, where most are shared; or one that only comes between the runs of the others."""
    alone = np.bincount(forms + 1)[forms + 1] == 1
    repeated = forms[1:][forms[1:] == forms[:-1]]
    between = ~np.isin(forms, pd.unique(repeated)) & (3 * len(repeated) >= len(forms) - 1)
    return np.asarray((forms < 0) | (alone & (2 * alone.sum() < len(forms))) | between)


def _odd_numbers(values: Floats) -> Flags:
    """More than twice any other, or with more decimals than most."""
    sizes, sample = np.abs(values), values[np.isfinite(values)][:_SAMPLE]
    is_outsize = sizes > 2 * np.fmax.reduce(np.delete(sizes, np.nanargmax(sizes)), initial=1)
    usual = next((digits for digits in range(_MOST_DECIMALS) if (sample.round(digits) == sample).mean() > 0.5), None)
    return np.asarray(is_outsize if usual is None else is_outsize | (np.abs(values.round(usual) - values) > 0))
