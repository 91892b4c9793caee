"""Rows of cells to named columns: what is header, what is data, and what is neither."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from verosim.arrays import Flags, Floats, Integers
from verosim.datasets.header import find_header, numbers_among
from verosim.datasets.places import LINE, place_of
from verosim.errors import InputError, Problem
from verosim.language.labels import quoted, tidy
from verosim.study.dataset import Dataset

MAX_COLUMNS = 20_000
MAX_CELLS = 500_000_000
FOOT = 20
"""How many of the last rows may be notes."""

_PROBE = 200
_BATCH_CELLS = 200_000
_HANDFUL = 500


@dataclass(frozen=True)
class Sheet:
    rows: Iterable[list[str]]
    """From the file's first line, empty ones included."""
    line_count: int
    delimiter: str | None = None
    """None for a workbook."""
    starts_quoted: bool = False
    """Whether the rows' first cells are in quotes."""
    formula_lines: dict[int, list[int]] = field(default_factory=dict)
    """For each column of a workbook, by place, the lines in which a formula covers a range of that column."""


@dataclass
class Table:
    names: list[str]
    cells: list[Floats | pa.ChunkedArray]
    lines: pd.Index
    point_is_usual: bool = True
    """False where semicolons suggest a region that writes 1.234 for a thousand and more."""
    levels: dict[int, list[str]] = field(default_factory=dict)
    """The factors that the file itself declares, by place."""
    below_empty_line: Flags | None = None
    """None for a source that has no lines, and so holds nothing but data."""
    formula_lines: list[int] = field(default_factory=list)
    short_lines: list[int] = field(default_factory=list)


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"the table has {columns:,} columns and {rows:,} rows. The limits are {MAX_COLUMNS:,} columns "
            f"and {MAX_CELLS:,} cells: keep only the columns that you need."
        )


def table_in(sheet: Sheet, dataset: Dataset) -> Table:
    rows = iter(sheet.rows)
    top = list(islice(rows, (dataset.header or 0) + _PROBE))
    check_size(sheet.line_count, max(map(len, top), default=0))
    spans = [1 + (sheet.delimiter is not None) * sum(cell.count("\n") for cell in row) for row in top]
    starts = np.cumsum([1, *spans]).tolist()
    skipped = set(dataset.skip_lines or ())
    probe = [[] if line in skipped else [cell.strip() for cell in row] for row, line in zip(top, starts, strict=False)]

    if dataset.header is None:
        read = [place for place in range(len(top)) if starts[place] not in skipped]
        place = read[find_header([probe[place] for place in read], [starts[place] for place in read])]
    elif dataset.header in starts[:-1] and any(probe[starts.index(dataset.header)]):
        place = starts.index(dataset.header)
    else:
        raise InputError(Problem("header", f"line {dataset.header} is empty. Give the line of the columns' names."))
    names, body = probe[place], [row for row in probe[place + 1 :] if any(row)]
    rest: Iterator[list[str]] = chain(top[place + 1 :], rows)

    if _has_row_names(names, body, sheet):
        names = ["", *names]
    elif _is_one_column(names, body, sheet):
        join = str(sheet.delimiter).join
        names, rest = [join(names)], ([join(row)] for row in rest)

    table, lengths, below_empty = _gather(rest, [tidy(name) for name in names], starts[place + 1], sheet.delimiter)
    is_data = ~table.lines.isin(skipped) & ~_notes(table, below_empty, sheet.delimiter)
    # Between spaces, nothing shows which cell a short row lacks.
    ragged = (lengths > len(names)) | ((lengths < len(names)) & (sheet.delimiter == " "))
    if (ragged & is_data).any():
        raise InputError(
            f"the cells do not match the {len(names)} names on line {starts[place]}, "
            f"{place_of(ragged & is_data, table.lines)}. Put quotes around a cell that holds "
            f"{quoted([sheet.delimiter])}, or set delimiter, header or skip_lines."
        )
    if not is_data.all():
        table.cells, table.lines = [pc.filter(cells, is_data) for cells in table.cells], table.lines[is_data]
    # An empty line still sets a row apart when the rows between them are skipped.
    table.below_empty_line = np.diff(np.cumsum(below_empty)[is_data], prepend=0) > 0
    for place, lines in sheet.formula_lines.items():
        # A column of such formulas is a running figure, and a column that is mostly empty is a note beside the table.
        if 2 * len(lines) <= len(table.lines) and _is_mostly_filled(table.cells[place]):
            table.formula_lines += lines
    if sheet.delimiter is not None:
        table.short_lines = table.lines[_short_rows(table, lengths[is_data])].tolist()
    return table


