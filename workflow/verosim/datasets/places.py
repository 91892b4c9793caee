"""Saying where something is: which column a name means, and which rows a fault is in."""

from collections.abc import Iterable

import pandas as pd

from verosim.arrays import Flags
from verosim.errors import InputError, suggestion
from verosim.language.labels import folded, label_of, quoted, tidy

LINE = "line"
"""The name of the index of a frame that was read from a file."""


def find_name(name: str, available: Iterable[object], owner: str, noun: str = "column", remedy: str = "") -> object:
    """The one of `available` that `name` means: itself, or else the only one that differs in case or accents."""
    available = list(available)
    if available.count(name) == 1:
        return name
    for plain in (tidy, folded):
        matches = [each for each in available if plain(label_of(each)) == plain(name)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(f'in {owner}, "{name}" could be any of {quoted(matches)}. Give each {noun} its own name.')
    known = [label_of(each) for each in available]
    raise InputError(
        f'{owner} has no {noun} "{name}".' + (suggestion(name, known) or f" It has {quoted(known, 20)}.{remedy}")
    )


def place_of(faulty: Flags, lines: pd.Index) -> str:
    """`on line 7`, or `in 14 rows (the first is line 107)`."""
    first = f"{'line' if lines.name == LINE else 'row'} {lines[int(faulty.argmax())]}"
    count = int(faulty.sum())
    return f"on {first}" if count == 1 else f"in {count:,} rows (the first is {first})"
