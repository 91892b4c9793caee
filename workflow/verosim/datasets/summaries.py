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
_PLAIN_NAME = r"^(mean|average|median?a?|promedio|suma?|(grand? |sub-?)?total(s|es)?( general)?):?$"
_FEW_ROWS = 3
"""So small a table may have one row for each treatment, such as none, partial and total."""
_SMALL, _COMMON = 20, 0.05
"""A smaller whole number is often hit by chance, as is one that more than this share of its column holds."""
_SEARCHED, _MOST_MISSES = 2_000_000, 200
"""Once so many rows have been gone through, or tried, in vain, only the table's ends are tried."""


def summary_rows(shape: Shape, lines: Integers) -> tuple[dict[int, str], Flags]:
    """The rows that sum up others, each with how; and those that only look so, such as a total that is out of date."""
    named = {name: shape.called(rf"(^|\PL)({words})(\PL|$)") for name, (_, words) in STATISTICS.items()}
    is_named = np.any(list(named.values()), axis=0)
    is_foot = np.logical_and.accumulate((is_named | (shape.apart > 0))[::-1])[::-1]
    is_end = is_foot | shape.odd_number
    is_end[0] = shape.apart[0]
    for labels in shape.labels:
        is_end[1:-1] |= shape.odd_label[1:-1] & (labels.codes[:-2] != labels.codes[2:])
    tried = np.union1d(np.flatnonzero(is_named | is_end | (shape.apart > 1)), [shape.size - 1])

    found, searched = dict[int, str](), 0
    is_summary, is_proven, is_sharp = np.zeros((3, shape.size), bool)
    # A total at the top comes last, as it leaves out the subtotals.
    for row in np.roll(tried, -int(tried[0] == 0)).tolist():
        if searched > _SEARCHED and 0 < row < shape.size - len(STATISTICS):
            continue
        has_name = False
        for block in _blocks(row, ~is_summary, shape, lines):
            for name, sharp in _statistics(row, block, shape):
                goes_on = row - 1 in found and (shape.odd_label[row] or (sharp and row == shape.size - 1))
                is_proven[row] |= goes_on or (sharp > 0 and sharp + shape.apart[row] + is_end[row] > 2)
                if (named[name][row] and not has_name) or (is_proven[row] and row not in found):
                    found[row] = f"is the {name} of {len(block):,} rows, lines {lines[block[0]]} to {lines[block[-1]]}"
                    is_summary[row], is_sharp[row], has_name = True, sharp > 0, named[name][row]
        searched += 0 if row in found else max(shape.size, _SEARCHED // _MOST_MISSES)

    alike = (named["sum"] & (shape.apart[named["sum"]] > 1).all()) | shape.called(r"\bsub-?total")
    is_plain = shape.called(_PLAIN_NAME) & ((shape.apart > 0) | (shape.size > 2 * _FEW_ROWS))
    for name, rows in named.items():
        # Of a treatment called total, a row may add up by chance, but most do not.
        adds_up = is_summary[rows].sum() > max(rows.sum() * 2 / 3, 1)
        adds_up &= name == "sum" or is_sharp[rows].any() or shape.odd_label[rows].all()
        is_own = rows & is_foot & (rows.sum() == 1) & (is_sharp | (shape.apart > 0) | (shape.size > _FEW_ROWS))
        stands_out = shape.odd_label & (is_foot | (is_end & (rows.sum() == 1)))
        is_proven |= is_summary & rows & (adds_up | is_own | stands_out)
        alike |= (rows & adds_up) | (is_own & (is_plain | (shape.apart > 1)))
        # In the smallest tables, a last row that is what its name says could be either.
        alike |= is_summary & rows & is_foot & (rows.sum() == 1) & shape.called(_PLAIN_NAME)
    if (subtotals := is_proven & shape.odd_label & ~is_foot).any():
        alike |= np.all([shape.odd_label, *(np.isin(forms, forms[subtotals]) for forms in shape.forms)], axis=0)
    return {row: how for row, how in found.items() if is_proven[row]}, alike


def _blocks(row: int, is_data: Flags, shape: Shape, lines: Integers) -> Iterator[Integers]:
    """What a row may sum up: the rest of the table, the unbroken lines just above it, or the rows of one label."""
    above = np.flatnonzero(is_data[:row]) if row else np.flatnonzero(is_data[1:]) + 1
    # Rows of a treatment called total may be out of `is_data` by chance.
    blocks = [above, above[~shape.odd_label[above]], np.arange(row)]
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
        equal = [(column, values) for column, values in cells if _rounds_to(statistic(values), column[row])]
        if 2 * len(equal) > len(cells):
            # Some one of so many statistics often fits, so the others need their name, or to follow a summary.
            can_prove = name in ("sum", "mean") or (name == "standard deviation" and shape.odd_number[row])
            # A small sum is sharp too if it stands well above its parts, and in a row unlike theirs.
            is_total = name == "sum" and (shape.odd_label[row] or shape.gap[row] or not shape.labels)
            sharp = [
                _is_rare(column[row], column) or (is_total and column[row] > 2 * values.max())
                for column, values in equal
            ]
            yield name, sum(sharp) if can_prove else 0


def _is_rare(value: float, column: Floats) -> bool:
    return bool((value % 1 or abs(value) >= _SMALL) and (column == value).sum() - 1 <= _COMMON * len(column))


def _rounds_to(exact: float, shown: float) -> bool:
    last_digit = 10.0 ** min(int(Decimal(f"{shown:.10g}").as_tuple().exponent), 0)
    return abs(exact - shown) <= last_digit / 2 + abs(shown) * 1e-10
