"""Several files or sheets as one table."""

import pandas as pd
import pytest
import verosim
from verosim.errors import InputError


@pytest.fixture
def stack(tmp_path):
    def read(*texts, **keys):
        for number, text in zip((2, 10), texts, strict=True):
            (tmp_path / f"log {number}.csv").write_text(text, encoding="utf-8")
        (tmp_path / "~$log 2.csv").write_text("a lock")
        return verosim.read(tmp_path / "*.csv", **keys)

    return read


def test_each_file_has_its_own_habits(stack):
    frame = stack("site,y\nb,1.5\nb,2\n", "Y;site\n3,5;a\n4;c\n", factors={"site": ["c", "..."]})
    assert frame["y"].tolist() == [1.5, 2, 3.5, 4]
    assert frame["file"].cat.categories.tolist() == ["log 2.csv", "log 10.csv"]
    assert frame["site"].cat.categories.tolist() == ["c", "a", "b"]
    assert frame.index[2] == ("log 10.csv", 2)


def test_columns_that_differ(stack):
    with pytest.raises(InputError, match=r'log 10\.csv lacks "y" and has "z", unlike log 2\.csv'):
        stack("site,y\na,1\n", "site,z\na,1\n")


def test_labels_are_compared_between_files(stack):
    with pytest.warns(match=r'"Sun" on line 2 of log 10\.csv, and elsewhere "sun"'):
        stack("light,y\nsun,1\nsun,2\n", "light,y\nSun,1\n")


def test_advice_to_skip_a_line_leaves_the_other_files_whole(stack):
    rows = "g,y\na,1\nb,2\nc,5\nd,9\ne,4\nf,7\n"
    texts = rows + "g,3\n", rows + "Total,28\n"
    with pytest.raises(InputError, match=r'skip_lines: {"log 10\.csv": \[8\]}'):
        stack(*texts)
    assert stack(*texts, skip_lines={"log 10.csv": [8]})["y"].sum() == 28 + 3 + 28
    assert stack(*texts, skip_lines={"log 10.csv": [8], "*": [2]})["y"].sum() == 27 + 3 + 28


def test_all_sheets(tmp_path):
    with pd.ExcelWriter(tmp_path / "field.xlsx") as book:
        pd.DataFrame({"notes": ["Counted at dawn.", "By two people."]}).to_excel(
            book, sheet_name="Read me", index=False
        )
        for name, counts in {"May": [1, 5], "June": [4, 2]}.items():
            pd.DataFrame({"site": ["a", "b"], "count": counts}).to_excel(book, sheet_name=name, index=False)
    frame = verosim.read(tmp_path / "field.xlsx", sheet="all")
    assert frame[["sheet", "count"]].values.tolist() == [["May", 1], ["May", 5], ["June", 4], ["June", 2]]
    assert frame.index[3] == ("field.xlsx [June]", 3)
