"""A table's rows as named tuples. `itertuples` takes milliseconds to start on a wide table, which adds up."""

from collections import namedtuple
from functools import cache
from typing import Any

import pandas as pd


@cache
def _record(columns: tuple[str, ...]) -> Any:
    return namedtuple("Record", columns, rename=True)


def records(frame: pd.DataFrame) -> list[Any]:
    return list(map(_record(tuple(frame.columns.tolist()))._make, frame.to_numpy(object).tolist()))


def first_row(frame: pd.DataFrame) -> Any:
    """None if it is empty."""
    return records(frame.iloc[:1])[0] if len(frame) else None
