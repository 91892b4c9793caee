"""A data set as a frame of numbers and labels, and the exact copy of it that analyses load."""

import json
import re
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
from verosim.datasets.factors import THE_REST
from verosim.datasets.frames import FAULTS, LABELS, SPELLINGS, Notes, frame_of, time_stamps, with_factors, with_notes
from verosim.datasets.numerals import Evidence
from verosim.datasets.patterns import is_pattern
from verosim.datasets.places import has_origins
from verosim.datasets.settling import Unsettled, names_after, present
from verosim.datasets.sources import parts_of, table_of
from verosim.datasets.stacking import stacked
from verosim.datasets.table import Table
from verosim.datasets.track import track_inputs
from verosim.errors import InputError, Problem
from verosim.language.labels import quoted
from verosim.study.dataset import ALL_SHEETS, Dataset

_INDEX = " "
"""No column's name starts with it."""
_BY_PART = ("skip_lines", "keep_lines")


def read(dataset: Dataset, path: Path | None) -> pd.DataFrame:
    """Before any steps. The index gives each row's line. A column that cannot be read is left empty, with its faults
    in `attrs`.
    """
    if path and (is_pattern(path) or dataset.sheet == ALL_SHEETS):
        frame = _stack(dataset, path)
    else:
        if by_part := [key for key in _BY_PART if isinstance(getattr(dataset, key), dict)]:
            raise InputError(Problem(by_part[0], "takes a plain list, such as [2, 41], where there is one table."))
        frame = _frame_of(table_of(dataset, path), dataset)
    return frame if dataset.steps else Unsettled(dataset, frame.columns).applied(frame, is_last=True)


def _stack(dataset: Dataset, path: Path) -> pd.DataFrame:
    parts = parts_of(dataset, path)
    listed = {name: key for key in _BY_PART if isinstance(lines := getattr(dataset, key), dict) for name in lines}
    for name, key in listed.items():
        if name not in (known := [part.name for part in parts]) and name != "*":
            raise InputError(Problem(key, f'the stack has no table "{name}". It has {quoted(known)}.'))
    frames = {}
    for part in parts:
        changes = {
            key: lines.get(part.name, lines.get("*"))
            for key in _BY_PART
            if isinstance(lines := getattr(dataset, key), dict)
        }
        own = dataset.model_copy(update=changes | {"sheet": part.sheet})
        try:
            table = table_of(own, part.path)
            frame = _frame_of(table, own.model_copy(update={"factors": _levels_in(table, own)}))
        except InputError as error:
            said = (Problem(key, f"in {part.origin}, {_by_table(text, part.name)}") for key, text in error.problems)
            raise InputError(*said) from None
        for texts in frame.attrs.get(FAULTS, {}).values():
            texts[:] = [_by_table(text, part.name) for text in texts]
        frames[part.origin] = frame
    tags = {"file": [part.file for part in parts]} if is_pattern(path) else {}
    tags |= {"sheet": [str(part.sheet) for part in parts]} if any(part.is_one_of_sheets for part in parts) else {}
    frame = stacked(frames, tags, dataset) if tags else frames[parts[0].origin]
    usable = [name for name in frame if name not in frame.attrs.get(FAULTS, {})]
    return with_factors(frame, {name: dataset.factors[name] for name in present(dataset.factors, usable)}, dataset)


def _by_table(advice: str, name: str) -> str:
    """A plain list of lines would take them out of every table."""
    return re.sub(
        rf"({'|'.join(_BY_PART)})(?:: (\[[\d, ]+\]))?", lambda key: f'{key[1]}: {{"{name}": {key[2] or "[…]"}}}', advice
    )


def _levels_in(table: Table, dataset: Dataset) -> dict[str, list[str]]:
    """`factors` for one table of a stack, which need not hold every level that is listed beside `...`."""

    def is_held(level: str) -> bool:
        return any(
            not isinstance(cells, np.ndarray) and pc.any(pc.equal(cells, level)).as_py() for cells in table.cells
        )

    return {
        name: [level for level in levels if THE_REST not in levels or level == THE_REST or is_held(level)]
        for name, levels in dataset.factors.items()
        if name not in ("file", "sheet") or name in table.names
    }


