"""Numbers as people type them: either decimal mark, thousands marks, and limits such as `<0.5`."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from verosim.arrays import Flags, Floats

STORED = "\0"
"""Starts the text of a cell that its file stores as a number, whose point is therefore a decimal point."""

EXACT, BELOW, AT_MOST, AT_LEAST, ABOVE = 0, -2, -1, 1, 2
# A later sign overrides an earlier one that begins it.
_SIGNS = {"<": BELOW, ">": ABOVE, "<=": AT_MOST, "≤": AT_MOST, ">=": AT_LEAST, "≥": AT_LEAST}
_SPACES = " '’\u00a0\u202f\u2009"
_OTHER = {".": ",", ",": "."}


def _grammar(decimal: str) -> str:
    marks = (f"[{_OTHER[decimal]}]", f"[{_SPACES}]")
    grouped = "|".join(rf"[1-9]\d{{0,2}}({mark}\d{{3}})+|[1-9]\d?({mark}\d\d)+{mark}\d{{3}}" for mark in marks)
    plain = rf"(\d+([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?"
    return rf"(?i)^[+-]?({plain}|({grouped})([{decimal}]\d*)?|inf|infinity)$"


def matches(texts: pa.Array, pattern: str) -> Flags:
    return np.asarray(pc.match_substring_regex(texts, pattern))


@dataclass(frozen=True)
class Evidence:
    """The marks that some cells can only be using for decimals, and for thousands."""

    decimal: frozenset[str] = frozenset()
    thousands: frozenset[str] = frozenset()

    def __or__(self, other: Self) -> "Evidence":
        return Evidence(self.decimal | other.decimal, self.thousands | other.thousands)

    def decimal_mark(self, seen: str) -> str | None:
        """How to read `1,234` or `1.234`. Among 2.5 and 3.5, `1,234` may well be a slip, so that settles nothing."""
        if self.decimal == {seen}:
            return seen
        return _OTHER[seen] if self.decimal == {_OTHER[seen]} and seen in self.thousands else None


class Numerals:
    """Trimmed texts, each read with a decimal point and with a decimal comma."""

    def __init__(self, texts: pa.Array) -> None:
        self.signs = np.zeros(len(texts), np.int8)
        if matches(texts, "[<>≤≥−–\\x00]").any():
            stored = matches(texts, "^\\x00")
            for sign, code in _SIGNS.items():
                self.signs[matches(texts, f"^{sign}")] = code
            texts = pc.replace_substring_regex(texts, "^(\\x00|([<>]=?|≤|≥)\\s*)", "", max_replacements=1)
            texts = pc.replace_substring_regex(texts, "[−–]", "-")
        else:
            stored = np.zeros(len(texts), bool)
        self._texts = texts
        self._fits = {".": matches(texts, _grammar(".")), ",": matches(texts, _grammar(",")) & ~stored}
        self._has = {mark: np.asarray(pc.match_substring(texts, mark)) & ~stored for mark in _OTHER}
        self.is_number: Flags = self._fits["."] | self._fits[","]

        self.only = {mark: self._fits[mark] & ~self._fits[other] & ~stored for mark, other in _OTHER.items()}
        """The texts that are numbers only if this is the decimal mark."""
        self.evidence = Evidence(
            frozenset(mark for mark in _OTHER if self.only[mark].any()),
            frozenset(mark for mark, other in _OTHER.items() if (self.only[other] & self._has[mark]).any()),
        )

    def ambiguous(self, mark: str) -> Flags:
        """The texts in which this mark could stand for decimals or for thousands."""
        return np.asarray(self._fits["."] & self._fits[","] & self._has[mark])

    def run_into_thousands(self) -> bool:
        """Whether they look like 850, 987, 1.234: whole numbers that gain a point at a thousand."""
        return bool(matches(self._texts, r"^-?[1-9]\d\d$").any() and not matches(self._texts, r"^-?\d{4,}$").any())

    def values(self, decimal_marks: dict[str, str]) -> Floats:
        """NaN for a word. `decimal_marks` says how to read the texts that are ambiguous in each mark."""
        with_comma = self._fits[","] & ~self._fits["."]
        for seen, decimal in decimal_marks.items():
            if decimal == ",":
                with_comma |= self.ambiguous(seen)
        values = np.full(len(self._texts), np.nan)
        for decimal, chosen in ((",", with_comma), (".", self.is_number & ~with_comma)):
            digits = pc.replace_substring_regex(self._texts.filter(chosen), f"[{_OTHER[decimal]}{_SPACES}]", "")
            values[chosen] = pc.cast(pc.replace_substring(digits, ",", "."), pa.float64())
        return values
