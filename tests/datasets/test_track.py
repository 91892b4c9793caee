import numpy as np
import pandas as pd
import pytest
import verosim
from verosim.datasets.read import read
from verosim.datasets.schedule import Schedule
from verosim.datasets.select import select
from verosim.datasets.sequences import Sequences
from verosim.errors import InputError
from verosim.study.dataset import Dataset
from verosim.study.fit import FitSettings

nan, pi = np.nan, np.pi


def tracked(track, **columns):
    return read(Dataset(columns=columns, track=track), None)


def test_steps_and_turns_on_a_plane():
    frame = tracked({"x": "e", "y": "n"}, e=[0, 3, 3, 5, 5, 5, 5, None, 1], n=[0, 0, 4, 4, 4, 6, 1, 0, 0])
    np.testing.assert_allclose(frame.step, [3, 4, 2, 0, 2, 5, nan, nan, nan])
    np.testing.assert_allclose(frame.turn, [nan, pi / 2, -pi / 2, nan, nan, pi, nan, nan, nan])


def test_each_path_is_on_its_own_though_their_rows_alternate():
    frame = tracked({"x": "e", "y": "n", "within": "id"}, id=list("ababa"), e=[0, 9, 1, 9, 2], n=[0, 9, 0, 7, 1])
    np.testing.assert_allclose(frame.step, [1, 2, 2**0.5, nan, nan])
    np.testing.assert_allclose(frame.turn, [nan, nan, pi / 4, nan, nan])


def test_great_circles():
    # Three sides of an eighth of the globe, the first across the date line: each corner is a right angle.
    frame = tracked({"lon": "e", "lat": "n"}, e=[135, -135, -135, 135], n=[0, 0, 90, 0])
    np.testing.assert_allclose(frame.step, [10007.557] * 3 + [nan], rtol=1e-7)
    assert frame.turn.iloc[1] == pytest.approx(pi / 2)
    # Along one great circle the heading changes, and yet there is no turn.
    frame = tracked({"lon": "e", "lat": "n"}, e=[0, 90, 180], n=[0, 45, 0])
    assert frame.turn.iloc[1] == pytest.approx(0, abs=1e-12)


def test_a_single_position():
    assert tracked({"x": "e", "y": "n"}, e=[1], n=[1]).step.isna().all()


@pytest.mark.parametrize(
    ("track", "more", "message"),
    [
        ({"lon": "e", "lat": "n"}, {}, "n is no latitude on row 2"),
        ({"x": "east", "y": "n"}, {}, 'track.x: .*no column "east"'),
        ({"x": "e", "y": "n"}, {"step": [1, 2]}, "rename"),
        ({"x": "e", "y": "n", "within": "id"}, {"id": ["a", None]}, "id is empty on row 2"),
    ],
)
def test_faults(track, more, message):
    with pytest.raises(InputError, match=message):
        tracked(track, e=[1, 2], n=[1, 200], **more)


def walk(hours):
    """Eastwards at one unit an hour, with fixes that come up to three minutes late."""
    late = np.random.default_rng(1).integers(0, 180, len(hours))
    at = pd.Timestamp("2024-03-01") + pd.to_timedelta(3600 * np.array(hours) + late, "s")
    return pd.DataFrame({"at": at, "e": np.array(hours, float), "n": 0.0, "ok": "yes"})


def steps_of(frame, steps=(), **keys):
    frame = verosim.read(frame, track={"x": "e", "y": "n"}, steps=list(steps))
    return select(frame, FitSettings(response="step", **keys))


def test_steps_follow_order_gaps_and_where():
    frame = walk([hour for hour in range(72) if 5 <= hour % 24 < 20])
    frame.loc[7, ["n", "ok"]] = 50, "no"
    for found in (
        steps_of(frame.sample(frac=1, random_state=1), order="at", where='ok == "yes" and step > 0'),
        steps_of(frame, [{"filter": 'ok == "yes"'}], order="at"),
    ):
        assert found.lower.tolist() == [1] * (3 * 14 - 2)
        assert "is 1 hour" in found.notices[0]


def test_in_the_order_of_the_file_a_row_left_out_leaves_a_gap():
    frame = walk(range(6)).assign(n=[0, 0, 50, 0, 0, 0])
    assert steps_of(frame, where="n < 9").lower.tolist() == [1] * 3
    assert steps_of(frame, [{"filter": "n < 9"}]).lower.tolist() == [1] * 3


def test_a_condition_on_the_step_keeps_its_position():
    assert steps_of(walk(range(5)).assign(e=[0, 1, 1, 3, 6]), order="at", where="step > 0").lower.tolist() == [1, 2, 3]


def test_steps_that_use_the_track_need_its_order():
    frame, metres = walk([0, 2, 1, 3, 9]), [{"compute": {"metres": "1000 * step"}}]
    with pytest.raises(InputError, match="In track, set order"):
        steps_of(frame, metres)
    found = verosim.read(frame, track={"x": "e", "y": "n", "order": "at"}, steps=metres)
    np.testing.assert_equal(found["metres"].to_numpy(), [1000, 1000, 1000, nan, nan])


def test_the_users_own_changes_stay():
    frame = verosim.read(walk([0, 1, 2, 9, 10]), track={"x": "e", "y": "n"})
    frame["step"] *= 1000
    assert select(frame, FitSettings(response="step", order="at")).lower.tolist() == [1000] * 3


@pytest.mark.parametrize(
    ("times", "interval", "off"),
    [
        ([0, 2, 4, 5, 8, 10, 12], 2, [3]),
        ([1, 2, 4, 6, 8, 10], 2, [0]),
        ([0, 2, 4, 4.1, 6, 8, 11], 2, [3, 6]),
        ([0, 1, 2, 3, 40.5, 41.5], 1, []),
        (np.cumsum([1] * 6 + [2] * 9), 1, []),
    ],
)
def test_the_schedule(times, interval, off):
    schedule = Schedule.of(Sequences(np.zeros(len(times), int), np.array(times, float), "numbers", ("",)))
    assert (schedule.interval, np.flatnonzero(schedule.is_off).tolist()) == (interval, off)


def test_a_chain_names_the_line_that_is_off_its_schedule():
    frame = pd.DataFrame({"at": pd.date_range("2024-01-01", periods=30, freq="2h"), "y": np.sin(np.arange(30))})
    frame.loc[11, "at"] -= pd.Timedelta(minutes=30)
    with pytest.raises(InputError, match=r"usually 2 hours apart, but line 11 is off .* 90 minutes from"):
        verosim.states(frame, order="at", responses={"y": {"family": "normal"}}, states=2)


def test_no_step_joins_two_files(tmp_path):
    for name, start in (("a", 0), ("b", 100)):
        (tmp_path / f"{name}.csv").write_text(f"e,n\n{start},0\n{start + 1},0\n")
    np.testing.assert_equal(
        verosim.read(tmp_path / "*.csv", track={"x": "e", "y": "n"})["step"].to_numpy(), [1, nan, 1, nan]
    )
