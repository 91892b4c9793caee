"""A formula as it is typed for R, `yield ~ variety + (1 | block)`, to the keys of an analysis."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import pandas as pd

from verosim.datasets.notices import likely_codes
from verosim.datasets.places import find_name
from verosim.errors import InputError
from verosim.language.labels import number_of, tidy
from verosim.language.syntax import NAME

_QUOTED = r"`[^`]*`"
_PAIR = re.compile(rf"(cbind|Surv)\(((?:{_QUOTED}|[^,`])+),((?:{_QUOTED}|[^,`])+)\)")


@dataclass(frozen=True)
class Question:
    response: str
    formula: str | None = None
    trials: str | None = None
    censored: str | None = None


def term(name: str) -> str:
    """A column, as a formula must spell it."""
    is_plain = re.fullmatch(NAME, name) and name.lower() not in ("and", "or", "not", "in", "true", "false")
    return name if is_plain else f"`{name}`"


def question_in(text: str, response: str | None, frame: pd.DataFrame) -> Question:
    sides = re.split(r"~(?=(?:[^`]*`[^`]*`)*[^`]*$)", _with_backticks(tidy(text), frame.columns))
    if len(sides) != 2 or not sides[1].strip() or not (sides[0].strip() or response):
        raise InputError('give the response, one ~ and the terms, as in "yield ~ variety + (1 | block)".')
    left = sides[0].strip()
    if left and response:
        raise InputError(f"it names the response, {left}. Remove --response.")
    question = Question(response or _bare(left), f"~ {sides[1].strip()}")
    if not (pair := _PAIR.fullmatch(left)):
        return question
    first, second = pair[2].strip(), pair[3].strip()
    if pair[1] == "cbind":
        return replace(question, response=_bare(first), trials=f"{first} + {second}")
    return replace(question, response=_bare(first), censored=_censored(second, frame))


def _with_backticks(text: str, columns: Iterable[str]) -> str:
    """Shells take backticks for their own, so a name such as `Yield (t/ha)` may come bare or in quotes."""
    awkward = sorted((name for name in columns if term(name) != name and number_of(name) is None), key=len)
    if not awkward:
        return text
    names = "|".join(map(re.escape, reversed(awkward)))
    pattern = rf"""(?i){_QUOTED}|(?<![\w.])(["']?)({names})\1(?![\w.])"""
    return re.sub(pattern, lambda found: f"`{found[2]}`" if found[2] else found[0], text)


def _bare(text: str) -> str:
    return text.strip("`") if re.fullmatch(_QUOTED, text) else text


def _censored(event: str, frame: pd.DataFrame) -> str:
    """As R reads Surv's second column: the event is 1 of 0 and 1, 2 of 1 and 2, or TRUE."""
    if re.search("[=<>]", re.sub(_QUOTED, "", event)):
        return f"not ({event})"
    column = frame[find_name(_bare(event), frame.columns, "the table")]
    codes = likely_codes(column.to_numpy()) if column.dtype == float else sorted(map(str, column.dropna().unique()))
    if codes not in (["0", "1"], ["1", "2"], ["FALSE", "TRUE"]):
        raise InputError(f"{event} does not show which rows had the event. Say so, as in Surv(time, {event} == 1).")
    return f"{event} == {codes[0]}"
