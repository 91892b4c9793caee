"""Settings that cannot be what was meant, codes that must stay apart, and the constant pi."""

import numpy as np
import pandas as pd
import pytest
import verosim
from verosim.datasets.select import select
from verosim.errors import InputError
from verosim.study.fit import FitSettings

FRAME = pd.DataFrame({"y": [3.0, 5, 4, 9], "x": [1.0, 2, 3, 5], "status": [1, 2, 2, 2], "seen": [1, 1, 1, 1]})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"censored": "status == 0"}, "never 0: it is 1 in 1 row, 2 in 3 rows"),
        ({"censored": "status not in [0, 9]"}, "never 0 or 9"),
        ({"censored": "seen"}, "seen alone is not a condition"),
        ({"where": "seen and x > 1"}, "seen alone is not a condition"),
        ({"mean": "x"}, "write mean: ~ x"),
        ({"mean": "x + status"}, r"write mean: ~ x \+ status"),
    ],
)
def test_slips_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        verosim.fit(FRAME, response="y", family="normal", **keys)


@pytest.mark.parametrize(
    ("keys", "censored"),
    [
        ({"censored": "seen == 0"}, 0),
        ({"censored": "status in [0, 1]"}, 1),
        ({"censored": "status == 1", "where": "x > 1"}, 0),
        ({"models": {"m": {"family": "normal", "sd": "I(x)"}}}, 0),
    ],
)
def test_what_may_be_meant_is_not(keys, censored):
    assert np.isinf(select(FRAME, FitSettings(response="y", **keys)).upper).sum() == censored


def coded(frame_of, codes, **keys):
    return frame_of("plot,y\n" + "".join(f"{code},{place + 0.5}\n" for place, code in enumerate(codes)), **keys)


def models(*formulas):
    return FitSettings(response="y", models={each: {"family": "normal", "mean": each} for each in formulas})


@pytest.mark.parametrize("codes", [["01", "1", "001"], ["1E1", "10"], ["+1", "1"], ["0.5", ".5"]])
def test_two_texts_of_one_number_are_never_pooled_unasked(frame_of, codes):
    with pytest.raises(InputError, match=r"factors: \{plot: \[\]\}"):
        select(coded(frame_of, codes), models("~ C(plot)"))
    by_plot = FitSettings(response="y", by="plot")
    assert sorted(select(coded(frame_of, codes, factors=["plot"]), by_plot).group_names) == sorted(codes)
    assert len(select(coded(frame_of, codes, similar_labels="merge"), by_plot).group_names) == 1
    with pytest.raises(InputError, match="factors does not list"):
        select(coded(frame_of, codes, factors={"plot": [float(codes[0])]}), by_plot)


@pytest.mark.parametrize("codes", [["007", "010"], ["1.10", "1.2"], ["12345678901234567", "12345678901234568"]])
def test_labels_keep_their_text(frame_of, codes):
    frame = coded(frame_of, codes)
    assert select(frame, FitSettings(response="y", by="plot")).group_names == tuple(codes)
    assert select(frame, models("~ C(plot)")).covariates["plot"].tolist() == codes


def test_a_column_that_is_a_trend_too_stays_numbers(frame_of):
    assert select(coded(frame_of, ["01", "02"]), models("~ C(plot)", "~ plot")).covariates["plot"].tolist() == [1, 2]


def test_pi_is_the_constant_unless_a_column_or_coefficient_has_that_name():
    def estimates(frame, **keys):
        return verosim.fit(frame, response="y", family="normal", **keys).estimates().estimate.tolist()

    slope = (FRAME.x @ FRAME.y) / (FRAME.x @ FRAME.x)
    assert estimates(FRAME, mean="b * pi * x", coefficients={"b": 1})[0] == pytest.approx(slope / np.pi)
    assert estimates(FRAME, mean="~ 0 + I(pi * x)", where="x < 2 * pi")[0] == pytest.approx(slope / np.pi)
    assert estimates(FRAME, mean="pi * x", coefficients={"pi": 1})[0] == pytest.approx(slope)
    assert estimates(FRAME.assign(pi=FRAME.x), mean="b * pi", coefficients={"b": 1})[0] == pytest.approx(slope)
