"""Dates against Python's own calendar."""

import numpy as np
import pandas as pd
import pytest
import verosim
from verosim.errors import InputError
from verosim.language.dates import dates_of

MOMENTS = pd.Timestamp("1971-01-01") + pd.to_timedelta(np.random.default_rng(1).integers(0, 30_000_000, 60), "min")


def computed(text, dates=None, **columns):
    return verosim.read(pd.DataFrame(columns), dates=dates or {}, steps=[{"compute": {"new": text}}])["new"].tolist()


@pytest.mark.parametrize(
    ("form", "order"),
    [
        *((form, None) for form in ("%Y-%m-%dT%H:%M", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M:%S")),
        *((form, None) for form in ("%d %b %Y %H:%M", "%B %d, %Y %H:%M", "%Y-%b-%d %H:%M")),
        ("%d-%b-%y %H:%M", "day first"),
        ("%m/%d/%y %H:%M", "month first"),
        ("%y/%m/%d %H:%M", "year first"),
    ],
)
def test_spellings(form, order):
    expected = (MOMENTS - pd.Timestamp(0)) / pd.Timedelta(days=1)
    np.testing.assert_allclose(
        dates_of(pd.Categorical(MOMENTS.strftime(form)), order).clock, expected, rtol=0, atol=1e-9
    )


def test_parts_and_arithmetic():
    for name, expected in {
        "year": MOMENTS.year,
        "month": MOMENTS.month,
        "day_of_year": MOMENTS.day_of_year,
        "hour": MOMENTS.hour,
    }.items():
        assert computed(f"{name}(day)", day=MOMENTS) == expected.tolist()
    assert computed("end - start", start=["28 de febrero de 2024"], end=["2024-03-01 12:00"]) == [2.5]
    assert computed("day + 2", {"day": "year first"}, day=[20231230]) == ["2024-01-01"]
    # Clocks went forward that night: two hours passed, and the hour is the local one.
    zoned = {"start": ["31/03/2024 01:00+01:00"], "end": ["31/03/2024 04:00+02:00"]}
    assert computed("24 * (end - start) + 10 * hour(end)", {"end": "day first"}, **zoned) == [pytest.approx(42)]


@pytest.mark.parametrize(
    ("text", "cells", "message"),
    [
        (
            "month(day)",
            ["03/04/2024", "05/04/2024"],
            "on row 0 of the frame, which reads two ways.*dates: {day: day first}",
        ),
        (
            "month(day)",
            ["13/04/2024", "14/04/2024", "04/15/2024"],
            "on row 2 of the frame, which has its day and month",
        ),
        ("month(day)", ["13/04/24"], "no year of four digits"),
        ("month(day)", ["2023-02-28", "2023-02-29"], "on row 1 of the frame, which is not a date"),
        ("month(day)", [45000], "month takes a date"),
        ("day > 2024-05-01", ["2024-06-01"], "in quotes"),
        ("2 * day", ["2024-06-01"], "no meaning for a date"),
    ],
)
def test_dates_in_doubt(text, cells, message):
    with pytest.raises(InputError, match=message):
        computed(text, day=cells)


def test_a_date_is_a_trend_by_the_day_unless_it_is_made_a_factor():
    frame = pd.DataFrame({"day": ["01/02/2024", "03/02/2024", "13/02/2024"] * 2, "y": [1, 2, 7, 1.2, 2.2, 7.2]})

    def estimates(mean, **keys):
        return (
            verosim.fit(frame, response="y", family="normal", mean=mean, **keys)
            .estimates()
            .set_index("term")["estimate"]
        )

    assert estimates("~ day")["day"] == pytest.approx(0.5)
    # The 13th settles the order, though it is left out.
    assert estimates("~ day", where='day < "2024-02-10"')["day"] == pytest.approx(0.5)
    assert estimates("~ C(day)")["C(day)[T.13/02/2024]"] == pytest.approx(6)
    assert estimates("~ day", factors=["day"])["day[T.13/02/2024]"] == pytest.approx(6)


def test_time_stamps_are_not_held_to_the_limit_on_labels(frame_of):
    stamps = pd.date_range("2024-01-01", periods=200_500, freq="min").astype(str)
    frame = frame_of("at,y\n" + ",1\n".join(stamps) + ",1\n")
    days = verosim.read(frame, steps=[{"compute": {"day": "day_of_year(at)"}}])["day"]
    assert (days.to_numpy() == np.arange(len(stamps)) // 1440 + 1).all()


def test_a_trend_beside_its_months_is_still_told_in_dates():
    days = pd.date_range("2001-01-15", periods=72, freq="30D")
    y = np.arange(72) / 12 + 0.2 * np.sin(days.month) + np.random.default_rng(0).normal(0, 0.1, 72)
    fit = verosim.fit({"day": days, "y": y}, response="y", family="normal", mean="~ day + C(month(day))", checks=False)
    assert fit.finding.startswith("The mean of y rises with day, from ") and " at 2001-" in fit.finding


def test_a_group_that_lacks_a_computed_level_is_fitted_without_it():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"g": np.repeat(np.arange(30), 12), "x": np.tile([1.0, 3, 5], 120), "y": rng.normal(size=360)})
    frame.loc[(frame["g"] == 29) & (frame["x"] == 5), "x"] = 3
    fits = verosim.fit(frame, response="y", family="normal", mean="~ cut(x, [2, 4])", by="g")
    assert (fits["28"].k, fits["29"].k, fits["29"].message) == (4, 3, "")
