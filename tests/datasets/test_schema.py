"""Tables against their declarations."""

import pytest
from verosim.tables.result import Result
from verosim.tables.schema import Published, Several, Working


class DoseLimits(Published):
    model: str
    parameters: Several
    from_: float
    note: float | None


class Unused(Working):
    x: float


def test_columns_come_in_the_declared_order_even_when_there_are_no_rows():
    full = DoseLimits.of({"from": [1.5], "b": [2], "model": ["m"]}, ["a", "b"]).frame
    assert list(full) == list(DoseLimits.of([], ["a", "b"]).frame) == ["model", "a", "b", "from", "note"]
    assert full.iloc[0].dropna().to_dict() == {"model": "m", "b": 2, "from": 1.5}


@pytest.mark.parametrize(
    ("row", "error", "says"),
    [
        ({"model": "m", "from": 1, "form": 1}, KeyError, "no column 'form'"),
        ({"model": "m"}, KeyError, "not given its column 'from'"),
        ({"model": "m", "from": "1"}, TypeError, "dose_limits.from"),
    ],
)
def test_a_wrong_column_is_an_error(row, error, says):
    with pytest.raises(error, match=says):
        DoseLimits.of([row])


def test_a_misspelt_column_of_an_empty_table_is_an_error_too():
    result = Result.of(DoseLimits.of())
    assert list(result.tables) == ["dose_limits"] and result.table(Unused)["x"].empty
    with pytest.raises(KeyError):
        result.table(Unused)["y"]
