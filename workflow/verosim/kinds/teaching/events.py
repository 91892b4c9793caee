"""An analysis's events, checked against the values that are possible."""

import math

from verosim.errors import InputError, Problems
from verosim.kinds.teaching.parameters import allowed_range
from verosim.language.events import Event


def parse_events(texts: list[str], least: float, most: float, *, whole: bool) -> list[Event]:
    """A limit outside the range is refused, not clipped: `p < 80` is a slip for `p < 0.8`, and not a certainty."""
    events: dict[str, Event] = {}
    problems = Problems()
    allowed = ("whole numbers " if whole else "") + allowed_range(least, most)
    for index, text in enumerate(texts):
        with problems.under(f"events.{index}"):
            event = events[text] = Event(text)
            limits = [limit for limit in (event.lower, event.upper) if math.isfinite(limit)]
            first, last = event.whole_numbers()
            if not all(least <= limit <= most for limit in limits) or (whole and first > last):
                raise InputError(f'"{text}" lies outside the possible values, which are {allowed}.')
    problems.raise_any()
    return list(events.values())
