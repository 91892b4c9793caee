"""Lines of a file that may be no observations. All are named at once, and the data set must skip or keep each."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from verosim.arrays import Flags, Floats
from verosim.datasets.columns import Column, Limits
from verosim.datasets.numerals import matches
from verosim.datasets.shape import Shape
from verosim.datasets.summaries import summary_rows
from verosim.datasets.table import FOOT, Table
from verosim.errors import InputError, Problem
from verosim.study.dataset import Dataset

# A total that is out of date adds up to nothing, so this word is enough on its own.
_TOTAL = r"(?i)^((grand |sub-?)?total(s|es)?( general)?|suma?):?$"
# Nor does a median or an old mean match. But media is also a size: see `_named_summaries`.
_CENTRE = r"(?i)^(mean|average|median?a?|promedio|st\.? ?dev|(sub-?)?total .+|.+ total):?$"
_LAST_ROWS, _FIRST_ROWS = 5, 3
_MOST_LISTED = 200


def refuse_doubtful_lines(table: Table, columns: Mapping[str, Column], words: list[Flags], dataset: Dataset) -> None:
    """`words` marks, for each column of numbers that could not be read, its cells that hold words."""
    if table.below_empty_line is None or dataset.keep_lines == "all":
        return
    labels = {name: each for name, each in columns.items() if isinstance(each, pd.Categorical)}
    numbers = [
        each.values if isinstance(each, Limits) else each for name, each in columns.items() if name not in labels
    ]
    shape = Shape(list(labels.values()), numbers, words, table.lines)

    summaries = summary_rows(numbers, shape)
    for each in labels.values():
        summaries |= _named_summaries(each)
    doubts = {
        "the row seems to sum up others": summaries & ~_declared(summaries, labels, dataset),
        **table.doubts,
        "the row seems to go on with the columns' names": _second_header(table, labels, numbers),
        "the row is below an empty line, and unlike those above": _block_below(
            table, table.below_empty_line, shape, numbers
        ),
    }
    settled = table.lines.isin(dataset.keep_lines or ())
    doubtful, reasons = np.zeros(shape.size, bool), []
    for reason, rows in doubts.items():
        if (rows := rows & ~settled & ~doubtful).any():
            doubtful |= rows
            reasons.append(f"{'lines' if rows.sum() > 1 else 'line'} {_listed(table.lines[rows].tolist())}: {reason}.")
    if reasons:
        lines = table.lines[doubtful].tolist()
        skip, keep = (_listed(sorted({*lines, *(given or ())})) for given in (dataset.skip_lines, dataset.keep_lines))
        remedy = f"To leave them out, set skip_lines: [{skip}]. If they are observations, set keep_lines: [{keep}]."
        raise InputError(Problem("skip_lines", f"some lines may not be data. At {' At '.join(reasons)} {remedy}"))


def _named_summaries(labels: pd.Categorical) -> Flags:
    """Rows called total; and rows called mean or the like, if that label comes only once, at the foot."""
    is_total, is_centre = (
        np.append(matches(pa.array(labels.categories), each), False)[labels.codes] for each in (_TOTAL, _CENTRE)
    )
    is_centre[: max(len(labels) - _LAST_ROWS, _FIRST_ROWS)] = False
    for row in np.flatnonzero(is_centre):
        is_centre[row] = (labels.codes == labels.codes[row]).sum() == 1
    return np.asarray(is_total | is_centre)


def _listed(lines: list[int]) -> str:
    more = f" and {len(lines) - _MOST_LISTED:,} more" if len(lines) > _MOST_LISTED else ""
    return ", ".join(map(str, lines[:_MOST_LISTED])) + more


def _declared(rows: Flags, labels: Mapping[str, pd.Categorical], dataset: Dataset) -> Flags:
    """Rows whose label `factors` lists, and that no other row has, such as a level really called Total."""
    declared = np.zeros(len(rows), bool)
    for name, each in labels.items():
        if dataset.factors.get(name) and rows.any():
            declared |= each.isin(list(set(dataset.factors[name]) - set(each[~rows].unique())))
    return declared


def _second_header(table: Table, labels: Mapping[str, pd.Categorical], numbers: list[Floats]) -> Flags:
    """Under a heading of two rows, the first row alone repeats a name, or has a gap beside the names that go on."""
    rows = np.zeros(len(table.lines), bool)
    if len(rows) > 2:
        gaps = [*(each.isna() for each in labels.values()), *map(np.isnan, numbers)]
        names = table.names[1:] if table.names[0] == "" else table.names
        shares_names = len(set(filter(None, names))) < len(gaps) - (len(table.names) - len(names))
        filled = [each for each in numbers if not np.isnan(each[0])]
        stands_out = bool(filled) and all(each[0] > 2 * np.fmax.reduce(np.abs(each[1:])) for each in filled)
        signs = [*(each == name for name, each in labels.items()), *(gaps if shares_names or stands_out else ())]
        rows[0] = any(sign[0] and sign.sum() == 1 for sign in signs)
    return rows


def _block_below(table: Table, below_empty_line: Flags, shape: Shape, numbers: list[Floats]) -> Flags:
    """Short blocks at the foot, below an empty line, whose rows are odd or share no label with the table."""
    rows = np.zeros(shape.size, bool)
    # In a table of one column, an empty line is a missing value.
    starts = np.flatnonzero(below_empty_line[1:] & (len(table.names) > 1)) + 1
    end = shape.size
    for start in starts[starts >= shape.size - FOOT][::-1]:
        block = np.arange(start, end)
        # Where empty lines part all the groups, the last group is no stranger.
        stands_alone = start == starts[0] and 3 * len(block) < shape.size
        # Rows that have a known label and no numbers yet are still to be measured.
        is_odd = shape.ordinariness(block) < 1 and any(np.isfinite(each[block]).any() for each in numbers)
        if not (is_odd or (stands_alone and not shape.has_known_label(block))):
            break
        rows[block], end = True, start
    return rows
