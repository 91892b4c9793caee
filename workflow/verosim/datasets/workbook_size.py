"""Measures a workbook before it is opened: its reader holds a sheet as one rectangle, and aborts if that is too big."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import iterparse

from verosim.errors import InputError

MAX_UNPACKED_BYTES = 1_000_000_000
MAX_SHEET_CELLS = 30_000_000

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>')
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def check_workbook_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{path.name} unpacks to {size:,} bytes, and the limit is {MAX_UNPACKED_BYTES:,}. Save it as CSV."
            )
        for member in archive.infolist():
            height = width = 0
            # Reading each member to its end also proves that it is no larger than it claims.
            with archive.open(member) as file:
                for row, column in _ods_reach(file) if member.filename == "content.xml" else _xlsx_reach(file):
                    height, width = max(height, row), max(width, column)
                    if height * width > MAX_SHEET_CELLS:
                        raise InputError(
                            f"a sheet of {path.name} spans {height:,} rows and {width:,} columns, past the limit of "
                            f"{MAX_SHEET_CELLS:,} cells. Delete any cell far from the table, or save it as CSV."
                        )


def _xlsx_reach(file: IO[bytes]) -> Iterator[tuple[int, int]]:
    """The last row and column that hold a value, for each stretch of the file."""
    rest = b""
    while chunk := file.read(1 << 20):
        if cells := _FILLED_CELL.findall(rest + chunk):
            yield max(int(row) for _, row in cells), max(map(column_number, {letters for letters, _ in cells}))
        rest = chunk[-200:]


def column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _ods_reach(file: IO[bytes]) -> Iterator[tuple[int, int]]:
    """The same for each row. Here one element may stand for any number of equal rows or cells."""
    row = 0
    for _, element in iterparse(file):
        if element.tag == f"{_ODS}table":
            row = 0
        elif element.tag == f"{_ODS}table-row":
            row += int(element.get(f"{_ODS}number-rows-repeated", 1))
            column = reach = 0
            for cell in element:
                column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
                if len(cell) or any("value" in attribute for attribute in cell.attrib):
                    reach = column
            element.clear()
            if reach:
                yield row, reach
