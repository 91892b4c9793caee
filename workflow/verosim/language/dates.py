"""Dates among labels. As numbers, they are days from the start of 1970."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from verosim.arrays import Flags, Floats
from verosim.errors import InputError

SECONDS_A_DAY = 86_400

_MONTHS = (
    "january enero|february febrero|march marzo|april abril|may mayo|june junio|july julio|august agosto|"
    "september septiembre sept setiembre|october octubre|november noviembre|december diciembre"
)
_MONTH_NUMBERS = {
    spelling: number
    for number, names in enumerate(_MONTHS.split("|"), 1)
    for name in names.split()
    for spelling in (name, name[:3])
}
_MONTH = "|".join(_MONTH_NUMBERS)
_DATE = (
    rf"^(?P<first>\d{{1,4}}|{_MONTH})(?:[-/.]|\.? (?:de )?)(?P<middle>\d\d?|{_MONTH})(?:[-/.]|[.,]? (?:de )?)"
    r"(?P<last>\d{1,4})(?:(?:t|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?P<zone>z|utc|(?P<zone_hours>[+-]\d\d):?(?P<zone_minutes>\d\d)?)?)?$"
)
_UNLIKE_A_CODE = r"\b(1[5-9]|2[01])\d\d(\b|t)|[a-z]|\d/\d\d?/\d\d|:"
"""`1-2-12` and `3.1.10` more often name plots."""
_ORDERS = {"year first": (0, 1, 2), "day first": (2, 1, 0), "month first": (2, 0, 1)}
"""Where the year, the month and the day stand."""
_PROBE = 200


class LabelError(InputError):
    """A fault of one label, to which a caller that knows the rows adds its place."""

    def __init__(self, label: str, cause: str) -> None:
        self.label, self.cause = label, cause
        super().__init__(f'"{label}" {cause}')


class Dates(NamedTuple):
    clock: Floats
    """By the clock as written."""
    ahead: Floats
    """By how many seconds that is ahead of UTC; 0 where no time zone is written."""
    unzoned: str | None = None
    """A label that lacks a time zone, if others have one."""

    @property
    def instants(self) -> Floats:
        """In UTC, as the time between two dates needs."""
        if self.unzoned:
            cause = "lacks the time zone that other rows have. Give one in every row, or in none."
            raise LabelError(self.unzoned, cause)
        return self.clock - self.ahead / SECONDS_A_DAY


def look_like_dates(labels: object) -> bool:
    """Whether most of them do. The others are then slips."""
    if not isinstance(labels, str | pd.Categorical):
        return False
    texts = pd.Index([labels]) if isinstance(labels, str) else labels.categories
    probe = pc.utf8_lower(pa.array(texts[:: len(texts) // _PROBE + 1].astype(str), pa.string()))
    alike = pc.and_(pc.match_substring_regex(probe, _DATE), pc.match_substring_regex(probe, _UNLIKE_A_CODE))
    return bool(len(probe) and 2 * np.asarray(alike).sum() >= len(probe))


def dates_of(labels: str | pd.Categorical, order: str | None = None) -> Dates:
    """NaN where missing. Without an `order`, the labels must settle it; those that no row holds now still help."""
    if isinstance(labels, str):
        try:
            clock, ahead, _ = dates_of(pd.Categorical([labels]))
        except LabelError:
            raise InputError(f'"{labels}" is not a date with the year first, such as "2024-05-31".') from None
        return Dates(clock[0], ahead[0])
    texts = labels.categories.astype(str)
    is_held = np.bincount(labels.codes.astype(np.intp) + 1, minlength=len(texts) + 1)[1:] > 0
    found = pc.extract_regex(pc.utf8_lower(pa.array(texts, pa.string())), _DATE)
    parts = {field.name: pc.fill_null(part, "") for field, part in zip(found.type, found.flatten(), strict=True)}
    days = _calendar_days([parts["first"], parts["middle"], parts["last"]], order, texts, is_held)
    hour, minute, second = (np.nan_to_num(_numbers(parts[name])) for name in ("hour", "minute", "second"))
    is_am, is_pm = (np.asarray(pc.equal(parts["half"], half)) for half in ("am", "pm"))
    is_time = (hour <= np.where(is_am | is_pm, 12, 24)) & (minute < 60) & (second < 61)
    if (is_unread := (np.isnan(days) | ~is_time) & is_held).any():
        remedy = "Write it like 2024-05-31 or 2024-05-31 14:30, or list it in missing."
        raise LabelError(texts[is_unread.argmax()], f"is not a date{f' with the {order}' if order else ''}. {remedy}")
    hour = np.where(is_am | is_pm, hour % 12 + 12 * is_pm, hour)
    seconds = days * SECONDS_A_DAY + 3600 * hour + 60 * minute + second

    has_zone = np.asarray(pc.not_equal(parts["zone"], ""))
    unzoned = next(iter(texts[~has_zone & is_held]), None) if (has_zone & is_held).any() else None
    zone_hours, zone_minutes = (np.nan_to_num(_numbers(parts[name])) for name in ("zone_hours", "zone_minutes"))
    ahead = 3600 * zone_hours + 60 * np.copysign(zone_minutes, zone_hours)
    # A missing label has the code -1, which picks the last entry.
    return Dates(np.append(seconds / SECONDS_A_DAY, np.nan)[labels.codes], np.append(ahead, 0)[labels.codes], unzoned)


def _calendar_days(parts: Sequence[pa.Array], order: str | None, texts: pd.Index, is_held: Flags) -> Floats:
    """A year in front, or the name of a month, settles a date by itself. The others must all be read alike."""
    year_first = _reading(parts, "year first", short_years=order == "year first")
    if order == "year first":
        return year_first
    day_first, month_first = (_reading(parts, each, bool(order)) for each in ("day first", "month first"))
    is_named = np.asarray(pc.or_(pc.ascii_is_alpha(parts[0]), pc.ascii_is_alpha(parts[1])))
    settled = np.where(is_named & np.isnan(year_first), np.fmin(day_first, month_first), year_first)
    if order:
        return np.where(np.isnan(settled), day_first if order == "day first" else month_first, settled)

    setting = "Set dates on the data set, as in dates: {COLUMN: day first}, or month first"
    ends = np.maximum(pc.utf8_length(parts[0]).to_numpy() * ~is_named, pc.utf8_length(parts[2]).to_numpy())
    if (is_short := is_held & (ends == 2) & np.isnan(year_first)).any():
        raise LabelError(texts[is_short.argmax()], f"has no year of four digits. {setting}, or year first.")
    only_day, only_month = (
        np.isnan(settled) & ~np.isnan(one) & np.isnan(other)
        for one, other in ((day_first, month_first), (month_first, day_first))
    )
    if only_day.any() and only_month.any():
        rare, usual = sorted((only_day, only_month), key=np.sum)
        cause = f'has its day and month the other way round from "{texts[usual.argmax()]}". Write all dates alike.'
        raise LabelError(texts[rare.argmax()], cause)
    is_doubtful = is_held & np.isnan(settled) & (np.abs(day_first - month_first) > 0)
    if is_doubtful.any() and not (only_day | only_month).any():
        raise LabelError(texts[is_doubtful.argmax()], f"reads two ways, and no other date settles it. {setting}.")
    return np.where(np.isnan(settled), month_first if only_month.any() else day_first, settled)


def _reading(parts: Sequence[pa.Array], order: str, short_years: bool) -> Floats:
    """NaN where the parts make no date in this order."""
    years, months, days = (parts[place] for place in _ORDERS[order])
    year, day = _numbers(years), _numbers(days)
    named = np.append(list(_MONTH_NUMBERS.values()), np.nan)
    month = np.fmin(_numbers(months), named[pc.index_in(months, pa.array(list(_MONTH_NUMBERS))).fill_null(-1)])
    digits = np.asarray(pc.utf8_length(years))
    # The years 40 to 69 are as likely to be births of the last century as times to come.
    is_short = (digits == 2) & short_years
    century = np.select([digits == 4, is_short & (year < 40), is_short & (year >= 70)], [0, 2000, 1900], np.nan)
    is_month = (month >= 1) & (month <= 12) & ~np.isnan(year + century)
    count = np.where(is_month, 12 * (year + century - 1970) + month - 1, 0).astype("datetime64[M]")
    start, end = (each.astype("datetime64[D]").astype(float) for each in (count, count + 1))
    return np.where(is_month & (day >= 1) & (day <= end - start), start + day - 1, np.nan)


def _numbers(texts: pa.Array) -> Floats:
    is_number = pc.match_substring_regex(texts, r"\d")
    return np.asarray(pc.cast(pc.if_else(is_number, texts, None), pa.float64()), float)


def moments_of(days: Floats) -> pd.DatetimeIndex:
    """To the millisecond, which a number of days still holds. Missing past the years 1 to 9999."""
    days = np.where((days > -719_162) & (days < 2_932_896), days, np.nan)
    return pd.DatetimeIndex(np.round(np.atleast_1d(days) * SECONDS_A_DAY * 1000).astype("datetime64[ms]"))


def as_dates(days: Floats) -> pd.Categorical:
    """Labels written year first, in order of time."""
    codes, moments = pd.factorize(moments_of(days), sort=True)
    return pd.Categorical.from_codes(codes, moments.astype("str"))


def duration(days: float) -> tuple[float, str]:
    """A count of the largest unit that measures it in whole numbers: 0.0625 days are 90 minutes."""
    seconds = round(days * SECONDS_A_DAY, 3)
    for unit, size in (("day", SECONDS_A_DAY), ("hour", 3600), ("minute", 60)):
        if seconds % size == 0:
            return seconds / size, unit
    return seconds, "second"
