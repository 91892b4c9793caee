"""What the steps share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Integers
from verosim.datasets.places import find_name
from verosim.datasets.rows import Rows
from verosim.errors import InputError
from verosim.language.labels import label_of

TABLE = "the table at this step"

Counts = dict[str, Any]
"""What a step did, in plain values."""


@contextmanager
def rows_with(
    frame: pd.DataFrame, names: Iterable[str], as_labels: Iterable[str] = (), owner: str = TABLE
) -> Iterator[Rows]:
    rows = Rows(frame, dict.fromkeys(names, ""), set(as_labels), owner)
    rows.stop_at_faults()
    yield rows


def found_in(frame: pd.DataFrame, names: Iterable[str], owner: str = TABLE) -> list[str]:
    return [str(find_name(name, frame.columns, owner)) for name in names]


def refuse_twins(names: Iterable[str], remedy: str) -> None:
    index = pd.Index(list(names))
    if not index.is_unique:
        raise InputError(f'two columns would be named "{index[index.duplicated()][0]}". {remedy}')


def cells_in(rows: Rows, names: Iterable[str], row: int) -> str:
    """`bench "B7", week "2"`."""
    cells = {name: rows.labels(name)[row] for name in names}
    return ", ".join(f"no {name}" if pd.isna(cell) else f'{name} "{label_of(cell)}"' for name, cell in cells.items())


def groups_of(rows: Rows, by: Iterable[str]) -> tuple[Integers, Integers]:
    """Each row's group, and each group's first row. Groups follow the levels, and a missing one comes last."""
    groups, count = np.zeros(len(rows), np.int64), 1
    for name in by:
        column = rows.labels(name)
        codes, levels = (
            pd.factorize(column, sort=True) if isinstance(column, np.ndarray) else (column.codes, column.categories)
        )
        width = len(levels) + 1
        groups = groups * width + np.where(codes < 0, len(levels), codes.astype(np.int64))
        if (count := count * width) > len(rows):
            groups, distinct = pd.factorize(groups, sort=True)
            count = len(distinct)
    firsts = np.full(count, len(rows))
    np.minimum.at(firsts, groups, np.arange(len(rows)))
    occurs = firsts < len(rows)
    return (np.cumsum(occurs) - 1)[groups], firsts[occurs]
