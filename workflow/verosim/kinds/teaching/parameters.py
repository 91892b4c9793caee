"""Values that the config gives for a family's parameters."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path

from verosim import families
from verosim.errors import Problem, suggestion, under
from verosim.families.base import Family


def find_family(name: str, folder: Path) -> Family:
    with under("family"):
        return families.find(name, folder)


def point_problems(family: Family, point: Mapping[str, float], key: str) -> Iterator[Problem]:
    for name, value in point.items():
        yield from value_problems(family, name, value, f"{key}.{name}")
    if missing := [each.name for each in family.parameters if each.name not in point]:
        yield Problem(key, f"needs a value for {' and '.join(missing)}.")


def value_problems(family: Family, name: str, value: float, key: str) -> Iterator[Problem]:
    known = {each.name: each for each in family.parameters}
    if name not in known:
        yield Problem(key, f"a {family.name} has no such parameter, only {', '.join(known)}.{suggestion(name, known)}")
    elif not known[name].lower <= value <= known[name].upper:
        yield Problem(key, f"is {value:.10g}, and {name} may be {allowed_range(known[name].lower, known[name].upper)}.")


def allowed_range(least: float, most: float) -> str:
    if math.isfinite(most):
        return f"from {least:.10g} to {most:.10g}"
    return f"from {least:.10g} up" if math.isfinite(least) else "any number"
