import csv

import numpy as np
import pandas as pd
from verosim.tables import store
from verosim.tables.result import Result


def written(table, folder):
    store.write(Result({"table": pd.DataFrame(table)}), folder)
    with (folder / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_numbers_keep_every_digit(tmp_path):
    rng = np.random.default_rng(1)
    numbers = [*(rng.normal(size=200) * 10.0 ** rng.integers(-300, 300, 200)), 5e-324, -np.inf, np.inf]
    assert [float(cell) for (cell,) in written({"x": numbers}, tmp_path)[1:]] == numbers


def test_the_bytes_of_a_table(tmp_path):
    written({"group": ["", "Peña; alta"], "n": [70.0, np.nan], "k": [1, -2], "boundary": [True, False]}, tmp_path)
    expected = '\ufeffgroup,n,k,boundary\n,70,1,TRUE\n"Peña; alta",,-2,FALSE\n'
    assert (tmp_path / "table.csv").read_bytes() == expected.encode()


def test_text_is_never_a_formula(tmp_path):
    rows = written({"=name": ["=1+1", "+A1", "-/-", "@SUM(1)", " =1", "-1.5", 'a "b",\nc', None]}, tmp_path)
    expected = ["'=name", "'=1+1", "'+A1", "'-/-", "'@SUM(1)", "' =1", "-1.5", 'a "b",\nc', ""]
    assert [cell for (cell,) in rows] == expected


def test_an_empty_table_keeps_its_columns(tmp_path):
    assert written({"group": [], "model": []}, tmp_path) == [["group", "model"]]


def test_later_stages_get_the_exact_result_and_plotting_tables_are_not_published(tmp_path):
    table = pd.DataFrame({"group": ["", "NA", "=1", "007"], "x": [0.1, np.nan, 1, 2]})
    store.write(Result({"table": table}, {"raw": table}), tmp_path)
    result = store.read(tmp_path)
    pd.testing.assert_frame_equal(result.tables["table"], table)
    pd.testing.assert_frame_equal(result.plotting["raw"], table)
    assert [file.name for file in tmp_path.glob("*.csv")] == ["table.csv"]
