"""A prior as it is written: `normal(0, 2.5)`. Parsing imports neither NumPy nor SciPy."""

import math
import re
from typing import NamedTuple

from verosim.errors import InputError, suggestion
from verosim.language.syntax import NUMBER

ARGUMENTS = {
    "normal": ("mean", "sd"),
    "student": ("df", "location", "scale"),
    "halfnormal": ("sd",),
    "exponential": ("mean",),
    "gamma": ("shape", "rate"),
    "lognormal": ("meanlog", "sdlog"),
    "beta": ("a", "b"),
    "uniform": ("from", "to"),
}
_ANY_SIGN = {
    ("normal", "mean"),
    ("student", "location"),
    ("lognormal", "meanlog"),
    ("uniform", "from"),
    ("uniform", "to"),
}
_CALL = re.compile(r"\s*([\w-]+)\s*\((.*)\)\s*")
_SIGNED = re.compile(rf"[+-]?{NUMBER}")


class Distribution(NamedTuple):
    name: str
    arguments: tuple[float, ...]

    def __str__(self) -> str:
        return f"{self.name}({', '.join(f'{each:.12g}' for each in self.arguments)})"


def parse_prior(text: str) -> Distribution:
    if text.count("(") > text.count(")"):
        raise InputError(f'"{text}" is cut short. Inside braces, put a value that holds a comma in quotes.')
    if not (call := _CALL.fullmatch(text)):
        raise InputError(f'"{text}" is not a distribution. Write it like normal(0, 2.5).')
    name, given = call[1], [each.strip().replace("−", "-") for each in call[2].split(",")]
    if name not in ARGUMENTS:
        hint = suggestion(name, ARGUMENTS) or f" There are {', '.join(ARGUMENTS)}."
        raise InputError(f'there is no distribution "{name}".{hint}')
    wanted = ARGUMENTS[name]
    if len(given) != len(wanted) or not all(_SIGNED.fullmatch(each) and math.isfinite(float(each)) for each in given):
        raise InputError(f'"{text}" must be {name}({", ".join(wanted)}), with plain numbers and decimal points.')
    values = tuple(map(float, given))
    for argument, value in zip(wanted, values, strict=True):
        if value <= 0 and (name, argument) not in _ANY_SIGN:
            raise InputError(f'in "{text}", {argument} must be above 0.')
    if name == "uniform" and values[0] >= values[1]:
        raise InputError(f'in "{text}", the smaller number must come first.')
    return Distribution(name, values)