def _is_mostly_filled(cells: pa.ChunkedArray) -> bool:
    return bool(2 * np.count_nonzero(pc.not_equal(cells, "")) > len(cells))


def _short_rows(table: Table, lengths: Integers) -> Flags:
    """Many programs leave off the empty cells that end a row, so a column that is mostly empty may be lacking."""
    for column in range(len(table.names), int(lengths.min(initial=len(table.names))), -1):
        if _is_mostly_filled(table.cells[column - 1]):
            return lengths < column
    return np.zeros(len(lengths), bool)


def _has_row_names(names: list[str], body: list[list[str]], sheet: Sheet) -> bool:
    """R starts each row with its name, and gives that column no heading."""
    firsts = [row[0] for row in body]
    one_longer = all(len(row) == len(names) + 1 for row in body) and any(row[-1] for row in body)
    if not one_longer or len(set(firsts)) < len(firsts):
        return False
    if sheet.delimiter not in (" ", "\t"):
        # Here an unquoted decimal comma adds a cell to each row too, so only R's own quoted numbers will do.
        return sheet.starts_quoted and all(map(str.isdigit, firsts))
    counting = [str(number) for number in range(len(body) + 1)]  # R counts from 1, and pandas from 0
    if sheet.starts_quoted or firsts in (counting[1:], counting[:-1]):
        return True
    # Measurements in front, or gaps at the end, show that it is the last column that lacks a name.
    measured = not all(map(str.isdigit, numbers_among([firsts])))
    return len(names) > 1 and not measured and all(row[-1] for row in body)


def _is_one_column(names: list[str], body: list[list[str]], sheet: Sheet) -> bool:
    """Then a comma or a space separates nothing: `1,5` under `mass`, or `1.5` under `body mass`."""
    if sheet.delimiter == " " and all(len(row) == 1 or row[0] in ("<", "<=", ">", ">=") for row in body):
        return True
    return len(names) == 1 and sheet.delimiter in (",", " ")


