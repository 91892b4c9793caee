"""Rows whose numbers are exactly a statistic of other rows, to the last digit shown.

An observation can be that too, as 3 is in 1, 2, 3. So a row must show further signs: the statistic's name, numbers that
few observations would hit by chance, or the ways in which it stands apart.
"""

from collections.abc import Callable, Iterator
from decimal import Decimal

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.datasets.shape import Shape

STATISTICS: dict[str, tuple[Callable[[Floats], float], str]] = {
    "sum": (np.sum, "(sub-?)?total(s|es)?|suma?"),
    "mean": (np.mean, "mean|average|avg|media|promedio"),
    "standard deviation": (lambda x: x.std(ddof=1), r"s\.?d|d\.?[est]|std?\.? ?(dev)?|deviation|desv\pL*"),
    "standard error": (lambda x: x.std(ddof=1) / len(x) ** 0.5, r"s\.?e\.?m?|e\.?e|error"),
    "variance": (lambda x: x.var(ddof=1), "var(iance|ianza)?"),
    "count": (len, "n|count|recuento|cuenta|conteo|contar"),
    "minimum": (np.min, "m[ií]n(imum|imo|ima)?"),
    "maximum": (np.max, "m[aá]x(imum|imo|ima)?"),
    "median": (np.median, "mediana?"),
}
_SMALL, _COMMON = 20, 0.05
"""A smaller whole number is often hit by chance, as is one that more than this share of its column holds."""
_SEARCHED = 2_000_000
"""The search within a table ends once it has gone through so many rows in vain."""


def summary_rows(shape: Shape, lines: Integers) -> tuple[dict[int, str], Flags]:
    """The rows that sum up others, each with how; and those that only look so, such as a total that is out of date."""
    named = {name: shape.called(rf"(^|\PL)({words})(\PL|$)") for name, (_, words) in STATISTICS.items()}
    is_odd = np.any([shape.apart, *named.values()], axis=0)
    is_foot = np.logical_and.accumulate(is_odd[::-1])[::-1]
    ends_block = is_foot.copy()
    for labels in shape.labels:
        ends_block[1:-1] |= shape.odd_label[1:-1] & (labels.codes[:-2] != labels.codes[2:])
    tried = np.flatnonzero(is_odd & (ends_block | (shape.apart > 1))).tolist()

    found, is_data, searched = dict[int, str](), np.ones(shape.size, bool), 0
    for row in [*tried, 0] if shape.apart[0] else tried:
        if searched > _SEARCHED and 0 < row < shape.size - len(STATISTICS):
            continue
        for block in _blocks(row, is_data, shape, lines):
            for name, sharp in _statistics(row, block, shape):
                has_name = named[name][row] and (is_foot[row] or shape.odd_label[row])
                goes_on = row - 1 in found and shape.odd_label[row]
                is_proven = sharp and sharp + shape.apart[row] + (ends_block[row] or not row) > 2
                if is_data[row] and (has_name or is_proven or goes_on):
                    found[row] = f"is the {name} of {len(block):,} rows, lines {lines[block[0]]} to {lines[block[-1]]}"
                    is_data[row] = False
        searched += shape.size * is_data[row]

    alike = shape.called(r"^(mean|average|median?a?|promedio|suma?|(grand? |sub-?)?total(s|es)?( general)?):?$")
    alike = (alike & is_foot & ((shape.apart > 0) | (shape.size > 5))) | (named["sum"] & (shape.apart > 1))
    for forms in shape.forms:
        subtotals = forms[~is_data & ~is_foot]
        alike |= shape.odd_label & ends_block & np.isin(forms, subtotals) & (np.isin(forms, subtotals).mean() <= 0.5)
    return found, alike


def _blocks(row: int, is_data: Flags, shape: Shape, lines: Integers) -> Iterator[Integers]:
    """What a row may sum up: the rest of the table, the unbroken lines just above it, or the rows of one label."""
    above = np.flatnonzero(is_data[:row]) if row else np.flatnonzero(is_data[1:]) + 1
    blocks = [above, above[~shape.odd_label[above]]]
    if row and len(above):
        blocks.append(np.split(above, np.flatnonzero(np.diff(lines[above]) > 1)[-1:] + 1)[-1])
        blocks += [above[labels.codes[above] == labels.codes[at]] for labels in shape.labels for at in (row, above[-1])]
    yield from {(len(block), block[0]): block for block in blocks if len(block) > 1}.values()


def _statistics(row: int, block: Integers, shape: Shape) -> Iterator[tuple[str, int]]:
    """Those that most of the row's numbers are, each with how many of them an observation would seldom hit."""
    cells = [
        (column, column[block][np.isfinite(column[block])]) for column in shape.numbers if np.isfinite(column[row])
    ]
    # A number that the whole block has, such as its year, counts neither way.
    cells = [(column, values) for column, values in cells if len(values) > 1 and (values != column[row]).any()]
    for name, (statistic, _) in STATISTICS.items():
        equal = [column for column, values in cells if _rounds_to(statistic(values), column[row])]
        if 2 * len(equal) > len(cells):
            is_a_value = name in ("minimum", "maximum", "median")
            yield name, 0 if is_a_value else sum(_is_sharp(column[row], column, name) for column in equal)


def _is_sharp(value: float, column: Floats, statistic: str) -> bool:
    is_outsize = statistic == "sum" and (2 * np.abs(column) >= abs(value)).sum() == 1
    is_rare = (column == value).sum() - 1 <= _COMMON * len(column)
    return bool(is_rare and (value % 1 or abs(value) >= _SMALL or is_outsize))


def _rounds_to(exact: float, shown: float) -> bool:
    last_digit = 10.0 ** min(int(Decimal(f"{shown:.10g}").as_tuple().exponent), 0)
    return abs(exact - shown) <= last_digit / 2 + abs(shown) * 1e-10
