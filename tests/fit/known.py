"""Analyses whose right values were computed independently of this package."""

from typing import NamedTuple

import pytest
import verosim


def near(value, tolerance):
    return pytest.approx(value, abs=tolerance, rel=0)


class Case(NamedTuple):
    data: object
    keys: dict
    expected: list
    """A table, the `column=label` pairs that pick one of its rows, and that row's values."""

    def check(self, frame):
        result = verosim.compare(frame, **self.keys)
        for table, where, values in self.expected:
            rows = getattr(result, table)
            for column, label in (pair.split("=") for pair in where.split("; ") if pair):
                rows = rows[rows[column] == label]
            assert rows[list(values)].to_dict("records") == [values], (table, where)
