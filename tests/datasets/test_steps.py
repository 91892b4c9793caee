"""Steps against pandas or values worked by hand, and each mistake of shaping with its file and line."""

import numpy as np
import pandas as pd
import pytest
import verosim
from verosim.datasets.frames import as_written
from verosim.datasets.read import load, save
from verosim.datasets.select import select
from verosim.errors import InputError
from verosim.language.expressions import without_codes
from verosim.study.fit import FitSettings

POTS = "pot,bench,week 1,week 2\n007,B1,1.5,3\n008,B2,0,4\n009,B2,,6\n"
BENCHES = "bench,light,area\nB2,shade,-1\nB1,sun,2\nB9,sun,3\n"
LONGER = {"longer": {"columns": "week *", "names": "visit", "values": "height"}}
JOIN = {"with": "benches.csv", "by": "bench"}
nan = np.nan


@pytest.fixture
def shaped(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(*steps, pots=POTS, benches=BENCHES, **keys):
        (tmp_path / "pots.csv").write_text(pots, encoding="utf-8")
        (tmp_path / "benches.csv").write_text(benches, encoding="utf-8")
        save(verosim.read("pots.csv", steps=list(steps), **keys), tmp_path / "frame")
        return load(tmp_path / "frame")

    return read


def cells(frame, name):
    return [None if pd.isna(cell) else cell for cell in as_written(frame)[name]]


@pytest.mark.parametrize("seed", range(5))
def test_random_tables_agree_with_pandas(seed):
    random = np.random.default_rng(seed)
    wide = pd.DataFrame(
        np.where(random.random((40, 3)) < 0.3, nan, random.normal(size=(40, 3))), columns=["y1", "y2", "y3"]
    )
    wide = wide.assign(site=random.choice([*"abcd", None], 40), year=random.choice([1.0, 2, 3, nan], 40))
    sites = pd.MultiIndex.from_product([[*"abcx"], [1.0, 2, 3]], names=["site", "year"]).to_frame(index=False)
    sites = sites.sample(9, random_state=seed).assign(rain=random.random(9))
    functions = {name: name for name in ("count", "mean", "median", "min", "max", "first", "last")} | {"sd": "std"}
    steps = [
        {"longer": {"columns": ["y1", "y2", "y3"]}},
        {"join": {"with": sites, "by": ["site", "year"], "unmatched": "keep"}},
        {"summarise": {"by": ["site", "year"], **{name: f"{name}(value * rain)" for name in functions}}},
    ]
    found = verosim.read(wide, steps=steps)
    long = wide.melt(["site", "year"], ignore_index=False).sort_index(kind="stable").merge(sites, how="left")
    groups = (long["value"] * long["rain"]).groupby([long["site"], long["year"]], dropna=False)
    np.testing.assert_allclose(found[list(functions)], groups.agg(list(functions.values())))


def test_longer_keeps_limits_codes_and_lines_and_wider_undoes_it(shaped):
    pots = POTS.replace("1.5", "<2")
    long = shaped(LONGER, pots=pots)
    assert cells(long, "height") == ["<2", "3", "0", "4", None, "6"]
    assert cells(long, "pot") == ["007", "007", "008", "008", "009", "009"]
    assert long.index[3] == ("pots.csv", 3)
    back = shaped(LONGER, {"wider": {"names": "visit", "values": "height"}}, pots=pots)
    assert cells(back, "week 1") == ["<2", "0", None]


def test_several_sets_are_paired_by_name(shaped):
    pots = "site,det1,det2,date2,date1\na,1,0,2024-06-01,2024-05-01\n"
    long = shaped({"longer": {"names": "visit", "values": {"seen": "det*", "date": "date*"}}}, pots=pots)
    assert long.drop(columns="site").values.tolist() == [["1", 1, "2024-05-01"], ["2", 0, "2024-06-01"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("`week 2` - `week 1`", [1.5, 4, None]),
        ("`week 1` > 1", ["TRUE", "FALSE", None]),
        ("if_else(`week 1` > 1, 'yes', 'no')", ["yes", "no", None]),
        ("if_else(`week 1` > 0, 3 / `week 1`, NA)", [2, None, None]),
        ("if_else(is_missing(`week 1`), 'lost', bench)", ["B1", "B2", "lost"]),
        ("cut(`week 2`, [3, 5])", ["<= 3", "(3, 5]", "> 5"]),
        ("paste(bench, pot, sep='-')", ["B1-007", "B2-008", "B2-009"]),
        ("number(bench) + round(0.126, 2)", [1.13, 2.13, 2.13]),
        ("radians(180) / pi", [1, 1, 1]),
        ("number('week-1') + number('t = -2,5 °C')", [-1.5] * 3),
    ],
)
def test_compute(shaped, text, expected):
    assert cells(shaped({"compute": {"new": text}}), "new") == expected


def test_a_number_is_no_column_without_backticks(shaped):
    found = shaped({"compute": {"year": 2019, "copy": "`2019`"}}, pots="site,2019\na,<3\nb,5\n", header=1)
    assert (cells(found, "year"), cells(found, "copy")) == ([2019, 2019], ["<3", "5"])


def test_summaries_use_the_old_columns_and_a_sum_of_nothing_is_missing(shaped):
    summaries = {"height": "mean(height)", "spread": "sd(height)", "share": "count(height > 1) / count()"}
    found = shaped(LONGER, {"summarise": {"by": "bench", **summaries}})
    np.testing.assert_allclose(found[list(summaries)], [[2.25, 1.5 / 2**0.5, 1], [10 / 3, (28 / 3) ** 0.5, 0.5]])
    assert cells(shaped({"summarise": {"by": "pot", "total": "sum(`week 1`)"}}), "total") == [1.5, 0, None]


def test_factors_and_dates_may_name_what_a_step_makes(shaped):
    steps = (
        {"longer": {"columns": "*/2024", "names": "day"}},
        {"compute": {"month": "month(day)", "size": "if_else(value > 1, 'big', 'small')"}},
    )
    found = shaped(
        *steps,
        pots="pot,03/04/2024,03/05/2024\na,1,2\nb,3,5\n",
        dates={"day": "day first"},
        factors={"size": ["small", "big"]},
    )
    assert cells(found, "month") == [4, 5, 4, 5]
    assert found["size"].cat.categories.tolist() == ["small", "big"]


def test_joins_that_are_told_what_to_do(shaped):
    pots = POTS.replace("008,B2", "008,b 2").replace("009,B2", "009,C")
    assert cells(shaped({"join": JOIN | {"unmatched": "keep"}}, pots=pots, similar_labels="merge"), "light") == [
        "sun",
        "shade",
        None,
    ]
    assert cells(shaped({"join": JOIN | {"unmatched": "drop"}}, pots=pots, similar_labels="distinct"), "light") == [
        "sun"
    ]
    weather = "date,rain\n2024-05-30,1\n2024-05-31,7\n"
    by_date = shaped({"join": JOIN | {"by": {"day": "date"}}}, pots="pot,day\na,31/05/2024\n", benches=weather)
    assert cells(by_date, "rain") == [7]


@pytest.mark.parametrize(
    ("steps", "files", "message"),
    [
        (
            [{"join": JOIN}],
            {"benches": BENCHES + "B1,shade,4\n"},
            'on line 5 of benches.csv: bench "B1" is also on line 3',
        ),
        (
            [{"join": JOIN | {"unmatched": "drop"}}],
            {"pots": POTS.replace("B1", "b 1")},
            "spaces or zeros on line 2 of pots.csv",
        ),
        ([{"join": JOIN}], {"pots": POTS.replace("B1", "B1x")}, '"B1x" on line 2 of pots.csv. Did you mean "B1"'),
        ([{"join": JOIN}], {"pots": POTS.replace("B1", "")}, "no bench on line 2 of pots.csv"),
        ([{"join": JOIN}], {"benches": BENCHES.replace("area", "pot")}, 'two columns would be named "pot"'),
        (
            [LONGER, {"compute": {"y": "log(height)"}}],
            {},
            "y is not a finite number on line 3 of pots.csv, where height is 0",
        ),
        (
            [{"compute": {"y": "if_else(pot > 7, sqrt(`week 2` - 5), NA)"}}],
            {},
            "not a finite number on line 3 of pots.csv",
        ),
        ([{"compute": {"y": "number(paste(bench, pot))"}}], {}, "just one number"),
        ([LONGER], {"pots": POTS.replace(",4", ",dead")}, '"dead" on line 3 of pots.csv'),
        ([{"longer": {"columns": ["bench", "week 1"]}}], {}, "would mix the numbers"),
        ([{"longer": {"values": {"a": "week*", "b": "be*"}}}], {}, "no column to go with"),
        (
            [LONGER, {"wider": {"names": "visit", "values": "height", "by": "bench"}}],
            {},
            "line 4 of pots.csv.*also on line 3",
        ),
        ([{"summarise": {"by": "pot", "y": "1 / sum(`week 1`)"}}], {}, "group that starts at line 3 of pots.csv"),
        ([{"summarise": {"y": "pot / count()"}}], {}, "has a value in each row"),
        ([{"filter": "pot > 100"}], {}, "none of the 3 rows"),
        ([{"filter": "pot > 1", "compute": {"a": "pot"}}], {}, "its own dash"),
    ],
)
def test_mistakes(shaped, steps, files, message):
    with pytest.raises(InputError, match=message):
        shaped(*steps, **files)


def test_a_table_past_the_limit_is_refused_before_it_is_made():
    tall = pd.DataFrame({"pair": np.arange(60_000) // 2, "tag": np.arange(60_000.0), "y": 1.0})
    with pytest.raises(InputError, match="limits are 20,000 columns"):
        verosim.read(tall, steps=[{"wider": {"names": "tag", "values": "y"}}])


def test_an_analysis_names_the_raw_lines(shaped):
    frame = shaped(LONGER, {"join": JOIN})
    with pytest.raises(InputError, match=r"line 3 of pots\.csv, joined with line 2 of benches\.csv"):
        verosim.fit(frame, response="round(height)", exposure="area", family="poisson")
    assert "line 3 (pots.csv)" in verosim.fit(frame, response="height", family="gamma").message


def test_expressions_in_place_of_columns():
    frame = pd.DataFrame({"eaten": [1, 0, 4, nan], "left": [3, 5, 2, 1], "eaten - left": [7, 8, 9, 10]})

    def mean(**keys):
        return verosim.fit(frame, **keys).estimates()["estimate"].iloc[0]

    assert mean(response="eaten", trials="eaten + left", family="binomial") == pytest.approx(5 / 15)
    assert mean(response="left", exposure="2 * eaten + 1", weights="1 + (left > 4)", family="poisson") == pytest.approx(
        15 / 14
    )
    assert mean(response="eaten - left", family="normal") == pytest.approx(8.5)
    assert mean(response="log(eaten)", where="eaten > 0", family="normal") == pytest.approx(np.log(2))
    with pytest.raises(InputError, match="not a finite number on row 1, where eaten is 0"):
        mean(response="log(eaten)", family="normal")


def test_rows_lost_are_counted_by_column():
    frame = pd.DataFrame({"a": [1, nan, nan, 4, 5, nan], "b": [1, 2, nan, 4, 5, 6], "age": [9, 9, 9, nan, 9, 1]})
    sample = select(frame, FitSettings(response="a - b", where="age > 5"))
    assert (sample.rows_incomplete, sample.missing) == (3, {"a": 2, "b": 1, "age": 1})


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("id %in% c(1042, 7) | -5 == code & x^2 > 1", "id in … or (… == code and x ** 2 > 1)"),
        ("sum(if_else(`the name` != 'Ann', x, 0))", "sum(if_else(`the name` != …, x, 0))"),
        ("x^2 > 1", "x^2 > 1"),
    ],
)
def test_private_codes_are_hidden(text, shown):
    assert without_codes(text) == shown


def test_rows_are_numbered_within_their_labels_and_no_column_is_overwritten(shaped):
    assert list(shaped({"number_rows": {"into": "day", "within": "bench"}})["day"]) == [1, 1, 2]
    assert list(shaped({"number_rows": {"into": "day"}})["day"]) == [1, 2, 3]
    with pytest.raises(InputError, match='two columns would be named "pot"'):
        shaped({"number_rows": {"into": "pot"}})
