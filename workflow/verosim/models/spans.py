"""What a recorded value says about the true one, under a family's support."""

from dataclasses import dataclass

import numpy as np

from verosim.arrays import Flags, Floats
from verosim.families.base import Family
from verosim.families.probability import greatest
from verosim.families.support import just_below, wrapped
from verosim.models.rows import ONE, Rows


@dataclass(frozen=True)
class Spans:
    """What each row says under one family: the value is `until` exactly, or lies in after < Y <= until.

    An exact count or point mass is also such a range, which holds that value alone.
    """

    after: Floats
    until: Floats
    exact: Flags
    impossible: Flags

    @staticmethod
    def of(rows: Rows, family: Family) -> "Spans":
        exact = np.ones((1, rows.width), bool) if rows.upper is rows.lower else rows.lower == rows.upper
        lower, upper = rows.lower, rows.upper
        if rows.rounded_to is not None:
            half = np.where(exact, rows.rounded_to / 2, 0)
            lower, upper = lower - half, upper + half
        return (_of_counts if family.discrete else _of_measurements)(rows, family, lower, upper, exact)


def _of_counts(rows: Rows, family: Family, lower: Floats, upper: Floats, exact: Flags) -> Spans:
    after, until = np.ceil(lower) - 1, np.floor(upper)
    if rows.rounded_to is not None:
        until = np.where(exact, np.ceil(upper) - 1, until)
    if rows.strict is not None:
        after = np.where(rows.strict, np.floor(lower), after)
        until = np.where(rows.strict, np.ceil(upper) - 1, until)
    least, most = window(rows, family)
    after, until = np.maximum(after, least), np.minimum(until, most)
    return Spans(after, until, until - after == 1, until <= after)


def _of_measurements(rows: Rows, family: Family, after: Floats, until: Floats, exact: Flags) -> Spans:
    support, exact = family.support, exact & (rows.rounded_to is None)
    is_outside = ~support.holds(rows.lower, greatest(family, rows.trials_or_one))
    if support.circular:
        middle = (after + until) / 2
        turns = middle - wrapped(middle)
        return Spans(after - turns, until - turns, exact, is_outside | ~support.holds(rows.upper, support.upper))
    if support.point_masses:
        is_strict = np.zeros(exact.shape, bool) if rows.strict is None else rows.strict
        after = np.where(support.is_point_mass(after) & ~is_strict, just_below(after), after)
        until = np.where(support.is_point_mass(until) & is_strict, just_below(until), until)
    elif after is until:
        return Spans(after, until, exact, is_outside)
    least, most = window(rows, family)
    after, until = np.maximum(after, least), np.minimum(until, most)
    return Spans(after, until, exact, np.where(exact, is_outside, until <= after))


def floor_of(family: Family) -> float:
    """A range that starts here is open below. On a circle none is."""
    return -np.inf if family.support.circular else family.support.floor


def ceiling_of(family: Family, trials: Floats) -> Floats | float:
    """A range that ends here is open above."""
    return np.inf if family.support.circular else greatest(family, trials)


def window(rows: Rows, family: Family) -> tuple[Floats, Floats]:
    """The values that could have been recorded, as after < Y <= until."""
    after, until = ONE * floor_of(family), ONE * ceiling_of(family, rows.trials_or_one)
    if rows.above is not None:
        after = np.maximum(after, np.floor(rows.above) if family.discrete else rows.above)
    if rows.below is not None:
        is_mass = family.support.is_point_mass(rows.below)
        last = np.ceil(rows.below) - 1 if family.discrete else np.where(is_mass, just_below(rows.below), rows.below)
        until = np.minimum(until, last)
    return after, until


def measures(rows: Rows, family: Family) -> Floats:
    """For each member, what its likelihood is made of. Only likelihoods of the same measure can be compared.

    `probability`; `density`; `mixed`, a density with probabilities of exact zeros; `mixed_ends`, where exact values at
    the support's upper end have probabilities too.
    """
    spans, support = Spans.of(rows, family), family.support
    exact = spans.exact & (rows.weights > 0) & (not family.discrete)
    at_mass = exact & support.is_point_mass(spans.until)
    found = [~(exact & ~at_mass), ~at_mass, ~(at_mass & (spans.until == support.upper))]
    return np.select([each.all(axis=1) for each in found], ["probability", "density", "mixed"], "mixed_ends")
