"""A sentence as a reader takes it: its numbers, its interval and its direction. It knows nothing of the catalogues."""

import re
from dataclasses import dataclass

_NUMBER = r"−?\d+(?:\.\d+)?(?:e−?\d+)?|−?∞"
_UP = r"higher for|greater for|rises?|highest|mayor para|sube|subir|máxima"
_DOWN = r"lower for|smaller for|falls?|lowest|menor para|baja|bajar|mínima"
_DENIALS = r"not clearly|no clear|No two|no (?:difiere|muestra|depende|varía)|Ningún par"
_DOUBTS = r"\bmay\b|in doubt|podría|dudoso"
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789−")


@dataclass(frozen=True)
class Printed:
    value: float
    unit: float
    """Of its last digit."""

    @staticmethod
    def of(text, is_percent=False):
        digits, _, power = text.replace("−", "-").replace("∞", "inf").partition("e")
        whole, _, decimals = digits.partition(".")
        last = -len(decimals) if decimals else min(len(whole) - len(whole.rstrip("0")), len(whole.lstrip("-")) - 2)
        scale = 10.0 ** int(power or 0) / (100 if is_percent else 1)
        return Printed(float(digits) * scale, 10.0 ** (last if decimals else max(last, 0)) * scale)

    def stands_for(self, value):
        return self.value == value or abs(self.value - value) <= 0.5001 * self.unit


class Sentence:
    def __init__(self, text, language):
        self.text = text
        plain = re.sub(
            r"(?<=\d)[,\xa0\u202f](?=\d{3})" if language == "en" else r"(?<=\d)[.\xa0\u202f](?=\d{3})", "", text
        )
        plain = re.sub(r"(?<=\d),(?=\d)", ".", plain)
        plain = re.sub(r"\s?×\s?10([⁰¹²³⁴-⁹⁻]+)", lambda found: "e" + found[1].translate(_SUPERSCRIPTS), plain)
        self.plain = " ".join(plain.split()).replace(" %", "%")

    def says(self, pattern):
        return bool(re.search(pattern, self.plain))

    @property
    def direction(self):
        """1, -1, or 0 if it gives none."""
        return self.says(rf"\b({_UP})\b") - self.says(rf"\b({_DOWN})\b")

    @property
    def verdict(self):
        return "unclear" if self.says(_DENIALS) else "doubtful" if self.says(_DOUBTS) else "clear"

    @property
    def _is_in_points(self):
        return self.says("percentage points|puntos porcentuales")

    @property
    def numbers(self):
        """But for the interval's level. A difference in points is also read as a share."""
        found = re.findall(rf"({_NUMBER})(%?)", re.sub(r"95% (?=CI|cred)|del 95%", "", self.plain))
        return [
            {Printed.of(text, bool(sign)), Printed.of(text, bool(sign) or self._is_in_points)} for text, sign in found
        ]

    def gives(self, *values):
        """Whether it has these values, in this order."""
        numbers = iter(self.numbers)
        return all(any(each.stands_for(value) for readings in numbers for each in readings) for value in values)

    @property
    def interval(self):
        found = re.search(rf"(?:CI|interval|95%:) ({_NUMBER})(%?) (?:to|a) ({_NUMBER})(%?)", self.plain)
        return found and [Printed.of(text, bool(found[4]) or self._is_in_points) for text in (found[1], found[3])]

    def position(self, label):
        """Of a quoted label; None if it is not there."""
        found = re.search(f"[“«]{re.escape(label)}[”»]", self.plain)
        return found and found.start()
