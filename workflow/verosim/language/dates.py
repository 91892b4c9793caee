"""Dates among labels. Only those written year first have an order that is beyond doubt."""

import re
from collections.abc import Iterable
from datetime import datetime

_DATE = re.compile(
    r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)"
    r"(?:[ T](\d\d?):(\d\d)(?::(\d\d)(?:\.(\d+))?)?(?: ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?))?)?"
)


def _moment(label: str) -> datetime | None:
    """By the clock as written, whatever its time zone."""
    if not (found := _DATE.fullmatch(label)):
        return None
    year, month, day, hour, minute, second = (int(part or 0) for part in found.groups()[:6])
    try:
        return datetime(year, month, day, hour, minute, second, int((found[7] or "").ljust(6, "0")[:6]))
    except ValueError:
        return None


def date_ranks(one: Iterable[str], other: Iterable[str]) -> dict[str, float] | None:
    """Each label's place in time, or None unless all are dates. If a side gives no times, whole days are compared."""
    sides = [list(one), list(other)]
    has_times = all(any(":" in label for label in side) for side in sides)
    moments = {}
    for label in (*sides[0], *sides[1]):
        if (moment := _moment(label)) is None:
            return None
        moments[label] = moment if has_times else datetime(moment.year, moment.month, moment.day)
    ranks = {moment: float(rank) for rank, moment in enumerate(sorted(set(moments.values())))}
    return {label: ranks[moment] for label, moment in moments.items()}