def _gather(
    rows: Iterator[list[str]], names: list[str], line: int, delimiter: str | None
) -> tuple[Table, Integers, Flags]:
    """The rows that are not empty, how many cells each has, and which are below an empty line."""
    width = len(names)
    chunks: list[list[pa.Array]] = [[] for _ in names]
    lines: list[Integers] = [np.zeros(0, np.int64)]
    sizes: list[Integers] = [np.zeros(0, np.int64)]
    is_filled: list[Flags] = [np.ones(1, bool)]
    for batch in _batches(rows, max(_BATCH_CELLS // width // _HANDFUL, 1)):
        offsets = np.asarray(batch.offsets)
        lengths = np.diff(offsets)
        breaks = _running(pc.count_substring(batch.values, "\n"))[offsets] * (delimiter is not None)
        cells = pc.utf8_trim_whitespace(batch.values)
        filled = _running(pc.not_equal(cells, ""))
        is_filled.append(np.diff(filled[offsets]) > 0)
        kept = np.flatnonzero(is_filled[-1])

        first, end, length = offsets[kept], offsets[kept + 1], lengths[kept]
        too_long = filled[end] > filled[np.minimum(first + width, end)]
        sizes.append(np.where(too_long, length, np.minimum(length, width)))
        lines.append(line + kept + breaks[kept])
        for row in np.flatnonzero(np.diff(breaks)):
            _refuse_swallowed_rows(batch[row].as_py(), str(delimiter), width, line + row + breaks[row])
        padded = pa.concat_arrays([cells, pa.array([""])])
        for column, chunk in enumerate(chunks):
            chunk.append(padded.take(np.where(column < length, first + column, len(cells))))
        line += len(batch) + int(breaks[-1])
    columns = [pa.chunked_array(chunk, pa.string()) for chunk in chunks]
    table = Table(names, columns, pd.Index(np.concatenate(lines), name=LINE), delimiter != ";")
    held = np.concatenate(is_filled)
    return table, np.concatenate(sizes), ~held[:-1][held[1:]]


def _batches(rows: Iterator[list[str]], handfuls: int) -> Iterator[pa.ListArray]:
    """Rows leave Python a handful at a time: with more alive, its garbage collector takes half the time."""
    kind = pa.list_(pa.string())
    while len(batch := pa.concat_arrays([pa.array(islice(rows, _HANDFUL), kind) for _ in range(handfuls)])):
        yield batch


def _refuse_swallowed_rows(row: list[str], delimiter: str, width: int, line: int) -> None:
    """A stray quote, such as a ditto mark, turns the rows after it into one cell. Prose has a space after a comma."""
    for cell in row:
        breaks = cell.removesuffix("\n").count("\n")
        separators = (
            len(re.findall(rf"{re.escape(delimiter)}(?! +[^\W\d])", cell)) if delimiter != " " else cell.count(" ")
        )
        if breaks and cell.count(delimiter) >= breaks * (width - 1) and (separators or width == 1):
            raise InputError(
                f"a quotation mark on line {line} makes one cell of the next {breaks:,} line(s), which look like rows. "
                "Remove that mark or close it; if it really is one cell, remove its line breaks."
            )


def _running(counts: pa.Array) -> Integers:
    return np.concatenate([[0], np.cumsum(np.asarray(counts))])


def _foot(table: Table) -> list[list[str]]:
    return [list(row) for row in zip(*(cells[-FOOT:].to_pylist() for cells in table.cells), strict=True)]  # type: ignore[union-attr]


def _notes(table: Table, below_empty: Flags, delimiter: str | None) -> Flags:
    """Comments, and the words below a table of numbers that an empty line sets apart from it."""
    # "# 3" may name a plot, and a row with further cells is data.
    notes = np.array(pc.match_substring_regex(table.cells[0], "^#$" if delimiter == " " else r"^#\s*\pL+ "), bool)
    if delimiter != " " and notes.any():
        for cells in table.cells[1:]:
            notes &= np.asarray(pc.equal(cells, ""))
    # Chats and READMEs put a fence around a table.
    notes[-1:] |= np.asarray(pc.equal(table.cells[0][-1:], "```"))
    foot = _foot(table)
    numbers = numbers_among(foot)
    start = len(notes) - len(foot)
    with_numbers = [start + place for place, row in enumerate(foot) if numbers.intersection(row)]
    if with_numbers and len(table.cells) > 1:
        last = with_numbers[-1]
        set_apart = np.cumsum(below_empty[last + 1 :]) > 0
        for place in np.flatnonzero(set_apart) + last + 1:
            notes[place] |= _is_footnote(foot[place - start], [cells[: last + 1] for cells in table.cells])
    return notes


def _is_footnote(row: list[str], above: list[pa.ChunkedArray]) -> bool:
    """A phrase on its own, or `Source:` and its text. A value that its column holds already is data."""
    column, first = next((column, cell) for column, cell in enumerate(row) if cell)
    is_phrase = first.endswith(":") or (" " in first and sum(map(bool, row)) == 1)
    return is_phrase and not pc.any(pc.equal(above[column], first)).as_py()
