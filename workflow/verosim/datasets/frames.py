"""Columns in and out of a data frame, whether it was read from a file or is the user's own."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from verosim.arrays import Floats
from verosim.datasets.codes import Spellings, spellings_of
from verosim.datasets.columns import Column, Limits, Reading, cells_of
from verosim.datasets.numerals import Evidence
from verosim.datasets.places import find_name
from verosim.errors import InputError, Problem
from verosim.language.labels import label_of
from verosim.study.dataset import Dataset

FAULTS = "verosim.faults"
"""The key in `DataFrame.attrs` of each unusable column's faults, which matter only to an analysis that uses it."""
SPELLINGS = "verosim.spellings"
"""The same for the `Spellings` of its columns of numbers, which matter only where those are used as labels."""
OWN_FRAME = "the table"

_LIMITS = pd.ArrowDtype(pa.struct({"value": pa.float64(), "sign": pa.int8()}))
_NO_SETTINGS = Dataset.model_construct()


def as_array(column: Column) -> Any:
    """What a frame can hold."""
    if isinstance(column, Limits):
        return pd.array(pa.StructArray.from_arrays(list(column), ["value", "sign"]), dtype=_LIMITS)
    return column


def column_in(frame: pd.DataFrame, key: Any, dataset: Dataset = _NO_SETTINGS) -> Column:
    if faults := frame.attrs.get(FAULTS, {}).get(key):
        raise InputError(*faults)
    values, name = frame[key], label_of(key)
    if isinstance(values.dtype, pd.ArrowDtype) and values.dtype == _LIMITS:
        return Limits(values.struct.field("value").to_numpy(), values.struct.field("sign").to_numpy())
    if name not in dataset.factors and isinstance(values.dtype, pd.CategoricalDtype):
        factor = values.array
        return factor if factor.categories.dtype == "str" else factor.rename_categories(label_of)
    cells = cells_of(values)
    if name not in dataset.factors and isinstance(cells, np.ndarray):
        return cells
    return Reading(name, cells, frame.index, dataset).finish(Evidence(), point_is_usual=True)


def spellings_in(frame: pd.DataFrame, key: Any, numbers: Floats) -> Spellings:
    """Refuses a column of numbers whose cells may hold more labels than its values tell apart."""
    if frame[key].dtype.kind == "O":
        spellings = spellings_of(label_of(key), cells_of(frame[key]), numbers, frame.index)
    else:
        spellings = Spellings(*frame.attrs.get(SPELLINGS, {}).get(key, ()))
    if spellings.fault:
        raise InputError(spellings.fault)
    return spellings


def with_factors(frame: pd.DataFrame, factors: Mapping[str, Sequence[object]] | Sequence[str] | None) -> pd.DataFrame:
    """A frame in which these columns are labels with these levels, as a data set's `factors` makes them."""
    if not factors:
        return frame
    levels = factors if isinstance(factors, Mapping) else dict.fromkeys(factors, ())
    changed = frame.copy(deep=False)
    problems: list[Problem] = []
    for name, listed in levels.items():
        try:
            key = find_name(name, frame.columns, OWN_FRAME)
            dataset = Dataset.model_construct(factors={label_of(key): list(dict.fromkeys(map(label_of, listed)))})
            changed[key] = column_in(frame, key, dataset)
        except InputError as error:
            problems += error.under(f"factors.{name}").problems
    if problems:
        raise InputError(*problems)
    return changed
