import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from verosim.datasets.select import columns_needed, select, with_factors
from verosim.errors import InputError
from verosim.study.fit import FitSettings

inf = np.inf


@pytest.fixture
def sample_of(frame_of):
    def sample(content, **settings):
        return select(frame_of(content), FitSettings(**{"data": "plots", "response": "y"} | settings))

    return sample


def model(formula):
    return {"family": "normal", "mean": formula}


def test_one_observed_proportion():
    sample = select(None, FitSettings(observed={"successes": 8, "trials": 10}))
    assert (sample.lower.tolist(), sample.trials.tolist()) == ([8], [10])


def test_exact_values_share_one_array_with_the_frame():
    frame = pd.DataFrame({"y": [1.0, 2.0]})
    sample = select(frame, FitSettings(response="y"))
    assert sample.upper is sample.lower
    assert np.shares_memory(sample.lower, frame.y.to_numpy())


def test_censored_cells_and_rows(sample_of):
    sample = sample_of("y;s\n<0,5;1\n<= 1;1\n2;1\n3;0\n≥50;0\n>30;1\n9;\n", censored="s == 0")
    assert sample.lower.tolist() == [-inf, -inf, 2, 3, 50, 30]
    assert sample.upper.tolist() == [0.5, 1, 2, inf, inf, inf]
    assert sample.strict.tolist() == [True, False, False, True, False, True]
    assert sample.rows_incomplete == 1


def test_an_open_side_is_not_missing(sample_of):
    sample = sample_of("a,b\n1,2\n,3\n4,\n5,5\nNA,NA\n6,Inf\n", response={"lower": "a", "upper": "b"})
    assert sample.lower.tolist() == [1, -inf, 4, 5, 6]
    assert sample.upper.tolist() == [2, 3, inf, 5, inf]
    assert (sample.strict, sample.rows_incomplete) == (None, 1)


def test_a_row_that_one_model_cannot_use_leaves_them_all(sample_of):
    sample = sample_of(
        "y,x,keep,w,unused\n1,1,1,2,\n2,,1,1,\n3,3,,1,\n4,4,0,1,\n,5,0,1,\n6,6,1,0,\n7,7,1,3,\n",
        where="keep == 1",
        weights="w",
        models={"flat": {"family": "normal"}, "line": model("~ x")},
    )
    assert (sample.lower.tolist(), sample.weights.tolist(), sample.lines.tolist()) == ([1, 7], [2, 3], [2, 8])
    assert (sample.rows_read, sample.rows_unselected, sample.rows_incomplete) == (7, 3, 2)
    assert sample.covariates.to_dict("list") == {"x": [1, 7]}


def test_groups_follow_the_order_of_levels(frame_of):
    frame = frame_of("y,forest,plot\n1,c,10\n2,f,2\n3,c,2\n4,c,10\n5,,2\n", factors={"forest": ["x", "f", "c"]})
    sample = select(frame, FitSettings(response="y", by=["forest", "plot"], models={"m": model("~ forest")}))
    assert sample.group_names == ("f / 2", "c / 2", "c / 10")
    assert sample.groups.tolist() == [2, 0, 1, 2]
    assert sample.covariates.forest.cat.categories.tolist() == ["f", "c"]


@pytest.mark.parametrize(
    ("content", "settings", "expected"),
    [
        ("y\nF\nE\nF\n", {"success": "E"}, [0, 1, 0]),
        ("y\n2\n1\n", {"success": 2}, [1, 0]),
        ("y\nTRUE\nFALSE\n", {}, [1, 0]),
        ("y\ntrue\nfalse\n", {"success": False}, [0, 1]),
        ("y\nF\nE\nlost\n", {"success": "E", "where": 'y != "lost"'}, [0, 1]),
        ("y,x\nF,1\nE,2\n", {"success": "E", "where": "x == 1"}, [0]),
    ],
)
def test_two_labels(sample_of, content, settings, expected):
    assert sample_of(content, **settings).lower.tolist() == expected


def test_truncation_by_a_number_and_a_column(sample_of):
    sample = sample_of("y,top\n10,20\n12,Inf\n", truncated={"above": 10, "below": "top"}, rounded_to=1)
    assert (sample.above.tolist(), sample.below.tolist(), sample.rounded_to) == ([10, 10], [20, inf], 1)


