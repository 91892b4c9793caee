"""Results on disk: CSV files for people and spreadsheets, and one exact copy for figures and pages."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd

from verosim.language.labels import label_of, number_of
from verosim.tables import STORED
from verosim.tables.result import Result

_BATCH_ROWS = 100_000
_FORMULA_STARTS = ("=", "+", "-", "@")
# Semicolons and tabs too: some spreadsheets split at them.
_NEEDS_QUOTES = frozenset(',";\t\r\n')


def write(result: Result, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in result.tables.items():
        write_csv(table, folder / f"{name}.csv")
    (folder / STORED).write_bytes(pickle.dumps(result))


def read(folder: Path) -> Result:
    result: Result = pickle.loads((folder / STORED).read_bytes())
    return result


def write_csv(table: pd.DataFrame, path: Path) -> None:
    # Without the byte-order mark, Excel garbles accents.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        file.write(",".join(map(_cell, table.columns)) + "\n")
        for start in range(0, len(table), _BATCH_ROWS):
            columns = [_cells(values) for _, values in table.iloc[start : start + _BATCH_ROWS].items()]
            file.writelines((",".join(row) or '""') + "\n" for row in zip(*columns, strict=True))


def _cells(values: pd.Series) -> list[str]:
    codes, distinct = pd.factorize(values)
    spell = label_of if values.dtype.kind in "fiu" else _cell
    # A missing value has the code -1, which picks the last entry.
    cells: list[str] = np.array([*map(spell, distinct.tolist()), ""], dtype=object)[codes].tolist()
    return cells


def _cell(value: object) -> str:
    """A number with all its digits, or text that no spreadsheet will run as a formula."""
    if not isinstance(value, str):
        value = value.item() if isinstance(value, np.generic) else value
        return label_of(value) if isinstance(value, int | float) else _cell(str(value))
    if value.lstrip().startswith(_FORMULA_STARTS) and number_of(value) is None:
        value = "'" + value
    return '"' + value.replace('"', '""') + '"' if _NEEDS_QUOTES.intersection(value) else value
