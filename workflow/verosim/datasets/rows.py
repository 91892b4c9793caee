"""The columns that an analysis asks for, narrowed to its rows, with the faults found in them so far."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Flags, Floats
from verosim.datasets.codes import Spellings, as_typed
from verosim.datasets.columns import Column, Limits
from verosim.datasets.factors import as_factor
from verosim.datasets.frames import LABELS, column_in, spellings_in
from verosim.datasets.places import LINE, find_name, place_of
from verosim.errors import InputError, Problem
from verosim.language.dates import Dates, LabelError, as_dates, dates_of, look_like_dates
from verosim.language.evaluation import as_numbers, evaluate_term
from verosim.language.expressions import MISSING, Expression
from verosim.language.labels import FALSE, TRUE, folded, label_of
from verosim.language.syntax import tokens_of
from verosim.study.choice import MAX_COUNT

_LABEL = " If it is a label, put it in quotes."
_MAY_BE_COMPUTED = ("response", "trials", "exposure", "weights")
_CONSTANTS = {MISSING: np.nan, "pi": np.pi}


def expression_in(text: str, key: str, available: Collection[object]) -> Expression | None:
    """None where the text is to be taken for a column's name: it is one, or it speaks of no column that there is."""
    known = {folded(label_of(name)) for name in available} if key in _MAY_BE_COMPUTED else set()
    if folded(text) in known or not any(folded(token.text.strip("`")) in known for token in tokens_of(text)):
        return None
    return Expression(text)


def columns_of(expression: Expression, available: Collection[object]) -> list[str]:
    known = {folded(label_of(name)) for name in available}
    return [name for name in expression.names if name not in _CONSTANTS or folded(name) in known]


