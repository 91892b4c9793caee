"""Events about one quantity: `X > 200`, `3 <= X < 9`, `X = 4`."""

import math
import re

from verosim.errors import InputError
from verosim.language.syntax import NAME, NUMBER, tokens_of

_SPELLINGS = {"≤": "<=", "≥": ">=", "==": "=", "−": "-"}
_BOUND, _SIGN = rf"((?:[+-] )?{NUMBER})", "(<=|>=|<|>|=)"
_EVENT = re.compile(rf"(?:{_BOUND} {_SIGN} )?{NAME}(?: {_SIGN} {_BOUND})?")
_MIRRORED = str.maketrans("<>", "><")


class Event:
    """An interval. An open side is infinite and not closed."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lower, self.upper = -math.inf, math.inf
        self.lower_closed = self.upper_closed = False

        match = _EVENT.fullmatch(" ".join(_SPELLINGS.get(token.text, token.text) for token in tokens_of(text)))
        before, first_sign, second_sign, after = match.groups("") if match else ("",) * 4
        sides = ((first_sign.translate(_MIRRORED), before), (second_sign, after))
        bounds = [(sign, float(bound.replace(" ", ""))) for sign, bound in sides if sign]
        directions = sorted(sign[0] for sign, _ in bounds)
        if (len(bounds) != 1 and directions != ["<", ">"]) or any(math.isinf(bound) for _, bound in bounds):
            raise InputError(f'"{text}" is not an event. Write it like X > 200, 3 <= X < 9 or X = 4.')
        for sign, bound in bounds:
            if sign[0] != "<":
                self.lower, self.lower_closed = bound, "=" in sign
            if sign[0] != ">":
                self.upper, self.upper_closed = bound, "=" in sign
        if self.lower > self.upper or (self.lower == self.upper and not (self.lower_closed and self.upper_closed)):
            raise InputError(f'no value satisfies "{text}". Its lower limit must be below its upper one.')

    def whole_numbers(self) -> tuple[float, float]:
        """The first and last whole numbers in the event. The first is the greater if there are none."""
        first, last = self.lower, self.upper
        if math.isfinite(first):
            first = math.ceil(first) if self.lower_closed else math.floor(first) + 1
        if math.isfinite(last):
            last = math.floor(last) if self.upper_closed else math.ceil(last) - 1
        return float(first), float(last)
