"""Numbers as each language writes them."""

import math
from collections.abc import Sequence
from decimal import Decimal
from numbers import Integral

from babel import Locale
from babel.numbers import format_decimal, get_group_symbol

MISSING = "–"
THIN_SPACE = "\u202f"
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
PLAIN_FROM, PLAIN_BELOW = 1e-4, 1e12
MAX_DIGITS = 15


def _magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value)))


def _raised(power: int) -> str:
    return str(power).translate(SUPERSCRIPTS)


def _digits_to(value: float, place: int) -> int:
    """How many significant digits reach down to this power of ten; three at least."""
    return max(3, _magnitude(value) - place + 1) if value and math.isfinite(value) else 3


class Numbers:
    def __init__(self, language: str) -> None:
        self.language = language
        self.locale = Locale.parse(language)

    def fixed(self, value: float, decimals: int = 0) -> str:
        """With exactly this many decimals."""
        if not math.isfinite(value):
            return MISSING if math.isnan(value) else "∞" if value > 0 else "−∞"
        if abs(value) >= 10.0**MAX_DIGITS:
            return self.number(float(value), 4)
        rounded = Decimal(f"{abs(value):.{decimals}f}")
        pattern = ("#,##0" if rounded >= 10_000 else "0") + ("." + "0" * decimals if decimals else "")
        text = format_decimal(rounded, pattern, self.locale)
        # A point between thousands reads as a decimal mark to half of the Spanish-speaking world.
        if get_group_symbol(self.locale) == ".":
            text = text.replace(".", THIN_SPACE)
        return "−" + text if value < 0 and rounded else text

    def number(self, value: float, digits: int = 3, *, pad: bool = False) -> str:
        """To this many significant digits, keeping every whole digit. Trailing zeros stay only with `pad`."""
        if isinstance(value, Integral) or value == 0 or not math.isfinite(value):
            return self.fixed(value)
        mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
        if not PLAIN_FROM <= abs(value) < PLAIN_BELOW:
            return f"{self.number(float(mantissa), digits, pad=pad)}\xa0×\xa010{_raised(int(exponent))}"
        decimals = max(0, digits - 1 - int(exponent))
        while not pad and decimals and round(value, decimals - 1) == round(value, decimals):
            decimals -= 1
        return self.fixed(value, decimals)

    def percent(self, share: float, digits: int = 3) -> str:
        return self.as_percent(self.number(100.0 * share, digits))

    def as_percent(self, text: str) -> str:
        pattern = self.locale.percent_formats[None]
        return text if text == MISSING else f"{pattern.prefix[0]}{text}{pattern.suffix[0]}"

    def alike(self, estimate: float, lower: float, upper: float, landmark: float = 0.0) -> list[str]:
        """An estimate and its limits, to the decimals that show two digits of the interval's width.

        No value is rounded onto zero or the `landmark`, which would hide its side of "no effect" or of certainty.
        """
        values = (estimate, lower, upper)
        if all(float(each).is_integer() for each in values):
            return [self.fixed(each) for each in values]
        sizes = [abs(each) for each in values if math.isfinite(each) and each]
        width = upper - lower
        if not (math.isfinite(width) and width > 0) or 0 < 1000 * lower < upper:
            return [self.number(each) for each in values]
        last = _magnitude(width) - 1
        if math.isfinite(estimate) and abs(estimate) > width / 10:
            last = min(last, _magnitude(estimate) - 1)
        if PLAIN_FROM <= max(sizes) < PLAIN_BELOW:
            if last > 1:
                return [self.number(float(f"{each:.{_digits_to(each, last)}g}")) for each in values]
            # Of a positive quantity's skewed interval, the small end needs two digits of its own.
            places = [min(last, _magnitude(each) - 1) if 0 < lower <= each < math.inf else last for each in values]
            return [
                self._off_landmarks(each, max(0, -place), landmark) for each, place in zip(values, places, strict=True)
            ]
        return [self.number(each, min(MAX_DIGITS, _magnitude(max(sizes)) - last + 1), pad=True) for each in values]

    def _off_landmarks(self, value: float, decimals: int, landmark: float) -> str:
        if value and round(value, decimals) == 0:
            return self.number(value, 1)
        if landmark and round(value, decimals) == landmark and abs(value - landmark) > 1e-6 * 10.0**-decimals:
            decimals = -_magnitude(value - landmark)
        return self.fixed(value, decimals)

    def span(self, *values: float) -> list[str]:
        """Points of a range, each to a hundredth of its width or finer."""
        decimals = 2 - _magnitude(max(values) - min(values) or 1)
        return [self.number(round(each, max(0, decimals)), MAX_DIGITS) for each in values]

    def logarithmic_ticks(self, values: Sequence[float], low: float, high: float) -> list[str]:
        """As powers of ten, where an axis from `low` to `high` would otherwise have labels too long to fit."""
        if (high >= 1e5 or 0 < low <= 1e-4) and all(f"{each:e}".startswith(("1.000000", "0")) for each in values):
            return [f"10{_raised(round(math.log10(each)))}" if each else "0" for each in values]
        return [self.number(each, 6) for each in values]

    def ticks(self, values: Sequence[float]) -> list[str]:
        """An axis's evenly spaced values, with the fewest decimals that they all need."""
        size = max((abs(each) for each in values), default=0.0)
        step = abs(values[1] - values[0]) if len(values) > 1 else size
        if size and not PLAIN_FROM <= size < 1e8:
            return [self.number(0.0 if abs(each) < step / 1e6 else each, 10) for each in values]
        for decimals in range(MAX_DIGITS):
            if all(abs(round(each, decimals) - each) <= step / 1e4 for each in values):
                break
        return [self.fixed(each, decimals) for each in values]
