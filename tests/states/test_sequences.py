import numpy as np
import pandas as pd
import pytest
from verosim.datasets.select import columns_needed, select
from verosim.errors import InputError
from verosim.study.choice import DataAnalysis
from verosim.study.sequence import Sequenced


class Settings(Sequenced, DataAnalysis):
    kind: str = "any"


def sequences(columns, **keys):
    frame = pd.DataFrame(columns)
    frame = frame if "y" in frame else frame.assign(y=1.0)
    settings = Settings(response="y", **keys)
    return select(frame[columns_needed(settings, frame)], settings).sequences


def test_without_the_keys_there_are_no_sequences():
    assert sequences({"y": [1.0, 2]}) is None
    assert sequences({"y": [1.0, 2]}, order=False) is None


def test_the_order_of_the_file_keeps_the_place_of_rows_left_out():
    found = sequences({"id": [*"bababb"], "y": [1, 2, np.nan, 4, -5, 6]}, within="id", where="y > 0")
    assert found.names == ("a", "b")
    assert found.numbers.tolist() == [1, 0, 0, 1]
    assert found.times.tolist() == [1, 1, 2, 4]
    assert found.sorting().tolist() == [1, 2, 0, 3]


def test_each_group_has_its_own_sequences():
    found = sequences({"site": [*"aabb"], "day": [2, 1, 1, 2]}, order="day", by="site")
    assert found.sorting().tolist() == [1, 0, 2, 3]
    assert found.take(np.array([2, 3])).numbers.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("cells", "unit", "steps"),
    [
        ([3, 4.5, 10], "numbers", [1.5, 5.5]),
        (["2024-02-28", "2024-03-01", "2024-03-02 12:00"], "days", [2, 1.5]),
        (["2024/9/30", "2024/10/1", "2024/10/3"], "days", [1, 2]),
        (pd.to_datetime(["2024-02-28 00:00", "2024-02-28 06:00", "2024-02-29 00:00"]), "days", [0.25, 0.75]),
        (["2024-03-31T00:00+01:00", "2024-03-31T07:00+02:00", "2024-03-31 11:00 UTC"], "days", [0.25, 0.25]),
        (["2023-12-15", "2024-01-15", "2024-03-15"], "months", [1, 2]),
        (["2024-01-31", "2024-02-29", "2024-04-30"], "months", [1, 2]),
        ([20240131, 20240201, 20240203], "days", [1, 2]),
        (["30/01/2024", "01/02/2024", "03/02/2024"], "days", [2, 2]),
        (["2023-12", "2024-01", "2024-03"], "months", [1, 2]),
    ],
)
def test_numbers_and_dates_give_times(cells, unit, steps):
    found = sequences({"t": cells}, order="t")
    assert found.unit == unit
    assert np.diff(found.times) == pytest.approx(steps)


@pytest.mark.parametrize(
    ("columns", "keys", "message"),
    [
        ({"t": [1, 2, 1]}, {"order": "t"}, "t repeats an earlier row's value on row 2, with 1.*in within"),
        ({"t": [1, 1, 1], "id": [*"aba"]}, {"order": "t", "within": "id"}, 'for the same "id" on row 2'),
        ({"t": [1, np.nan, 3]}, {"order": "t"}, "t is empty on row 1"),
        ({"id": ["a", None, "a"]}, {"within": "id"}, "id is empty on row 1"),
        ({"t": ["01/02/2024", "02/02/2024"]}, {"order": "t"}, "reads two ways.*dates: {t: day first}"),
        ({"t": ["2024-02-28", "2024-02-30"]}, {"order": "t"}, "2024-02-30. on row 1, which is not a date"),
        ({"t": ["2024-02-01 10:00Z", "2024-02-01 11:00"]}, {"order": "t"}, "lacks the time zone"),
        ({"time": [1, 2]}, {"order": "tiem"}, 'Did you mean "time"'),
        ({"name": [1, 2]}, {"within": "nmae"}, 'Did you mean "name"'),
    ],
)
def test_an_order_in_doubt_is_refused(columns, keys, message):
    with pytest.raises(InputError, match=message):
        sequences(columns, **keys)
