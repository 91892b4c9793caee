"""Lines of a file that may be no observations. All are named at once, and the data set must skip or keep each."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from verosim.arrays import Flags
from verosim.datasets.columns import Column, Limits
from verosim.datasets.shape import Shape
from verosim.datasets.summaries import summary_rows
from verosim.datasets.table import FOOT, Table
from verosim.errors import InputError, Problem
from verosim.study.dataset import Dataset

_MOST_HEADINGS, _MOST_EXPLAINED = 4, 6


def refuse_doubtful_lines(
    table: Table, columns: Mapping[str, Column], words: list[pd.Categorical], dataset: Dataset
) -> None:
    """`words` holds, for each column of numbers that could not be read, its cells that are words."""
    if table.below_empty_line is None or dataset.keep_lines == "all":
        return
    labels = {name: column for name, column in columns.items() if isinstance(column, pd.Categorical)}
    numbers = [c.values if isinstance(c, Limits) else c for name, c in columns.items() if name not in labels]
    lines = table.lines.to_numpy()
    with np.errstate(all="ignore"):
        shape = Shape(list(labels.values()), numbers, words, len(lines))
        summaries, like_summaries = summary_rows(shape, lines)

    proven = summaries | _each(table.lines.isin(table.formula_lines), "is a formula over other rows")
    proven |= _each(_headings(table, shape, words), "repeats or goes on with the columns' names")
    suspected = _each(_set_off(table, proven, shape), "is outside the table, and unlike its rows")
    suspected |= _each(like_summaries, "looks like a summary")
    short = _each(table.lines.isin(table.short_lines), "has too few cells, so they may be under the wrong names")

    settled = table.lines.isin(dataset.keep_lines or ())
    for name in labels.keys() & dataset.factors.keys() if proven or suspected else ():
        # A level that is listed is meant, even if it is called Total and has one row.
        others = labels[name].delete([*proven, *suspected]).unique()
        settled |= labels[name].isin(list(set(dataset.factors[name]) - set(others)))
    problems, to_skip = [], {*(dataset.skip_lines or ())}
    for key, reasons, advice in (
        ("skip_lines", proven, "To leave them out, set {skip}. If they are observations, set {keep}."),
        ("keep_lines", suspected, "If they are observations, set {keep}. If not, set {skip}."),
        ("keep_lines", short, "Give each empty cell its separator. If only the last cells are lacking, set {keep}."),
    ):
        if rows := [row for row in sorted(reasons) if not settled[row]]:
            settled[rows] = True
            to_skip |= {*lines[rows].tolist()}
            to_keep = {*lines[rows].tolist(), *(dataset.keep_lines or ())}
            told = " ".join(f"Line {lines[row]} {reasons[row]}." for row in rows[:_MOST_EXPLAINED])
            told += f" So with {len(rows) - _MOST_EXPLAINED:,} more." if len(rows) > _MOST_EXPLAINED else ""
            advice = advice.format(skip=f"skip_lines: {sorted(to_skip)}", keep=f"keep_lines: {sorted(to_keep)}")
            problems.append(Problem(key, f"some lines may not be data. {told} {advice}"))
    if problems:
        raise InputError(*problems)


def _each(rows: Flags, reason: str) -> dict[int, str]:
    return dict.fromkeys(np.flatnonzero(rows).tolist(), reason)


def _headings(table: Table, shape: Shape, words: list[pd.Categorical]) -> Flags:
    """The header again, as between pasted tables; and the units or a survey's questions right below it."""
    names = list(filter(None, table.names))
    repeats = sum((column.isin(names) for column in shape.texts), np.zeros(shape.size, np.int16))
    found = np.asarray(2 * repeats > len(names))
    is_question = shape.called(r"\pL.*\?|^\{")
    for row in range(min(_MOST_HEADINGS, shape.size // 2)):
        # An observation's labels come again further down, as do its words for a missing value.
        texts = [column.codes for column in shape.texts if column.codes[row] >= 0]
        is_known = shape.shares_labels(np.arange(row + 1)) or any(at[row] in at[_MOST_HEADINGS:] for at in texts)
        is_wordy = repeats[row] or (
            len(texts) > 1 and (is_question[row] or any(word.codes[row] >= 0 for word in words))
        )
        if not is_wordy or is_known or any(np.isfinite(column[row]) for column in shape.numbers):
            break
        found[row] = True
    return found


def _set_off(table: Table, proven: Iterable[int], shape: Shape) -> Flags:
    """Numbers under a merged heading; and a short block of them at the foot, below an empty line or a summary."""
    found = np.zeros(shape.size, bool)
    lacks_names = len(set(filter(None, table.names[1:]))) < len(shape.forms) + len(shape.numbers) - 1
    lacks_label = any(np.flatnonzero(forms < 0).tolist() == [0] for forms in shape.forms)
    has_name = shape.size > 2 and shape.odd_label[0] and any(column[0] in table.names for column in shape.labels)
    found[0] = has_name or (lacks_label and (lacks_names or shape.apart[0] == 3))
    # In a table of one column, an empty line is a missing value.
    starts = {row + 1 for row in proven} | {
        *np.flatnonzero(np.asarray(table.below_empty_line) & (len(table.names) > 1))
    }
    for start in starts & {*range(max(shape.size - FOOT, shape.size // 2 + 1), shape.size)}:
        rows = np.arange(start, shape.size)
        # Where empty lines part all the groups, the last group is no stranger.
        is_stranger = start == min(starts - {0}) and 3 * len(rows) < shape.size and not shape.shares_labels(rows)
        if is_stranger or (shape.odd_label[rows] | shape.gap[rows]).all():
            found[rows] |= any(np.isfinite(column[rows]).any() for column in shape.numbers)
    return found