def _frame_of(table: Table, dataset: Dataset) -> pd.DataFrame:
    if not len(table.lines):
        raise InputError(f"there are no rows under the names {quoted(table.names)}. Check the file.")
    names, faults = _own_names(table)
    renamed, listed = names_after(list(names.values()), dataset, factors_may_follow=bool(dataset.steps))
    names = {place: renamed[name] for place, name in names.items()}
    declared = {names[place]: levels for place, levels in table.levels.items() if place in names}
    dataset = dataset.model_copy(update={"factors": declared | listed})

    stamps = {
        name: time_stamps(table.cells[place], dataset) for place, name in names.items() if name not in dataset.factors
    }
    columns: dict[str, Column] = {name: column for name, column in stamps.items() if column is not None}
    unread = {place: name for place, name in names.items() if name not in columns}
    readings = {name: Reading(name, table.cells[place], table.lines, dataset) for place, name in unread.items()}
    evidence = reduce(or_, (reading.evidence for reading in readings.values()), Evidence())

    faults = {name: texts for name, texts in faults.items() if name not in names.values()}
    words, spellings = [], {}
    for place, name in unread.items():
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
    columns = {name: columns[name] for name in names.values() if name in columns}
    refuse_doubtful_lines(table, columns, words, dataset)

    notes: Notes = {FAULTS: faults, SPELLINGS: spellings, LABELS: {name: [] for name in dataset.factors}}
    return frame_of({name: columns.get(name) for name in (*names.values(), *faults)}, table.lines, notes)


def save(frame: pd.DataFrame, path: Path) -> None:
    index = frame.index
    codes = index.codes if has_origins(index) else [index.to_numpy()]
    # Origins are listed, and lines are counted.
    levels = (
        [list(level) if level.dtype == "str" else len(level) for level in index.levels] if has_origins(index) else None
    )
    columns = {f"{_INDEX}{place}": own for place, own in enumerate(codes)}
    columns |= {name: pa.array(values.array, from_pandas=True) for name, values in frame.items()}
    table = pa.table(columns, metadata={"index": json.dumps([index.names, levels]), "faults": json.dumps(frame.attrs)})
    with pa.ipc.new_file(str(path), table.schema) as file:
        file.write_table(table)


def column_names(path: Path) -> list[str]:
    with pa.OSFile(str(path)) as file:
        return [name for name in pa.ipc.open_file(file).schema.names if not name.startswith(_INDEX)]


def load(path: Path, columns: Iterable[str] | None = None) -> pd.DataFrame:
    """A track's positions come with its steps."""
    with pa.OSFile(str(path)) as file:
        schema = pa.ipc.open_file(file).schema
        (nouns, levels), notes = json.loads(schema.metadata[b"index"]), json.loads(schema.metadata[b"faults"])
        wanted = set(schema.names if columns is None else columns)
        wanted |= set(present(schema.names, track_inputs(notes, wanted)))
        fields = [place for place, name in enumerate(schema.names) if place < len(nouns) or name in wanted]
        table = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(included_fields=fields)).read_all()
    codes = [column.to_numpy() for column in table.columns[: len(nouns)]]
    table = table.drop_columns(table.column_names[: len(nouns)])
    frame = table.to_pandas(types_mapper=_own_type, split_blocks=True, use_threads=False)
    if levels is None:
        frame.index = pd.Index(codes[0], name=nouns[0])
    else:
        levels = [pd.RangeIndex(level) if isinstance(level, int) else level for level in levels]
        frame.index = pd.MultiIndex(levels, codes, names=nouns, verify_integrity=False)
    return with_notes(frame, notes)


def _own_type(kind: pa.DataType) -> pd.ArrowDtype | None:
    return pd.ArrowDtype(kind) if pa.types.is_struct(kind) or pa.types.is_null(kind) else None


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
