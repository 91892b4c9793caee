"""What a column's cells mean, and the settings that settle a doubt."""

import numpy as np
import pytest
from pydantic import ValidationError
from verosim.datasets import columns
from verosim.datasets.frames import column_in
from verosim.datasets.numerals import ABOVE
from verosim.errors import InputError
from verosim.study.dataset import Dataset

nan = np.nan


@pytest.fixture
def column_of(frame_of):
    def column(cells, beside="1", delimiter="\t", **settings):
        content = f"y{delimiter}other\n" + "".join(f"{cell}{delimiter}{beside}\n" for cell in cells)
        return column_in(frame_of(content, **settings), "y")

    return column


@pytest.mark.parametrize(
    ("cells", "settings", "expected"),
    [
        (["+1", "−2", ".5", "1E3", "5."], {}, [1, -2, 0.5, 1000, 5]),
        (["25.001", "24.999"], {}, [25.001, 24.999]),
        (["1,234", "2,5"], {}, [1.234, 2.5]),
        (["1,234", "0,125"], {}, [1.234, 0.125]),
        (["1,234", "1,234,567"], {}, [1234, 1234567]),
        (["1.234", "1.234,5"], {}, [1234, 1234.5]),
        (["1 234", "1'234.5", "12,34,567"], {}, [1234, 1234.5, 1234567]),
        (["1.5", "2,5"], {}, [1.5, 2.5]),
        (["1,234", "7"], {"beside": "2,5"}, [1.234, 7]),
        (["1.234", "7"], {"beside": "2.5", "delimiter": ";"}, [1.234, 7]),
        (["1,234", "7"], {"decimal": "."}, [1234, 7]),
        (["1,234", "7"], {"decimal": ","}, [1.234, 7]),
        (["1.234", "7"], {"decimal": ","}, [1234, 7]),
        (["1.25", "7.5"], {"decimal": ","}, [1.25, 7.5]),
        (["1", "ND", "-999.0", "2"], {"missing": ["ND", -999]}, [1, nan, nan, 2]),
        (["1", "-999"], {"missing": []}, [1, -999]),
        (["-600", "-999"], {}, [-600, -999]),
        (["", "NA"], {}, [nan, nan]),
    ],
)
def test_numbers(column_of, cells, settings, expected):
    np.testing.assert_array_equal(column_of(cells, **settings), expected)


@pytest.mark.parametrize(
    ("cells", "settings", "levels", "codes"),
    [
        (["plot 10", "Plot 2", "Ñ", "z"], {}, ["Ñ", "Plot 2", "plot 10", "z"], [2, 1, 0, 3]),
        (["None", "Na", "NA", ""], {}, ["Na", "None"], [1, 0, -1, -1]),
        (["+", "-"], {}, ["+", "-"], [0, 1]),
        (["true", "False", "TRUE"], {}, ["FALSE", "TRUE"], [1, 0, 1]),
        (["Aa", "AA", "aa"], {"similar_labels": "distinct"}, ["AA", "Aa", "aa"], [1, 0, 2]),
        (["Río", "rio", "Río", "b"], {"similar_labels": "merge"}, ["b", "Río"], [1, 1, 1, 0]),
        (["Aa", "AA"], {"factors": {"y": ["Aa", "AA"]}}, ["Aa", "AA"], [0, 1]),
        (
            ["Bt", "CONTROL"],
            {"factors": {"Y": ["control", "Bt"]}, "similar_labels": "merge"},
            ["control", "Bt"],
            [1, 0],
        ),
        (["b", "z", "a"], {"factors": {"y": ["z", "..."]}}, ["z", "a", "b"], [2, 0, 1]),
        (["01", "2.0", "0,5"], {"factors": {"y": [2, 1, 0.5]}}, ["2", "1", "0.5"], [1, 0, 2]),
        (["1.10", "1.1", "3a", "007"], {"factors": ["y"]}, ["1.1", "1.10", "007", "3a"], [1, 0, 3, 2]),
        (["NA", "EU", ""], {"factors": {"y": ["NA", "EU"]}}, ["NA", "EU"], [0, 1, -1]),
        (["a", "?"], {"factors": {"y": ["...", "?"]}}, ["a", "?"], [0, 1]),
        (["a", "?"], {"missing": "?"}, ["a"], [0, -1]),
    ],
)
def test_labels(column_of, cells, settings, levels, codes):
    factor = column_of(cells, **settings)
    assert (factor.categories.tolist(), factor.codes.tolist()) == (levels, codes)


