from math import inf

import pytest
from verosim.errors import InputError
from verosim.language.events import Event


@pytest.mark.parametrize(
    ("text", "limits", "whole"),
    [
        ("X > 200", (200, False, inf, False), (201, inf)),
        ("X≥1.5", (1.5, True, inf, False), (2, inf)),
        ("8 < X", (8, False, inf, False), (9, inf)),
        ("mean <= -2.5", (-inf, False, -2.5, True), (-inf, -3)),
        ("3 <= X < 9", (3, True, 9, False), (3, 8)),
        ("9 >= número > 3", (3, False, 9, True), (4, 9)),
        ("X = 4", (4, True, 4, True), (4, 4)),
        ("1e3 == X", (1000, True, 1000, True), (1000, 1000)),
        ("X = 0.5", (0.5, True, 0.5, True), (1, 0)),
    ],
)
def test_limits(text, limits, whole):
    event = Event(text)
    assert (event.lower, event.lower_closed, event.upper, event.upper_closed) == limits
    assert event.whole_numbers() == whole


@pytest.mark.parametrize("text", ["X", "", "X != 3", "3 < X > 5", "1 = X < 2", "X > Y", "X > 1,5", "X > 1e999"])
def test_other_text_is_shown_the_forms(text):
    with pytest.raises(InputError, match="Write it like X > 200"):
        Event(text)


@pytest.mark.parametrize("text", ["9 < X < 3", "3 < X <= 3"])
def test_an_empty_event_is_refused(text):
    with pytest.raises(InputError, match="no value satisfies"):
        Event(text)
