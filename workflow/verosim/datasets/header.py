"""Finding the line that names the columns, below any title, notes and empty rows."""

from collections import Counter

import pyarrow as pa

from verosim.datasets.columns import MISSING
from verosim.datasets.numerals import Numerals
from verosim.errors import InputError

_CANDIDATES = 40


def numbers_among(rows: list[list[str]]) -> set[str]:
    cells = list({cell for row in rows for cell in row})
    is_number = Numerals(pa.array(cells, pa.string())).is_number
    return {cell for cell, number in zip(cells, is_number, strict=True) if number}


def find_header(rows: list[list[str]], lines: list[int]) -> int:
    """The place, among a file's first rows, of the first that has words over the most columns of the table."""
    filled = [place for place, row in enumerate(rows) if any(row)]
    if not filled:
        raise InputError("the file is empty. Check that it was saved.")
    body = [rows[place] for place in filled[len(filled) // 2 :]]
    counts = Counter(column for row in body for column, cell in enumerate(row) if cell)
    used = {column for column, count in counts.items() if 4 * count >= max(counts.values())}
    longest = Counter(map(len, body)).most_common(1)[0][0]
    no_words = numbers_among([rows[place] for place in filled[:_CANDIDATES]]) | set(MISSING)

    numbers = numbers_among(body)
    tally = Counter(column for row in body for column, cell in enumerate(row) if cell in numbers)
    numeric = {column for column in used if 2 * tally[column] > counts[column]}

    def merit(row: list[str]) -> tuple[bool, bool, int, int, bool]:
        cells = {column: cell for column, cell in enumerate(row) if column in used}
        words = {column for column, cell in cells.items() if cell not in no_words}
        is_full = 2 * sum(map(bool, cells.values())) >= len(used)
        # Words over numbers come first: where columns of labels lack a name, a row of data has more words in all.
        return bool(words), is_full, len(words & numeric), len(words), len(row) <= longest

    merits = {place: merit(rows[place]) for place in filled[:_CANDIDATES]}
    most = max(merits.values())
    if not most[0]:
        raise InputError(
            f"line {lines[filled[0]]} holds numbers where the columns' names should be. Add a line of names above it, "
            f"or set header: {lines[filled[0]]} if they are the names."
        )
    best = [place for place, each in merits.items() if each == most]
    # Where rows of data look the same as the header, so does any title, and the first is the only fair choice.
    if merit(body[-1]) != most or len(best) <= 3:
        while len(best) > 1 and (rows[best[0]][0].startswith("#") or not any(rows[best[0] + 1])):
            del best[0]
    # Tables pasted one below another repeat their header, and the rows under the first must not be lost.
    names = {each for each in enumerate(rows[best[0]]) if each[1]}
    alike = (place for place in filled if 2 * len(names.intersection(enumerate(rows[place]))) > len(names))
    return next(place for place in alike if place == best[0] or not rows[place][0].startswith("#"))
