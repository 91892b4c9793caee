"""A data set as a frame of numbers and labels, and the exact copy of it that analyses load."""

import json
from collections import Counter
from collections.abc import Iterable
from functools import reduce
from operator import or_
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from verosim.datasets.codes import spellings_of
from verosim.datasets.columns import Column, Reading
from verosim.datasets.doubts import refuse_doubtful_lines
from verosim.datasets.frames import FAULTS, SPELLINGS, as_array
from verosim.datasets.numerals import Evidence
from verosim.datasets.places import find_name
from verosim.datasets.sources import table_of
from verosim.datasets.table import Table
from verosim.datasets.track import track_columns
from verosim.errors import InputError, Problem
from verosim.language.labels import quoted
from verosim.study.dataset import Dataset

_INDEX = ""
"""No column has this name."""


def read(dataset: Dataset, path: Path | None) -> pd.DataFrame:
    """The index gives each row's line. A column that cannot be read is left empty, with its faults in `attrs`."""
    table = table_of(dataset, path)
    if not len(table.lines):
        raise InputError(f"there are no rows under the names {quoted(table.names)}. Check the file.")
    names, faults = _own_names(table)
    names, factors = _apply_settings(names, table, dataset)
    dataset = dataset.model_copy(update={"factors": factors})

    readings = {name: Reading(name, table.cells[place], table.lines, dataset) for place, name in names.items()}
    evidence = reduce(or_, (reading.evidence for reading in readings.values()), Evidence())

    faults = {name: texts for name, texts in faults.items() if name not in readings}
    columns: dict[str, Column] = {}
    words, spellings = [], {}
    for place, name in names.items():
        # Each column's text is let go as soon as it has been read.
        reading, cells, table.cells[place] = readings.pop(name), table.cells[place], np.zeros(0)
        try:
            column = columns[name] = reading.finish(evidence, table.point_is_usual)
        except InputError as error:
            faults[name] = [problem.text for problem in error.problems]
            words.append(reading.words())
            continue
        if isinstance(column, np.ndarray):
            found = spellings_of(name, cells, column, table.lines)
            if found.typed or (found.fault and dataset.similar_labels != "merge"):
                spellings[name] = list(found)
    # Arrow would keep the memory of the text, on top of what the fit then needs.
    pa.default_memory_pool().release_unused()
    refuse_doubtful_lines(table, columns, words, dataset)

    empty = pd.arrays.ArrowExtensionArray(pa.nulls(len(table.lines)))
    ordered = {name: as_array(columns.get(name, empty)) for name in (*names.values(), *faults)}
    frame = _with_faults(pd.DataFrame(ordered, index=table.lines, copy=False), {FAULTS: faults, SPELLINGS: spellings})
    return frame if dataset.track is None else frame.assign(**track_columns(frame, dataset.track))


def save(frame: pd.DataFrame, path: Path) -> None:
    columns = {_INDEX: frame.index.to_numpy()} | {name: pa.array(values) for name, values in frame.items()}
    notes = {"index": json.dumps(frame.index.name), "faults": json.dumps(frame.attrs)}
    table = pa.table(columns, metadata=notes)
    with pa.ipc.new_file(str(path), table.schema) as file:
        file.write_table(table)


def column_names(path: Path) -> list[str]:
    with pa.OSFile(str(path)) as file:
        return [name for name in pa.ipc.open_file(file).schema.names if name != _INDEX]


def load(path: Path, columns: Iterable[str] | None = None) -> pd.DataFrame:
    names = column_names(path)
    wanted = set(names if columns is None else columns)
    fields = [0, *(place + 1 for place, name in enumerate(names) if name in wanted)]
    with pa.OSFile(str(path)) as file:
        table = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(included_fields=fields)).read_all()
    notes = table.schema.metadata
    frame = table.drop_columns([_INDEX]).to_pandas(types_mapper=_own_type, split_blocks=True, use_threads=False)
    frame.index = pd.Index(table[_INDEX].to_numpy(), name=json.loads(notes[b"index"]))
    return _with_faults(frame, json.loads(notes[b"faults"]))


def _own_type(kind: pa.DataType) -> pd.ArrowDtype | None:
    return pd.ArrowDtype(kind) if pa.types.is_struct(kind) or pa.types.is_null(kind) else None


def _with_faults(frame: pd.DataFrame, faults: dict[str, dict[str, list[str]]]) -> pd.DataFrame:
    for kind, by_column in faults.items():
        if own := {name: texts for name, texts in by_column.items() if name in frame}:
            frame.attrs[kind] = own
    return frame


def _own_names(table: Table) -> tuple[dict[int, str], dict[str, list[str]]]:
    """A different name for each column that holds anything, by place, and a fault for each name that is shared."""
    counts = Counter(table.names)
    names = {}
    shared: dict[str, list[str]] = {}
    for place, name in enumerate(table.names):
        cells = table.cells[place]
        if name and counts[name] == 1:
            names[place] = name
        elif name or isinstance(cells, np.ndarray) or pc.any(pc.not_equal(cells, "")).as_py():
            names[place] = f"{name} (column {place + 1})" if name else f"column {place + 1}"
            while names[place] in counts:
                names[place] += "'"
            if name:
                shared.setdefault(name, []).append(names[place])
    return names, {
        name: [f'{len(own)} columns are named "{name}". Use {quoted(own)}, or change their names in the file.']
        for name, own in shared.items()
    }


def _apply_settings(
    names: dict[int, str], table: Table, dataset: Dataset
) -> tuple[dict[int, str], dict[str, list[str]]]:
    """The names after `rename`, and `factors` under exactly those names."""
    problems: list[Problem] = []

    def matched(key: str, wanted: Iterable[str]) -> dict[str, str]:
        found = {}
        for name in wanted:
            try:
                found[str(find_name(name, names.values(), "the table"))] = name
            except InputError as error:
                problems.extend(error.under(key).problems)
        return found

    renamed = {old: dataset.rename[given] for old, given in matched("rename", dataset.rename).items()}
    names = {place: renamed.get(name, name) for place, name in names.items()}
    problems += [
        Problem("rename", f'two columns would be named "{name}". Choose another name.')
        for name, count in Counter(names.values()).items()
        if count > 1
    ]
    factors = {names[place]: levels for place, levels in table.levels.items() if place in names}
    factors |= {name: dataset.factors[given] for name, given in matched("factors", dataset.factors).items()}
    if problems:
        raise InputError(*problems)
    return names, factors
