"""A sheet of an Excel or OpenDocument workbook to rows of cells."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from verosim.datasets.columns import UNCALCULATED, cell_text
from verosim.datasets.places import find_name
from verosim.datasets.table import Sheet
from verosim.datasets.workbook_markup import markup_of
from verosim.datasets.workbook_size import check_workbook_size
from verosim.errors import InputError, Problem, under
from verosim.language.labels import quoted
from verosim.study.dataset import Dataset


def read_workbook(path: Path, dataset: Dataset) -> Sheet:
    with _opened(path) as book:
        name = _chosen(book, path, dataset.sheet)
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
            merged = sheet.merged_cell_ranges or []
        except MergedCellsNotSupported:
            sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        markup = markup_of(path, name)
        for line, column in markup.uncalculated:
            # The library leaves out the last rows and columns where they hold no values.
            rows += [[] for _ in range(line + 1 - len(rows))]
            rows[line] += [""] * (column + 1 - len(rows[line]))
            rows[line][column] = UNCALCULATED
        # A cell merged downwards shows its value beside each of those rows.
        for (top, left), (bottom, _) in (*merged, *markup.merged):
            for row in rows[top + 1 : bottom + 1]:
                if left >= len(row) or row[left] not in ("", rows[top][left]):
                    break
                row[left] = rows[top][left]
    return Sheet(
        ([cell.value if isinstance(cell, CellError) else cell_text(cell) for cell in row] for row in rows),
        len(rows),
        formula_lines=markup.formula_lines,
    )


def is_workbook(path: Path) -> bool:
    # All formats but the old .xls are zip files, which must be measured before they are opened.
    if zipfile.is_zipfile(path):
        return True
    try:
        with _opened(path):
            return True
    except InputError:
        return False


def table_sheets(path: Path) -> list[str]:
    """What `sheet: all` stands for."""
    with _opened(path) as book:
        return ["all"] if "all" in book.sheet_names else _tables(book)


def _chosen(book: CalamineWorkbook, path: Path, wanted: str | None) -> str:
    if wanted is not None:
        with under("sheet"):
            return str(find_name(wanted, book.sheet_names, path.name, "sheet"))
    tables = _tables(book)
    if len(tables) > 1:
        raise InputError(Problem("sheet", f"{path.name} has tables on {quoted(tables)}. Set sheet to one of them."))
    return tables[0] if tables else book.sheet_names[0]


def _tables(book: CalamineWorkbook) -> list[str]:
    """The visible sheets that hold numbers, or else anything: a sheet of notes is no rival to the data."""
    filled, with_numbers = [], []
    for each in book.sheets_metadata:
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(each.name, load_merged_cells=False)
            if sheet.height > 1:
                filled.append(each.name)
                if _has_numbers(sheet):
                    with_numbers.append(each.name)
    return with_numbers or filled


def _has_numbers(sheet: CalamineSheet) -> bool:
    numbered = (any(re.fullmatch(r"[<>+-]?[\d.,]+", str(cell)) for cell in row) for row in sheet.to_python(nrows=200))
    return sum(numbered) > 1


@contextmanager
def _opened(path: Path) -> Iterator[CalamineWorkbook]:
    try:
        if zipfile.is_zipfile(path):
            check_workbook_size(path)
        # From an open file, the format is told by the contents and not by the name.
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            yield book
    except (CalamineError, zipfile.BadZipFile, zlib.error, ParseError, RuntimeError, EOFError) as error:
        raise InputError(
            f"{path.name} cannot be opened as a workbook ({error}). Save it again as .xlsx, with no password. "
            "If it is really text, set format: text."
        ) from None
