"""How values are spelled as labels, and when two spellings are the same."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime, timedelta

TRUE, FALSE = "TRUE", "FALSE"
LOGICAL = {"true": TRUE, "false": FALSE}

_INVISIBLE = dict.fromkeys([*range(9), *range(14, 28), 127, *map(ord, "\u200b\u2060\ufeff\u00ad")])


class Day(float):
    """A date, as its days from the start of 1970. Its label is the date."""


def tidy(text: str) -> str:
    """Without the differences that nobody can see: stray spaces, and accents stored apart from their letters."""
    return unicodedata.normalize("NFC", " ".join(text.translate(_INVISIBLE).split()))


def folded(text: str) -> str:
    """Also without letter case and accents."""
    letters = unicodedata.normalize("NFKD", tidy(text)).casefold()
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def label_of(value: object) -> str:
    """The label that a cell or a setting stands for: 2.0 and 2 are both "2"."""
    if isinstance(value, bool):
        return TRUE if value else FALSE
    if isinstance(value, Day):
        return str(datetime(1970, 1, 1) + timedelta(seconds=round(value * 86_400))).removesuffix(" 00:00:00")
    if isinstance(value, float):
        return repr(float(value) + 0.0).removesuffix(".0")
    return tidy(str(value))


def number_of(label: str) -> float | None:
    """The number that a label spells, if any."""
    return float(label) if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", label) else None


def label_order(label: str) -> tuple[object, ...]:
    """Sorts as people do: numbers by value, `plot 2` before `plot 10`, and `Ñ` or `b` before `Z`."""
    if (number := number_of(label)) is not None:
        return (0, number, label)
    return (1, re.sub(r"\d+", lambda digits: digits[0].zfill(20), folded(label)), label)


def quoted(labels: Iterable[object], most: int = 8) -> str:
    """A few labels, for a message."""
    texts = [str(label) for label in labels]
    shown = ", ".join(f'"{text[:60]}…"' if len(text) > 60 else f'"{text}"' for text in texts[:most])
    return shown + (f" and {len(texts) - most:,} more" if len(texts) > most else "")
