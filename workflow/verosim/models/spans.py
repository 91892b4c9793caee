"""What a recorded value says about the true one, under a family's support."""

from dataclasses import dataclass

import numpy as np

from verosim.arrays import Flags, Floats
from verosim.families.base import Family
from verosim.families.probability import greatest
from verosim.models.rows import ONE, Rows


@dataclass(frozen=True)
class Spans:
    """What each row says under one family: the value is `until` exactly, or lies in after < Y <= until."""

    after: Floats
    until: Floats
    exact: Flags
    impossible: Flags

    @staticmethod
    def of(rows: Rows, family: Family) -> "Spans":
        lower, upper, support = rows.lower, rows.upper, family.support
        top = greatest(family, rows.trials_or_one)
        exact = np.ones((1, rows.width), bool) if upper is lower else lower == upper
        if rows.rounded_to is not None:
            half = np.where(exact, rows.rounded_to / 2, 0)
            lower, upper = lower - half, upper + half
        if family.discrete:
            after, until = np.ceil(lower) - 1, np.floor(upper)
            if rows.rounded_to is not None:
                until = np.where(exact, np.ceil(upper) - 1, until)
            if rows.strict is not None:
                after = np.where(rows.strict, np.floor(lower), after)
                until = np.where(rows.strict, np.ceil(upper) - 1, until)
        else:
            after, until, exact = lower, upper, exact & (rows.rounded_to is None)
            if upper is lower:
                outside = lower < support.lower if support.includes_lower else lower <= support.lower
                return Spans(lower, lower, exact, outside | (lower >= top))
        least, most = window(rows, family)
        kept_after, kept_until = np.maximum(after, least), np.minimum(until, most)
        if family.discrete:
            return Spans(kept_after, kept_until, kept_until - kept_after == 1, kept_until <= kept_after)
        outside = (lower < support.lower if support.includes_lower else lower <= support.lower) | (lower >= top)
        return Spans(kept_after, kept_until, exact, np.where(exact, outside, kept_until <= kept_after))


def floor_of(family: Family) -> float:
    """The value that every possible one comes after."""
    return -1.0 if family.discrete else family.support.lower


def window(rows: Rows, family: Family) -> tuple[Floats, Floats]:
    """The values that could have been recorded, as after < Y <= until."""
    after, until = ONE * floor_of(family), ONE * greatest(family, rows.trials_or_one)
    if rows.above is not None:
        after = np.maximum(after, np.floor(rows.above) if family.discrete else rows.above)
    if rows.below is not None:
        until = np.minimum(until, np.ceil(rows.below) - 1 if family.discrete else rows.below)
    return after, until
