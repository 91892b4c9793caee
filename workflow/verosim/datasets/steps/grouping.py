"""`summarise`."""

import numpy as np
import pandas as pd

from verosim.arrays import Floats
from verosim.datasets.frames import frame_of, with_column
from verosim.datasets.places import as_groups
from verosim.datasets.rows import columns_of
from verosim.datasets.steps.shared import Counts, found_in, groups_of, refuse_twins, rows_with
from verosim.errors import InputError, under
from verosim.language.aggregates import Aggregate, Summary
from verosim.language.dates import as_dates, dates_of, look_like_dates
from verosim.language.evaluation import as_numbers
from verosim.study.steps import NumberRows, Summarise


def number_rows(frame: pd.DataFrame, step: NumberRows) -> pd.DataFrame:
    within = found_in(frame, step.within)
    refuse_twins([*frame.columns, step.into], "Choose another name for `into`.")
    with rows_with(frame, within, within) as rows:
        groups, _ = groups_of(rows, within)
    return with_column(frame, step.into, pd.Series(groups).groupby(groups).cumcount().to_numpy(float) + 1)


def summarise(frame: pd.DataFrame, step: Summarise) -> tuple[pd.DataFrame, Counts]:
    """Within a summary's parentheses a name is always the old column, even if a new one has taken it."""
    by = found_in(frame, step.by)
    refuse_twins([*by, *step.summaries], "Choose another name for the summary.")
    with rows_with(frame, by, by) as rows:
        codes, firsts = groups_of(rows, by)
    groups = pd.Categorical.from_codes(codes, pd.RangeIndex(len(firsts)), validate=False)
    result = frame[by].take(firsts).set_axis(as_groups(frame.index[firsts]))
    result = frame_of({name: column.array for name, column in result.items()}, result.index, frame.attrs)
    skipped: dict[str, int] = {}
    for name, text in step.summaries.items():
        summary, parts = Summary(text), result
        with under(name):
            for key, aggregate in summary.aggregates.items():
                column, gaps = _aggregated(frame, groups, aggregate)
                parts = with_column(parts, key, column)
                skipped |= {aggregate.of.text: gaps} if aggregate.of and gaps else {}
            names = columns_of(summary.whole, parts.columns)
            if loose := [each for each in names if each in frame and each not in parts]:
                raise InputError(
                    f"{loose[0]} has a value in each row. Sum it up, as in first({loose[0]}), or add it to by."
                )
            with rows_with(parts, names) as rows:
                column, is_undefined = rows.computed(summary.whole)
                rows.refuse_undefined(name, summary.whole, is_undefined)
        result = with_column(result, name, column)
    return result, {"skipped": skipped}


def _aggregated(
    frame: pd.DataFrame, groups: pd.Categorical, aggregate: Aggregate
) -> tuple[Floats | pd.Categorical, int]:
    """For each group, and how many missing values it skipped."""
    function, of = aggregate
    if of is None:
        return np.bincount(groups.codes).astype(float), 0
    with rows_with(frame, columns_of(of, frame.columns), of.matched_names()) as rows:
        values, is_undefined = rows.computed(of)
        rows.refuse_undefined(of.text, of, is_undefined)
        is_date = look_like_dates(values) and function in ("min", "max", "mean", "median")
        with rows.placing(of.names):
            numbers = dates_of(values).clock if is_date else values
    if function == "count" and of.is_condition:
        function = "sum"
    if function not in ("count", "first", "last"):
        numbers = as_numbers(numbers, of.text, "Labels have only a count, a first and a last.")
    grouped = pd.Series(numbers, copy=False).groupby(groups, observed=False)
    # The sum of nothing but missing values is not 0.
    found = grouped.sum(min_count=1) if function == "sum" else grouped.agg("std" if function == "sd" else function)
    column = found.array if found.dtype == "category" else found.to_numpy(float)
    return as_dates(column) if is_date else column, int(pd.isna(values).sum())
