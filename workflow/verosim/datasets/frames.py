"""Columns in and out of a data frame, whether it was read from a file or is the user's own."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from verosim.arrays import Floats
from verosim.datasets.codes import Spellings, as_typed, spellings_of
from verosim.datasets.columns import MISSING, Column, Limits, Reading, cells_of
from verosim.datasets.numerals import ABOVE, AT_LEAST, AT_MOST, BELOW, EXACT, Evidence
from verosim.datasets.places import find_name
from verosim.errors import InputError, Problems
from verosim.language.dates import look_like_dates
from verosim.language.labels import label_of
from verosim.study.dataset import Dataset

FAULTS = "verosim.faults"
"""The key in `DataFrame.attrs` of each unusable column's faults, which matter only to an analysis that uses it."""
SPELLINGS = "verosim.spellings"
"""The same for the `Spellings` of its columns of numbers, which matter only where those are used as labels."""
LABELS = "verosim.labels"
"""The same for the columns that `factors` lists, which stay labels even if they are dates."""
TRACK = "verosim.track"
"""The same for `step` and `turn`, with the settings that made them."""
OWN_FRAME = "the table"

Notes = Mapping[Any, Mapping[str, list[str]]]

_MANY_DATES = 10_000
_NOTES = (FAULTS, SPELLINGS, LABELS, TRACK)
_LIMITS = pd.ArrowDtype(pa.struct({"value": pa.float64(), "sign": pa.int8()}))
_NO_SETTINGS = Dataset.model_construct()


def as_array(column: Column) -> Any:
    """What a frame can hold."""
    if isinstance(column, Limits):
        return pd.array(pa.StructArray.from_arrays(list(column), ["value", "sign"]), dtype=_LIMITS)
    return column


def frame_of(columns: Mapping[str, Any], index: pd.Index, notes: Notes) -> pd.DataFrame:
    """None stands for a column that has faults."""
    empty = pd.arrays.ArrowExtensionArray(pa.nulls(len(index)))
    arrays = {name: empty if column is None else as_array(column) for name, column in columns.items()}
    return with_notes(pd.DataFrame(arrays, index=index, copy=False), notes)


def with_notes(frame: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    """Sets its `attrs` to the notes on the columns that it has."""
    own = {kind: {name: texts for name, texts in notes.get(kind, {}).items() if name in frame} for kind in _NOTES}
    frame.attrs = {kind: by_column for kind, by_column in own.items() if by_column}
    return frame


def with_column(frame: pd.DataFrame, name: str, column: Column, notes: Mapping[str, list[str]] = {}) -> pd.DataFrame:
    """In place of any other of that name, and with these notes, by kind, in place of its notes."""
    changed = frame.copy(deep=False)
    changed[name] = as_array(column)
    for kind in _NOTES:
        changed.attrs.setdefault(kind, {}).pop(name, None)
        if kind in notes:
            changed.attrs[kind][name] = notes[kind]
    return with_notes(changed, changed.attrs)


def column_in(frame: pd.DataFrame, key: Any, dataset: Dataset = _NO_SETTINGS) -> Column:
    if faults := frame.attrs.get(FAULTS, {}).get(key):
        raise InputError(*faults)
    values, name = frame[key], label_of(key)
    if isinstance(values.dtype, pd.ArrowDtype) and values.dtype == _LIMITS:
        return Limits(values.struct.field("value").to_numpy(), values.struct.field("sign").to_numpy())
    if name not in dataset.factors and isinstance(values.dtype, pd.CategoricalDtype):
        factor = values.array
        if factor.categories.dtype.kind in "iu":
            return factor.rename_categories(factor.categories.astype("str"))
        return factor if factor.categories.dtype == "str" else factor.rename_categories(label_of)
    cells = cells_of(values)
    if name not in dataset.factors and isinstance(cells, np.ndarray):
        return cells
    if name not in dataset.factors and (stamps := time_stamps(cells, dataset)) is not None:
        return stamps
    return Reading(name, cells, frame.index, dataset).finish(Evidence(), point_is_usual=True)


def time_stamps(cells: Floats | pa.ChunkedArray, dataset: Dataset) -> pd.Categorical | None:
    """Very many different dates, which need neither the checks of other labels nor their limit."""
    if (
        isinstance(cells, np.ndarray)
        or len(cells) < _MANY_DATES
        or not look_like_dates(pd.Categorical(cells[:200].to_pylist()))
    ):
        return None
    encoded = pc.dictionary_encode(
        pc.if_else(pc.is_in(cells, pa.array([*MISSING, *(dataset.missing or ())])), None, cells)
    ).combine_chunks()
    if len(encoded.dictionary) < _MANY_DATES:
        return None
    stamps = pd.Categorical.from_codes(encoded.indices.fill_null(-1), pd.Index(encoded.dictionary, dtype="str"))
    return stamps.reorder_categories(stamps.categories.sort_values())


def spellings_in(frame: pd.DataFrame, key: Any, numbers: Floats) -> Spellings:
    """Refuses a column of numbers whose cells may hold more labels than its values tell apart."""
    if frame[key].dtype.kind == "O":
        spellings = spellings_of(label_of(key), cells_of(frame[key]), numbers, frame.index)
    else:
        spellings = Spellings(*frame.attrs.get(SPELLINGS, {}).get(key, ()))
    if spellings.fault:
        raise InputError(spellings.fault)
    return spellings


def as_written(frame: pd.DataFrame) -> pd.DataFrame:
    """For people to look at: limits with their signs, and codes as they were typed."""
    written = frame.copy(deep=False)
    for name in frame.columns.difference(list(frame.attrs.get(FAULTS, {}))):
        if isinstance(column := column_in(frame, name), Limits):
            signs = pd.Series(column.signs).map({BELOW: "<", AT_MOST: "<=", EXACT: "", AT_LEAST: ">=", ABOVE: ">"})
            written[name] = (signs + pd.Series(column.values).map(label_of, na_action="ignore").astype("str")).array
        elif isinstance(column, np.ndarray):
            written[name] = as_typed(column, Spellings(*frame.attrs.get(SPELLINGS, {}).get(name, ())))
    return written


def with_factors(
    frame: pd.DataFrame,
    factors: Mapping[str, Sequence[object]] | Sequence[str] | None,
    settings: Dataset = _NO_SETTINGS,
) -> pd.DataFrame:
    """A frame in which these columns are labels with these levels, as a data set's `factors` makes them."""
    if not factors:
        return frame
    levels = factors if isinstance(factors, Mapping) else dict.fromkeys(factors, ())
    changed = frame.copy(deep=False)
    problems = Problems()
    for name, listed in levels.items():
        with problems.under(f"factors.{name}"):
            key = find_name(name, frame.columns, OWN_FRAME)
            dataset = settings.model_copy(
                update={"factors": {label_of(key): list(dict.fromkeys(map(label_of, listed)))}}
            )
            changed[key] = column_in(frame, key, dataset)
            changed.attrs.setdefault(LABELS, {})[key] = []
    problems.raise_any()
    return changed
