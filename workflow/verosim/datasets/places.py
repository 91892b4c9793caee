"""Saying where something is: which column a name means, and which rows a fault is in."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from verosim.arrays import Flags, Integers
from verosim.errors import InputError, suggestion
from verosim.language.labels import folded, label_of, quoted, tidy

LINE = "line"
"""The name of the index of a frame that was read from a file."""
ORIGIN, FIRST_ORIGIN = "origin", "first origin"
"""That of the first level of an index of `origins`: of a row, or of the first row of a group that it sums up."""
_MOST_LINES = 2**31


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
    """`on line 7`, or `in 14 rows (the first is line 107 of pots.csv)`."""
    first = line_in(lines, int(faulty.argmax()))
    count = int(faulty.sum())
    return f"on {first}" if count == 1 else f"in {count:,} rows (the first is {first})"


def line_in(lines: pd.Index, row: int) -> str:
    if not has_origins(lines):
        return f"{'line' if lines.name == LINE else 'row'} {lines[row]}"
    place = lines[row]
    nouns = [LINE if name.endswith(LINE) else "row" for name in lines.names[1::2]]
    own, *joined = (
        f"{noun} {int(line)} of {origin}"
        for noun, origin, line in zip(nouns, place[::2], place[1::2], strict=True)
        if isinstance(origin, str)
    )
    start = "the group that starts at " if lines.names[0] == FIRST_ORIGIN else ""
    return start + own + (f", joined with {' and '.join(joined)}" if joined else "")


def origins(names: Sequence[str], places: Integers, lines: pd.Index) -> pd.MultiIndex:
    """The index of a stacked or shaped table: each row's file, as a place in `names`, and its line there.

    A join adds two such levels for the other table.
    """
    is_numbered = lines.dtype.kind in "iu" and not (len(lines) and (lines.min() < 0 or lines.max() > _MOST_LINES))
    numbers = lines.to_numpy() if is_numbered else np.arange(len(lines))
    levels = [names, pd.RangeIndex(numbers.max(initial=0) + 1)]
    noun = LINE if lines.name == LINE else "row"
    return pd.MultiIndex(levels, [places, numbers], names=[ORIGIN, noun], verify_integrity=False)


def as_groups(lines: pd.MultiIndex) -> pd.MultiIndex:
    """Those of groups' first rows."""
    return pd.MultiIndex(
        lines.levels[:2], lines.codes[:2], names=[FIRST_ORIGIN, lines.names[1]], verify_integrity=False
    )


def has_origins(lines: pd.Index) -> bool:
    return lines.nlevels > 1 and lines.names[0] in (ORIGIN, FIRST_ORIGIN)


def lines_and_files(lines: pd.Index) -> tuple[Integers | None, np.ndarray | None]:
    if has_origins(lines):
        return lines.codes[1].astype(np.int64), np.asarray(lines.levels[0], object)[lines.codes[0]]
    return lines.to_numpy() if lines.dtype.kind in "iu" else None, None


def in_file(origin: str, text: str) -> str:
    """A message about one of several files."""
    return re.sub(r"\b(line|row) \d+", lambda line: f"{line[0]} of {origin}", text, count=1)