def test_names_match_across_case_and_accents(sample_of):
    sample = sample_of("Y,ÁREA,n,N\n1,2,3,4\n", weights="N", models={"m": model("~ area")})
    assert (sample.covariates.to_dict("list"), sample.weights.tolist()) == ({"area": [2]}, [4])


def test_only_the_columns_in_use_are_loaded():
    available = ["Y", "x", "z", "notes"]
    plain = FitSettings(response="y", where="z > 0", checks=False, intervals="model")
    assert columns_needed(plain, available) == ["Y", "z"]
    # The search for clusters tries the columns that no model uses.
    assert columns_needed(FitSettings(response="y"), available) == available
    assert columns_needed(FitSettings(response="typo"), available) == available


def test_every_fault_comes_at_once(sample_of):
    with pytest.raises(InputError) as caught:
        sample_of(
            "y,n,w,x,km_day\n5,4,1,1,1\n1,4,-1,two,1\n9,4,1,3,1\n",
            trials="n",
            weights="w",
            models={"a": model("~ x"), "b": model("~ km_dya")},
        )
    found = {problem.key: problem.text for problem in caught.value.problems}
    assert found.pop("models.b.mean") == 'plots has no column "km_dya". Did you mean "km_day"?'
    assert found.pop("models.a.mean").startswith('in plots, x is "two" on line 3')
    assert found.pop("weights").startswith("in plots, w is negative on line 3")
    assert found.pop("response").startswith("in plots, y is above n in 2 rows (the first is line 2)")
    assert not found


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("y\n1\n", {"where": "y > 5"}, "where: none of the 1 rows"),
        ("y,s\n1,north\n", {"where": 's != "nort"'}, 'where: .*Did you mean "north"'),
        ("y,s\n1,north\n", {"where": "s == north"}, 'where: plots has no column "north".*quotes'),
        ("y\n2\n", {"where": "y"}, "not a condition"),
        ("y,x\n1,\n,2\n", {"by": "x"}, 'lacks a value for "y", "x"'),
        ("y,w\n1,0.5\n", {"weights": "w"}, "weights: .*not a whole number on line 2"),
        ("y,w\n1,0\n", {"weights": "w"}, "0 in every row"),
        ("y,n\n0.5,4\n", {"trials": "n"}, "not a proportion"),
        ("y,n\n>4,4\n", {"trials": "n"}, "y is above n"),
        ("y,n\n0,0\n", {"trials": "n"}, "where: n > 0"),
        ("y,n\n0,few\n", {"trials": "n"}, 'trials: .*text, such as "few"'),
        ("y,t\n1,0\n", {"exposure": "t"}, "exposure: .*not positive"),
        ("y\n1\nInf\n", {}, "infinite on line 3"),
        ("y\na\nb\n", {}, "set success"),
        ("y\nDead\nalive\n", {"success": "dead"}, 'Did you mean "Dead"'),
        ("y\na\nb\nb\nc\n", {"success": "a"}, '"c", neither "a" nor "b", on line 5'),
        ("y,x\n1,<2\n2,3\n", {"models": {"m": model("~ x")}}, "x is a limit .* on line 2"),
        ("y,s\n<1,0\n", {"censored": "s == 0"}, "below a limit"),
        ("a,b\n3,2\n", {"response": {"lower": "a", "upper": "b"}}, "a is above b on line 2"),
        ("y\n1\n0\n", {"truncated": {"above": 0}}, "truncated: .*y is not above 0 on line 3"),
        ("y\n>9\n", {"truncated": {"below": 9}}, "y is not below 9"),
        ("y,a,b\n1,p / q,r\n2,p,q / r\n", {"by": ["a", "b"]}, "same name"),
        ("y,id\n1,9.0071992547409931e16\n", {"by": "id"}, "loses digits"),
        ("Y,Ý\n1,2\n", {}, "could be any of"),
    ],
)
def test_faults(sample_of, content, settings, message):
    with pytest.raises(InputError, match=message):
        sample_of(content, **settings)


def test_limits_on_groups_and_levels():
    frame = pd.DataFrame({"y": np.arange(100_001.0), "tag": [f"t{n % 1001}" for n in range(100_001)]})
    with pytest.raises(InputError, match=r"(?s)limit of 100,000.*1,001 labels"):
        select(frame, FitSettings(response="y", by="y", models={"m": model("~ tag")}))


