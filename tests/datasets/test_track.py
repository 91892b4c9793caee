import numpy as np
import pytest
from verosim.datasets.read import read
from verosim.errors import InputError
from verosim.study.dataset import Dataset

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
