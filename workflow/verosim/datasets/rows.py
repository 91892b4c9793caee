"""The columns that an analysis asks for, narrowed to its rows, with the faults found in them so far."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from verosim.arrays import Flags, Floats
from verosim.datasets.codes import Spellings, as_typed
from verosim.datasets.columns import Column, Limits
from verosim.datasets.frames import column_in, spellings_in
from verosim.datasets.places import LINE, find_name, place_of
from verosim.errors import InputError, Problem
from verosim.language.evaluation import as_numbers
from verosim.language.expressions import Expression
from verosim.language.labels import label_of
from verosim.study.choice import MAX_COUNT

_LABEL = " If it is a label, put it in quotes."


class _AlreadyReportedError(Exception):
    """A step needs a column whose fault is on the list."""


class Rows:
    def __init__(self, frame: pd.DataFrame, needed: dict[str, str], as_labels: set[str], owner: str) -> None:
        self.owner = owner
        self.lines = frame.index
        self.positions = np.arange(len(frame))
        """Of the rows that are kept, in the frame."""
        self.problems: list[Problem] = []
        self.columns: dict[str, Column] = {}
        self._spellings: dict[str, Spellings] = {}
        available = frame.columns.tolist()
        misread = " If those are not its columns, set header or delimiter." if self.lines.name == LINE else ""
        for name, key in needed.items():
            try:
                found = find_name(name, available, owner, remedy=_LABEL if key in ("where", "censored") else misread)
            except InputError as error:
                self.problems += error.under(key).problems
                continue
            with self.checking(key):
                self.columns[name] = column_in(frame, found)
                if name in as_labels and isinstance(numbers := self.columns[name], np.ndarray):
                    self._spellings[name] = spellings_in(frame, found, numbers)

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

    def condition(self, text: str) -> Floats:
        """1, 0 or NaN for each row."""
        expression = Expression(text)
        values = {name: self.exact(name) for name in expression.names}
        expression.check_labels(values)
        return np.asarray(expression.holds(values))

    def refuse_infinite(self, name: str, values: Floats) -> None:
        self.refuse(np.isinf(values), f"{name} is infinite", "Correct the cell, or empty it if the value is unknown.")

    def refuse(self, faulty: Flags, fault: str, remedy: str, values: Floats | None = None) -> None:
        if faulty.any():
            example = "" if values is None else f", with {label_of(float(values[faulty.argmax()]))}"
            raise InputError(f"{fault} {place_of(faulty, self.lines)}{example}. {remedy}")
