"""What each row says of the response: its exact value, or the limits between which it lies."""

import ast
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from verosim.arrays import Flags, Floats
from verosim.datasets.columns import Limits
from verosim.datasets.factors import as_factor
from verosim.datasets.numerals import ABOVE, BELOW, EXACT
from verosim.datasets.rows import Rows
from verosim.errors import InputError, suggestion
from verosim.language.dates import look_like_dates
from verosim.language.evaluation import as_numbers
from verosim.language.expressions import Expression
from verosim.language.labels import FALSE, TRUE, folded, label_of, number_of, quoted
from verosim.study.choice import Interval

MAX_CATEGORIES = 20
_MOST_CODES = 10
"""A column with more different values is a measurement, which may well never equal a given number."""


class Response(NamedTuple):
    lower: Floats
    upper: Floats
    strict: Flags | None = None


def interval_response(rows: Rows, sides: Interval) -> Response:
    lower, upper = rows.numbers(sides.lower, infinite=True), rows.numbers(sides.upper, infinite=True)
    lower, upper = np.where(np.isnan(lower), -np.inf, lower), np.where(np.isnan(upper), np.inf, upper)
    rows.refuse(lower > upper, f"{sides.lower} is above {sides.upper}", "Check whether they are swapped.")
    rows.refuse(
        np.isinf(lower) & np.isinf(upper), f"neither {sides.lower} nor {sides.upper} is finite", "Give a limit."
    )
    return Response(lower, lower if np.array_equal(lower, upper) else upper)


def ordered_labels(rows: Rows, name: str) -> tuple[str, ...]:
    """Those of a column of words whose order is given, if they are more than the two that `success` is for."""
    column = rows.columns.get(name)
    if not isinstance(column, pd.Categorical) or not column.ordered or len(column.categories) < 3:
        return ()
    return tuple(column.categories) if any(number_of(each) is None for each in column.categories) else ()


def unordered_labels(rows: Rows, name: str, families: Collection[str]) -> tuple[str, ...]:
    """Those of a column of words, if one of the named `families` takes them, or if none is named and they are plainly
    categories: not numbers with a slip, nor dates, nor two labels of which one is spelt in two ways."""
    column = rows.columns.get(name)
    if not isinstance(column, pd.Categorical):
        return ()
    labels = tuple(column.categories)
    are_words = all(number_of(each) is None for each in labels) and not look_like_dates(column)
    is_plain = are_words and 3 <= len(set(map(folded, labels))) == len(labels) <= MAX_CATEGORIES
    return labels if "categorical" in families or (is_plain and not families) else ()


def column_response(rows: Rows, name: str, censored: Flags | None, as_ranks: bool = False) -> Response:
    """`censored` marks the rows whose true value is above the recorded one. `as_ranks` numbers its labels from 1."""
    column = rows.column(name)
    values, signs = column if isinstance(column, Limits) else (column, None)
    if isinstance(values, pd.Categorical):
        remedy = f"Its labels are {quoted(values.categories)}: set success to the one that counts"
        others = ", use the categorical family, or for the ordinal family list them all in order under factors."
        remedy += others if len(values.categories) > 2 else "."
        if look_like_dates(values):
            remedy = f"For the days between two dates, write {name} - start; for the season, day_of_year({name})."
        values = values.codes + 1.0 if as_ranks else as_numbers(values, name, remedy)
    rows.refuse_infinite(name, values)
    if censored is not None:
        signs = np.zeros(len(values), np.int8) if signs is None else signs
        rows.refuse(
            censored & (signs < EXACT),
            f"{name} is below a limit, though censored says that it is above,",
            "Correct the cell or the condition.",
        )
        signs = np.where(censored & (signs == EXACT), ABOVE, signs)
    if signs is None or not signs.any():
        return Response(values, values)
    return Response(
        np.where(signs < EXACT, -np.inf, values),
        np.where(signs > EXACT, np.inf, values),
        (signs == BELOW) | (signs == ABOVE),
    )


def check_censored(rows: Rows, condition: str) -> None:
    """Refuses a test for codes that the whole column never holds, as `status == 0` where status is 1 or 2."""
    for name, others in Expression(condition).equalities():
        column = rows.column(name)
        if not isinstance(column, np.ndarray) or not all(isinstance(each, ast.Constant) for each in others):
            continue
        held = np.sort(pd.unique(column[~np.isnan(column)]))
        wanted = [float(Expression(condition, each).evaluate({})) for each in others]
        # A column of nothing but 1 is a study in which every event was seen.
        if 0 < len(held) <= _MOST_CODES and not np.isin(wanted, held).any() and {*held, *wanted} != {0, 1}:
            sizes = [int((column == code).sum()) for code in held]
            counts = ", ".join(
                f"{label_of(code)} in {n:,} row{'s' * (n > 1)}" for code, n in zip(held, sizes, strict=True)
            )
            raise InputError(
                f"{name} is never {' or '.join(map(label_of, wanted))}: it is {counts}. Use the code of the rows "
                f"whose event was not seen, as in {name} == {label_of(held[0])}. If there are none, remove censored."
            )


def check_success(rows: Rows, name: str, success: str) -> None:
    """Against the whole column, as the chosen rows may well hold no success."""
    column = rows.exact(name)
    labels = list((column if isinstance(column, pd.Categorical) else as_factor(column)).categories)
    if success not in labels and {success} | {*labels} not in ({"0", "1"}, {TRUE, FALSE}):
        advice = suggestion(success, labels) or f" It holds {quoted(labels)}."
        raise InputError(f'{name} is never "{success}".{advice} If no row is a success, list both labels in factors.')


def success_response(rows: Rows, name: str, success: str) -> Response:
    factor = as_factor(rows.exact(name))
    is_success = np.asarray(factor.categories == success)
    if (~is_success).sum() > 1 and is_success.any():
        failures = np.bincount(factor.codes, minlength=len(is_success)) * ~is_success
        others = ~is_success & (np.arange(len(is_success)) != failures.argmax())
        rows.refuse(
            others[factor.codes],
            f'{name} is {quoted(factor.categories[others])}, neither "{success}" nor '
            f'"{factor.categories[failures.argmax()]}",',
            "A response with success has two labels. Correct those cells, or leave them out with where.",
        )
    values = is_success.astype(float)[factor.codes]
    return Response(values, values)
