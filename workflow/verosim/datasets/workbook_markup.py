"""What the XML of an .xlsx or .ods sheet says beyond its values, and python-calamine does not pass on."""

import re
import zipfile
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO
from xml.etree.ElementTree import fromstring, iterparse

from verosim.datasets.workbook_size import column_number

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
# C2:C9 in Excel, and [.C2:.C9] in OpenDocument. A range on another sheet has that sheet's name in front.
_RANGE = re.compile(r"(?:(?<![\w!.$])|(?<=\[\.))\$?([A-Z]{1,3})\$?(\d+):\.?\$?\1\$?(\d+)")
_FORMULA = re.compile(rb"<(\w+:)?f[ >/]")

Place = tuple[int, int]
"""A row and a column, from 0."""


@dataclass
class Markup:
    uncalculated: list[Place] = field(default_factory=list)
    formula_lines: dict[int, list[int]] = field(default_factory=dict)
    merged: list[tuple[Place, Place]] = field(default_factory=list)

    def note_formula(self, place: Place, formula: str, has_value: bool) -> None:
        if not has_value:
            self.uncalculated.append(place)
        row, column = place
        ranges = [letters for letters, first, last in _RANGE.findall(formula) if first != last]
        if any(column_number(letters.encode()) - 1 == column for letters in ranges):
            self.formula_lines.setdefault(column, []).append(row + 1)


def markup_of(path: Path, sheet: str) -> Markup:
    """Empty for the binary formats, .xls and .xlsb."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if "xl/workbook.xml" in archive.namelist():
                return _excel(archive, sheet)
            if "content.xml" in archive.namelist():
                with archive.open("content.xml") as file:
                    return _open_document(file, sheet)
    return Markup()


def _excel(archive: zipfile.ZipFile, sheet: str) -> Markup:
    book, links = (fromstring(archive.read(name)) for name in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels"))
    entry = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    member = str(PurePosixPath("/xl", target)).lstrip("/")
    # Parsing takes several times as long as the library's reading, and most sheets have no formula.
    if not _FORMULA.search(archive.read(member)):
        return Markup()

    formulas: list[tuple[Place, str, str | None]] = []
    row = -1
    with archive.open(member) as file:
        for _, element in iterparse(file):
            if element.tag.rpartition("}")[2] == "row":
                row, column = int(element.get("r", row + 2)) - 1, -1
                for cell in element:
                    letters = cell.get("r", "").rstrip("0123456789")
                    column = column_number(letters.encode()) - 1 if letters else column + 1
                    if (formula := cell.findtext("{*}f")) is not None:
                        # Only a text may be calculated and empty.
                        value = cell.findtext("{*}v") or ("" if cell.get("t") in ("str", "inlineStr") else None)
                        formulas.append(((row, column), formula, value))
                element.clear()
    # Some scripts store 0 for every formula, and ask for the workbook to be calculated when it is opened.
    asks = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
    are_placeholders = asks and all(value in ("0", None) for *_, value in formulas)
    markup = Markup()
    for place, formula, value in formulas:
        markup.note_formula(place, formula, value is not None and not are_placeholders)
    return markup


def _open_document(file: IO[bytes], sheet: str) -> Markup:
    markup, row = Markup(), 0
    for _, element in iterparse(file):
        if element.tag == f"{_TABLE}table":
            if element.get(f"{_TABLE}name") == sheet:
                break
            markup, row = Markup(), 0
        elif element.tag == f"{_TABLE}table-row":
            column = 0
            for cell in element:
                if (span := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                    markup.merged.append(((row, column), (row + span - 1, column)))
                if formula := cell.get(f"{_TABLE}formula"):
                    has_value = len(cell) > 0 or any(
                        key.startswith(_OFFICE) and key.endswith("value") for key in cell.attrib
                    )
                    markup.note_formula((row, column), formula, has_value)
                column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            row += int(element.get(f"{_TABLE}number-rows-repeated", 1))
            element.clear()
    return markup