@pytest.mark.parametrize(
    ("cells", "settings", "message"),
    [
        (["7", "1,234"], {}, 'y is "1,234" on line 3.*Set decimal'),
        (["2.5", "1,234"], {}, '"1,234" on line 3.*Set decimal'),
        (["7", "1.234"], {"delimiter": ";"}, '"1.234" on line 3.*Set decimal'),
        (["7", "1.234"], {"beside": "2,5"}, "Set decimal"),
        (["987", "1.234"], {}, "Set decimal"),
        (["1,500", "0,234"], {"decimal": "."}, '"0,234" on line 3.*though decimal is ".".*"1,500" on line 2'),
        (["1.234", "987", "1.5"], {"decimal": ","}, '"1.5" on line 4.*though decimal is ","'),
        (["dead", "1", "2"], {}, '"dead" on line 2, among numbers'),
        (["1.5"] * 3000 + ["1.5?"], {}, '"1.5\\?" on line 3002'),
        (["ND"] * 9 + ["0.2"], {}, r'"ND" in 9 rows \(the first is line 2\)'),
        (["0"] * 9 + ["lost", "eaten"], {}, '(?s)"lost" on line 11.*"eaten" on line 12'),
        (["1", "2", "1.2.3"], {}, "among numbers"),
        (["12%", "15%"], {}, "number with a unit"),
        (["$5", "$7"], {}, "number with a unit"),
        (["1.5 kg", "2 kg"], {}, "number with a unit"),
        (["3", "-999"], {}, r"-999 on line 3.*missing: \[-999\]"),
        (["3", "ND", "-999"], {"missing": "ND"}, "-999 on line 4"),
        (["a", "?"], {}, r'missing: \["\?"\]'),
        (["control", "Control", "control"], {}, '"Control" on line 3, and elsewhere "control".*similar_labels'),
        (["Río", "Río", "Rio"], {}, "similar_labels"),
        (["dry", "dry", "dry."], {}, "similar_labels"),
        (["Bt", "contrl"], {"factors": {"y": ["control", "Bt"]}}, '"contrl" on line 3.*Did you mean "control"'),
        (["a", "b"], {"factors": {"y": ["c", "..."]}}, 'factors lists "c"'),
    ],
)
def test_doubts_name_the_cell_and_the_setting(column_of, cells, settings, message):
    with pytest.raises(InputError, match=message):
        column_of(cells, **settings)


def test_a_limit_is_not_a_code_for_missing(column_of):
    values, signs = column_of(["99", ">99", "5"], missing=[99])
    np.testing.assert_array_equal(values, [nan, 99, 5])
    assert signs.tolist() == [0, ABOVE, 0]


def test_too_many_labels(column_of, monkeypatch):
    monkeypatch.setattr(columns, "MAX_LABELS", 2)
    with pytest.raises(InputError, match="limit of 2"):
        column_of("abcde")


def test_a_fault_stays_in_its_column(frame_of):
    frame = frame_of("y,x,n,n\n1,2,3,4\n2,oops,5,6\n")
    assert column_in(frame, "y").tolist() == [1, 2]
    assert column_in(frame, "n (column 4)").tolist() == [4, 6]
    with pytest.raises(InputError, match='2 columns are named "n"'):
        column_in(frame, "n")


def test_rename(frame_of):
    assert frame_of("a,Mass (g) \n1,2\n", rename={"mass (g)": "a", "a": "b"}).to_dict("list") == {"b": [1], "a": [2]}
    with pytest.raises(InputError) as caught:
        frame_of("a,mass\n1,2\n", rename={"mas": "m", "a": "mass"}, factors=["site"])
    assert [problem.key for problem in caught.value.problems] == ["rename", "rename", "factors"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "exactly one of"),
        ({"path": "a", "url": "https://example.org/a"}, "not path and url"),
        ({"url": "data/a.csv"}, "use path"),
        ({"url": "https://example.org/a", "sha256": "abc"}, "64 hexadecimal"),
        ({"path": "a", "optional": True}, "optional goes only with url"),
        ({"path": "a", "encoding": "spanish"}, "not an encoding"),
        ({"path": "a", "factors": {"y": [1, 1.0]}}, "listed twice"),
        ({"columns": {"a": [1], "b": [1, 2]}}, "a has 1, b has 2"),
        ({"statsmodels": "..os"}, "pattern"),
    ],
)
def test_settings_that_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        Dataset(**settings)