def test_a_user_s_own_frame():
    frame = pd.DataFrame(
        {
            "y": pd.Series(["<1", 2.5, 3, 4], dtype=object),
            "n": pd.array([1, 2, 3, None], dtype="Int64"),
            "wet": [True, False, True, True],
            "dose": pd.Categorical([10, 2, 2, 2], [10, 2]),
            "site": ["b", "a ", "a", "b"],
            2019: np.float32([1, 2, 3, 4]),
        }
    ).set_axis(list("wxyz"))
    before = frame.copy()
    ordered = with_factors(frame, {"n": [3, 2, 1], "site": ["b", "a"]})
    sample = select(ordered, FitSettings(response="y", models={"m": model("~ n + wet + dose + site + `2019`")}))
    assert sample.upper.tolist() == [1, 2.5, 3]
    assert {name: each.cat.categories.tolist() for name, each in sample.covariates.iloc[:, :4].items()} == {
        "n": ["3", "2", "1"],
        "wet": ["FALSE", "TRUE"],
        "dose": ["10", "2"],
        "site": ["b", "a"],
    }
    pd.testing.assert_frame_equal(frame, before)
    with pytest.raises(InputError, match=r'factors.site: site is "a" in 2 rows \(the first is row x\)'):
        with_factors(frame, {"site": ["b"]})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"observed": {"successes": 11, "trials": 10}}, "cannot come from"),
        ({"observed": {"successes": 1, "trials": 10}, "by": ["x"]}, "remove by"),
        ({"data": "plots"}, "needs response"),
        ({"response": "y", "trials": "n", "exposure": "t"}, "cannot both be set"),
        ({"response": {"lower": "a", "upper": "b"}, "censored": "a > 0"}, "one column"),
        ({"response": "y", "where": "y.sum() > 0"}, "not allowed"),
        ({"response": "y", "where": '"y" == 1'}, "uses no column"),
        ({"response": "y", "truncated": {"above": 2, "below": 1}}, "Swap"),
        ({"response": "y", "rounded_to": 0}, "greater than 0"),
    ],
)
def test_settings_that_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        FitSettings(**settings)


PLOTS = "plot,y\n1.1,2\n1.1,3\n1.10,20\n1.2,7\n"
BY_PLOT = {"family": "normal", "mean": "a", "coefficients": {"a": {"start": 1, "by": "plot"}}}


@pytest.mark.parametrize("content", [PLOTS, PLOTS.replace(",", ";").replace(".", ",")])
@pytest.mark.parametrize(
    "use",
    [
        {"by": "plot"},
        {"where": "plot == 1.1"},
        {"where": "0 < plot == 1.1"},
        {"where": "y > 0 and plot in [1.1, 1.2]"},
        {"censored": "plot != 1.1"},
        {"models": {"m": model("~ C(plot)")}},
        {"models": {"m": model("~ I(plot == 1.1)")}},
        {"models": {"m": BY_PLOT}},
    ],
)
def test_codes_that_are_one_number_are_not_pooled_as_labels(sample_of, content, use):
    with pytest.raises(InputError, match=r'plot is "1.10" on line 4, and elsewhere "1.1".*factors: \{plot: \[\]\}'):
        sample_of(content, **use)


def test_such_codes_are_numbers_in_any_other_use(sample_of):
    sample = sample_of(PLOTS, where="plot < 2", models={"m": model("~ plot")})
    assert sample.covariates["plot"].tolist() == [1.1, 1.1, 1.1, 1.2]


@pytest.mark.parametrize(
    ("content", "keys", "groups"),
    [
        (PLOTS, {"factors": ["plot"]}, ("1.1", "1.10", "1.2")),
        (PLOTS, {"similar_labels": "merge"}, ("1.1", "1.2")),
        ("plot,y\n1,2\n1.0,3\n2.50,4\n2.50,5\n10,6\n", {}, ("1", "2.50", "10")),
    ],
)
def test_codes_are_grouped_once_they_are_not_in_doubt(frame_of, content, keys, groups):
    sample = select(frame_of(content, **keys), FitSettings(response="y", by="plot"))
    assert sorted(sample.group_names) == sorted(groups)


def test_a_frame_of_numbers_and_texts_is_not_pooled_either():
    frame = pd.DataFrame({"plot": [1.1, "1.10", 1.2], "y": [1, 2, 3]})
    with pytest.raises(InputError, match=r'plot is "1\.10" on row 1, and elsewhere "1\.1"'):
        select(frame, FitSettings(response="y", by="plot"))
