"""Each rule by which a profile is followed, on a step where it holds and on the nearest ones where it does not."""

import numpy as np
import pytest
from verosim.inference.profile import bracket, outwards
from verosim.inference.profile.points import Point
from verosim.policy import Policy


def point(*values):
    return Point(*np.array(values, float)[:, None])


def step(aim, position, root, last_root=1.0, is_certain=True):
    """From 10, on a profile that began at 0 and ends at a root of 2."""
    scales = {"wanted": 2, "origin": 0, "unit": 1, "stride": aim - 10, "horizon": 20}
    arrays = {name: np.array([value], float) for name, value in scales.items()}
    return outwards.Step(point(10, 10, last_root), point(aim, position, root), np.array([is_certain]), **arrays)


@pytest.mark.parametrize(
    ("rule", "holds", "fails"),
    [
        (outwards.is_blocked, [step(12, 10, 1)], [step(12, 12, 1), step(12, 10, 1.5), step(12, 10, 1, 1, False)]),
        (
            outwards.passed_horizon,
            [step(25, 25, 1), step(25, 25, 9, 1, False)],
            [step(15, 15, 1), step(25, 25, 1.5), step(25, 25, 9), step(25, 10, 1)],
        ),
        (outwards.reached_plateau, [step(15, 15, 1)], [step(12, 12, 1), step(15, 15, 0, 0), step(15, 15, 3, 3)]),
        (outwards.approaches_pole, [step(11, 11, 1)], [step(11, 10.2, 1), step(11, 11, 0, 0), step(11, 11, 1.1)]),
        (outwards.moved_freely, [step(11, 11, 0, 0)], [step(11, 11, 0.1, 0), step(11, 0.05, 0, 0)]),
        (
            lambda step: outwards.levels_off(step, np.array([0.5])),
            [step(14, 14, 1.01)],
            [step(14, 14, 1.2), step(14, 14, 1.95, 1.94), step(14, 10.5, 1.01), step(14, 14, 1.01, 1, False)],
        ),
    ],
)
def test_the_rules_of_the_way_outwards(rule, holds, fails):
    assert [rule(step).item() for step in holds + fails] == [True] * len(holds) + [False] * len(fails)


def between(near, far):
    return bracket.Bracket(point(*near), point(*far), np.ones(1))


def test_the_shortfall_is_exact_for_a_normal_likelihood():
    """With a standard error of 1 the root is the position, and the penalty balances the slope there."""
    stiffness, position = 1000, 1.5
    at = point(position + position / stiffness, position, position)
    assert bracket.shortfall(at, 1.96, stiffness).item() == pytest.approx(1.96 - position)


def test_newtons_aim_is_followed_inside_the_bracket_and_not_for_ever():
    ends = between((1, 1, 1), (3, 3, 3))
    assert bracket.is_useful(np.array([0.5, 2, 3, np.nan]), ends, 1).tolist() == [False, True, False, False]
    assert [bracket.is_useful(2.0, ends, attempt).item() for attempt in (5, 6, 7, 8)] == [True, True, False, True]


def test_the_gearing_is_the_secant_within_bounds():
    found = [bracket.gearing(point(0, 0, 0), point(1, position, 1)).item() for position in (2, 0.5, 1e-6)]
    assert found == [1, 2, 10]


def test_a_target_that_does_not_follow_its_aim():
    ends = between((1, 1, 1), (3, 3, 9))
    assert [bracket.is_held(point(2, position, 1), ends).item() for position in (1, 1.002, 2)] == [True, False, False]
    assert [bracket.is_pressed(between((aim, 1, 1), (9, 9, 9))).item() for aim in (1.5, 2.5)] == [False, True]


def test_only_a_rough_profile_is_narrowed_coarsely():
    smooth, jump = between((1, 1, 1.9), (2, 2, 2.1)), between((1, 1, 1), (2, 2, np.inf))
    cases = [(smooth, False, True), (jump, False, False), (jump, False, True), (smooth, True, False)]
    assert [bracket.narrowest(*case, Policy()).item() > 1e-3 for case in cases] == [False, False, True, True]
    assert bracket.narrowest(jump, True, True, Policy.of("full")).item() < 1e-3