def as_date_labels(column: Floats | pd.Categorical) -> pd.Categorical:
    """20240131 gets the hyphens that make it a date."""
    labels = as_factor(column) if isinstance(column, np.ndarray) else column
    written = labels.categories.str.replace(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", regex=True)
    return labels.rename_categories(written) if written.is_unique else labels


class _AlreadyReportedError(Exception):
    """A step needs a column whose fault is on the list."""


class Rows:
    def __init__(self, frame: pd.DataFrame, needed: dict[str, str], as_labels: set[str], owner: str) -> None:
        self.owner, self._frame = owner, frame
        self._labels: dict[object, pd.Categorical] = {}
        self.lines = frame.index
        self.positions = np.arange(len(frame))
        """Of the rows that are kept, in the frame."""
        self.problems: list[Problem] = []
        self.columns: dict[str, Column] = {}
        self.factors: set[str] = set()
        """The columns that `factors` lists."""
        self._spellings: dict[str, Spellings] = {}
        self.inputs: dict[str, tuple[str, ...]] = {}
        """The columns of each expression and condition so far, by its text."""
        available = frame.columns.tolist()
        for name, key in needed.items():
            expression = None
            with self.checking(key):
                expression = expression_in(name, key, available)
                for column in columns_of(expression, available) if expression else [name]:
                    is_label = column in (expression.matched_names() if expression else as_labels)
                    self._load(frame, available, column, key, is_label)
                if expression:
                    self._add(name, expression)

    def whole(self, key: object) -> Column:
        """Any column of the frame, with all its rows. Labels are slow to read, so they are kept."""
        if key in self._labels:
            return self._labels[key]
        if isinstance(column := column_in(self._frame, key), pd.Categorical):
            self._labels[key] = column
        return column

    def _load(self, frame: pd.DataFrame, available: list[object], name: str, key: str, is_label: bool) -> None:
        misread = " If those are not its columns, set header or delimiter." if self.lines.name == LINE else ""
        try:
            found = find_name(name, available, self.owner, remedy=_LABEL if key in ("where", "censored") else misread)
        except InputError as error:
            self.problems += error.under(key).problems
            return
        self.columns[name] = self.whole(found)
        if found in frame.attrs.get(LABELS, {}):
            self.factors.add(name)
        if is_label and isinstance(numbers := self.columns[name], np.ndarray):
            self._spellings[name] = spellings_in(frame, found, numbers)

    def _add(self, name: str, expression: Expression) -> None:
        """Infinity marks what is undefined, which matters only in the rows that are then chosen."""
        column, is_undefined = self.computed(expression)
        if isinstance(column, np.ndarray):
            column = np.where(is_undefined, np.inf, column)
        elif is_undefined.any():
            self.refuse_undefined(name, expression, is_undefined)
        self.columns[name] = column
        self.inputs[name] = expression.names

    def __len__(self) -> int:
        return len(self.lines)

    @contextmanager
    def checking(self, key: str) -> Iterator[None]:
        """Notes a step's faults under this key, and lets the next step look for more."""
        try:
            yield
        except InputError as error:
            self.problems += [Problem(key, f"in {self.owner}, {each.text}") for each in error.problems]
        except _AlreadyReportedError:
            pass

    def stop_at_faults(self) -> None:
        if self.problems:
            raise InputError(*self.problems)

    def keep(self, kept: Flags) -> None:
        if not kept.all():
            self.lines, self.positions = self.lines[kept], self.positions[kept]
            for name, column in self.columns.items():
                is_limits = isinstance(column, Limits)
                self.columns[name] = Limits(column[0][kept], column[1][kept]) if is_limits else column[kept]

    def absent(self, name: str) -> Flags:
        column = self.columns.get(name, np.zeros(len(self)))
        return np.asarray(pd.isna(column.values if isinstance(column, Limits) else column))

    def column(self, name: str) -> Column:
        if name not in self.columns:
            raise _AlreadyReportedError
        return self.columns[name]

    def exact(self, name: str) -> Floats | pd.Categorical:
        """Numbers or labels, but no limits."""
        column = self.column(name)
        if not isinstance(column, Limits):
            return column
        self.refuse(
            column.signs != 0,
            f"{name} is a limit (< or >)",
            f"Only a response of one column may hold limits. If they are labels, set factors: {{{name}: []}}.",
        )
        return column.values

    def labels(self, name: str) -> Floats | pd.Categorical:
        """A column that is used as labels. Its numbers stay numbers only if they give back the text as typed."""
        column = self.exact(name)
        if not isinstance(column, np.ndarray):
            return column
        remedy = f"So long a number loses digits: set factors: {{{name}: []}}, and in a workbook store it as text."
        self.refuse(np.abs(column) >= MAX_COUNT, f"{name} is too large to be a label", remedy)
        return as_typed(column, self._spellings.get(name, Spellings()))

    def numbers(self, name: str, infinite: bool = False) -> Floats:
        values = as_numbers(self.exact(name), name, "Name a column of numbers.")
        if not infinite:
            self.refuse_infinite(name, values)
        return np.asarray(values)

    def condition(self, expression: Expression) -> Floats:
        """1, 0 or NaN for each row."""
        values, self.inputs[expression.text] = self._operands(expression), expression.names
        with self.placing(expression.names):
            expression.is_date({name for name, column in values.items() if look_like_dates(column)})
            expression.check_labels(values)
            return np.broadcast_to(expression.holds(values), len(self))

    def computed(self, expression: Expression) -> tuple[Floats | pd.Categorical, Flags]:
        """Its value in each row, and the rows in which it is undefined though nothing that it needs is missing."""
        values = self._operands(expression)
        with self.placing(expression.names):
            is_date = expression.is_date({name for name, column in values.items() if look_like_dates(column)})
            expression.check_labels(values)
            value = self._for_each_row(evaluate_term(expression.tree, values))
            # A gap that the expression asks for is no fault, so the test is made with a number in its place.
            is_asked = MISSING in values and MISSING not in self.columns
            tested = self._for_each_row(evaluate_term(expression.tree, values | {MISSING: 1.0})) if is_asked else value
        is_undefined = np.asarray(pd.isna(tested))
        for name in expression.names if is_undefined.any() else ():
            is_undefined &= ~self.absent(name)
        if isinstance(value, np.ndarray):
            is_undefined |= np.isinf(value)
            if expression.is_condition:
                value = pd.Categorical.from_codes(np.nan_to_num(value, nan=-1).astype(np.int8), [FALSE, TRUE])
            elif is_date:
                value = as_dates(value)
        return value, is_undefined

    def dates(self, name: str, order: str | None = None) -> Dates:
        with self.placing([name]):
            return dates_of(as_date_labels(self.exact(name)), order)

    def _operands(self, expression: Expression) -> dict[str, Any]:
        pasted = expression.pasted_names()
        return {
            name: _CONSTANTS[name]
            if name in _CONSTANTS and name not in self.columns
            else self.labels(name)
            if name in pasted
            else self.exact(name)
            for name in expression.names
        }

    def _for_each_row(self, value: Any) -> Floats | pd.Categorical:
        value = pd.Categorical([value]) if isinstance(value, str) else value
        if np.ndim(value) and len(value) == len(self):
            return value
        return value.repeat(len(self)) if isinstance(value, pd.Categorical) else np.full(len(self), value)

    @contextmanager
    def placing(self, names: Iterable[str]) -> Iterator[None]:
        """Says where a faulty label is."""
        try:
            yield
        except LabelError as error:
            for name in filter(self.columns.__contains__, names):
                labels = as_date_labels(self.exact(name))
                if error.label in labels.categories:
                    place = place_of(np.asarray(labels == error.label), self.lines)
                    cause = error.cause.replace("COLUMN", name)
                    raise InputError(f'{name} is "{error.label}" {place}, which {cause}') from None
            raise

    def refuse_undefined(self, name: str, expression: Expression, is_undefined: Flags) -> None:
        if is_undefined.any():
            row = int(is_undefined.argmax())
            cells = [
                f"{each} is {label_of(self.exact(each)[row])}" for each in expression.names if each in self.columns
            ]
            hint = " A label needs just one number for number( )." if "number(" in expression.text else ""
            raise InputError(
                f"{name} is not a finite number {place_of(is_undefined, self.lines)}, where {' and '.join(cells)}."
                f"{hint} Correct the cell, leave such rows out first, or give them a value or NA with if_else."
            )

    def refuse_infinite(self, name: str, values: Floats) -> None:
        if name in self.inputs:
            self.refuse_undefined(name, Expression(name), np.isinf(values))
        self.refuse(np.isinf(values), f"{name} is infinite", "Correct the cell, or empty it if the value is unknown.")

    def refuse(self, faulty: Flags, fault: str, remedy: str, values: Floats | None = None) -> None:
        if faulty.any():
            example = "" if values is None else f", with {label_of(float(values[faulty.argmax()]))}"
            raise InputError(f"{fault} {place_of(faulty, self.lines)}{example}. {remedy}")
